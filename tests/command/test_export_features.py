"""All that torch.export can save."""

import json
from pathlib import Path

import pytest
import torch
from reading import decibels, near, output_sqnrs
from torch import nn
from torch._higher_order_ops import while_loop

from fixtures import networks, recipes, schemes, truth
from fixtures.networks import Function

SAVED = Path(__file__).parents[1] / "fixtures/saved"


def branching(m, x):
    return torch.cond(x.sum() > 0, lambda y: m.layer(y).relu(), lambda y: m.layer(-y).tanh(), (x,))


def looping(m, x):
    start = (torch.zeros((), dtype=torch.int64), x)
    return while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, m.layer(y).tanh()), start)[1]


def with_gradients(m, x):
    with torch.no_grad():
        y = m.layer(x)
    with torch.enable_grad():
        return m.layer(y)


def narrowing(m, x):
    with torch.autocast("cpu", torch.bfloat16):
        return m.layer(x).float() + x


@pytest.mark.parametrize("function", [branching, looping, with_gradients, narrowing])
def test_subgraphs_are_matched_and_measured_inside(twinlens, function):
    model = Function(function, layer=nn.Linear(16, 16))
    samples = [(x + shift,) for (x,), shift in zip(networks.rows(), (1, -1, 1), strict=True)]
    result = twinlens.agrees(model, recipes.noisy(model), samples)
    inner = [p for p in result["pairs"] if "/" in p["reference"]["nodes"][0] and "weight" in p]
    assert inner
    assert all(20 < decibels(pair["activation"]) < 60 for pair in inner)
    assert result["unmatched"] == {"reference": [], "candidate": []}
    twinlens.run("export", "report.json", "--expand", "all", "-o", "picture.dot")
    assert (twinlens.folder / "picture.dot").read_text().count("subgraph") > 2 or len(inner) == 1


def test_every_kind_of_argument(twinlens):
    def forward(m, x):
        y = m.layer(x)
        z = y.reshape(2, 2, 4, 4).contiguous(memory_format=torch.channels_last)
        return (
            torch.nn.functional.gelu(y, approximate="tanh").clamp(-float("inf"), 0.5),
            y[:, torch.tensor([0, 3])] + torch.ones(2, device="cpu", layout=torch.strided),
            torch.nn.functional.interpolate(z, scale_factor=(1.5, 2.0)),
            torch.cat(y.split([4, 12], 1)[::-1], 1).sum(0, keepdim=True, dtype=torch.float64),
            y * (1 + 2j),
            torch.einsum("ab,cb->ac", y, x).div(0.1, rounding_mode=None),
            7,
            None,
        )

    model = Function(forward, layer=nn.Linear(16, 16))
    assert len(twinlens.agrees(model, recipes.noisy(model), networks.rows())["outputs"]) == 6


