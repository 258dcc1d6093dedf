"""Each cause is named, and the gain that its fix promises is what PyTorch gives with that fix."""

import copy

import pytest
import torch
from reading import decibels, near, output_sqnrs
from torch import nn

from fixtures import faults, networks, recipes, schemes, truth
from fixtures.networks import Function

aten = torch.ops.aten


def first_finding(twinlens, model, candidate, samples):
    return twinlens.compare(model, candidate, samples, "--sensitivity")["findings"][0]


def promises(finding, model, mended, samples, tolerance=0.01):
    expected = truth.output_sqnrs(model, mended, samples)
    assert [decibels(finding["fix"]["output"])] == near(expected, tolerance)
    assert f"{decibels(finding['fix']['output']):.1f} dB" in finding["remedy"] + finding["message"]


@pytest.fixture
def healthy():
    torch.manual_seed(5)
    model, samples = networks.perceptron(16, 32, 32, 8), networks.rows(count=6)
    return model, recipes.pt2e(model, samples), samples


def with_ranges(candidate, fix):
    """A copy whose quantizers have the ranges that the fix gives them."""
    result = copy.deepcopy(candidate)
    for node, change in zip(faults.quantizers(result.graph), fix, strict=True):
        for each in (node, *node.users) if change else ():
            scale = (change["high"] - change["low"]) / 255
            each.args = (each.args[0], scale, round(-change["low"] / scale), 0, 255, torch.uint8)
    result.recompile()
    return result


@pytest.mark.parametrize(("cause", "factor"), [("clipping", 0.2), ("resolution", 40)])
def test_a_new_range_is_measured_before_it_is_promised(twinlens, healthy, cause, factor):
    model, converted, samples = healthy
    candidate = faults.edited(converted, 1, lambda node: faults.rescale(node, factor))
    finding = first_finding(twinlens, model, candidate, samples)
    assert finding["cause"] == cause
    (change,) = finding["fix"]["changes"]
    promises(finding, model, with_ranges(candidate, [None, change, None]), samples, 0.05)


def test_uncalibrated(twinlens, healthy):
    model, candidate, samples = healthy
    for index in range(3):
        candidate = faults.edited(candidate, index, faults.uncalibrate)
    (finding,) = twinlens.compare(model, candidate, samples, "--sensitivity")["findings"]
    assert (finding["cause"], sorted(finding["members"])) == ("uncalibrated", [0, 1, 2])
    changes = sorted(finding["fix"]["changes"], key=lambda change: change["target"])
    promises(finding, model, with_ranges(candidate, changes), samples, 0.05)
    assert decibels(finding["fix"]["output"]) > 35


def test_a_scale_of_one_on_whole_numbers_is_no_fault(twinlens, healthy):
    model, _, _ = healthy
    samples = [(torch.randint(256, (4, 16)).float(),) for _ in range(6)]
    candidate = faults.edited(recipes.pt2e(model, samples), 0, faults.uncalibrate)
    assert twinlens.compare(model, candidate, samples, "--sensitivity")["findings"] == []


def test_scale_mismatch(twinlens, healthy):
    model, converted, samples = healthy
    candidate = faults.edited(converted, 1, lambda node: faults.mismatch(node, 0.25))
    finding = first_finding(twinlens, model, candidate, samples)
    assert (finding["cause"], finding["nodes"][0]) == ("scale_mismatch", "quantize_per_tensor_1")
    assert "0.25 times the scale" in finding["message"]
    promises(finding, model, converted, samples)


def test_bias_overflow(twinlens, healthy):
    model, converted, samples = healthy
    finding = first_finding(twinlens, model, faults.with_narrow_bias(converted, "2", 0.1), samples)
    assert finding["cause"] == "bias_overflow"
    assert finding["message"].startswith("The bias of 2 does not fit int32")
    promises(finding, model, converted, samples)


@pytest.mark.parametrize("fill", [-100.0, -1e4, torch.finfo(torch.float32).min])
def test_mask_in_range(twinlens, fill):
    model, samples = networks.masked_attention(fill), networks.sequences()
    converted = recipes.pt2e(model, samples)
    candidate = faults.with_min_max_quantizer(converted, aten.add.Tensor, samples)
    finding = first_finding(twinlens, model, candidate, samples)
    assert finding["cause"] == "mask_in_range"
    promises(finding, model, converted, samples)


def test_mixed_ranges_are_judged_by_the_part_that_suffers(twinlens):
    model, samples = networks.detector(), networks.pictures()
    converted = recipes.pt2e(model, samples)
    candidate = faults.with_min_max_quantizer(converted, aten.cat.default, samples)
    result = twinlens.compare(model, candidate, samples, "--sensitivity")
    finding = result["findings"][0]
    assert output_sqnrs(result)[0] > 40
    assert (finding["cause"], finding["output"], finding["part"]) == ("mixed_ranges", 0, 1)
    scores = [[each(*sample)[:, 4:] for sample in samples] for each in (model, converted)]
    assert decibels(finding["fix"]["output"]) == near(truth.figures(*scores)["sqnr_db"])


def test_wrong_axis(twinlens):
    model = faults.with_large_row(networks.perceptron(16, 32, 32, 8), "2", 1, 200)
    samples = networks.rows(count=6)
    converted = recipes.pt2e(model, samples)
    files = recipes.save_pair(model, converted, samples, twinlens.folder)
    program = torch.export.load(files[1])
    layer = program.graph.find_nodes(op="call_function", target=aten.linear.default)[1]
    faults.along_inputs(program, layer.args[1])
    torch.export.save(program, files[1])
    finding = twinlens.report(*files, "--sensitivity")["candidates"][0]["findings"][0]
    assert (finding["cause"], finding["nodes"]) == ("wrong_axis", [layer.name])
    promises(finding, model, converted, samples, 1)


