"""Each scheme's quantizers are found and measured, however the model was saved."""

import copy

import pytest
import torch
import torchao.quantization as ao
from reading import decibels, near, output_sqnrs, pair_of
from torch import nn
from torch.ao.quantization import disable_observer, get_default_qat_qconfig_mapping, quantize_fx
from torchao.quantization.qat import QATConfig
from torchao.utils import unwrap_tensor_subclass

from fixtures import networks, recipes, schemes, truth
from fixtures.networks import Function


def aware():
    base = ao.Int8DynamicActivationIntxWeightConfig(
        weight_dtype=torch.int4, weight_granularity=ao.PerGroup(16)
    )
    return QATConfig(base, step="prepare")


# Each scheme, its weights' bits and granularity, and whether it quantizes activations.
TABLE = {
    "PT2E static": (8, "channel", True),
    "PT2E dynamic": (8, "channel", True),
    "PT2E aware": (8, "channel", True),
    "int8 weights": (8, "channel", False),
    "int8 dynamic": (8, "channel", True),
    "int4 groups": (4, "group", False),
    "float8 weights": (8, "channel", False),
    "fake int4": (4, "group", False),
    "fake int4, int8 dynamic": (4, "group", True),
    "NNCF int8 weights": (8, "channel", False),
    "NNCF int4 weights": (4, "group", False),
}
SCHEMES = schemes.EXPORTED | {"fake int4, int8 dynamic": schemes.by_config(aware)}
WAYS = {
    "exported": torch.export.export,
    "decomposed": lambda model, sample: torch.export.export(model, sample).run_decompositions(),
    "unwrapped": lambda model, sample: torch.export.export(unwrap_tensor_subclass(model), sample),
}


def weight_in(candidate):
    """The first layer's dequantized weight, as PyTorch gives it to that layer."""
    if isinstance(candidate, torch.fx.GraphModule):
        tape = torch.fx.Interpreter(candidate, garbage_collect_values=False)
        tape.run(torch.zeros(4, 32))
        layers = candidate.graph.find_nodes(
            op="call_function", target=torch.ops.aten.linear.default
        )
        return tape.env[layers[0].args[1]]
    layer = candidate[0]
    if hasattr(layer, "weight_fake_quantizer"):
        return layer.weight_fake_quantizer(layer.weight)
    return layer.weight.dequantize()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("scheme", TABLE)
