"""The ONNX standard's own node tests, run through the program.

Many tests are joined into one candidate. Its reference returns their expected outputs as
constants, so each output's figure says whether that test passed.
"""

import collections
import json

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

from fixtures import onnx_files

# The newest operator set of the ONNX Runtime in environment.yml. Python's may be newer.
NEWEST_OPSET = 25
BATCH = 60


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def is_close(got, expected, case):
    if isinstance(expected, list):
        return len(got) == len(expected) and all(map(is_close, got, expected, [case] * len(got)))
    if expected.dtype.kind in "OUS":
        return np.array_equal(got, expected)
    return got.shape == expected.shape and np.allclose(got, expected, case.rtol, case.atol, True)


def passes_in_onnx_runtime(case):
    inputs, expected = ([as_array(value) for value in values] for values in case.data_sets[0])
    try:
        feed = {value.name: x for value, x in zip(case.model.graph.input, inputs, strict=True)}
        return is_close(onnx_files.session(case.model).run(None, feed), expected, case)
    except Exception:
        return False


def opsets_of(case):
    return tuple(sorted((each.domain, each.version) for each in case.model.opset_import))


def holds_only_numbers(case):
    arrays = [as_array(value) for values in case.data_sets[0] for value in values]
    return all(isinstance(a, np.ndarray) and a.dtype.kind not in "OUS" for a in arrays)


def as_tensor(array):
    if array.dtype.kind == "V":  # NumPy itself has no such type.
        return torch.from_numpy(array.astype(np.float32)).to(getattr(torch, array.dtype.name))
    return torch.from_numpy(array.copy())


def save_batch(cases, folder):
    """Returns the test that each output belongs to, and that output's expected value."""
    candidate, reference, sample, owners = onnx.GraphProto(), onnx.GraphProto(), [], []
    for index, case in enumerate(cases):
        graph = onnx.compose.add_prefix_graph(case.model.graph, f"{index}_")
        candidate.MergeFrom(graph)
        reference.input.extend(graph.input)
        reference.output.extend(graph.output)
        inputs, outputs = ([as_array(value) for value in values] for values in case.data_sets[0])
        sample += map(as_tensor, inputs)
        for value, array in zip(graph.output, outputs, strict=True):
            reference.initializer.append(numpy_helper.from_array(array, value.name))
            owners.append((case, array))
    for name, graph in (("reference", reference), ("candidate", candidate)):
        model = helper.make_model(graph, opset_imports=cases[0].model.opset_import)
        onnx.save(model, folder / f"{name}.onnx")
    (folder / "inputs").mkdir(exist_ok=True)
    torch.save(tuple(sample), folder / "inputs/0.pt")
    return owners


def outcome(figures, case, expected):
    statistics = figures["statistics"]
    if statistics.get("reason") == "unrunnable":
        return "refused"
    values = np.abs(expected.astype(np.complex128))
    has_no_figure = statistics.get("reason") == "no_elements" and not np.isfinite(values).any()
    if "problem" in statistics and not has_no_figure:
        return "wrong"
    tolerance = case.atol + case.rtol * values[np.isfinite(values)].max(initial=0)
    is_right = statistics.get("max_error", 0) <= tolerance and not statistics.get("mismatched")
    return "passed" if is_right else "wrong"


def run_batch(twinlens, cases):
    """The outcome of each test. A batch that is refused as a whole is halved."""
    owners = save_batch(cases, twinlens.folder)
    files = ("reference.onnx", "candidate.onnx", "--inputs", "inputs")
    done = twinlens.run("compare", *files, "--json", "-", code=None)
    assert done.returncode in (0, 2, 3), (cases[0].name, done.stderr)
    if done.returncode == 2:
        if len(cases) == 1:
            return {cases[0].name: "refused"}
        middle = len(cases) // 2
        return run_batch(twinlens, cases[:middle]) | run_batch(twinlens, cases[middle:])
    outcomes = {}
    results = json.loads(done.stdout)["candidates"][0]["output_results"]
    for figures, (case, expected) in zip(results, owners, strict=True):
        if outcomes.get(case.name, "passed") == "passed":
            outcomes[case.name] = outcome(figures, case, expected)
    return outcomes


def test_node_tests(twinlens):
    cases = [
        case
        for case in load_model_tests(kind="node")
        if dict(opsets_of(case)).get("", 0) <= NEWEST_OPSET and passes_in_onnx_runtime(case)
    ]
    by_opsets, outcomes = collections.defaultdict(list), {}
    for case in filter(holds_only_numbers, cases):
        by_opsets[opsets_of(case)].append(case)
    for group in by_opsets.values():
        for start in range(0, len(group), BATCH):
            outcomes |= run_batch(twinlens, group[start : start + BATCH])
    counts = collections.Counter(outcomes.values())
    print(f"of {len(cases)}: {counts}", {k: v for k, v in outcomes.items() if v != "passed"})
    assert [name for name, result in outcomes.items() if result == "wrong"] == []
    assert counts["passed"] >= 0.95 * len(cases) > 1000
