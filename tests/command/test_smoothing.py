"""Smoothing as a what-if and as a finding's fix, against the same arithmetic in PyTorch."""

import copy

import pytest
import torch
from reading import decibels, near, output_sqnrs
from torch import nn

from fixtures import faults, networks, onnx_files, recipes, truth

DIVISORS = {5: 100.0, 2: 1.5}


def quantized(x, low, high):
    scale = (high - low) / 255
    return torch.fake_quantize_per_tensor_affine(x, scale, round(-low / scale), 0, 255)


@torch.no_grad()
def smoothed_db(layer, samples, limits):
    """The layer with its input divided and its weight multiplied, both in 8 bits."""
    divisors = torch.tensor([DIVISORS.get(at, 1.0) for at in range(16)])
    columns, rounded = divisors, copy.deepcopy(layer)
    if isinstance(layer, nn.Conv2d):
        divisors = divisors[:, None, None]
        columns = divisors.view(layer.groups, -1, 1, 1).repeat_interleave(16 // layer.groups, 0)
    weight = layer.weight * columns
    scales = weight.flatten(1).abs().amax(1) / 127
    zeros = torch.zeros(len(scales), dtype=torch.int32)
    rounded.weight.copy_(
        torch.fake_quantize_per_channel_affine(weight, scales, zeros, 0, -127, 127)
    )
    inputs = [x / divisors for (x,) in samples]
    results = [rounded(quantized(x, *(limits or map(float, x.aminmax())))) for x in inputs]
    return truth.figures([layer(*sample) for sample in samples], results)["sqnr_db"]


def with_large_channel(*shape):
    samples = [torch.randn(shape) for _ in range(3)]
    for x in samples:
        x[:, 5] *= 100
    return [(x,) for x in samples]


def smoothing_flags(name, divisors):
    return ["--smooth", f"{name}=" + ",".join(f"{at}:{by}" for at, by in divisors.items())]


@pytest.mark.parametrize("form", ["static", "dynamic", "groups", "depthwise", "onnx dynamic"])
def test_the_what_if_is_what_pytorch_computes(twinlens, form):
    layer, samples = nn.Linear(16, 8), with_large_channel(32, 16)
    if form in ("groups", "depthwise"):
        layer = nn.Conv2d(16, 16, 3, groups=4 if form == "groups" else 16)
        samples = with_large_channel(2, 16, 6, 6)
    model, is_dynamic = nn.Sequential(layer).eval(), "dynamic" in form
    files = recipes.save_pair(
        model, recipes.pt2e(model, samples, is_dynamic=is_dynamic), samples, twinlens.folder
    )
    if "onnx" in form:
        source = onnx_files.export(model, samples[0], twinlens.folder / "float.onnx")
        files = source, onnx_files.dynamic(source), *files[2:]
    quantizers = twinlens.report(*files)["candidates"][0]["quantizers"]
    name = next(each["name"] for each in quantizers if each["kind"] != "weight")
    flags = smoothing_flags(name, DIVISORS) + ([] if is_dynamic else ["--range", f"{name}=-4:5"])
    (result,) = twinlens.report(*files, *flags)["candidates"]
    expected = smoothed_db(layer, samples, None if is_dynamic else (-4, 5))
    assert output_sqnrs(result) == near([expected])


@pytest.mark.parametrize("form", ["pt2e", "pt2e dynamic", "qdq", "onnx dynamic"])
def test_outlier_channels_are_fixed_in_8_bits(twinlens, form):
    model, samples = faults.with_outlier(networks.perceptron(16, 32, 8), "0", 5), networks.rows()
    candidate = recipes.pt2e(model, samples, is_dynamic="dynamic" in form)
    files = recipes.save_pair(model, candidate, samples, twinlens.folder)
    if "pt2e" not in form:
        source = onnx_files.export(model, samples[0], twinlens.folder / "float.onnx")
        layers = {"op_types_to_quantize": ["Gemm", "MatMul"], "per_channel": True}
        path = (
            onnx_files.static(source, samples, **layers)
            if form == "qdq"
            else onnx_files.dynamic(source)
        )
        files = source, path, *files[2:]
    (result,) = twinlens.report(*files, "--diagnose")["candidates"]
    finding = result["findings"][0]
    (change,) = finding["fix"]["changes"]
    divisors = {each["channel"]: each["divisor"] for each in change["smoothing"]}
    assert (list(divisors), "bits" in change) == ([5], False)
    assert "With 1 channel smoothed into the next weights" in finding["remedy"]
    assert decibels(finding["fix"]["output"]) > output_sqnrs(result)[0] + 15

    flags = smoothing_flags(change["target"], divisors)
    if "low" in change:
        flags += ["--range", f"{change['target']}={change['low']}:{change['high']}"]
    (tried,) = twinlens.report(*files, *flags)["candidates"]
    assert output_sqnrs(tried) == near([decibels(finding["fix"]["output"])])
    twinlens.run("export", "report.json", "-o", "summary.md")
    assert "with 1 channel smoothed" in (twinlens.folder / "summary.md").read_text()


@pytest.mark.parametrize(
    ("smoothing", "cause"),
    [
        ("quantize_per_tensor=", "as in --smooth NAME=5:20,9:4"),
        ("quantize_per_tensor=1:2,", "as in --smooth NAME=5:20,9:4"),
        ("quantize_per_tensor=-1:2", "as in --smooth NAME=5:20,9:4"),
        ("quantize_per_tensor=1:0", "give channel 1 a divisor from"),
        ("quantize_per_tensor=1:2,1:3", "only one divisor"),
        ("quantize_per_tensor=16:2", "the channels go from 0 to 15"),
        ("0:weight=1:2", "only an activation"),
    ],
)
def test_smoothing_that_cannot_be_done_is_refused(twinlens, smoothing, cause):
    model, samples = networks.perceptron(16, 32, 8), networks.rows()
    files = recipes.save_pair(model, recipes.pt2e(model, samples), samples, twinlens.folder)
    assert cause in twinlens.refusal(*files, "--smooth", smoothing)


def test_a_tensor_that_no_weight_reads_cannot_be_smoothed(twinlens):
    model, samples = networks.perceptron(16, 32, 8), networks.rows()
    plain = torch.export.export(model, samples[0]).module()
    candidate = faults.with_min_max_quantizer(plain, torch.ops.aten.linear.default, samples)
    files = recipes.save_pair(model, candidate, samples, twinlens.folder)
    assert "take up its smoothing" in twinlens.refusal(*files, "--smooth=quantize_per_tensor=1:2")
