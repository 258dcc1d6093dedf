"""The engine's figures against PyTorch's."""

import math

import pytest
import torch
from reading import decibels, near, output_sqnrs, pair_of
from torch import nn

from fixtures import networks, recipes, truth
from fixtures.networks import Function

CASES = {
    "residual": (networks.residual, networks.pictures, {}),
    "dense": (lambda: networks.densenet((3,)), networks.pictures, {}),
    "bert": (networks.bert, networks.tokens, {}),
    "dynamic": (lambda: networks.perceptron(16, 32, 32, 4), networks.rows, {"is_dynamic": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_pt2e(twinlens, case):
    build, draw, options = CASES[case]
    model, samples = build(), draw()
    candidate = recipes.pt2e(model, samples, **options)
    result = twinlens.compare(model, candidate, samples)
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples))
    assert result["unmatched"] == {"reference": [], "candidate": []}

    tapes = {s: truth.Tape(twinlens.folder / f"{s}.pt2", samples) for s in result["unmatched"]}
    layers = truth.layer_figures(tapes["reference"], tapes["candidate"])
    assert len(layers) >= 3
    for module, expected in layers.items():
        pair = pair_of(result, module)
        assert [pair[side]["value"] for side in tapes] == expected["values"]
        assert decibels(pair["activation"]) == near(expected["sqnr_db"])
        assert decibels(pair["weight"]) == near(expected["weight_db"])
        for key in ("cosine", "mean_squared_error", "max_error"):
            assert pair["statistics"][key] == pytest.approx(expected[key], rel=1e-6)
        for side, tape in tapes.items():
            bins, values = pair["histogram"], truth.pooled(tape.tensors[pair[side]["value"]])
            counts = torch.histc(values, len(bins[side]), bins["low"], bins["high"])
            assert counts.tolist() == bins[side]


def test_identical_models_are_exact_everywhere(twinlens):
    model = networks.llama()
    result = twinlens.compare(model, model, networks.tokens())
    figures = [pair["activation"] for pair in result["pairs"] if "activation" in pair]
    assert len(figures) > 50
    assert all(figure == {"sqnr_db": None, "exact": True} for figure in figures)
    assert {pair["change"] for pair in result["pairs"]} == {"same"}


def test_noise_with_no_signal(twinlens):
    silent, noisy = Function(lambda _, x: x * 0), Function(lambda _, x: x * 0.5)
    result = twinlens.compare(silent, noisy, networks.rows(), "--fail-under", "-100", code=1)
    assert result["outputs"] == [{"sqnr_db": None, "exact": False}]


def test_masked_and_non_finite_elements_are_left_out(twinlens):
    mask = torch.tensor([torch.finfo().min] * 3 + [math.nan] + [0.0] * 12)
    reference = Function(lambda m, x: x + m.mask, mask=mask)
    candidate = Function(lambda m, x: x * 1.1 + m.mask, mask=mask)
    (output,) = twinlens.compare(reference, candidate, networks.rows())["output_results"]
    assert decibels(output["activation"]) == near(20)
    counts = [output["statistics"][key] for key in ("elements", "masked", "non_finite")]
    assert counts == [12 * 12, 12 * 3, 12]
    assert sum(output["histogram"]["candidate"]) == 12 * 12


def test_nan_on_one_side_never_passes(twinlens):
    reference, candidate = Function(lambda _, x: x.abs()), Function(lambda _, x: x.sqrt() ** 2)
    samples = networks.rows()
    result = twinlens.compare(reference, candidate, samples, "--fail-under", "10", code=1)
    assert result["outputs"][0]["mismatched"] == sum((x < 0).sum() for (x,) in samples)


def test_indices_get_an_agreement_rate(twinlens):
    reference = Function(lambda m, x: m.layer(x).argmax(1), layer=nn.Linear(16, 16))
    candidate, samples = recipes.noisy(reference, 1), networks.rows(count=8)
    ours, theirs = (torch.cat(truth.outputs(m, samples)[0]) for m in (reference, candidate))
    result = twinlens.compare(reference, candidate, samples)
    assert result["outputs"] == [{"agreement": (ours == theirs).double().mean().item()}]


def test_shapes_never_broadcast(twinlens):
    reference, candidate = Function(lambda _, x: x + 1), Function(lambda _, x: x[:1] + 1)
    (output,) = twinlens.compare(reference, candidate, networks.rows())["outputs"]
    assert output == {"problem": "the shapes differ: 4x16 against 1x16"}


def test_every_sample_starts_from_the_saved_state(twinlens):
    def forward(module, x):
        module.calls.add_(1)
        y = module.layer(x.mul_(2))
        y[:, :2] = 0
        return y * module.calls, x

    model = Function(forward, layer=nn.Linear(16, 16), calls=torch.ones(()))
    candidate, samples = recipes.noisy(model), networks.rows()
    result = twinlens.compare(model, candidate, samples)
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples))
    product = [[m.layer(2 * x) for (x,) in samples] for m in (model, candidate)]
    assert decibels(pair_of(result, "layer")["activation"]) == near(
        truth.figures(*product)["sqnr_db"]
    )


def test_logits_get_task_measures(twinlens):
    model, samples = networks.perceptron(16, 10), networks.rows(count=9)
    candidate = recipes.noisy(model, 0.5)
    r, c = (
        torch.cat(truth.outputs(m, samples)[0]).double().log_softmax(1) for m in (model, candidate)
    )
    (output,) = twinlens.compare(model, candidate, samples)["outputs"]
    assert output["top1_agreement"] == near(
        (r.argmax(1) == c.argmax(1)).double().mean().item(), 1e-9
    )
    expected = nn.functional.kl_div(c, r, log_target=True, reduction="batchmean").item()
    assert output["kl_divergence"] == near(expected, 1e-7)
