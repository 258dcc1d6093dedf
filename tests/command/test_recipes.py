"""A recipe keeps its promise: each workflow is run again with the exported Python."""

import runpy

import pytest
import torch
import torchao.quantization as ao
from reading import decibels
from torch import nn

from fixtures import networks, recipes, schemes, truth
from fixtures.networks import Function


def pooling():
    layers = [nn.Conv2d(3, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 16, 3), nn.ReLU()]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 16)]
    return nn.Sequential(*layers, *head).eval(), networks.pictures(8)


class Gated(nn.Module):
    """Has a sigmoid or a tanh in each spelling."""

    def __init__(self):
        super().__init__()
        self.a, self.b, self.c, self.d = (nn.Linear(32, 32) for _ in range(4))
        self.gate = nn.Sigmoid()

    def forward(self, x):
        return self.d(self.c(torch.tanh(self.b(self.gate(self.a(x))))).sigmoid())


def sigmoids():
    model = Gated().eval()
    for layer in (model.a, model.b, model.c):
        layer.weight.data[:, 0] *= 30
    return model, networks.rows(32, 8)


def attention():
    layer = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True)
    model = nn.Sequential(nn.Embedding(100, 32), layer, nn.Linear(32, 32)).eval()
    model[2].weight.data[:, 0] *= 30
    return model, networks.tokens(8)


NETWORKS = {
    "pooling": pooling,
    "residual": lambda: (networks.residual(blocks=1), networks.pictures(8)),
    "sigmoids": sigmoids,
    "attention": attention,
}


def with_embeddings(module, _):
    return type(module) in (nn.Linear, nn.Embedding)


def unchanged(setting):
    return setting


WORKFLOWS = {
    "X86": lambda model, samples, script: recipes.pt2e(
        model, samples, adjust=script.get("leave_in_float", unchanged)
    ),
    "XNNPACK": lambda model, samples, script: schemes.xnnpack(
        model, samples, adjust=script.get("leave_in_float", unchanged)
    ),
    "FX": lambda model, samples, script: schemes.fx(
        model, samples, adjust=script.get("map_to_float", unchanged)
    ),
    "quantize_": lambda model, samples, script: schemes.by_config(ao.IntxWeightOnlyConfig)(
        model, samples, filter_fn=script.get("filter_fn", with_embeddings)
    ),
}
# FX mode cannot trace attention or quantize this embedding.
CASES = [(w, n) for w in WORKFLOWS for n in NETWORKS if (w, n) != ("FX", "attention")]


@pytest.mark.parametrize(("workflow", "network"), CASES)
def test_the_real_quantizer_gives_what_was_promised(twinlens, workflow, network):
    model, samples = NETWORKS[network]()
    candidate = WORKFLOWS[workflow](model, samples, {})
    if workflow == "FX":
        files = recipes.save_pair(model, model, samples, twinlens.folder)
        files[1] = twinlens.folder / "candidate.pt"
        torch.jit.save(torch.jit.trace(candidate, samples[0]), files[1])
    else:
        files = recipes.save_pair(model, candidate, samples, twinlens.folder)
    (before,) = truth.output_sqnrs(model, candidate, samples)
    for gain in (3, 12):
        report = twinlens.report(*files, "--target", before + gain, "--recipe", "recipe.py")
        recipe = report["candidates"][0]["recipe"]
        assert recipe["reached"] or gain > 3
        mended = WORKFLOWS[workflow](model, samples, runpy.run_path(twinlens.folder / "recipe.py"))
        (after,) = truth.output_sqnrs(model, mended, samples)
        assert min(after, 100) >= min(decibels(recipe["result"]["output"]), 100) - 1


def test_pooling_does_not_keep_a_high_target_out_of_reach(twinlens):
    model, samples = pooling()
    recipe = twinlens.compare(model, recipes.pt2e(model, samples), samples, "--target", 80)[
        "recipe"
    ]
    assert (recipe["reached"], recipe["float_modules"]) == (True, ["0", "3", "7"])


def test_the_filter_keeps_an_embedding_quantized(twinlens):
    model = Function(
        lambda m, x: m.head(m.table(x)), table=nn.Embedding(100, 32), head=nn.Linear(32, 32)
    )
    model.head.weight.data[:, 0] *= 100
    model.table.weight.data[:, 0] = 0
    samples = networks.tokens()
    candidate = WORKFLOWS["quantize_"](model, samples, {})
    twinlens.compare(model, candidate, samples, "--target", 35, "--recipe", "recipe.py")
    keeps = runpy.run_path(twinlens.folder / "recipe.py")["filter_fn"]
    assert [name for name, module in model.named_modules() if keeps(module, name)] == ["table"]
