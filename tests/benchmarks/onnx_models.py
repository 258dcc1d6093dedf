"""ONNX files of pretrained models, published or made by ONNX Runtime's tools, and their speed.

    cd tests && python -m benchmarks.onnx_models FOLDER [NAME...]

Each row holds Twinlens's first output against ONNX Runtime's unoptimised run of the same files.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import qdq_loss_debug as debug

from benchmarks import hub, program, speed
from fixtures import onnx_files, recipes


def published(repository, samples):
    names = ("onnx/model.onnx", "onnx/model_quantized.onnx")
    return [Path(hf_hub_download(repository, name)) for name in names], samples


def published_minilm(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    encoded = (tokenizer(text, return_tensors="pt") for text in hub.SENTENCES)
    keys = ("input_ids", "attention_mask", "token_type_ids")
    return published("Xenova/all-MiniLM-L6-v2", [tuple(e[key] for key in keys) for e in encoded])


def published_kokoro(folder):
    """At this speed each phoneme takes one frame, so both files give sound of the same length."""
    phonemes = torch.tensor([[0, 50, 83, 54, 156, 57, 135, 0]])
    sample = (phonemes, torch.randn(1, 256) * 0.15, torch.tensor([100.0]))
    return published("onnx-community/Kokoro-82M-v1.0-ONNX", [sample])


def published_piper(folder):
    """The voice has no quantized file, so it is compared with itself. Its noise is turned off."""
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    phonemes = torch.tensor([[1, 0, 20, 0, 59, 0, 24, 0, 27, 0, 2]])
    sample = (phonemes, torch.tensor([11]), torch.tensor([0.0, 1.0, 0.0]))
    return [Path(hf_hub_download("rhasspy/piper-voices", name))] * 2, [sample]


def exported(name, *quantizers):
    def make(folder):
        model, samples = hub.MODELS[name]()
        source = recipes.save_model(model, samples[0], folder / "source.pt2")
        path = onnx_files.export(model, samples[0], folder / "float.onnx", external_data=True)
        return [path, *(quantize(path, samples) for quantize in quantizers), source], samples

    return make


def qdq(path, samples):
    return onnx_files.static(path, samples, per_channel=True)


def dynamic(path, samples):
    return onnx_files.dynamic(path)


MODELS = {
    "MiniLM": published_minilm,
    "Kokoro": published_kokoro,
    "piper": published_piper,
    "ResNet-50": exported("ResNet-50", qdq, onnx_files.integer_operators),
    "DistilBERT": exported("DistilBERT", qdq, dynamic),
    "SmolLM2": exported("SmolLM2", lambda path, _: onnx_files.four_bit(path, block_size=32)),
}


def accuracy(name, folder):
    files, samples = MODELS[name](folder)
    inputs = recipes.save_samples(samples, folder / "inputs")
    layers = set(onnx_files.weighted_nodes(files[0]))
    expected = onnx_files.outputs(files[0], samples)
    for path in files[1:]:
        (result,) = program.report(files[0], path, "--inputs", inputs)["candidates"]
        paired = {n for p in result["pairs"] if "weight" in p for n in p["reference"]["nodes"]}
        figures = [p.get("activation", {}).get("sqnr_db") for p in result["pairs"]]
        lowest = min((db for db in figures if db is not None), default=None)
        real = None
        if path.suffix == ".onnx":
            real = onnx_files.output_sqnrs(expected, onnx_files.outputs(path, samples))[0]
        print(
            f"| {name} | {path.name} | {result['outputs'][0].get('sqnr_db')} | {real} "
            f"| {len(layers & paired)} of {len(layers)} weighted nodes paired "
            f"| {sum(map(len, result['unmatched'].values()))} unmatched | lowest pair {lowest} |",
            flush=True,
        )


def plain_sessions(files, samples):
    sessions = [onnx_files.session(path) for path in files]
    feeds = onnx_files.feeds(files[0], samples)
    start = time.perf_counter()
    for feed in feeds:
        for session in sessions:
            session.run(None, feed)
    return time.perf_counter() - start


def loss_debug(files, samples):
    """Seconds and megabytes."""
    augmented = [path.with_name(f"augmented_{path.name}") for path in files]
    for path, target in zip(files, augmented, strict=True):
        debug.modify_model_output_intermediate_tensors(path, target)
    start = time.perf_counter()
    ours, theirs = (
        debug.collect_activations(str(path), onnx_files.Calibration(files[0], samples))
        for path in augmented
    )
    debug.compute_activation_error(debug.create_activation_matching(theirs, ours))
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def timing(folder):
    model, few = speed.resnet18()
    path = onnx_files.export(model, few[0], folder / "float.onnx")
    files, samples = [path, qdq(path, few)], [(torch.randn(1, 3, 224, 224),) for _ in range(640)]
    inputs = recipes.save_samples(samples, folder / "inputs")
    plain = min(plain_sessions(files, samples[:64]) for _ in range(3))
    print(f"Two plain sessions on 64 samples: {plain:.2f} s")
    for count, runs in ((64, 3), (640, 1)):
        words = ("compare", *files, "--inputs", inputs, "--limit", count)
        seconds, megabytes, _ = min(program.cost(*words) for _ in range(runs))
        print(f"Twinlens on {count}: {seconds * 64 / count / plain:.2f}x, {megabytes:.0f} MB")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        arrays = [(x.numpy(),) for (x,) in samples[:64]]
        seconds, megabytes = pool.submit(loss_debug, files, arrays).result()
    print(f"qdq_loss_debug on 64: {seconds / plain:.2f}x, {megabytes:.0f} MB")


if __name__ == "__main__":
    for name in sys.argv[2:] or [*MODELS, "speed"]:
        torch.manual_seed(0)
        (own := Path(sys.argv[1]) / name).mkdir(parents=True, exist_ok=True)
        timing(own) if name == "speed" else accuracy(name, own)
