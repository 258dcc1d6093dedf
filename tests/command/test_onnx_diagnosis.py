"""What-ifs, findings and recipes on ONNX files, held against files that are edited to match."""

import dataclasses
import runpy

import numpy as np
import onnx
import pytest
import torch
from reading import decibels, near, output_sqnrs

from fixtures import networks, onnx_files, recipes


def sqnr(net, path):
    both = (onnx_files.outputs(each, net.samples) for each in (net.path, path))
    return onnx_files.output_sqnrs(*both)[0]


def node_named(model, name):
    return next(node for node in model.graph.node if node.name == name)


def test_a_bypass_keeps_the_relu_that_vanished_into_the_range(twinlens, in_onnx):
    net = in_onnx("residual")
    path = onnx_files.static(net.path, net.samples, per_channel=True)
    (result,) = twinlens.report(net.path, path, "--inputs", net.inputs, "--sensitivity")[
        "candidates"
    ]
    quantizer = next(q for q in result["quantizers"] if q["name"].startswith("relu_1_Q"))
    assert quantizer["clipped_share"] == 0
    assert decibels(quantizer["noise"]) > 35
    assert result["findings"] == []

    def bypass(model):
        quantize, dequantize = (node_named(model, name) for name in quantizer["nodes"])
        quantize.CopyFrom(onnx.helper.make_node("Relu", quantize.input[:1], quantize.output))
        dequantize.CopyFrom(onnx.helper.make_node("Identity", quantize.output, dequantize.output))

    expected = sqnr(net, onnx_files.edited(path, bypass))
    assert decibels(quantizer["output_without"]) == near(expected, 0.05)


def test_integer_operators_are_as_sensitive_as_their_qdq_form(twinlens, in_onnx):
    net = in_onnx("residual 11")
    unsigned = dict.fromkeys(("activation_type", "weight_type"), onnx_files.ortq.QuantType.QUInt8)
    only = {"op_types_to_quantize": ["Conv", "Relu", "Add"]}
    files = [
        onnx_files.static(net.path, net.samples, **unsigned, **only),
        onnx_files.integer_operators(net.path, net.samples, **only),
    ]
    report = twinlens.report(net.path, *files, "--inputs", net.inputs, "--sensitivity")
    for key in ("output_without", "noise"):
        qdq, integer = (
            sorted(decibels(q[key]) for q in result["quantizers"])
            for result in report["candidates"]
        )
        assert len(qdq) == 11
        assert integer == near(qdq, 0.1)


QUANTIZERS = {
    "qdq": ("residual", lambda net, **more: onnx_files.static(net.path, net.samples, **more)),
    "qdq transformer": (
        "bert",
        lambda net, **more: onnx_files.static(net.path, net.samples, **more),
    ),
    "qdq products": (
        "bert 14",
        lambda net, **more: onnx_files.static(
            net.path, net.samples, op_types_to_quantize=["MatMul", "Gemm"], **more
        ),
    ),
    "integer": (
        "residual 11",
        lambda net, **more: onnx_files.integer_operators(net.path, net.samples, **more),
    ),
    "dynamic": ("bert", lambda net, **more: onnx_files.dynamic(net.path, **more)),
    "dynamic convolutions": ("residual", lambda net, **more: onnx_files.dynamic(net.path, **more)),
    "4-bit": ("llama", lambda net, **more: onnx_files.four_bit(net.path, **more)),
}


@pytest.mark.parametrize("quantizer", QUANTIZERS)
def test_the_real_quantizer_gives_what_a_recipe_promises(twinlens, in_onnx, quantizer):
    network, quantize = QUANTIZERS[quantizer]
    net = in_onnx(network)
    if network.startswith("bert"):
        # Three samples give 36 logits, whose SQNR swings by a decibel from one grid to another.
        samples = networks.tokens(32)
        inputs = recipes.save_samples(samples, twinlens.folder / "inputs")
        net = dataclasses.replace(net, samples=samples, inputs=inputs)
    path = quantize(net, name="before.onnx")
    target = sqnr(net, path) + 5
    arguments = ("--inputs", net.inputs, "--target", target, "--recipe", "recipe.py")
    recipe = twinlens.report(net.path, path, *arguments)["candidates"][0]["recipe"]
    assert recipe["reached"]
    excluded = runpy.run_path(twinlens.folder / "recipe.py")["NODES_TO_EXCLUDE"]
    assert excluded == recipe["nodes_to_exclude"]
    after = sqnr(net, quantize(net, name="after.onnx", nodes_to_exclude=excluded))
    assert min(after, 100) == near(min(decibels(recipe["result"]["output"]), 100), 1)


@pytest.mark.parametrize(
    ("network", "quantize"),
    [
        ("bert 14", lambda net: onnx_files.integer_operators(net.path, net.samples)),
        ("mobile", lambda net: onnx_files.integer_operators(net.path, net.samples)),
        ("residual", lambda net: onnx_files.dynamic(net.path)),
        ("bert", lambda net: onnx_files.fused_by_the_runtime(onnx_files.dynamic(net.path))),
        ("llama", lambda net: onnx_files.four_bit(net.path)),
        ("recurrent", lambda net: onnx_files.dynamic(net.path)),
    ],
)
def test_every_quantizer_can_be_bypassed(twinlens, in_onnx, network, quantize):
    net = in_onnx(network)
    files = (net.path, quantize(net), "--inputs", net.inputs)
    (result,) = twinlens.report(*files, "--sensitivity")["candidates"]
    assert [q["name"] for q in result["quantizers"] if "output_without" not in q] == []
    assert [q["name"] for q in result["quantizers"] if "noise" not in q] == []
    bypasses = [word for q in result["quantizers"] for word in ("--bypass", q["name"])]
    (bypassed,) = twinlens.report(*files, *bypasses)["candidates"]
    # The constants of integer sums stay rounded, and integer products still give whole sums.
    assert output_sqnrs(bypassed)[0] > output_sqnrs(result)[0] + 8


