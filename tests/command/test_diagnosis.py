"""Local error, quantizers, sensitivity, what-ifs, findings and recipes, against PyTorch."""

import copy
import json
import runpy

import pytest
import torch
import torchao.quantization as ao
from reading import decibels, near, output_sqnrs, pair_of
from torch import nn

from fixtures import faults, networks, recipes, schemes, truth
from fixtures.networks import Function


@pytest.fixture
def clipped():
    """A perceptron, its int8 form in which the second quantizer clips, and samples."""
    torch.manual_seed(4)
    model, samples = networks.perceptron(16, 32, 32, 8), networks.rows(count=6)
    return (
        model,
        faults.edited(recipes.pt2e(model, samples), 1, lambda n: faults.rescale(n, 0.2)),
        samples,
    )


def activation_quantizers(result):
    return [q for q in result["quantizers"] if q["kind"] != "weight"]


def test_local_error_of_pairs_and_modules(twinlens):
    model, samples = networks.residual(1), networks.pictures()
    flags = "--local", "--local-module", "body.0"
    result = twinlens.compare(model, recipes.pt2e(model, samples), samples, *flags)
    tape = truth.Tape(twinlens.folder / "candidate.pt2", samples).tensors
    stem, first, second = (
        tape[pair_of(result, f"{m}.0")["candidate"]["value"]]
        for m in ("stem", "body.0.first", "body.0.second")
    )
    (addition,) = (p for p in result["pairs"] if p["metatype"] == "arithmetic")
    total, block = tape[addition["candidate"]["value"]], model.body[0]
    for figure, expected, own in (
        (pair_of(result, "body.0.first.0")["local"], map(block.first, stem), first),
        (addition["local"], [(a + b).relu() for a, b in zip(second, stem, strict=True)], total),
        (result["modules"][0]["local"], map(block, stem), total),
    ):
        assert decibels(figure) == near(truth.figures(expected, own)["sqnr_db"])


def test_a_quantizers_own_figures(twinlens, clipped):
    quantizer = activation_quantizers(twinlens.compare(*clipped, "--quantizers"))[1]
    tape = truth.Tape(twinlens.folder / "candidate.pt2", clipped[2])
    node = faults.quantizers(tape.graph)[1]
    x, levels, y = (truth.pooled(tape.tensors[n.name]) for n in (node.args[0], node, *node.users))
    beyond, noise = (x - y).abs() > node.args[1] * 0.5001, (x - y).square()
    assert (quantizer["scale"], quantizer["zero_point"]) == node.args[1:3]
    assert quantizer["clipped_share"] == near(beyond.double().mean().item(), 1e-9)
    assert quantizer["clipping_share"] == near((noise[beyond].sum() / noise.sum()).item(), 1e-5)
    assert quantizer["levels_used"] == len(levels.unique())
    assert quantizer["channels"]["high"] == pytest.approx(
        x.reshape(-1, 32).amax(0).tolist(), rel=1e-3
    )


def test_each_quantizer_bypassed(twinlens, clipped):
    model, candidate, samples = clipped
    result = twinlens.compare(*clipped, "--sensitivity", "--sweep-samples", 4)
    for index, quantizer in enumerate(activation_quantizers(result)):
        without = faults.edited(candidate, index, faults.bypass)
        assert [decibels(quantizer["output_without"])] == near(
            truth.output_sqnrs(model, without, samples[:4])
        )


def test_each_quantizer_alone(twinlens, clipped):
    model, _, samples = clipped
    quantizer = activation_quantizers(twinlens.compare(*clipped, "--isolation"))[1]
    alone = copy.deepcopy(model)
    grid = quantizer["scale"], int(quantizer["zero_point"]), 0, 255
    alone[2].register_forward_pre_hook(
        lambda _, x: torch.fake_quantize_per_tensor_affine(*x, *grid)
    )
    assert [decibels(quantizer["output_alone"])] == near(truth.output_sqnrs(model, alone, samples))


def test_an_int8_kernel_gives_way_to_the_reference(twinlens):
    model, samples = networks.perceptron(16, 32, 8), networks.rows()
    candidate, path = schemes.save("eager dynamic", model, samples, twinlens.folder)
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    (result,) = twinlens.report(files[0], path, *files[2:], "--keep-float", "0")["candidates"]
    candidate[0] = model[0]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples))


