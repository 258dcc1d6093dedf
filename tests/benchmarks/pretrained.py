"""Output SQNR in Twinlens and in PyTorch, for pretrained models under every scheme.

    cd tests && python -m benchmarks.pretrained FOLDER [MODEL...]

Results are kept in FOLDER, so an interrupted run goes on where it stopped.
"""

import json
import shutil
import sys
from pathlib import Path

import torch

from benchmarks import hub, program
from fixtures import recipes, schemes, truth

SCHEMES = list(schemes.EXPORTED | schemes.TRACED)


@torch.no_grad()
def pytorch_figure(model, samples, scheme, folder):
    """Saves the candidate too. A scheme that PyTorch cannot apply or save gives its error."""
    folder.mkdir(exist_ok=True)
    try:
        candidate, _ = schemes.save(scheme, model, samples, folder)
        outputs = ([each(*sample) for sample in samples] for each in (model, candidate))
        return {"pytorch": truth.figures(*outputs)["sqnr_db"]}
    except Exception as error:
        return {"refused": f"{type(error).__name__}: {str(error)[:200]}"}


def twinlens_figure(root, folder):
    files = root / "reference.pt2", next(folder.iterdir())
    try:
        (result,) = program.report(*files, "--inputs", root / "inputs")["candidates"]
    except RuntimeError as error:
        return {"error": str(error)}
    layers = [p for p in result["pairs"] if p["metatype"] in ("linear", "convolution")]
    output = result["outputs"][0]
    return {
        "twinlens": float("inf") if output.get("exact") else output.get("sqnr_db"),
        "layers": len(layers),
        "weighed": sum("sqnr_db" in p.get("weight", {}) for p in layers),
        "unmatched": [len(nodes) for nodes in result["unmatched"].values()],
    }


def agrees(row):
    ours = row.get("twinlens")
    return ours is not None and (ours == row["pytorch"] or abs(ours - row["pytorch"]) < 0.2)


def measure(name, root):
    root.mkdir(parents=True, exist_ok=True)
    kept = root / "results.json"
    rows = json.loads(kept.read_text()) if kept.exists() else {}
    model, samples = hub.MODELS[name]()
    if not rows:
        recipes.save_model(model, samples[0], root / "reference.pt2")
        recipes.save_samples(samples, root / "inputs")
    for scheme in SCHEMES:
        folder = root / scheme
        row = rows.get(scheme) or pytorch_figure(model, samples, scheme, folder)
        if "pytorch" in row and not agrees(row):
            row = {"pytorch": row["pytorch"]} | twinlens_figure(root, folder)
        if "refused" in row or agrees(row):
            shutil.rmtree(folder, ignore_errors=True)
        rows[scheme] = row
        kept.write_text(json.dumps(rows))
        print(name, scheme, row, file=sys.stderr)
    return rows


def cell(row):
    if "refused" in row:
        return "-"
    if not agrees(row):
        return f"**{row.get('twinlens')} against {row['pytorch']:.2f}**"
    return "exact" if row["twinlens"] == float("inf") else f"{row['twinlens']:.2f}"


def main(folder, *names):
    table = {name: measure(name, Path(folder) / name) for name in names or list(hub.MODELS)[:6]}
    print("| Scheme |", " | ".join(table), "|\n|---|" + "---:|" * len(table))
    for scheme in SCHEMES:
        print(f"| {scheme} |", " | ".join(cell(rows[scheme]) for rows in table.values()), "|")
    done = [row for rows in table.values() for row in rows.values() if "pytorch" in row]
    gaps = [abs(r["twinlens"] - r["pytorch"]) for r in done if agrees(r) and cell(r) != "exact"]
    print(f"\n{sum(map(agrees, done))} of {len(done)} agree, within {max(gaps):.4f} dB.")
    return not all(map(agrees, done))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
