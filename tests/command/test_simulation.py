"""A float model simulated in 16 bits, and the recipes that keep some nodes in float32."""

import copy
import runpy

import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from onnxruntime.transformers.onnx_model import OnnxModel
from reading import near, output_sqnrs, pair_of
from torch import nn

from fixtures import networks, onnx_files, recipes, truth
from fixtures.networks import Function, normalising


def simulated(twinlens, model, samples, *flags, dtype="float16", path=None):
    path = path or recipes.save_model(model, samples[0], twinlens.folder / "float.pt2")
    inputs = recipes.save_samples(samples, twinlens.folder / "inputs")
    return twinlens.report(path, "--inputs", inputs, "--simulate", dtype, *flags)["candidates"][0]


def sqnr_of(model, other, samples):
    with torch.no_grad():
        return truth.figures(*([f(*s) for s in samples] for f in (model, other)))["sqnr_db"]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    ("make", "draw"),
    [
        (networks.residual, networks.pictures),
        (lambda: networks.Masked(networks.bert().model), networks.padded_tokens),
    ],
)
def test_the_output_is_that_of_a_real_conversion(twinlens, make, draw, dtype):
    model, samples, kind = make(), draw(12), getattr(torch, dtype)
    narrow = copy.deepcopy(model).to(kind)

    def converted(*sample):
        return narrow(*(x.to(kind) if x.is_floating_point() else x for x in sample))

    result = simulated(twinlens, model, samples, dtype=dtype)
    assert output_sqnrs(result) == near([sqnr_of(model, converted, samples)], 2)
    assert not result["findings"]
    assert not result["recipe"]["float32"]["nodes"]


def test_headroom_is_the_float_models(twinlens):
    model, samples = normalising(1000), networks.rows()
    result = simulated(twinlens, model, samples)
    tape = truth.Tape(twinlens.folder / "float.pt2", samples)
    for pair in result["pairs"][2:-1]:
        peak = truth.pooled(tape.tensors[pair["reference"]["value"]]).abs().max().item()
        assert pair["headroom"] == {"peak": pytest.approx(peak), "limit": 65504, "vanishes": False}
    assert not simulated(twinlens, model, samples, dtype="bfloat16")["findings"]
    flags = ("--inputs", "inputs", "--simulate", "float16", "--colour-by", "headroom")
    twinlens.run("export", "float.pt2", *flags, "--output", "graph.svg")
    assert "overflows or vanishes" in (twinlens.folder / "graph.svg").read_text()


@pytest.mark.parametrize(("factor", "cause"), [(1000, "overflow"), (1e-4, "underflow")])
def test_the_recipe_mends_autocast(twinlens, factor, cause):
    model, samples = normalising(factor), networks.rows(count=24)
    result = simulated(twinlens, model, samples, "--recipe", "recipe.py")
    assert [(f["cause"], f["nodes"]) for f in result["findings"]] == [(cause, ["mul_1"])]
    assert result["recipe"]["float32"]["nodes"] == ["mul_1", "mean", "sqrt"]
    recipe = runpy.run_path(twinlens.folder / "recipe.py")
    assert not sqnr_of(model, torch.autocast("cpu", torch.float16)(model), samples) > 10
    by_nodes = recipe["with_autocast"](torch.export.load(twinlens.folder / "float.pt2"))
    live = torch.autocast("cpu", torch.float16)(recipe["keep_in_float32"](copy.deepcopy(model)))
    for mended in (by_nodes, live):
        assert mended(*samples[0]).dtype == torch.float16
        assert sqnr_of(model, mended, samples) == near(
            result["recipe"]["result"]["output"]["sqnr_db"], 4
        )


def in_true_float16(model, feeds):
    """ONNX Runtime's CPU would compute in float32."""
    OnnxModel(model).topological_sort()
    with np.errstate(all="ignore"):
        return [list(map(torch.from_numpy, ReferenceEvaluator(model).run(None, f))) for f in feeds]


def test_the_recipe_mends_onnxs_converter(twinlens):
    model, samples = normalising(1000), networks.rows(count=24)
    path = onnx_files.export(model, samples[0], twinlens.folder / "float.onnx", dynamo=False)
    expected, feeds = onnx_files.outputs(path, samples), onnx_files.feeds(path, samples)
    plain = onnx_files.in_float16(path)
    assert onnx_files.output_sqnrs(expected, onnx_files.outputs(plain, samples))[0] > 40
    assert onnx_files.output_sqnrs(expected, in_true_float16(onnx.load(plain), feeds))[0] < 10

    result = simulated(twinlens, model, samples, "--recipe", "recipe.py", path=path)
    assert result["recipe"]["float32"]["nodes"] == ["/norm/Mul", "/norm/ReduceMean", "/norm/Sqrt"]
    mended = runpy.run_path(twinlens.folder / "recipe.py")["convert"](onnx.load(path))
    promised = result["recipe"]["result"]["output"]["sqnr_db"]
    assert onnx_files.output_sqnrs(expected, in_true_float16(mended, feeds)) == near([promised], 4)

    onnx.save(mended, twinlens.folder / "mended.onnx")
    hidden, sound = twinlens.report(path, plain, "mended.onnx", "--inputs", "inputs")["candidates"]
    assert (hidden["findings"][0]["cause"], hidden["findings"][0]["nodes"]) == (
        "overflow",
        ["/norm/Mul"],
    )
    flags = ("--inputs", "inputs", "--runtime", "onnxruntime")
    assert twinlens.report(plain, *flags)["candidates"][0]["findings"]
    assert not sound["findings"]
    assert output_sqnrs(sound) == near([promised], 4)


def test_sizes_that_are_computed_in_floats(twinlens, in_onnx):
    network = in_onnx("bert 14")
    assert output_sqnrs(simulated(twinlens, None, network.samples, path=network.path))[0] > 40


def test_a_harmless_overflow_stays_in_float16(twinlens):
    model = Function(lambda m, x: 1 / (1 + (m.fc(x) * 12).exp()), fc=nn.Linear(16, 16))
    result = simulated(twinlens, model, networks.rows(count=12))
    assert max(pair["headroom"]["peak"] for pair in result["pairs"]) > 65504
    assert not result["findings"]
    assert not result["recipe"]["float32"]["nodes"]
    assert "does not suffer" in result["verdict"]["detail"]


def test_a_target_keeps_what_needs_more_digits(twinlens):
    layers = {"first": nn.Linear(16, 16), "last": nn.Linear(16, 4)}
    model = Function(lambda m, x: m.last((m.first(x) + 300) - 300), **layers)
    result = simulated(twinlens, model, networks.rows(), "--target", 35, dtype="bfloat16")
    assert output_sqnrs(result)[0] < 20
    assert result["recipe"]["reached"]
    assert result["recipe"]["float32"]["nodes"] == ["add", "sub"]


def test_writes_in_place_and_a_weight_out_of_range(twinlens):
    def forward(m, x):
        y = m.fc(x / 1e3)
        y[:, :4].mul_(2)
        return y.masked_fill_(x > 2, 0) / 1e3

    model, samples = Function(forward, fc=nn.Linear(16, 16)), networks.rows()
    assert output_sqnrs(simulated(twinlens, model, samples))[0] > 40
    model.fc.weight.data[0, 0] = 1e5
    result = simulated(twinlens, model, samples)
    assert result["findings"][0]["evidence"]["in_weight"]
    assert pair_of(result, "fc")["headroom"]["peak"] == 1e5
