"""How often the first finding names a planted fault's place and cause, and accuses a healthy model.

    cd tests && python -m benchmarks.planted FOLDER [MODEL...]

A fault is drawn at random, and counts only if it costs the output 6 dB or more in PyTorch. A model
with no planted fault counts as healthy if its output has 25 dB or more in PyTorch.
"""

import json
import math
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path

import torch

from benchmarks import hub, program
from benchmarks.planter import Planter, output_db
from fixtures import networks, recipes, schemes

SMALL = {
    "clipping": 6,
    "resolution": 6,
    "outlier_channels": 4,
    "per_tensor_weights": 2,
    "wrong_axis": 2,
    "overflow": 2,
    "low_precision": 2,
    "uncalibrated": 1,
    "scale_mismatch": 3,
    "bias_overflow": 2,
    "shared": 2,
    "several": 4,
}
LARGE = dict.fromkeys(SMALL, 1) | {"clipping": 2, "resolution": 2, "several": 2}
MODELS = {
    "residual": (lambda: (networks.residual(), networks.pictures(4)), SMALL),
    "densenet": (lambda: (networks.densenet((4,)), networks.pictures(4)), SMALL),
    "bert": (lambda: (networks.bert(), networks.tokens(4)), SMALL),
    "llama": (lambda: (networks.llama(), networks.tokens(4)), SMALL),
    "detector": (lambda: (networks.detector(), networks.pictures(4)), {"mixed_ranges": 4}),
    "masked": (lambda: (networks.masked_attention(), networks.sequences(4)), {"mask_in_range": 4}),
    **{name: (hub.MODELS[name], LARGE) for name in ("MiniLM", "DistilBERT", "ResNet-50")},
}
HEALTHY = ("PT2E static", "PT2E dynamic", "int8 weights", "int8 dynamic", "float16", "bfloat16")
TRIES_FOR_EACH = 4


def diagnosis(reference, candidate, samples, folder):
    torch.export.save(candidate, folder / "candidate.pt2")
    inputs = recipes.save_samples(samples, folder / "inputs")
    words = reference, folder / "candidate.pt2", "--inputs", inputs, "--sweep-samples", 2
    quick, full = (
        program.report(*words, flag)["candidates"][0] for flag in ("--diagnose", "--sensitivity")
    )
    if not (agrees := first_finding(quick) == first_finding(full)):
        print("differs:", first_finding(quick), first_finding(full), file=sys.stderr)
    return quick | {"agrees": agrees}


def first_finding(result):
    return [(each["cause"], set(each["nodes"])) for each in result["findings"][:1]]


def judge(result, causes):
    first = (result["findings"] or [{"nodes": [], "cause": ""}])[0]
    pairs = [p for p in result["pairs"] if p.get("activation", {}).get("sqnr_db") is not None]
    lowest = min(
        pairs,
        key=lambda p: -math.inf if p["statistics"]["mismatched"] else p["activation"]["sqnr_db"],
    )
    steepest = max(pairs, key=lambda p: p.get("drop_db", 0))
    named = [node for node in causes if node in first["nodes"]]
    # Several faults of about one size are rightly called shared, if two or more are named.
    is_shared = first["cause"] == "shared" and len(named) > 1
    return {
        "faults": 1,
        "place": bool(named),
        "place and cause": is_shared or any(causes[n] == first["cause"] != "shared" for n in named),
        "as --sensitivity": result["agrees"],
        "lowest SQNR": not causes.keys().isdisjoint(lowest["candidate"]["nodes"]),
        "largest drop": not causes.keys().isdisjoint(steepest["candidate"]["nodes"]),
    }


def measure(name, folder, wanted=None):
    """Yields each fault's kind and verdict. `wanted` says how many to plant of each kind."""
    torch.manual_seed(0)
    build, usual = MODELS[name]
    model, samples = build()
    planter = Planter(model, samples, random.Random(name))
    folder.mkdir(parents=True, exist_ok=True)
    plain = recipes.save_model(model, samples[0], folder / "reference.pt2")
    for kind, count in (wanted or usual).items():
        draws = (planter.plant(kind) for _ in range(count * TRIES_FOR_EACH))
        for _, fault in zip(range(count), filter(None, draws), strict=False):
            path = plain
            if fault.reference is not model:
                path = recipes.save_model(fault.reference, samples[0], folder / "edited.pt2")
            result = diagnosis(path, fault.candidate, samples, folder)
            verdict = judge(result, fault.causes)
            missed = [] if verdict["place and cause"] else [fault.causes, *result["findings"][:2]]
            print(name, kind, json.dumps(missed), file=sys.stderr)
            yield kind, verdict


def accusations(name, folder, seeds):
    """Yields, for each healthy form of the model, the causes that it is accused of."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        torch.manual_seed(seed)
        model, samples = MODELS[name][0]()
        path = recipes.save_model(model, samples[0], folder / "reference.pt2")
        for scheme in HEALTHY:
            candidate = schemes.EXPORTED[scheme](model, samples)
            if output_db(model, candidate, samples) < 25:
                continue
            result = diagnosis(path, torch.export.export(candidate, samples[0]), samples, folder)
            blamed = [f["message"] for f in result["findings"] if f["cause"] != "unquantized"]
            print(name, scheme, json.dumps(blamed), file=sys.stderr)
            yield blamed


def main(root, *chosen):
    totals, healthy = defaultdict(Counter), []
    for name in chosen or MODELS:
        for kind, verdict in measure(name, Path(root) / name):
            for key in (kind, "all"):
                totals[key].update({column: int(holds) for column, holds in verdict.items()})
        healthy += accusations(name, Path(root) / name, range(1 if name in hub.MODELS else 3))
    print("| Fault |", " | ".join(totals["all"]), "|")
    for kind, counts in sorted(totals.items(), key=lambda entry: entry[0] == "all"):
        print(f"| {kind} |", " | ".join(str(counts[column]) for column in totals["all"]), "|")
    print(f"{sum(map(bool, healthy))} of {len(healthy)} healthy models are accused.")


if __name__ == "__main__":
    main(*sys.argv[1:])