def test_low_precision(twinlens):
    samples = networks.rows()
    model = faults.with_offset(networks.perceptron(16, 32, 32, 8), "2", samples[0], 40)
    candidate = schemes.Cast(model, torch.bfloat16)
    finding = first_finding(twinlens, model, candidate, samples)
    assert (finding["cause"], finding["evidence"]["module"]) == ("low_precision", "2.1")
    candidate.narrow[2][1] = Function(lambda m, x: m.wide(x.float()).bfloat16(), wide=model[2][1])
    promises(finding, model, candidate, samples)


def test_a_sound_bfloat16_model_is_not_blamed_for_its_trunk(twinlens):
    trunk = nn.Sequential(*(nn.Sequential(nn.Linear(16, 16), nn.LayerNorm(16)) for _ in range(24)))
    model = nn.Sequential(nn.Linear(16, 16), trunk, nn.Linear(16, 8)).eval()
    candidate = schemes.Cast(model, torch.bfloat16)
    result = twinlens.compare(model, candidate, networks.rows(count=8), "--sensitivity")
    assert 20 < output_sqnrs(result)[0] < 40
    assert result["findings"] == []


def test_a_division_by_zero_in_float16_is_no_overflow(twinlens):
    model = Function(
        lambda m, x: m.layer(x) / (x.abs().sum(1, True) + 1e-12), layer=nn.Linear(16, 8, bias=False)
    )
    samples = [(torch.zeros(4, 16),)]
    assert (
        first_finding(twinlens, model, schemes.Cast(model, torch.half), samples)["cause"]
        == "non_finite"
    )


def test_a_nan_in_a_weight_is_named_there(twinlens):
    model = networks.perceptron(16, 32, 8)
    model[2].weight.data[3] = 0
    candidate = schemes.EXPORTED["float8 weights"](model, None)
    finding = first_finding(twinlens, model, candidate, networks.rows())
    assert finding["cause"] == "non_finite"
    assert finding["message"].startswith("The weight of 2 holds NaN")


def test_a_shared_fault_names_the_set_and_what_it_has_in_common(twinlens):
    branches = nn.ModuleList(networks.perceptron(16, 32, 8) for _ in range(5))
    model = Function(
        lambda m, x: torch.stack([branch(x) for branch in m.branches]).sum(0), branches=branches
    )
    samples = networks.rows(count=8)
    mended = candidate = recipes.pt2e(model, samples)
    inner = [
        at
        for at, node in enumerate(faults.quantizers(candidate.graph))
        if "relu" in node.args[0].name
    ]
    for index in reversed(inner):
        candidate = faults.edited(candidate, index, lambda node: faults.rescale(node, 50))
        mended = faults.edited(mended, index, faults.bypass)
    (finding,) = twinlens.compare(model, candidate, samples, "--sensitivity")["findings"]
    assert (finding["cause"], len(finding["members"])) == ("shared", 5)
    assert "5 after branches.*.0. Most of them round too coarsely." in finding["message"]
    assert [decibels(finding["evidence"]["output_without"])] == near(
        truth.output_sqnrs(model, mended, samples)
    )


def test_an_error_that_is_everywhere_is_called_spread(twinlens):
    model = networks.summed_layers()
    candidate = schemes.in_three_bits(model)
    samples = networks.rows(32, 8)
    (finding,) = twinlens.compare(model, candidate, samples, "--sensitivity")["findings"]
    assert finding["cause"] == "spread"
    assert finding["evidence"]["without_any"]["exact"]
    assert "With 8-bit weights per channel throughout" in finding["remedy"]
    promises(finding, model, schemes.with_eight_bit_weights(model), samples)


def test_activations_that_are_all_coarse_are_tried_with_more_bits(twinlens):
    model, samples = networks.summed_layers(), networks.rows(32, 8)
    candidate, mended = (torch.export.export(model, samples[0]).module() for _ in range(2))
    for module, limit in (candidate, 7), (mended, 32767):
        for node in module.graph.find_nodes(op="call_function", target=aten.linear.default):
            dtype = torch.int8 if limit == 7 else torch.int16
            faults.insert_quantizer(module, node, (2.8 / limit, 0, -limit, limit, dtype))
    (finding,) = twinlens.compare(model, candidate, samples, "--sensitivity")["findings"]
    assert finding["cause"] == "spread"
    assert "With 16-bit activations throughout" in finding["remedy"]
    promises(finding, model, mended, samples, tolerance=0.5)


@pytest.mark.parametrize("is_quantized", [False, True])
def test_an_edit_is_not_blamed_on_rounding(twinlens, healthy, is_quantized):
    model, _, samples = healthy
    other = nn.Sequential(*model[:3], nn.Tanh(), model[4])
    candidate = recipes.pt2e(other, samples) if is_quantized else other
    (finding,) = twinlens.compare(model, candidate, samples, "--sensitivity")["findings"]
    assert (finding["cause"], finding["nodes"]) == ("edited", ["tanh"])


def test_a_set_that_explains_one_output_leaves_the_other_to_be_explained(twinlens):
    def network(activation):
        return Function(lambda m, x: (m.b(m.a(x)), activation(m.c(x * 2))), **layers)

    layers = {name: nn.Linear(16, 16) for name in "abc"}
    model, samples = network(torch.relu), networks.rows(count=6)
    candidate = recipes.pt2e(network(torch.tanh), samples)
    candidate = faults.edited(candidate, 0, lambda node: faults.mismatch(node, 0.25))
    findings = twinlens.compare(model, candidate, samples, "--sensitivity")["findings"]
    causes = {finding["output"]: finding["cause"] for finding in findings}
    assert causes == {0: "scale_mismatch", 1: "edited"}
