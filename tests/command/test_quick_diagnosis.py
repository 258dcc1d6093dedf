"""--diagnose gives the findings of --sensitivity, and its recipes hold when they are run."""

import copy
import random
import runpy

import onnx
import pytest
import torch
import torchao.quantization as ao
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from reading import decibels, near

from benchmarks.planter import Planter
from fixtures import faults, networks, onnx_files, recipes, schemes, truth


def both_ways(twinlens, *arguments):
    """Holds the first findings against each other, and returns the quick result."""
    quick, full = (
        twinlens.report(*arguments, flag)["candidates"][0]
        for flag in ("--diagnose", "--sensitivity")
    )
    first = [[(f["cause"], f["nodes"]) for f in each["findings"][:1]] for each in (quick, full)]
    assert first[0] == first[1]
    return quick


def bypassed(result):
    return [
        q for q in result["quantizers"] if q.keys() & {"output_without", "output_without_group"}
    ]


def clipped(model, samples, index):
    return faults.edited(recipes.pt2e(model, samples), index, lambda q: faults.rescale(q, 0.1))


def test_an_estimate_never_stands_in_for_a_measurement(twinlens):
    model, samples = networks.perceptron(16, *[32] * 11, 16), networks.rows(count=4)
    for layer in model[::2]:
        torch.nn.init.kaiming_normal_(layer.weight)
    candidate = clipped(model, samples, 5)
    result = both_ways(twinlens, *recipes.save_pair(model, candidate, samples, twinlens.folder))
    assert (result["screened_by"], result["findings"][0]["cause"]) == ("gradients", "clipping")
    assert len(bypassed(result)) <= len(result["quantizers"]) / 4
    culprit = max(result["quantizers"], key=lambda q: q.get("estimated_share", 0))
    assert culprit["nodes"] == result["findings"][0]["nodes"]
    count = result["sensitivity_samples"]
    (expected,) = truth.output_sqnrs(
        model, faults.edited(candidate, 5, faults.bypass), samples[:count]
    )
    assert decibels(culprit["output_without"]) == near(expected)


@pytest.mark.parametrize(
    "kind", ["resolution", "outlier_channels", "per_tensor_weights", "scale_mismatch", "several"]
)
def test_planted_faults(twinlens, kind):
    model, samples = networks.residual(), networks.pictures(4)
    planter = Planter(model, samples, random.Random(kind))
    fault = next(filter(None, (planter.plant(kind) for _ in range(20))))
    files = recipes.save_pair(fault.reference, fault.reference, samples, twinlens.folder)
    torch.export.save(fault.candidate, files[1])
    assert both_ways(twinlens, *files)["findings"]


def test_a_fault_that_four_quantizers_share(twinlens):
    model, samples = networks.perceptron(16, *[32] * 15, 64), networks.rows(count=4)
    for layer in model[::2]:
        torch.nn.init.kaiming_normal_(layer.weight)
    candidate = recipes.pt2e(model, samples)
    for index in (2, 5, 8, 11):
        candidate = faults.edited(candidate, index, lambda q: faults.rescale(q, 12))
    result = both_ways(twinlens, *recipes.save_pair(model, candidate, samples, twinlens.folder))
    assert result["findings"][0]["cause"] == "shared"


def test_a_healthy_model_gets_no_finding(twinlens, quantized):
    assert both_ways(twinlens, *quantized)["findings"] == []


def test_an_error_in_one_late_sample_is_found(twinlens):
    model, samples = networks.perceptron(16, 32, 32, 64), networks.rows(count=40)
    candidate = recipes.pt2e(model, samples)
    samples[37] = (samples[37][0] * 30,)
    result = both_ways(twinlens, *recipes.save_pair(model, candidate, samples, twinlens.folder))
    assert result["findings"]
    assert result["sensitivity_samples"] > 37


def test_torchscript_kernels(twinlens):
    model, samples = networks.perceptron(16, 32, 32, 32, 16), networks.rows(count=6)
    model[2].weight.data[3] *= 100
    model[2].bias.data[3] = 5
    model[4].weight.data[:, 3] /= 100
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    files[1] = schemes.save("FX static", model, samples, twinlens.folder)[1]
    assert both_ways(twinlens, *files)["findings"]


