"""How often the first finding names a planted fault's place and cause.

    cd tests && python -m benchmarks.planted FOLDER [MODEL...]

A fault is drawn at random, and counts only if it costs the output 6 dB or more in PyTorch.
"""

import json
import math
import random
import sys
from collections import Counter
from pathlib import Path

import torch
from torch import nn

from benchmarks import hub, program
from fixtures import faults, networks, recipes, schemes, truth

SMALL = {
    "clipping": 6,
    "resolution": 6,
    "outlier_channels": 4,
    "per_tensor_weights": 2,
    "overflow": 2,
}
LARGE = {
    "clipping": 4,
    "resolution": 4,
    "outlier_channels": 2,
    "per_tensor_weights": 2,
    "overflow": 1,
}
MODELS = {
    "residual": (lambda: (networks.residual(), networks.pictures(4)), SMALL),
    "densenet": (lambda: (networks.densenet((4,)), networks.pictures(4)), SMALL),
    "bert": (lambda: (networks.bert(), networks.tokens(4)), SMALL),
    "llama": (lambda: (networks.llama(), networks.tokens(4)), SMALL),
    **{name: (hub.MODELS[name], LARGE) for name in ("MiniLM", "DistilBERT", "ResNet-50")},
}
TRIES_FOR_EACH = 4


@torch.no_grad()
def output_db(reference, candidate, samples):
    outputs = [[model(*sample) for sample in samples] for model in (reference, candidate)]
    is_finite = truth.pooled(outputs[1]).isfinite().all()
    return truth.figures(*outputs)["sqnr_db"] if is_finite else -math.inf


def in_module(exported, name):
    layers = (n for n in exported.graph.nodes if n.name.startswith(("linear", "conv2d")))
    return next(n for n in layers if list(n.meta["nn_module_stack"].values())[-1][0].endswith(name))


class Planter:
    def __init__(self, model, samples, draw):
        self.model, self.samples, self.draw = model, samples, draw
        self.healthy = torch.export.export(recipes.pt2e(model, samples), samples[0])
        self.healthy_db = output_db(model, self.healthy.module(), samples)
        self.calls = [(node, node.args) for node in self.healthy.graph.nodes]
        layers = (nn.Linear, nn.Conv2d)
        self.layers = [
            name
            for name, m in model.named_modules()
            if isinstance(m, layers) and m.weight.shape[1] >= 8
        ]

    def plant(self, cause):
        """The reference, the exported candidate, and the name of the node at fault."""
        for node, args in self.calls:
            node.args = args
        graph, draw, sample = self.healthy.graph, self.draw, self.samples[0]
        if cause in ("clipping", "resolution"):
            node = draw.choice(faults.quantizers(graph))
            faults.rescale(
                node, draw.uniform(0.05, 0.3) if cause == "clipping" else draw.uniform(15, 60)
            )
            return self.model, self.healthy, node.name
        name = draw.choice(self.layers)
        if cause == "overflow":
            model = faults.with_overflow(self.model, name, sample)
            exported = torch.export.export(schemes.Cast(model, torch.half), sample)
            return model, exported, in_module(exported, name).name
        edit = faults.with_outlier if cause == "outlier_channels" else faults.with_large_row
        model = edit(self.model, name, draw.randrange(2), draw.uniform(100, 400))
        exported = torch.export.export(recipes.pt2e(model, self.samples), sample)
        if cause == "outlier_channels":
            return model, exported, in_module(exported, name).args[0].args[0].name
        layer = in_module(exported, f"{name}.0")
        faults.per_tensor(exported, layer.args[1])
        return model, exported, layer.name


def judge(result, cause, node):
    first = (result["findings"] or [{"nodes": [], "cause": ""}])[0]
    pairs = [p for p in result["pairs"] if p.get("activation", {}).get("sqnr_db") is not None]
    lowest = min(
        pairs,
        key=lambda p: -math.inf if p["statistics"]["mismatched"] else p["activation"]["sqnr_db"],
    )
    steepest = max(pairs, key=lambda p: p.get("drop_db", 0))
    return {
        "faults": 1,
        "place": node in first["nodes"],
        "cause": first["cause"] == cause,
        "lowest SQNR": node in lowest["candidate"]["nodes"],
        "largest drop": node in steepest["candidate"]["nodes"],
    }


def measure(name, folder, wanted=None):
    """Yields each fault's cause and verdict. `wanted` says how many to plant of each cause."""
    torch.manual_seed(0)
    build, usual = MODELS[name]
    model, samples = build()
    planter = Planter(model, samples, random.Random(name))
    inputs = recipes.save_samples(samples, folder / "inputs")
    plain = recipes.save_model(model, samples[0], folder / "reference.pt2")
    for cause, count in (wanted or usual).items():
        planted = 0
        for _ in range(count * TRIES_FOR_EACH):
            reference, candidate, node = planter.plant(cause)
            candidate.graph_module.recompile()
            if output_db(reference, candidate.module(), samples) > planter.healthy_db - 6:
                continue
            files = [plain, folder / "candidate.pt2"]
            if reference is not model:
                files[0] = recipes.save_model(reference, samples[0], folder / "edited.pt2")
            torch.export.save(candidate, files[1])
            flags = ["--sensitivity", "--sweep-samples", 2]
            (result,) = program.report(*files, "--inputs", inputs, *flags)["candidates"]
            verdict = judge(result, cause, node)
            missed = "" if verdict["place"] and verdict["cause"] else result["findings"][:2]
            print(name, cause, node, json.dumps(missed), file=sys.stderr)
            yield cause, verdict
            if (planted := planted + 1) == count:
                break


def main(root, *chosen):
    totals = {cause: Counter() for cause in (*SMALL, "all")}
    for name in chosen or MODELS:
        for cause, verdict in measure(name, Path(root) / name):
            for key in (cause, "all"):
                totals[key].update({column: int(holds) for column, holds in verdict.items()})
    print("| Fault |", " | ".join(totals["all"]), "|")
    for cause, counts in totals.items():
        print(f"| {cause} |", " | ".join(str(counts[column]) for column in totals["all"]), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
