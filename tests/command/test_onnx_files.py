"""ONNX's control flow, functions and external data, and files that are wrong."""

import numpy as np
import onnx
import pytest
import torch
from reading import near, output_sqnrs

from fixtures import networks, onnx_files, recipes

HEADER = '<ir_version: 9, opset_import: ["": 18, "local": 1, "com.example": 1]> '
SIGNATURE = HEADER + "g (float[N,16] x) => (float[?,?] y) "

BODIES = {
    "branch": """{ s = ReduceSum <keepdims=0> (x)  z = Constant <value_float=0.0> ()
        c = Greater(s, z)
        y = If(c) <then_branch = a () => (float[?,?] r) { r = MatMul(x, w) },
                   else_branch = b () => (float[?,?] r) { t = MatMul(x, w)  r = Tanh(t) }> }""",
    "loop": """{ n = Constant <value_int=3> ()
        last, all = Loop(n, "", x) <body = b (int64 i, bool c, float[?,16] h)
                => (bool d, float[?,16] next, float[?,16] each) {
            d = Identity(c)  p = MatMul(h, w)  f = Cast <to=1> (i)  q = Add(p, f)
            next = Tanh(q)  each = Mul(next, x) }>
        axes = Constant <value_ints=[0]> ()  s = ReduceSum <keepdims=0> (all, axes)
        y = Add(last, s) }""",
    "loop over a sequence": """{ n = Constant <value_int=3> ()  empty = SequenceEmpty()
        all = Loop(n, "", empty) <body = b (int64 i, bool c, seq(float[?,16]) s)
                => (bool d, seq(float[?,16]) more) {
            d = Identity(c)  p = MatMul(x, w)  more = SequenceInsert(s, p) }>
        y = ConcatFromSequence <axis=0> (all) }""",
    "scan": """{ y = Scan <num_scan_inputs=1, body = b (float[16] row) => (float[16] r) {
            r = MatMul(row, w) }> (x) }""",
    "function": """{ h = local.Layer(x, w)  y = local.Layer(h, w) }
        <domain: "local", opset_import: ["": 18]>
        Layer (a, b) => (c) { t = MatMul(a, b)  c = Tanh(t) }""",
    "unsorted": "{ y = Tanh(t)  t = MatMul(x, w) }",
}


@pytest.fixture
def weight():
    return np.random.default_rng(0).normal(size=(16, 16)).astype(np.float32) / 4


@pytest.mark.parametrize("body", BODIES)
def test_structures(twinlens, tmp_path, weight, body):
    files = [
        onnx_files.from_text(SIGNATURE + BODIES[body], tmp_path / f"{name}.onnx", w=w)
        for name, w in (("a", weight), ("b", weight.round(2)))
    ]
    samples = [(torch.randn(3, 16) + 1,), (torch.randn(5, 16) - 1,)]
    inputs = recipes.save_samples(samples, tmp_path / "inputs")
    (result,) = twinlens.report(*files, "--inputs", inputs, "--local")["candidates"]
    expected = onnx_files.output_sqnrs(*(onnx_files.outputs(path, samples) for path in files))
    assert output_sqnrs(result) == near(expected)
    assert result["unmatched"] == {"reference": [], "candidate": []}
    assert any("weight" in pair for pair in result["pairs"]) == (body != "scan")
    twinlens.run("diff", *files, code=1)


@pytest.mark.parametrize(
    ("shape", "axis"), [((2, 3, 4), 1), ((2, 3, 4), -2), ((2, 3, 4), 2), ((2, 3, 1, 1), 1)]
)
def test_a_softmax_before_opset_13_spans_the_later_axes(twinlens, tmp_path, shape, axis):
    tensor = f"float{list(shape)}"
    body = f"g ({tensor} x) => ({tensor} y) {{ y = Softmax<axis={axis}>(x) }}"
    files = [
        onnx_files.from_text(
            f'<ir_version: 8, opset_import: ["": {opset}]> {body}', tmp_path / f"{opset}.onnx"
        )
        for opset in (11, 13)
    ]
    samples = [(torch.randn(shape),)]
    old, new = (onnx_files.outputs(path, samples)[0][0] for path in files)
    twinlens.run("diff", *files, code=int(not torch.allclose(old, new)))