def test_a_metric_as_the_objective(twinlens):
    model, samples, labels = networks.classifier_with_labels(8, 256)
    files = recipes.save_pair(model, clipped(model, samples, 1), samples, twinlens.folder)
    torch.save(labels, twinlens.folder / "labels.pt")
    result = both_ways(twinlens, *files, "--labels", "labels.pt", "--objective", "accuracy")
    assert result["findings"][0]["cause"] == "clipping"


def with_a_clipping_quantizer(path):
    def clip(model):
        nodes = [node for node in model.graph.node if node.op_type == "QuantizeLinear"]
        onnx_files.change_initializer(model, nodes[len(nodes) // 2].input[1], lambda s: s * 0.05)

    return onnx_files.edited(path, clip)


@pytest.mark.parametrize("name", ["residual", "mobile", "bert", "bert 14", "llama", "encoder"])
def test_gradients_through_onnx_operators(twinlens, in_onnx, name):
    net = in_onnx(name)
    layers = {"op_types_to_quantize": ["Conv", "MatMul", "Gemm"]}
    path = with_a_clipping_quantizer(onnx_files.static(net.path, net.samples, **layers))
    result = both_ways(twinlens, net.path, path, "--inputs", net.inputs)
    assert result["screened_by"] == "gradients"
    culprit = max(result["quantizers"], key=lambda q: q.get("estimated_share", 0))
    assert set(culprit["nodes"]) <= set(result["findings"][0]["nodes"])


def test_an_operator_without_a_gradient_is_screened_by_halves(twinlens, in_onnx):
    net = in_onnx("encoder")
    fused = onnx_files.fused_by_the_optimiser(net.path, num_heads=2, hidden_size=32)
    unsigned = {"activation_type": onnx_files.ortq.QuantType.QUInt8}
    path = onnx_files.static(net.path, net.samples, op_types_to_quantize=["MatMul"], **unsigned)
    result = both_ways(twinlens, fused, with_a_clipping_quantizer(path), "--inputs", net.inputs)
    assert result["screened_by"] == "halves"
    assert result["findings"]
    assert not any("estimated_share" in q for q in result["quantizers"])


def test_layers_are_raised_to_eight_bits(twinlens):
    model, samples = networks.llama(layers=3), networks.tokens(6)
    candidate = schemes.EXPORTED["int4 groups"](model, samples)
    (before,) = truth.output_sqnrs(model, candidate, samples)
    flags = "--diagnose", "--target", before + 5, "--recipe", "recipe.py"
    recipe = twinlens.compare(model, candidate, samples, *flags)["recipe"]
    assert recipe["reached"]
    assert recipe["eight_bit_modules"]
    assert all("estimated_share" in layer for layer in recipe["ranking"])
    script, mended = runpy.run_path(twinlens.folder / "recipe.py"), copy.deepcopy(model)
    ao.quantize_(mended, schemes.int4_groups(), filter_fn=script["filter_fn"])
    ao.quantize_(mended, ao.Int8WeightOnlyConfig(), filter_fn=script["eight_bit_filter_fn"])
    promised = decibels(recipe["result"]["output"])
    assert truth.output_sqnrs(model, mended, samples) == near([promised], 0.5)


def test_onnx_blocks_are_raised_to_eight_bits(twinlens, in_onnx):
    net = in_onnx("llama")
    expected = onnx_files.outputs(net.path, net.samples)

    def sqnr(path):
        return onnx_files.output_sqnrs(expected, onnx_files.outputs(path, net.samples))[0]

    path = onnx_files.four_bit(net.path)
    flags = "--inputs", net.inputs, "--diagnose", "--target", sqnr(path) + 5, "--recipe", "r.py"
    recipe = twinlens.report(net.path, path, *flags)["candidates"][0]["recipe"]
    script = runpy.run_path(twinlens.folder / "r.py")
    assert script["EIGHT_BIT_NODES"]
    first = onnx_files.four_bit(net.path, "a.onnx", nodes_to_exclude=script["NODES_TO_EXCLUDE"])
    second = MatMulNBitsQuantizer(
        onnx.load(first), bits=8, block_size=16, nodes_to_exclude=script["NODES_IN_FLOAT"]
    )
    second.process()
    onnx.save(second.model.model, twinlens.folder / "b.onnx")
    assert sqnr(twinlens.folder / "b.onnx") == near(decibels(recipe["result"]["output"]), 0.5)
