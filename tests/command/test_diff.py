"""Matching edited models, and `twinlens diff`."""

import copy
import json
import operator

import pytest
import torch
import torch.nn.functional as F
from reading import decibels, near, output_sqnrs, pair_of
from torch import nn

from fixtures import networks, recipes, schemes, truth
from fixtures.networks import Function


def diff(twinlens, reference, candidate, sample, *flags, code=1):
    files = recipes.save_pair(reference, candidate, [sample], twinlens.folder)[:2]
    return twinlens.report(*files, *flags, command="diff", code=code)["candidates"][0]


def changes(result):
    return {
        p["name"]: {d["kind"] for d in p["differences"]}
        for p in result["pairs"]
        if p["change"] != "same"
    }


def test_spellings_are_no_change(twinlens):
    layers = {"p": nn.Linear(16, 16), "q": nn.Linear(16, 16)}
    one = Function(lambda m, x: F.softmax(F.relu(m.p(x) + m.q(x)), -1).flatten(), **layers)
    other = Function(
        lambda m, x: torch.add(m.q(x), other=m.p(x), alpha=1).relu_().softmax(dim=1).view(-1),
        **layers,
    )
    diff(twinlens, one, other, networks.rows()[0], code=0)
    assert "No difference" in twinlens.run("diff", "reference.pt2", "candidate.pt2").stdout


def test_each_kind_of_change(twinlens):
    model = networks.perceptron(16, 16, 16, 16, 16, 4)
    edited = copy.deepcopy(model)
    edited[0].weight.data[15, 15] += 1e-3
    edited[2].bias.data[0] += 1
    edited[4], edited[6] = nn.Linear(16, 12), nn.Linear(12, 16)
    edited.append(nn.Sigmoid())
    result = diff(twinlens, model, edited, networks.rows()[0])
    assert changes(result) == {"0": {"weights"}, "2": {"weights"}, "4": {"shape"}, "6": {"shape"}}
    assert result["unmatched"] == {"reference": [], "candidate": ["sigmoid"]}
    lines = twinlens.run("diff", "reference.pt2", "candidate.pt2", code=1).stdout.splitlines()
    assert [line.split()[0] for line in lines[3:-1]] == ["weights"] * 2 + ["changed"] * 2 + [
        "added"
    ]


@pytest.mark.parametrize(("old", "new"), [("relu", "gelu.default"), ("add", "mul.Tensor")])
def test_an_edited_node_that_kept_its_metadata(twinlens, old, new):
    model = Function(lambda m, x: m.layer(x).relu() + x, layer=nn.Linear(16, 16))
    sample = networks.rows()[0]
    edited = torch.export.export(model, sample).module()
    (node,) = (each for each in edited.graph.nodes if each.name == old)
    node.target = operator.attrgetter(new)(torch.ops.aten)
    edited.recompile()
    assert list(changes(diff(twinlens, model, edited, sample)).values()) == [{"operator"}]


def test_another_mode_of_one_function(twinlens):
    def enlarging(mode):
        return Function(lambda _, x: F.interpolate(x, scale_factor=2, mode=mode))

    result = diff(twinlens, enlarging("bilinear"), enlarging("bicubic"), networks.pictures()[0])
    assert list(changes(result).values()) == [{"operator"}]


LOOK_ALIKES = {
    "limit": (lambda m, x: x.clamp(min=m.table), lambda m, x: x.clamp(max=m.table)),
    "decimals": (lambda m, x: x.round(), lambda m, x: x.round(decimals=1)),
    "power": (lambda m, x: x**2, lambda m, x: 2**x),
    "rounding": (lambda m, x: x / 2, lambda m, x: x.div(2, rounding_mode="trunc")),
    "alpha": (lambda m, x: x.add(x.sin(), alpha=2), lambda m, x: x.sin().add(x, alpha=2)),
    "stored": (lambda m, x: x - m.table, lambda m, x: m.table - x),
    "joined": (lambda m, x: torch.cat([x, m.table]), lambda m, x: torch.cat([m.table, x])),
    "chosen": (lambda m, x: torch.where(x > 0, x, 0.5), lambda m, x: torch.where(x > 0, 0.5, x)),
}


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_what_computes_otherwise_is_never_the_same(twinlens, case):
    table, sample = torch.randn(4, 16), networks.rows()[0]
    one, other = (Function(each, table=table) for each in LOOK_ALIKES[case])
    assert not torch.equal(one(*sample), other(*sample))
    assert "changed" in {pair["change"] for pair in diff(twinlens, one, other, sample)["pairs"]}


