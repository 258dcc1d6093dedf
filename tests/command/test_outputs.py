"""Every output and every part of one is paired rightly, measured and gated."""

from collections import namedtuple

import pytest
import torch
from reading import decibels, near, output_sqnrs
from torch import nn

from fixtures import networks, recipes, truth
from fixtures.networks import Function

Heads = namedtuple("Heads", "kind place")
Reordered = namedtuple("Reordered", "place kind")


def two_heads(pack, layers):
    return Function(lambda m, x: pack(m.kind(x), m.place(x)), **layers)


@pytest.fixture
def heads():
    torch.manual_seed(3)
    return {"kind": nn.Linear(16, 8), "place": nn.Linear(16, 8)}


def traced(model, sample, path):
    torch.jit.save(torch.jit.trace(model, sample, strict=False), path)
    return path


@pytest.mark.parametrize("form", ["export", "trace"])
def test_outputs_with_keys_are_paired_by_name(twinlens, heads, form):
    samples = networks.rows()
    model = two_heads(lambda a, b: {"kind": a, "place": b}, heads)
    other = recipes.noisy(two_heads(lambda a, b: {"place": b, "kind": a}, heads))
    files = recipes.save_pair(model, other, samples, twinlens.folder)
    if form == "trace":
        files[1] = traced(other, samples[0], twinlens.folder / "candidate.pt")
    (result,) = twinlens.report(*files)["candidates"]
    expected = [
        truth.figures(*([each(*s)[key] for s in samples] for each in (model, other)))["sqnr_db"]
        for key in ("kind", "place")
    ]
    assert output_sqnrs(result) == near(expected)
    assert [output["name"] for output in result["output_results"]] == ["kind", "place"]
    assert result["rewired_outputs"] == []


def test_named_tuples_are_paired_by_field(twinlens, heads):
    for kind in (Heads, Reordered):
        torch.utils._pytree._register_namedtuple(kind, serialized_type_name=kind.__name__)
    model, other = two_heads(Heads, heads), two_heads(lambda a, b: Reordered(b, a), heads)
    assert output_sqnrs(twinlens.compare(model, other, networks.rows())) == [torch.inf] * 2


def test_an_extra_key_does_not_cost_the_others_their_figures(twinlens, heads):
    model = two_heads(lambda a, b: {"place": b}, heads)
    other = two_heads(lambda a, b: {"kind": a, "place": b}, heads)
    first, second = twinlens.compare(model, other, networks.rows())["outputs"]
    assert first["exact"]
    assert "different numbers of outputs" in second["problem"]


@pytest.mark.parametrize("pack", [lambda a, b: (a, b), lambda a, b: {"kind": a, "place": b}])
def test_compare_mentions_swapped_outputs(twinlens, heads, pack):
    model, other = two_heads(pack, heads), two_heads(lambda a, b: pack(b, a), heads)
    files = recipes.save_pair(model, other, networks.rows(), twinlens.folder)
    assert "take output 0" in twinlens.run("compare", *files).stdout


def test_returned_numbers_are_compared_and_gated(twinlens, heads):
    samples = networks.rows()
    model = Function(lambda m, x: (m.kind(x).sum().item(), m.place(x), 3), **heads)
    other = Function(lambda m, x: (m.kind(x).sum().item() * 1.5, m.place(x), 3), **heads)
    result = twinlens.compare(model, other, samples, "--fail-under", 20, code=1)
    assert output_sqnrs(result) == [torch.inf]
    total, constant = result["numbers"]
    assert decibels(total) == near(6.0206)
    assert constant["agreement"] == 1
    twinlens.compare(model, other, samples, "--fail-under", 5)
    twinlens.run("export", "report.json", "--output", "report.html")
    assert "Number 0" in (twinlens.folder / "report.html").read_text()


def test_a_gate_fails_with_nothing_to_measure(twinlens):
    model = Function(lambda m, x: None)
    files = recipes.save_pair(model, model, networks.rows(), twinlens.folder)
    assert (
        "nothing was measured" in twinlens.run("compare", *files, "--fail-under", 1, code=1).stderr
    )
    assert "empty" in twinlens.refusal(*files[:2], "--inputs", "")