@pytest.fixture
def external(tmp_path, weight):
    """A model with its weight in a data file, and its samples."""
    folder = tmp_path / "model"
    folder.mkdir()
    path = onnx_files.from_text(SIGNATURE + "{ y = MatMul(x, w) }", folder / "m.onnx", w=weight)
    onnx.save(
        onnx.load(path), path, save_as_external_data=True, location="m.data", size_threshold=0
    )
    recipes.save_samples(networks.rows(), tmp_path / "inputs")
    return path


def set_entry(path, key, value):
    model = onnx.load(path, load_external_data=False)
    next(e for e in model.graph.initializer[0].external_data if e.key == key).value = str(value)
    path.write_bytes(model.SerializeToString())


def test_data_beyond_four_gigabytes(twinlens, external, weight):
    plain = onnx_files.edited(external, lambda model: None)
    with (external.parent / "m.data").open("wb") as data:  # The file is sparse, and so small.
        data.seek(2**32 + 64)
        data.write(weight.tobytes())
    set_entry(external, "offset", 2**32 + 64)
    (result,) = twinlens.report(plain, external, "--inputs", "inputs")["candidates"]
    assert result["outputs"][0]["exact"]


def test_links_as_the_hugging_face_cache_makes_them(twinlens, external, tmp_path):
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    for name in ("m.onnx", "m.data"):
        (snapshot / name).symlink_to((external.parent / name).rename(external.parent / name[2:]))
    twinlens.run("compare", snapshot / "m.onnx", snapshot / "m.onnx", "--inputs", "inputs")


def test_changed_data_is_another_model(twinlens, external):
    def origin():
        return twinlens.report(external, external, command="diff")["candidates"][0]["origin"]

    before = origin()
    (external.parent / "m.data").write_bytes(bytes(1024))
    assert origin() != before


def move_data_out(path, location):
    outside = (path.parent / "m.data").rename(path.parents[1] / "outside.data")
    if location == "m.data":
        (path.parent / "m.data").symlink_to(outside)
    set_entry(path, "location", location or outside)


def rewritten(text):
    return lambda path: onnx_files.from_text(text, path)


FAULTS = {
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[:-30]), "cut short"),
    "data missing": (lambda path: (path.parent / "m.data").unlink(), "m.data, which is missing"),
    "data short": (
        lambda path: (path.parent / "m.data").write_bytes(bytes(9)),
        "m.data is too short",
    ),
    "data above": (lambda path: move_data_out(path, "../outside.data"), "outside the model's"),
    "data absolute": (lambda path: move_data_out(path, None), "outside the model's"),
    "data linked": (lambda path: move_data_out(path, "m.data"), "outside the model's"),
    "length": (lambda path: set_entry(path, "length", 12), "needs 1024 bytes"),
    "cycle": (rewritten(SIGNATURE + "{ y = Add(x, t)  t = Relu(y) }"), "cycle"),
    "recursion": (
        rewritten(
            SIGNATURE + '{ y = local.F(x) } <domain: "local", opset_import: ["local": 1]>'
            "F (a) => (b) { b = local.F(a) }"
        ),
        "functions call each other in a cycle",
    ),
    "dangling": (rewritten(SIGNATURE + "{ y = Add(x, t) }"), '"t", which nothing produces'),
    "arity": (rewritten(SIGNATURE + "{ y = Add(x) }"), "not a valid Add"),
    "opset": (rewritten(SIGNATURE.replace("18", "99") + "{ y = Relu(x) }"), "uses opset 99"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_file(twinlens, external, fault):
    spoil, cause = FAULTS[fault]
    spoil(external)
    message = twinlens.refusal(external, external, "--inputs", "inputs")
    assert "m.onnx: " in message
    assert cause in message


def test_an_unknown_operator_gives_a_partial_run(twinlens, tmp_path, weight):
    text = SIGNATURE + "{ h = MatMul(x, w)  t = com.example.Mystery(h)  y = Relu(t) }"
    files = [
        onnx_files.from_text(text, tmp_path / f"{name}.onnx", w=w)
        for name, w in (("a", weight), ("b", weight * 1.1))
    ]
    report = twinlens.report(*files, "--random", 2, code=3)
    assert "com.example::Mystery" in report["warnings"][0]
    assert "has no such operator" in report["warnings"][0]
    (result,) = report["candidates"]
    assert next(p for p in result["pairs"] if "weight" in p)["activation"]["sqnr_db"] == near(20)
    assert "sqnr_db" not in result["outputs"][0]