def test_what_if(twinlens, clipped):
    model, candidate, samples = clipped
    files = recipes.save_pair(*clipped, twinlens.folder)
    before = files[1].read_bytes()

    def regrid(node):
        for each in (node, *node.users):
            each.args = (each.args[0], 3 / 15, 0, 0, 15, torch.uint8)

    name = "quantize_per_tensor_1"
    for flags, change in (
        (["--bypass", name], faults.bypass),
        (["--bits", f"{name}=4", "--range", f"{name}=0:3"], regrid),
    ):
        (result,) = twinlens.report(*files, *flags)["candidates"]
        expected = truth.output_sqnrs(model, faults.edited(candidate, 1, change), samples)
        assert output_sqnrs(result) == near(expected)
        assert "Hypothetical" in twinlens.run("compare", *files, *flags).stdout
    assert "no quantizer of that name" in twinlens.refusal(*files, "--bypass", "nothing")
    (result,) = twinlens.report(*files, "--keep-float", "2", "--local")["candidates"]
    assert ["local" in pair_of(result, layer) for layer in "024"] == [True, False, True]
    assert files[1].read_bytes() == before


def test_a_healthy_model_gets_no_alarm(twinlens, quantized):
    assert not twinlens.report(*quantized, "--sensitivity")["candidates"][0]["findings"]
    assert "No single quantizer" in twinlens.run("compare", *quantized, "--sensitivity").stdout


def test_clipping_is_found_and_printed(twinlens, clipped):
    (finding,) = twinlens.compare(*clipped, "--sensitivity")["findings"]
    assert (finding["cause"], finding["nodes"][0]) == ("clipping", "quantize_per_tensor_1")
    text = twinlens.run(
        "compare", "reference.pt2", "candidate.pt2", "--inputs=inputs", "--sensitivity"
    )
    assert finding["message"] in text.stdout
    (row,) = (line for line in text.stdout.splitlines() if "finding 1" in line)
    assert row.split()[0] == "0:output"


def test_outlier_channels(twinlens):
    model, samples = faults.with_outlier(networks.perceptron(16, 32, 8), "0", 5), networks.rows()
    result = twinlens.compare(model, recipes.pt2e(model, samples), samples, "--sensitivity")
    assert result["findings"][0]["cause"] == "outlier_channels"
    assert result["quantizers"][result["findings"][0]["quantizer"]]["channels"]["outliers"] == [5]


def test_per_tensor_weights(twinlens):
    model, samples = networks.perceptron(16, 32, 8), networks.rows()
    model[0].weight.data[3] *= 100
    model[2].weight.data[:, 3] = 0
    config = ao.Int8WeightOnlyConfig(granularity=ao.PerTensor())
    candidate = schemes.by_config(lambda: config)(model, samples)
    finding = twinlens.compare(model, candidate, samples, "--sensitivity")["findings"][0]
    assert finding["cause"] == "per_tensor_weights"
    assert "weight of 0" in finding["message"]


def test_overflow(twinlens):
    samples = networks.rows()
    model = faults.with_overflow(networks.perceptron(16, 32, 32, 8), "2", samples[0])
    finding = twinlens.compare(model, schemes.Cast(model, torch.half), samples)["findings"][0]
    assert (finding["cause"], finding["nodes"]) == ("overflow", ["linear_1"])


def test_a_heavy_layer_left_in_float(twinlens):
    model = Function(
        lambda m, x: m.head(m.table(x)), table=nn.Embedding(100, 32), head=nn.Linear(32, 8)
    )
    samples = networks.tokens()
    (finding,) = twinlens.compare(model, recipes.pt2e(model, samples), samples)["findings"]
    assert (finding["cause"], finding["nodes"]) == ("unquantized", ["embedding"])


def test_a_tied_weight_left_in_float_is_named_once(twinlens):
    model, candidate = faults.tied_table_in_float()
    (finding,) = twinlens.compare(model, candidate, networks.tokens())["findings"]
    assert (finding["cause"], len(finding["nodes"])) == ("unquantized", 2)
    assert finding["message"].endswith("It shares that weight with head.")