JOINS = {
    "cat": lambda a, b: torch.cat([a, b], 1),
    "stack": lambda a, b: torch.stack([a, b], -1),
    "moved": lambda a, b: torch.cat([a, b]).reshape(2, -1, 4).transpose(0, 2).flatten().double(),
}


@pytest.mark.parametrize("join", JOINS)
@pytest.mark.parametrize("form", ["export", "trace"])
def test_each_part_of_a_concatenation_is_judged(twinlens, heads, join, form):
    samples = networks.rows()
    model = two_heads(lambda a, b: JOINS[join](a * 1000, b), heads)
    other = recipes.noisy(model, 1e-3)
    other.place.weight.data *= 0.5
    files = recipes.save_pair(model, other, samples, twinlens.folder)
    if form == "trace":
        files[0] = traced(model, samples[0], twinlens.folder / "reference.pt")
    (result,) = twinlens.report(*files, "--fail-under", 35, code=1)["candidates"]
    expected = [truth.output_sqnrs(getattr(model, k), getattr(other, k), samples)[0] for k in heads]
    assert output_sqnrs(result)[0] > 45
    parts = result["output_results"][0]["parts"]
    assert [decibels(part["figure"]) for part in parts] == near(expected)
    assert parts[1]["source"] == "place"


def test_parts_follow_dynamic_sizes_and_nested_concatenations(twinlens, heads):
    samples = [(torch.randn(rows, 16),) for rows in (4, 7, 3)]
    model = two_heads(lambda a, b: torch.cat([torch.cat([a, b], 1), a.repeat(1, 2)]), heads)
    other = recipes.noisy(model)
    result = twinlens.compare(
        model, other, samples, dynamic_shapes=(({0: torch.export.Dim.AUTO},),)
    )
    kind, place = (truth.output_sqnrs(heads[k], getattr(other, k), samples)[0] for k in heads)
    parts = result["output_results"][0]["parts"]
    assert [decibels(part["figure"]) for part in parts] == near([kind, place, kind])


def test_the_worst_channel_of_an_output(twinlens):
    model, samples = nn.Conv2d(3, 6, 3), networks.pictures()
    other = recipes.noisy(model)
    other.weight.data[4] *= 1.5
    result = twinlens.compare(model, other, samples)
    channel = ([each(*s)[:, 4] for s in samples] for each in (model, other))
    assert result["output_results"][0]["statistics"]["worst_channel"] == {
        "axis": 1,
        "channel": 4,
        "count": 6,
        "sqnr_db": near(truth.figures(*channel)["sqnr_db"]),
    }


@pytest.mark.parametrize("form", ["export", "trace"])
def test_a_picture_gets_an_sqnr_and_indices_do_not(twinlens, form):
    def both(m, x):
        y = m.net(x)
        return (y * 60 + 128).clamp(0, 255).to(torch.uint8), (y.argmax(1) + 1).int()

    model, samples = Function(both, net=nn.Conv2d(3, 3, 3)), networks.pictures()
    other = recipes.noisy(model, 0.05)
    files = recipes.save_pair(model, other, samples, twinlens.folder)
    if form == "trace":
        files[0] = traced(model, samples[0], twinlens.folder / "reference.pt")
    picture, indices = twinlens.report(*files)["candidates"][0]["outputs"]
    assert decibels(picture) == near(truth.output_sqnrs(model, other, samples)[0])
    assert 0 < picture["agreement"] < 1
    assert "sqnr_db" not in indices


def test_a_replaced_operator_is_where_the_models_first_differ(twinlens):
    model = networks.perceptron(16, 32, 8)
    other = nn.Sequential(model[0], nn.Tanh(), model[2])
    files = recipes.save_pair(model, other, networks.rows(), twinlens.folder)
    said = twinlens.run("compare", *files).stdout
    assert "first differ where the candidate has 1/tanh in place of 1/relu" in said