def test_every_scheme_in_every_way_of_saving(twinlens, scheme, way):
    model, samples = networks.perceptron(32, 32, 32, 16), networks.rows(32)
    candidate = SCHEMES[scheme](model, samples)
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    torch.export.save(WAYS[way](copy.deepcopy(candidate), samples[0]), files[1])
    (result,) = twinlens.report(*files, "--sensitivity")["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples), 0.1)
    expected = truth.figures([model[0].weight], [weight_in(candidate)])["sqnr_db"]
    assert decibels(pair_of(result, "0")["weight"]) == near(expected)
    bits, granularity, has_activations = TABLE[scheme]
    weights = [q for q in result["quantizers"] if q["kind"] == "weight"]
    assert (len(weights), weights[0]["bits"], weights[0]["granularity"]) == (3, bits, granularity)
    assert len(result["quantizers"]) == (6 if has_activations else 3)
    for quantizer in result["quantizers"]:
        assert quantizer.get("levels_used", 0) <= quantizer.get("levels", 256)
        assert decibels(quantizer["noise"]) > 10
        assert "output_without" in quantizer
    if bits == 4 and not scheme.startswith("fake"):
        assert result["graph"]["weight_bytes"] < sum(p.numel() for p in model.parameters()) * 1.1


def test_a_spelled_quantizer_is_bypassed_as_in_pytorch(twinlens):
    model, samples = networks.perceptron(32, 32, 16), networks.rows(32)
    candidate = SCHEMES["fake int4, int8 dynamic"](model, samples)
    first = twinlens.compare(model, candidate, samples, "--sensitivity")["quantizers"][0]
    assert (first["dynamic"], first["granularity"]) == (True, "token")
    candidate[0].activation_fake_quantizer = None
    assert [decibels(first["output_without"])] == near(
        truth.output_sqnrs(model, candidate, samples)
    )


def test_a_frozen_fused_fake_quantizer_has_a_fixed_range(twinlens):
    model, samples = networks.perceptron(16, 32, 8), networks.rows()
    mapping = get_default_qat_qconfig_mapping("x86")
    prepared = quantize_fx.prepare_qat_fx(copy.deepcopy(model).train(), mapping, samples[0])
    frozen = recipes.calibrated(prepared, samples).eval().apply(disable_observer)
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    torch.jit.save(torch.jit.trace(frozen, samples[0]), twinlens.folder / "frozen.pt")
    first = twinlens.report(files[0], "frozen.pt", *files[2:])["candidates"][0]["quantizers"][0]
    assert not first["dynamic"]
    assert first["scale"] == pytest.approx(frozen.activation_post_process_0.scale.item())


def test_int4_packed_for_the_cpu(twinlens):
    model, samples = nn.Sequential(nn.Linear(64, 32, bias=False)).eval(), networks.rows(64)
    groups = model[0].weight.detach().reshape(32, 2, 32)
    scales = groups.abs().amax(2, keepdim=True) / 7
    levels = (groups / scales).round()
    packed = torch.ops.aten._convert_weight_to_int4pack_for_cpu((levels + 8).int().flatten(1), 1)
    candidate = Function(
        lambda m, x: torch.ops.aten._weight_int4pack_mm_for_cpu(x, m.packed, 32, m.grids),
        packed=packed,
        grids=torch.cat([scales, torch.zeros_like(scales)], 2).transpose(0, 1).contiguous(),
    )
    result = twinlens.agrees(model, candidate, samples, "--sensitivity")
    expected = truth.figures([groups], [levels * scales])["sqnr_db"]
    assert decibels(pair_of(result, "0")["weight"]) == near(expected)
    (quantizer,) = result["quantizers"]
    assert (quantizer["bits"], quantizer["granularity"]) == (4, "group")
    assert decibels(quantizer["output_without"]) > 100


def test_a_weight_that_cannot_be_compared_says_so(twinlens):
    """This candidate's embedding is a tensor subclass, which needs Python."""
    model = Function(lambda m, x: m.table(x), table=nn.Embedding(100, 32))
    candidate = SCHEMES["int8 weights"](model, None, filter_fn=lambda _, name: name == "table")
    files = recipes.save_pair(model, candidate, networks.tokens(), twinlens.folder)
    done = twinlens.run("compare", *files, code=3)
    assert "its weight was not compared" in done.stdout
    assert "run_decompositions()" in done.stderr
    assert "--load-library" not in done.stderr


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_quantize_affine_keeps_to_a_float8_types_limits(twinlens, dtype):
    def rounded(m, x):
        levels = torch.ops.torchao.quantize_affine(x, [4, 16], m.scale, torch.zeros(()), dtype)
        return levels.float() * m.scale

    candidate = Function(rounded, scale=torch.tensor(0.002))
    twinlens.agrees(Function(lambda m, x: x * 1), candidate, networks.rows())


@pytest.mark.parametrize("scheme", ["FX static", "eager dynamic", "int8 dynamic"])
def test_a_kernels_weight_is_not_charged_to_its_other_quantizers(twinlens, scheme):
    """One huge column ruins the weight's rounding, and meets an input of zeros."""
    model = networks.perceptron(16, 32, 32, 8)
    model[0].weight.data[5] = model[0].bias.data[5] = 0
    model[2].weight.data[:, 5] = 10
    samples = networks.rows(count=8)
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    _, files[1] = schemes.save(scheme, model, samples, twinlens.folder)
    (result,) = twinlens.report(*files, "--sensitivity")["candidates"]
    (finding,) = result["findings"]
    assert result["quantizers"][finding["quantizer"]]["kind"] == "weight"
    assert finding["nodes"][0] in pair_of(result, "2")["candidate"]["nodes"]
    assert all(
        decibels(q["noise"]) > 25
        for q in result["quantizers"]
        if q["kind"] == "kernel" and "noise" in q
    )


def test_a_dynamic_kernel_keeps_its_other_quantizer_when_one_is_bypassed(twinlens):
    model, samples = nn.Sequential(nn.Linear(16, 32)).eval(), networks.rows()
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    candidate, files[1] = schemes.save("eager dynamic", model, samples, twinlens.folder)
    inputs, weight = twinlens.report(*files, "--sensitivity")["candidates"][0]["quantizers"]
    only_weight = copy.deepcopy(model)
    only_weight[0].weight.data = candidate[0].weight().dequantize()
    only_inputs = Function(
        lambda m, x: m.rest(torch.quantize_per_tensor_dynamic(x, torch.quint8, True).dequantize()),
        rest=model,
    )
    for quantizer, rest in ((inputs, only_weight), (weight, only_inputs)):
        assert [decibels(quantizer["output_without"])] == near(
            truth.output_sqnrs(model, rest, samples)
        )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_module_in_float32_rounds_nothing_inside(twinlens, dtype):
    inner = Function(
        lambda m, x: ((m.layer(x) + 300).square() / 300 - 300) / 2, layer=nn.Linear(16, 16)
    )
    model = nn.Sequential(nn.Linear(16, 16), inner, nn.Linear(16, 8)).eval()
    candidate, samples = schemes.Cast(model, dtype), networks.rows()
    result = twinlens.compare(model, candidate, samples, "--keep-float", "1")
    candidate.narrow[1] = Function(lambda m, x: m.wide(x.float()).to(dtype), wide=inner)
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples))


def test_a_saturating_engine_is_named(twinlens):
    """FBGEMM saturates without VNNI, and can be told to do without it on any CPU."""
    model, samples = networks.perceptron(64, 64, 16), networks.rows(64)
    model[0].weight.data.sign_()
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    for engine, warns in (("qnnpack", True), ("x86", False)):
        torch.jit.save(
            torch.jit.trace(schemes.fx(model, samples, engine), samples[0]),
            twinlens.folder / "fx.pt",
        )
        arguments = "compare", files[0], "fx.pt", *files[2:], "--engine", "fbgemm"
        said = twinlens.run(*arguments, FBGEMM_ENABLE_INSTRUCTIONS="AVX2").stderr
        assert ("--engine qnnpack" in said) == warns