class Nested(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(16, 16)

    def forward(self, parts, gain, *, shift):
        return {"y": self.layer(parts["a"] - parts["b"][1]) * gain + parts["b"][0] / shift}


def test_keyword_nested_and_constant_inputs(twinlens):
    a, b, c, shift = torch.rand(4, 4, 16) + 1
    parts = {"a": a, "b": [b, c]}
    models = [Nested().eval()]
    models.append(recipes.noisy(models[0]))
    for name, model in zip("rc", models, strict=True):
        program = torch.export.export(model, (parts, 3), {"shift": shift})
        torch.export.save(program, twinlens.folder / f"{name}.pt2")
    expected = truth.figures(*([m(parts, 3, shift=shift)["y"]] for m in models))["sqnr_db"]
    torch.save({"shift": shift, "parts": parts}, twinlens.folder / "x.pt")
    for flags in ([], ["--inputs", "x.pt"]):
        (result,) = twinlens.report("r.pt2", "c.pt2", *flags)["candidates"]
        assert output_sqnrs(result) == near([expected])
    torch.save({"shift": shift, "parts": parts, "gain": 4}, twinlens.folder / "x.pt")
    assert "fixed at 3" in twinlens.refusal("r.pt2", "c.pt2", "--inputs", "x.pt")


def test_symbolic_arithmetic_and_ranges(twinlens):
    def forward(m, x):
        rows = x.shape[0]
        count = (x[:, 0] > 0).sum().item()
        scale = rows / 2 + (-rows) // 3 + (-rows) % 5 + torch.sym_max(count, 1)
        return m.layer(x)[: rows - 1] * scale * (x.max().item() + 1) + (x.min() > 0).item()

    model = Function(forward, layer=nn.Linear(16, 4))
    samples = [(torch.randn(rows, 16),) for rows in (5, 3, 9)]
    shapes = (({0: torch.export.Dim("rows", min=3, max=9)},),)
    twinlens.agrees(model, candidate := recipes.noisy(model), samples, dynamic_shapes=shapes)
    files = "reference.pt2", "candidate.pt2", "--inputs", "x.pt"
    torch.save(torch.randn(2, 16), twinlens.folder / "x.pt")
    assert "at least 3" in twinlens.refusal(*files)
    torch.save(long := torch.randn(10, 16), twinlens.folder / "x.pt")
    expected = truth.output_sqnrs(model, candidate, [(long[:7],), (long[7:],)])
    assert decibels(twinlens.report(*files)["candidates"][0]["outputs"][0]) == near(expected[0])


def test_every_element_type(twinlens):
    names = "half bfloat16 double float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz"
    real = [
        getattr(torch, name) for name in [*names.split(), "float8_e8m0fnu", "cfloat", "cdouble"]
    ]
    names = "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64"
    whole = [getattr(torch, name) for name in names.split()]

    def forward(m, x):
        y = m.layer(x).abs() * 9 + 0.5
        return [y.to(dtype) for dtype in real] + [y.floor().to(dtype) for dtype in whole]

    model, samples = Function(forward, layer=nn.Linear(16, 16)), networks.rows()
    candidate = recipes.noisy(model, 0.1)
    outputs = twinlens.compare(model, candidate, samples)["outputs"]
    expected = truth.output_sqnrs(model, candidate, samples)
    assert [decibels(each) for each in outputs[: len(real)]] == near(expected[: len(real)])
    both = zip(*(truth.outputs(m, samples)[len(real) :] for m in (model, candidate)), strict=True)
    shares = [(truth.pooled(r) == truth.pooled(c)).double().mean().item() for r, c in both]
    assert [each["agreement"] for each in outputs[len(real) :]] == near(shares, 1e-9)


def test_sparse_inputs_and_intermediates(twinlens):
    def forward(m, links, x):
        return m.layer(torch.sparse.mm(links * 2, x))

    model = Function(forward, layer=nn.Linear(16, 4))
    samples = [(torch.randn(4, 4).relu().to_sparse(), x) for (x,) in networks.rows()]
    twinlens.agrees(model, recipes.noisy(model), samples)


@pytest.mark.parametrize("second_version", [False, True])
def test_custom_operators_and_auto_functionalized(twinlens, custom_operators, second_version):
    def forward(m, x):
        y = torch.ops.mine.twice(m.layer(x))
        torch.ops.mine.add_to(y[1:], x[1:])
        return y

    model, samples = Function(forward, layer=nn.Linear(16, 16)), networks.rows()
    candidate = recipes.noisy(model)
    files = recipes.save_pair(model, candidate, samples, twinlens.folder)
    with torch._inductor.config.patch(enable_auto_functionalized_v2=second_version):
        torch.export.save(torch.export.load(files[1]).run_decompositions({}), files[1])
    assert "auto_functionalized" in twinlens.run("inspect", files[1]).stdout
    assert "mine::twice" in twinlens.run("compare", *files, code=3).stderr
    (result,) = twinlens.report(*files, "--load-library", custom_operators)["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples))


def test_tensors_that_were_pickled_on_a_gpu_are_read(twinlens, monkeypatch):
    model, samples = networks.perceptron(16, 32, 8), networks.rows()
    candidate = schemes.EXPORTED["int8 weights"](model, samples)
    monkeypatch.setattr(torch.serialization, "location_tag", lambda _: "cuda:0")
    twinlens.agrees(model, candidate, samples)
    assert b"cuda:0" in (twinlens.folder / "candidate.pt2").read_bytes()


def test_a_graph_that_names_a_gpu_runs_on_the_cpu(twinlens):
    model = Function(
        lambda m, x: m.layer(x.to("cpu")) + torch.ones(4, device=x.device), layer=nn.Linear(16, 4)
    )
    path = recipes.save_model(model, networks.rows()[0], twinlens.folder / "cpu.pt2")
    cpu, gpu = b'"type": "cpu", "index": null', b'"type": "cuda", "index": 0'
    recipes.rezipped(path, twinlens.folder / "gpu.pt2", lambda _, data: data.replace(cpu, gpu))
    assert "device=cuda" in twinlens.run("inspect", "gpu.pt2", "--graph").stdout
    assert twinlens.report("cpu.pt2", "gpu.pt2")["candidates"][0]["outputs"][0]["exact"]


@pytest.mark.parametrize("release", ["2.6", "2.8", "2.9"])
def test_files_from_older_releases(twinlens, release):
    report = twinlens.report(SAVED / release / "float.pt2", SAVED / release / "int8.pt2")
    expected = json.loads((SAVED / release / "expected.json").read_text())
    (result,) = report["candidates"]
    assert output_sqnrs(result) == near([expected["output_sqnr_db"]], 0.2)
    assert result["unmatched"] == {"reference": [], "candidate": []}
    assert f"PyTorch {release}" in report["reference"]["graph"]["saved_by"]
