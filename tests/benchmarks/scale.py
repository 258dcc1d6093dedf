"""How the window copes with very large graphs. From tests/: python -m benchmarks.scale FOLDER

The models are exported into FOLDER once, which takes some minutes.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import torch
import transformers

from benchmarks import program
from fixtures import networks, recipes, schemes

WINDOW = program.PROGRAM.with_name("twinlens_window_benchmark")
CORE = program.PROGRAM.with_name("twinlens_core_benchmark")
MODELS = {
    "llama": (lambda: networks.llama(layers=900, width=16), networks.tokens),
    "short_llama": (lambda: networks.llama(layers=90, width=16), networks.tokens),
    "densenet": (lambda: networks.densenet((6, 12, 64, 48)), networks.pictures),
    "mixture": (lambda: networks.mixture(experts=64, layers=16), networks.rows),
}


def save(name, reference, candidate):
    """The candidate is the same export with other weights."""
    build, draw = MODELS[name]
    exported = torch.export.export(build(), draw(count=1)[0])
    torch.export.save(exported, reference)
    for parameter in exported.parameters():
        parameter.data = parameter.data.bfloat16().float()
    torch.export.save(exported, candidate)


def save_billion(reference, candidate):
    """A Llama of 1.1 billion random parameters in bfloat16, and its int8 form."""
    sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 22}
    config = transformers.LlamaConfig(**sizes, num_key_value_heads=4, use_cache=False)
    model = networks.OnTokens(
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    )
    sample = networks.tokens()[0]
    recipes.save_model(model, sample, reference)
    recipes.save_model(schemes.EXPORTED["int8 weights"](model, None), sample, candidate)


def in_window(*arguments):
    started = time.time() * 1000
    figures = json.loads(subprocess.check_output([WINDOW, *arguments]))
    return figures | {"first_picture_ms": round(figures["first_picture_ms"] - started)}


def main(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    print("example", in_window())
    for name in names or (*MODELS, "billion"):
        files = [folder / f"{name}_{side}.pt2" for side in ("reference", "candidate")]
        if not files[1].exists():
            save(name, *files) if name in MODELS else save_billion(*files)
        print(name, in_window(*files), flush=True)
        subprocess.run([CORE, *files], check=True)
    seconds, _, megabytes = program.cost("compare", *files)
    print(f"{name}: compared in {seconds:.1f} s, with {megabytes:.0f} MB beyond the mapped files")


if __name__ == "__main__":
    torch.manual_seed(0)
    main(Path(sys.argv[1]), sys.argv[2:])
