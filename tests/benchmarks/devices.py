"""Plants faulty kernels in a stand-in for a device, and checks its dumps with --recorded.

    cd tests && python -m benchmarks.devices FOLDER [TRIALS] [NAME...]

Each trial draws two samples, a precision, a form of dump and how many tensors it holds. It then
records a sound device, and one with a random fault in a random kernel.
"""

import collections
import itertools
import random
import shutil
import sys
from pathlib import Path

import numpy as np

from benchmarks import hub, program
from fixtures import devices, onnx_files, recipes

KERNELS = {"Conv", "Gemm", "MatMul", "Add", "Relu", "Softmax", "LayerNormalization", "Gelu", "Erf"}
FORMS = (devices.as_npz, devices.in_half, devices.as_raw_files, devices.without_names)
PLAIN_DB = 40  # A fault that takes any dumped tensor below this is counted apart, too.
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
POOLS = {
    "ResNet-50": lambda: hub.crops(64),
    "MiniLM": lambda: [(row[None, :20].clone(),) for row in hub.manual_sentences(MINILM, 64)],
}


def first_finding(path, samples, runs, form, folder):
    shutil.rmtree(folder, ignore_errors=True)
    inputs = recipes.save_samples(samples, folder / "inputs")
    report = program.report(path, "--inputs", inputs, "--recorded", form(runs, folder / "dump"))
    return next(iter(report["candidates"][0]["findings"]), None)


def decibels(sound, faulty, name):
    signal = sum(np.square(run[name], dtype=float).sum() for run in sound)
    both = zip(sound, faulty, strict=True)
    noise = sum(np.square(a[name].astype(float) - b[name]).sum() for a, b in both)
    return 10 * np.log10(signal / noise) if noise else np.inf


def measure(name, folder, trials):
    (model, samples), pool = hub.MODELS[name](), POOLS[name]()
    folder.mkdir(parents=True, exist_ok=True)
    path = onnx_files.export(model, samples[0], folder / "float.onnx")
    both = [devices.Device(path, in_half) for in_half in (False, True)]
    draw, counts = random.Random(name), collections.Counter()
    for form, every in itertools.islice(
        itertools.cycle(itertools.product(FORMS, (1, 4, 12))), trials
    ):
        device, samples = draw.choice(both), draw.sample(pool, 2)
        sound = device.run(samples)
        nodes = [n for n in device.nodes if n.op_type in KERNELS and n.output[0] in sound[0]]
        node, fault = draw.choice(nodes), draw.choice(devices.FAULTS)
        faulty = device.run(samples, {node.name: fault})
        accused, found = (
            first_finding(path, samples, devices.thinned(runs, every), form, folder / "trial")
            for runs in (sound, faulty)
        )
        is_right = found is not None and node.name in found["nodes"]
        shown = np.min([decibels(sound, faulty, n) for n in devices.thinned(sound, every)[0]])
        is_plain = not shown >= PLAIN_DB
        counts.update(right=is_right, accused=bool(accused), misplaced=bool(found) and not is_right)
        counts.update(plain=is_plain, plain_right=is_plain and is_right)
        if accused or not is_right:
            print(
                f"  {form.__name__}, every {every}: {fault.__name__} in {node.name} leaves "
                f"{shown:.0f} dB in the dump; found {found and found['nodes']}; "
                f"sound: {accused and accused['message']}",
                flush=True,
            )
    print(
        f"| {name} | {counts['right']} of {trials} right | {counts['misplaced']} misplaced "
        f"| {counts['plain_right']} of {counts['plain']} right below {PLAIN_DB} dB "
        f"| {counts['accused']} of {trials} accused |",
        flush=True,
    )


def main(folder, trials="60", *names):
    for name in names or POOLS:
        measure(name, Path(folder) / name, int(trials))


if __name__ == "__main__":
    main(*sys.argv[1:])