@pytest.mark.parametrize("workflow", ["PT2E", "quantize_"])
def test_a_recipe_holds_with_the_real_quantizer(twinlens, workflow):
    samples = networks.rows(count=8)
    model = faults.with_outlier(networks.perceptron(16, 32, 32, 32, 8), "2", 7)

    def quantize(recipe):
        if workflow == "PT2E":
            return recipes.pt2e(model, samples, adjust=recipe.get("leave_in_float", lambda q: q))
        return schemes.EXPORTED["int8 dynamic"](
            model, samples, filter_fn=recipe.get("filter_fn", lambda m, _: isinstance(m, nn.Linear))
        )

    flags = "--target", 38, "--recipe", "recipe.py", "--recipe", "recipe.json"
    before = twinlens.compare(model, quantize({}), samples, *flags)
    recipe = json.loads((twinlens.folder / "recipe.json").read_text())
    assert output_sqnrs(before)[0] < 35
    assert (recipe["reached"], recipe["float_modules"]) == (True, ["2"])
    after = twinlens.agrees(model, quantize(runpy.run_path(twinlens.folder / "recipe.py")), samples)
    assert output_sqnrs(after) == near([decibels(recipe["result"]["output"])], 1)


def test_a_recipe_holds_with_fx_mode(twinlens):
    """Only two layers in float together are rid of the rounding between them."""
    model, samples = networks.perceptron(16, 32, 32, 32, 8), networks.rows(count=8)
    model[2].weight.data[3] *= 200
    model[2].bias.data[3] = 50
    model[4].weight.data[:, 3] = 0
    _, path = schemes.save("FX static", model, samples, twinlens.folder)
    files = recipes.save_pair(model, model, samples, twinlens.folder)
    flags = "--target", 33, "--recipe", "recipe.py"
    (result,) = twinlens.report(files[0], path, *files[2:], *flags)["candidates"]
    recipe, script = result["recipe"], runpy.run_path(twinlens.folder / "recipe.py")
    assert output_sqnrs(result)[0] < 25
    assert recipe["reached"]
    assert {"2", "4"} <= set(recipe["float_modules"])
    mended = schemes.fx(model, samples, adjust=script["map_to_float"])
    assert [decibels(recipe["result"]["output"])] == near(
        truth.output_sqnrs(model, mended, samples), 0.5
    )


@pytest.mark.usefixtures("each_cpu")
def test_a_recipe_is_checked_on_the_samples_that_did_not_choose_it(twinlens):
    samples = networks.rows(count=6)
    model = faults.with_outlier(networks.perceptron(16, 32, 32, 8), "2", 7)
    candidate = schemes.EXPORTED["int8 dynamic"](model, samples)
    flags = "--target", 38, "--recipe", "recipe.py"
    recipe = twinlens.compare(model, candidate, samples, *flags, "--sweep-samples", 1)["recipe"]
    script = runpy.run_path(twinlens.folder / "recipe.py")
    mended = schemes.EXPORTED["int8 dynamic"](model, samples, filter_fn=script["filter_fn"])
    assert (recipe["samples"], recipe["check"]["samples"]) == (1, 5)
    for key, each in (("before", candidate), ("after", mended)):
        assert [decibels(recipe["check"][key])] == near(
            truth.output_sqnrs(model, each, samples[1:])
        )
    assert "5 other samples" in script["__doc__"]

    assert (
        "check"
        not in twinlens.compare(model, candidate, samples[:1], *flags, "--limit", 1)["recipe"]
    )
    warning = runpy.run_path(twinlens.folder / "recipe.py")["__doc__"]
    assert "samples that chose it" in warning
    assert "only 32 output values" in warning


def test_a_target_that_only_the_swept_samples_reach(twinlens):
    model, samples = networks.perceptron(16, 32, 8), networks.rows()
    candidate = recipes.pt2e(model, samples)
    samples[2] = (samples[2][0] * 10,)
    files = recipes.save_pair(model, candidate, samples, twinlens.folder)
    text = twinlens.run(
        "compare", *files, "--sensitivity", "--sweep-samples", 1, "--target", 25
    ).stdout
    (db,) = truth.output_sqnrs(model, candidate, samples[1:])
    assert f"the output has {db:.1f} dB, short of the target" in text
    assert "the first 1 of 3 samples" in text


