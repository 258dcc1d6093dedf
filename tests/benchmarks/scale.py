"""How the window copes with very large graphs. From tests/: python -m benchmarks.scale FOLDER

The models are exported into FOLDER once, which takes some minutes.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import torch

from fixtures import networks

PROGRAM = Path(__file__).parents[2] / "build/bin/twinlens_window_benchmark"
MODELS = {
    "llama": (lambda: networks.llama(layers=900, width=16), networks.tokens),
    "densenet": (lambda: networks.densenet((6, 12, 64, 48)), networks.pictures),
    "mixture": (lambda: networks.mixture(experts=64, layers=16), networks.rows),
}


def save(name, reference, candidate):
    """The candidate is the same export with other weights."""
    build, draw = MODELS[name]
    program = torch.export.export(build(), draw(count=1)[0])
    torch.export.save(program, reference)
    for parameter in program.parameters():
        parameter.data = parameter.data.bfloat16().float()
    torch.export.save(program, candidate)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name in MODELS:
        files = [folder / f"{name}_{side}.pt2" for side in ("reference", "candidate")]
        if not files[1].exists():
            save(name, *files)
        started = time.time() * 1000
        figures = json.loads(subprocess.check_output([PROGRAM, *files]))
        figures["first_picture_ms"] = round(figures.pop("first_picture_at_ms") - started)
        print(name, figures, flush=True)


if __name__ == "__main__":
    torch.manual_seed(0)
    main(Path(sys.argv[1]))