def test_an_edit_inside_a_pair_is_named(twinlens):
    model = networks.with_statistics(nn.Sequential(networks.unit(3, 8)))
    edited = copy.deepcopy(model)
    edited[0][0].weight.data[0] += 1
    edited[0][1].eps = 0.001
    edited[0][1].running_var[5] += 0.25
    pair = pair_of(diff(twinlens, model, edited, networks.pictures()[0]), "0.0")
    eps, weight, variance = (each["text"] for each in pair["differences"])
    assert eps == "1/batch_norm: eps 1e-05 -> 0.001"
    assert weight.startswith("weight ")
    assert variance == "1.running_var differs by up to 0.25"

    twinlens.run("export", "reference.pt2", "candidate.pt2", "-o", "page.html")
    page = (twinlens.folder / "page.html").read_text()
    assert "eps 1e-05 → 0.001" in page
    assert "only sampled" in page
    assert "Max error" not in page


def test_a_fall_from_exact_is_pointed_out(twinlens):
    model = networks.perceptron(16, 16, 16, 4)
    edited = copy.deepcopy(model)
    edited[2].weight.data[:8] = 0
    files = recipes.save_pair(model, edited, networks.rows(), twinlens.folder)
    (db,) = truth.output_sqnrs(model[:4], edited[:4], [torch.load(p) for p in files[3].iterdir()])
    assert f"first differ at 2, with {db:.1f} dB" in twinlens.run("compare", *files).stdout
    text = twinlens.run("compare", *files, "--sensitivity").stdout
    assert "compute different things at 2." in text
    assert "has no quantizer" in text


def test_reordered_layers_are_followed_by_their_weights(twinlens):
    model = networks.perceptron(16, 16, 16, 4)
    edited = copy.deepcopy(model)
    edited[0], edited[2] = edited[2], edited[0]
    result = diff(twinlens, model, edited, networks.rows()[0])
    assert pair_of(result, "0")["candidate"]["modules"][0] == "2"
    assert "inputs" in changes(result)["0"]


@pytest.mark.parametrize(
    "scheme", ["PT2E static", "int8 weights", "int4 groups", "NNCF int4 weights"]
)
def test_large_weights_are_recognised_from_a_few_rows(twinlens, scheme):
    model, samples = networks.perceptron(256, 256, 256, 256, 16), networks.rows(256)
    edited = copy.deepcopy(model)
    edited[0], edited[4] = edited[4], edited[0]
    pair = pair_of(
        diff(twinlens, model, schemes.EXPORTED[scheme](edited, samples), samples[0]), "0"
    )
    assert pair["matched_by"] == "weights"
    assert decibels(pair["weight"]) > 15


def test_a_module_called_twice_has_a_pair_for_each_call(twinlens):
    model = Function(lambda m, x: m.layer(m.layer(x).sin()), layer=nn.Linear(16, 16))
    result = diff(twinlens, model, recipes.noisy(model), networks.rows()[0])
    calls = [p for p in result["pairs"] if p["metatype"] == "linear"]
    assert [(p["reference"]["nodes"], p["candidate"]["nodes"]) for p in calls] == [
        (["linear"],) * 2,
        (["linear_1"],) * 2,
    ]


def test_unrelated_weights_in_one_architecture(twinlens):
    result = diff(twinlens, networks.bert(), networks.bert(), networks.tokens()[0])
    assert not result["unrelated"]
    assert all(p["reference"]["nodes"] == p["candidate"]["nodes"] for p in result["pairs"])
    assert all(p["matched_by"] and p["confidence"] for p in result["pairs"])


def test_unrelated_models_are_called_so(twinlens):
    other = Function(lambda _, x: x.sin().cumsum(0).exp().flip(1))
    assert diff(twinlens, networks.perceptron(16, 8, 4), other, networks.rows()[0])["unrelated"]
    assert "unrelated" in twinlens.run("diff", "reference.pt2", "candidate.pt2", code=1).stdout


def test_fused_attention_against_its_pieces(twinlens):
    def attend(function):
        return lambda m, x: m.out(function(*m.inner(x)[None, None].chunk(3, -1)))

    layers = {"inner": nn.Linear(16, 48), "out": nn.Linear(16, 4)}
    fused = Function(attend(F.scaled_dot_product_attention), **layers)
    pieces = Function(
        attend(lambda q, k, v: (q @ k.transpose(-1, -2) / 4).softmax(-1) @ v), **layers
    )
    result = twinlens.compare(fused, pieces, networks.rows())
    (attention,) = (p for p in result["pairs"] if p["metatype"] == "attention")
    assert decibels(attention["activation"]) > 100
    assert result["unmatched"] == {"reference": [], "candidate": []}


