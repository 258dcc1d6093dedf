"""Repairs pretrained models, and measures each file in PyTorch or ONNX Runtime on other data.

cd tests && python -m benchmarks.repair FOLDER [MODEL...]
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import torch
import transformers

from benchmarks import diagnosis, efficientnet, hub, program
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
    runner, feeds, times = ort.InferenceSession(path), onnx_files.feeds(path, samples), []
    for _ in range(5):
        start = time.perf_counter()
        for feed in feeds:
            runner.run(None, feed)
        times.append(time.perf_counter() - start)
    return min(times)


def by_nncf_alone(source, samples, is_transformer):
    import nncf

    kind = nncf.ModelType.TRANSFORMER if is_transformer else None
    data = nncf.Dataset(onnx_files.feeds(source, samples))
    onnx.save(nncf.quantize(onnx.load(source), data, model_type=kind), source.with_name("q.onnx"))
    return source.with_name("q.onnx")


def by_nncf(source, samples, is_transformer):
    """Its accuracy control, which is asked for 30 dB as a repair is."""
    import nncf

    feeds, expected = onnx_files.feeds(source, samples), onnx_files.outputs(source, samples)
    by_input = {id(feed): truths[0].numpy() for feed, truths in zip(feeds, expected, strict=True)}
    signal = np.mean([np.square(each).sum() for each in by_input.values()])

    def validate(model, items):
        runner = onnx_files.session(model)
        shares = [np.square(runner.run(None, f)[0] - by_input[id(f)]).sum() / signal for f in items]
        return 1 - float(np.mean(shares)), [1 - float(share) for share in shares]

    model = nncf.quantize_with_accuracy_control(
        onnx.load(source),
        nncf.Dataset(feeds),
        nncf.Dataset(feeds[::2]),
        validate,
        max_drop=1e-3,
        model_type=nncf.ModelType.TRANSFORMER if is_transformer else None,
        advanced_accuracy_restorer_parameters=nncf.AdvancedAccuracyRestorerParameters(
            max_num_iterations=8
        ),
    )
    onnx.save(model, source.with_name("nncf.onnx"))
    return source.with_name("nncf.onnx")


def against_peers(model, samples, fresh, folder, **options):
    source = onnx_files.export(model, samples[0], folder / "float.onnx")
    expected = onnx_files.outputs(source, fresh)

    def row(name, make):
        start = time.perf_counter()
        path = make()
        seconds = time.perf_counter() - start
        (db,) = onnx_files.output_sqnrs(expected, onnx_files.outputs(path, fresh))
        size, speed = path.stat().st_size / 1e6, deployed_seconds(path, fresh) / len(fresh)
        print(f"| {name} | {db:.1f} dB | {size:.1f} MB | {seconds:.0f} s | {speed * 1e3:.1f} ms |")
        sys.stdout.flush()
        return path

    def calibrated(method):
        name = f"{method.name}.onnx"
        settings = {"per_channel": True, "calibrate_method": method} | options
        return row(method.name, lambda: onnx_files.static(source, samples, name, **settings))

    methods = onnx_files.ortq.CalibrationMethod
    candidate, *_ = map(calibrated, (methods.MinMax, methods.Percentile, methods.Entropy))
    files = source, candidate, "--inputs", recipes.save_samples(samples, folder / "inputs")
    for name, flags in (("8 bits", ("--allow", EIGHT_BITS)), ("all kinds", ())):
        path = folder / f"{name}.onnx"
        row(
            f"Twinlens, {name}", lambda path=path, flags=flags: repair(files, path, *flags) and path
        )
    row("NNCF", lambda: by_nncf_alone(source, samples, bool(options)))
    row("NNCF with accuracy control", lambda: by_nncf(source, samples, bool(options)))


def minilm_onnx(folder):
    """Only its products are quantized, as ONNX Runtime advises for transformers."""
    model, _ = hub.MODELS["MiniLM"]()
    against_peers(model, *sentences(model, 3), folder, op_types_to_quantize=["MatMul", "Gemm"])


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
