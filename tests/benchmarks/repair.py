"""Repairs pretrained models, and measures each file in PyTorch or ONNX Runtime on other data.

cd tests && python -m benchmarks.repair FOLDER [MODEL...]
"""

import json
import sys
import time
from pathlib import Path

import onnx
import onnxruntime as ort
import torch
import transformers

from benchmarks import diagnosis, efficientnet, hub, peers, program
from fixtures import onnx_files, recipes, schemes, truth

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
EIGHT_BITS = "ranges,per-channel,split,smoothing,rounding,bias"


def repair(files, output, *flags):
    """Returns the seconds, and prints them with the memory and the steps."""
    report = output.with_suffix(".json")
    seconds, megabytes, _ = program.cost("repair", *files, "-o", output, "--json", report, *flags)
    result = json.loads(report.read_text())["candidates"][0]["repair"]
    steps = [f"{s['kind']} at {len(s['nodes'])}: {s['gain_db']:.1f}" for s in result["steps"]]
    sizes = [result["curve"][at]["weight_bytes"] / 1e6 for at in (0, -1)]
    print(f"  {seconds:.0f} s, {megabytes:.0f} MB; weights {sizes}; {', '.join(steps)}")
    return seconds


def weight_megabytes(path):
    return program.report(path, command="inspect")["reference"]["graph"]["weight_bytes"] / 1e6


def sentences(model, batch):
    """32 samples for the repair, and 8 others."""
    rows = hub.manual_sentences(model.model.name_or_path, 40 * batch, 20)
    samples = [(each.clone(),) for each in rows.split(batch)]
    return samples[:32], samples[32:]


@torch.no_grad()
def in_pytorch(model, candidate, samples, fresh, folder, growth, *flags):
    files = recipes.save_pair(model, candidate, samples, folder)
    size = "--max-size", weight_megabytes(files[1]) * growth
    repair(files, folder / "fixed.pt2", *size, *flags)
    expected = [model(*sample) for sample in fresh]
    for each in (candidate, torch.export.load(folder / "fixed.pt2").module()):
        print(f"  {truth.figures(expected, [each(*s) for s in fresh])['sqnr_db']:.1f} dB")


def minilm(folder):
    model, _ = hub.MODELS["MiniLM"]()
    samples, fresh = sentences(model, 3)
    candidate = recipes.pt2e(model, samples)
    in_pytorch(model, candidate, samples, fresh, folder, 1.02, "--allow", EIGHT_BITS + ",bits")


def distilbert(folder):
    def without_scalar_tensors(quantizer):
        """The usual step turns the integers that build the attention mask into floats."""
        quantizer.transform_for_annotation = lambda graph: graph
        return quantizer

    model, _ = hub.on_text(SST2, transformers.AutoModelForSequenceClassification)
    samples, fresh = sentences(model, 4)
    candidate = schemes.xnnpack(model, samples[:8], without_scalar_tensors)
    in_pytorch(model, candidate, samples, fresh, folder, 1.05)


@torch.no_grad()
def smollm2(folder):
    model, _ = hub.language_model(diagnosis.SMOLLM2)
    text, candidate = hub.manual_stretches(diagnosis.SMOLLM2, 32), diagnosis.in_four_bits(model)
    files = recipes.save_pair(model, candidate, text[:24], folder)
    quarter = sum(m.weight.numel() for m in diagnosis.block_layers(model).values()) / 4
    size = "--max-size", weight_megabytes(files[1]) + quarter / 2e6
    repair(
        files, folder / "fixed.pt2", *size, "--objective", "perplexity", "--allow", "rounding,bits"
    )
    loss = torch.nn.functional.cross_entropy
    exact, before, after = (
        torch.stack([loss(each(ids)[0, :-1], ids[0, 1:]) for (ids,) in text[24:]]).mean().exp()
        for each in (model, candidate, torch.export.load(folder / "fixed.pt2").module())
    )
    share = (before - after) / (before - exact)
    print(f"  perplexity {exact:.2f}, {before:.2f} and {after:.2f}: {share:.0%} is back")


def deployed_seconds(path, samples):
    """With all of ONNX Runtime's optimisations, on one thread, since that is steadiest."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    runner, feeds, times = ort.InferenceSession(path, options), onnx_files.feeds(path, samples), []
    for _ in range(20):
        start = time.perf_counter()
        for feed in feeds:
            runner.run(None, feed)
        times.append(time.perf_counter() - start)
    return min(times)


def against_peers(model, samples, fresh, folder, **options):
    """Prints each tool's SQNR, the file's size, the time to make it and the time to run it."""
    source = onnx_files.export(model, samples[0], folder / "float.onnx")
    expected = onnx_files.outputs(source, fresh)

    def row(name, make, *arguments):
        path, start = folder / f"{name}.onnx", time.perf_counter()
        make(path, *arguments)
        seconds = time.perf_counter() - start
        (db,) = onnx_files.output_sqnrs(expected, onnx_files.outputs(path, fresh))
        size, speed = path.stat().st_size / 1e6, deployed_seconds(path, fresh) / len(fresh)
        print(f"| {name} | {db:.1f} dB | {size:.2f} MB | {seconds:.0f} s | {speed * 1e3:.1f} ms |")
        sys.stdout.flush()
        return db, path

    def calibrate(path, method):
        settings = {"per_channel": True, "calibrate_method": method} | options
        onnx_files.static(source, samples, path.name, **settings)

    def by_twinlens(path, *flags):
        repair((source, candidate, "--inputs", inputs), path, *flags)

    def by_peer(path, peer):
        onnx.save(peer(source, samples, bool(options)), path)

    methods = onnx_files.ortq.CalibrationMethod
    (_, candidate), *_ = [
        row(method.name, calibrate, method)
        for method in (methods.MinMax, methods.Percentile, methods.Entropy)
    ]
    inputs = recipes.save_samples(samples, folder / "inputs")
    row("Twinlens in 8 bits", by_twinlens, "--allow", EIGHT_BITS)
    row("Twinlens", by_twinlens)
    _, best = max(row(name, by_peer, peer) for name, peer in peers.PEERS.items())
    room = (best.stat().st_size - candidate.stat().st_size) / 1e6
    size = "--max-size", weight_megabytes(candidate) + room
    row(f"Twinlens within the size of {best.stem}", by_twinlens, *size)


def minilm_onnx(folder):
    """Only its products and embeddings are quantized, as ONNX Runtime advises for transformers."""
    model, _ = hub.MODELS["MiniLM"]()
    operators = ["MatMul", "Gemm", "Gather"]
    against_peers(model, *sentences(model, 3), folder, op_types_to_quantize=operators)


def efficientnet_onnx(folder):
    model = efficientnet.Builder().network()
    pictures = hub.crops(32, 160)
    against_peers(model, pictures[:24], pictures[24:], folder)


MODELS = {f.__name__: f for f in (minilm, distilbert, smollm2, minilm_onnx, efficientnet_onnx)}

if __name__ == "__main__":
    for name in sys.argv[2:] or MODELS:
        torch.manual_seed(0)
        (own := Path(sys.argv[1]) / name).mkdir(parents=True, exist_ok=True)
        print(name, flush=True)
        MODELS[name](own)