@pytest.mark.parametrize("inserted", [False, True])
def test_smoothing_is_no_error(twinlens, inserted):
    model = nn.Sequential(nn.LayerNorm(16), nn.Linear(16, 16)).eval()
    smoothed, gains = copy.deepcopy(model), torch.rand(16) * 4 + 0.2
    smoothed[1].weight.data *= gains
    if inserted:
        smoothed.insert(1, Function(lambda m, x: x * m.gains, gains=1 / gains))
    else:
        smoothed[0].weight.data /= gains
    pairs = twinlens.compare(model, smoothed, networks.rows(), "--local")["pairs"]
    figures = [
        decibels(p[key]) for p in pairs for key in ("activation", "weight", "local") if key in p
    ]
    assert len(figures) >= 3
    assert min(figures) > 100


def test_a_doubtful_match_keeps_its_figure(twinlens):
    one, other = (networks.perceptron(16, 64) for _ in range(2))
    pair = pair_of(twinlens.agrees(one, other, networks.rows()), "0")
    assert pair["doubt"]
    assert decibels(pair["activation"]) < 3


def test_manual_pairs_from_a_report(twinlens):
    one, other = Function(lambda _, x: x.relu()), Function(lambda _, x: F.gelu(x))
    assert diff(twinlens, one, other, networks.rows()[0])["unmatched"]["reference"] == ["relu"]
    report = json.loads((twinlens.folder / "report.json").read_text())
    report["pairings"] = [{"candidate": 0, "reference_node": "relu", "candidate_node": "gelu"}]
    (twinlens.folder / "pairs.json").write_text(json.dumps(report))
    pair = twinlens.agrees(one, other, networks.rows(), "--pairs", "pairs.json")["pairs"][1]
    assert (pair["matched_by"], pair["change"]) == ("user", "changed")


RULES = """[metatypes]
"aten::digamma" = "activation"

[[related]]
operators = ["aten::relu", "aten::gelu"]

[[fusions]]
operators = ["aten::sin", "aten::cos"]
"""


FROM_WINDOWS = "# Größe\r\n" + RULES.replace("\n", "\r\n")
SAVED_RULES = {
    "plain": RULES.strip().encode(),
    "cp1252": FROM_WINDOWS.encode("cp1252"),
    **{name: f"\ufeff{FROM_WINDOWS}".encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be")},
}


@pytest.mark.parametrize("saved", SAVED_RULES.values(), ids=SAVED_RULES)
def test_rules(twinlens, saved):
    (twinlens.folder / "my rules é.toml").write_bytes(saved)
    one = Function(lambda _, x: x.digamma().relu().sin().cos())
    other = Function(lambda _, x: F.gelu(x.digamma()).sin().cos())
    result = twinlens.compare(one, other, networks.rows(), "--rules", "my rules é.toml")
    assert [p["candidate"]["nodes"] for p in result["pairs"][1:]] == [
        ["digamma"],
        ["gelu"],
        ["sin", "cos"],
    ]
    assert result["pairs"][1]["metatype"] == "activation"


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ('"activation"', '"nonsense"', 2),
        ("aten::gelu", "gelu", 5),
        ("aten::gelu", "aten::gélu", 5),
        ('"aten::gelu"', "\u201caten::gelu\u201d", 5),
        ("[[fusions]]", "[[fusions]", 7),
    ],
)
def test_a_mistake_in_the_rules_is_named_with_its_line(twinlens, quantized, old, new, line):
    (twinlens.folder / "rules.toml").write_text(RULES.replace(old, new))
    assert f"rules.toml: line {line}:" in twinlens.refusal(*quantized, "--rules", "rules.toml")


def test_named_models_side_by_side(twinlens, quantized):
    files = [*quantized[:2], quantized[0], *quantized[2:]]
    names = ["--name", "float", "--name", "int8", "--name", "again"]
    table = twinlens.run("compare", *files, *names).stdout.split("All candidates")[1]
    assert table.split()[:3] == ["Pair", "int8", "again"]
    models = [torch.export.load(path).module() for path in quantized[:2]]
    samples = [torch.load(path) for path in sorted(quantized[3].iterdir())]
    (result, _) = twinlens.report(*files)["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(*models, samples))