@pytest.mark.parametrize("make", [onnx_files.static, onnx_files.integer_operators])
@pytest.mark.parametrize(("cause", "factor"), [("clipping", 0.15), ("resolution", 40)])
def test_a_bad_range_is_found_and_mended(twinlens, tmp_path, make, cause, factor):
    model, samples = networks.perceptron(16, 32, 32, 8), networks.rows(count=6)
    source = onnx_files.export(model, samples[0], tmp_path / "float.onnx", dynamo=False)
    ranges = {"/1/Relu_output_0": [{"rmin": np.float32(0), "rmax": np.float32(2 * factor)}]}
    ranges["/0/Gemm_output_0"] = ranges["/1/Relu_output_0"]
    path = make(source, samples, extra_options={"TensorQuantOverrides": ranges})
    inputs = recipes.save_samples(samples, tmp_path / "inputs")
    (result,) = twinlens.report(source, path, "--inputs", inputs, "--sensitivity")["candidates"]
    finding = result["findings"][0]
    assert finding["cause"] == cause
    assert finding["nodes"][0] in ("/1/Relu_output_0_QuantizeLinear", "/0/Gemm_quant")
    both = (onnx_files.outputs(each, samples) for each in (source, make(source, samples)))
    assert decibels(finding["fix"]["output"]) == near(onnx_files.output_sqnrs(*both)[0], 1.5)


def set_attribute(op_type, name, value):
    def change(model):
        node = next(node for node in model.graph.node if node.op_type == op_type)
        kept = [each for each in node.attribute if each.name != name]
        del node.attribute[:]
        node.attribute.extend([*kept, onnx.helper.make_attribute(name, value)])

    return change


def set_operator(old, new):
    def change(model):
        next(node for node in model.graph.node if node.op_type == old).op_type = new

    return change


def scale_input(op_type, index):
    def change(model):
        node = next(node for node in model.graph.node if node.op_type == op_type)
        onnx_files.change_initializer(model, node.input[index], lambda array: array + 1)

    return change


EDITS = {
    "attribute": ("mobile", set_attribute("LeakyRelu", "alpha", 0.2), "negative_slope"),
    "new attribute": ("bert", set_attribute("Gelu", "approximate", "tanh"), "approximate"),
    "axis": ("bert", set_attribute("Softmax", "axis", 2), "dim"),
    "permutation": ("bert", set_attribute("Transpose", "perm", [0, 3, 1, 2]), "perm"),
    "operator": ("residual", set_operator("Add", "Sub"), "Sub"),
    "number": ("llama", scale_input("Pow", 1), "exponent"),
    "bias": ("residual", scale_input("Conv", 2), "bias"),
    "weight": ("llama", scale_input("MatMul", 1), "weights"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_diff_sees_an_edit(twinlens, in_onnx, edit):
    network, change, word = EDITS[edit]
    path = in_onnx(network).path
    assert word in twinlens.run("diff", path, onnx_files.edited(path, change), code=1).stdout


def test_diff_sees_that_an_export_is_not_of_this_source(twinlens, in_onnx):
    net = in_onnx("residual")
    twinlens.run("diff", net.path, onnx_files.edited(net.path, lambda model: None))
    source = recipes.save_model(net.model, net.samples[0], twinlens.folder / "source.pt2")

    def dilate(model):
        set_attribute("Conv", "dilations", [2, 2])(model)
        set_attribute("Conv", "pads", [2] * 4)(model)

    report = twinlens.report(source, onnx_files.edited(net.path, dilate), command="diff", code=1)
    (changed,) = (pair for pair in report["candidates"][0]["pairs"] if pair["change"] == "changed")
    assert changed["name"] == "stem.0"
    assert any("dilation" in difference["text"] for difference in changed["differences"])


def test_pictures_and_the_mlir_refusal(twinlens, in_onnx):
    net = in_onnx("residual")
    files = (net.path, onnx_files.static(net.path, net.samples))
    twinlens.run("export", *files, "--inputs", net.inputs, "--output", "picture.svg")
    assert "dB" in (twinlens.folder / "picture.svg").read_text()
    message = twinlens.run("export", net.path, "--output", "model.mlir", code=2).stderr
    assert "float.onnx: is an ONNX file" in message


def test_a_random_operator_draws_alike_in_both_models(twinlens, tmp_path):
    text = """<ir_version: 9, opset_import: ["": 18]> g (float[4,16] x) => (float[4,16] y) {
        a = RandomNormalLike(x)  b = RandomNormalLike(x)  c = Sub(a, b)  y = Mul(c, x) }"""
    path = onnx_files.from_text(text, tmp_path / "noise.onnx")
    torch.save(torch.ones(4, 16), tmp_path / "x.pt")
    (result,) = twinlens.report(path, path, "--inputs", "x.pt")["candidates"]
    assert result["outputs"] == [{"sqnr_db": None, "exact": True}]
    assert result["output_results"][0]["statistics"]["sums"]["signal"] > 50
