"""What --diagnose and --target cost, how well they choose, and how long a merge takes.

    cd tests && python -m benchmarks.diagnosis FOLDER [PART...]

Times are those of the whole process, against a plain comparison of the same files.
"""

import copy
import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import torchao.quantization as ao

from benchmarks import hub, planted, program, scale
from fixtures import faults, networks, recipes

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def block_layers(model):
    return {n: m for n, m in model.named_modules() if ".layers." in n and hasattr(m, "in_features")}


def in_four_bits(model, raised=()):
    """The blocks' weights in groups of 32, with those that are named in 8 bits."""
    result, layers = copy.deepcopy(model), block_layers(model)
    narrow = ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32))
    ao.quantize_(result, narrow, filter_fn=lambda _, name: name in layers and name not in raised)
    ao.quantize_(result, ao.Int8WeightOnlyConfig(), filter_fn=lambda _, name: name in raised)
    return result


def cost(folder):
    for name in ("MiniLM", "DistilBERT", "ResNet-50"):
        model, _ = hub.MODELS[name]()
        samples = hub.crops(8)
        if name != "ResNet-50":
            rows = hub.manual_sentences(model.model.name_or_path, 32)
            samples = [(each.clone(),) for each in rows.split(4)]
        files = recipes.save_pair(model, recipes.pt2e(model, samples), samples, folder / name)
        print_cost(name, files)


def print_cost(name, files):
    plain = min(program.cost("compare", *files)[0] for _ in range(2))
    seconds = program.cost("compare", *files, "--diagnose")[0]
    quick, full = (
        planted.first_finding(program.report(*files, flag, "--sweep-samples", 2)["candidates"][0])
        for flag in ("--diagnose", "--sensitivity")
    )
    print(f"| {name} | {plain:.1f} s | {seconds / plain:.1f} | {quick == full} |", flush=True)
    if quick != full:
        print(quick, full)


@torch.no_grad()
def divergence(expected, candidate, samples):
    scores = torch.cat([candidate(*sample)[0] for sample in samples]).log_softmax(-1)
    return (expected.exp() * (expected - scores)).sum(-1).mean().item()


def first_quarter(names, layers):
    left, chosen = sum(m.weight.numel() for m in layers.values()) // 4, set()
    for name in names:
        if layers[name].weight.numel() <= left:
            left -= layers[name].weight.numel()
            chosen.add(name)
    return chosen


@torch.no_grad()
def raising(folder):
    model, _ = hub.language_model(SMOLLM2)
    text = hub.manual_stretches(SMOLLM2, 8)
    files = recipes.save_pair(model, in_four_bits(model), text[:4], folder)
    plain = program.cost("compare", *files)[0]
    report = folder / "report.json"
    flags = "--diagnose", "--target", 19, "--json", report
    seconds, megabytes, _ = program.cost("compare", *files, *flags)
    print(f"Which layers to raise: {seconds / plain:.1f} times {plain:.1f} s, {megabytes:.0f} MB")
    print_cost("SmolLM2", files)
    layers = block_layers(model)
    ranking = json.loads(report.read_text())["candidates"][0]["recipe"]["ranking"]
    ranked = [each["module"] for each in ranking if each.get("bits") == 8]
    expected = torch.cat([model(*sample)[0] for sample in text[4:]]).log_softmax(-1)
    for title, names in (
        ("chosen", ranked),
        ("random", random.sample(sorted(layers), len(layers))),
    ):
        candidate = in_four_bits(model, first_quarter(names, layers))
        print(
            f"KL on other text, with a {title} quarter: {divergence(expected, candidate, text[4:])}"
        )


def scaling(folder):
    """Residual networks with one clipping quantizer."""
    start_up = min(program.cost("--version")[0] for _ in range(3))
    for blocks in (6, 60):
        model = networks.residual(blocks)
        samples = [(torch.randn(2, 3, 48, 48),) for _ in range(8)]
        candidate = faults.edited(recipes.pt2e(model, samples), 7, lambda q: faults.rescale(q, 0.2))
        files = recipes.save_pair(model, candidate, samples, folder)
        (result,) = program.report(*files)["candidates"]
        target = ["--target", result["outputs"][0]["sqnr_db"] + 10]
        times = [
            min(program.cost("compare", *files, "--diagnose", *flags)[0] for _ in range(2))
            - start_up
            for flags in ([], target)
        ]
        count = len(result["quantizers"])
        print(f"{count} quantizers: {times[0]:.2f} s, with a target {times[1]:.2f} s")


def large(folder):
    paths, samples = (folder / "reference.pt2", folder / "candidate.pt2"), networks.tokens(2)
    scale.save_billion(*paths)
    inputs = recipes.save_samples(samples, folder / "inputs")
    seconds, _, megabytes = program.cost("compare", *paths, "--inputs", inputs, "--diagnose")
    print(f"1.1 billion parameters: {seconds:.0f} s, {megabytes:.0f} MB beyond the mapped files")


def merging(folder, count=1000):
    model, samples = networks.residual(8), networks.pictures(1)
    files = recipes.save_pair(model, recipes.pt2e(model, samples), samples, folder)[:2]
    torch.save(torch.randn(2 * count, 3, 12, 12), folder / "rows.pt")
    parts = [folder / f"part{at}.json" for at in range(count)]

    def run_shard(at):
        words = "compare", *files, "--inputs", folder / "rows.pt", "--threads", "1"
        words += "--shard", f"{at}/{count}", "--json", parts[at]
        subprocess.run([program.PROGRAM, *words], check=True, capture_output=True)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_shard, range(count)))
    seconds, megabytes, _ = program.cost("merge", *parts)
    size = parts[0].stat().st_size / 1000
    print(f"Merging {count} parts of {size:.0f} kB: {seconds:.1f} s, {megabytes:.0f} MB")


PARTS = {each.__name__: each for each in (cost, raising, scaling, large, merging)}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        torch.manual_seed(0)
        random.seed(0)
        (own := Path(sys.argv[1]) / part).mkdir(parents=True, exist_ok=True)
        PARTS[part](own)