def test_measuring_changes_no_output(twinlens):
    """The reference returns what PyTorch got from the candidate, with nothing measured."""
    model, samples = networks.residual(), networks.pictures(1)
    candidate = recipes.pt2e(model, samples)
    files = recipes.save_pair(model, candidate, samples, twinlens.folder)
    stored = Function(lambda m, _: m.answer.clone(), answer=candidate(*samples[0]).detach())
    recipes.save_model(stored, samples[0], twinlens.folder / "stored.pt2")
    report = twinlens.report(
        files[1], files[0], files[1], "stored.pt2", *files[2:], "--sensitivity"
    )
    assert [each["outputs"][0]["exact"] for each in report["candidates"]] == [False, True, True]


def test_samples_shared_among_threads_pool_to_the_same_figures(twinlens):
    model, samples = networks.residual(1), networks.pictures(20)
    one, two = (
        twinlens.agrees(model, recipes.pt2e(model, samples), samples, "--threads", n)
        for n in (1, 2)
    )
    assert [p["histogram"] for p in one["pairs"]] == [p["histogram"] for p in two["pairs"]]


def test_a_fault_in_the_second_output_is_swept_and_mended(twinlens):
    heads = {name: nn.Linear(16, 8) for name in ("trunk", "kind")} | {"depth": nn.Linear(8, 8)}
    model = Function(lambda m, x: (m.kind(x), m.depth(m.trunk(x))), **heads)
    samples = networks.rows(count=6)
    converted = recipes.pt2e(model, samples)
    last = len(faults.quantizers(converted.graph)) - 1
    candidate = faults.edited(converted, last, lambda n: faults.rescale(n, 0.1))
    result = twinlens.compare(model, candidate, samples, "--sensitivity", "--target", 25)
    without = truth.output_sqnrs(model, faults.edited(candidate, last, faults.bypass), samples)
    quantizer = activation_quantizers(result)[last]
    assert [decibels(figure) for figure in quantizer["outputs_without"]] == near(without)
    assert decibels(quantizer["output_without"]) == near(without[0])
    assert (result["findings"][0]["cause"], result["findings"][0]["output"]) == ("clipping", 1)
    assert result["recipe"]["float_modules"] == ["depth"]


def test_threads_merge_each_quantizers_figures(twinlens, clipped):
    samples = [(x * (1 + k % 3),) for k, (x,) in enumerate(networks.rows(count=16))]
    result = twinlens.compare(*clipped[:2], samples, "--quantizers", "--threads", 2)
    quantizer = activation_quantizers(result)[1]
    tape = truth.Tape(twinlens.folder / "candidate.pt2", samples)
    node = faults.quantizers(tape.graph)[1]
    x, levels, y = (truth.pooled(tape.tensors[n.name]) for n in (node.args[0], node, *node.users))
    assert decibels(quantizer["noise"]) == near(truth.figures([x], [y])["sqnr_db"])
    assert quantizer["clipping_sums"]["clipped"] == ((x - y).abs() > node.args[1] * 0.5001).sum()
    assert quantizer["levels_used"] == len(levels.unique())
    assert quantizer["channels"]["high"] == pytest.approx(
        x.reshape(-1, 32).amax(0).tolist(), rel=1e-3
    )


def test_origins_follow_content_and_not_names(twinlens, clipped):
    reference, candidate, _, inputs = recipes.save_pair(*clipped, twinlens.folder)

    def origin(*arguments):
        return twinlens.report(*arguments)["candidates"][0]["origin"]["measurements"]

    first = origin(reference, candidate, "--inputs", inputs)
    moved = inputs.rename(twinlens.folder / "moved")
    assert origin(reference, candidate, "--inputs", moved, "--local") == first
    swapped = origin(candidate, reference, "--inputs", moved)
    assert swapped["structure"]["models"] == first["structure"]["models"][::-1]
    changed = clipped[2][-1][0].clone()
    changed[-1, -1] += 1e-3
    torch.save((changed,), max(moved.iterdir()))
    later = origin(reference, candidate, "--inputs", moved)
    assert later["structure"] == first["structure"]
    assert later["samples"] != first["samples"]
