"""Any one edit that changes the outputs or the state is listed, and no file differs from itself."""

import copy
import random

import pytest
import torch
from torch import nn
from torch.utils import _pytree as pytree

from fixtures import networks, schemes

Q = torch.ops.quantized_decomposed

# Each setting's usual value, and then the others that it may be edited to.
SETTINGS = {
    "slope": (0.1, 0.2),
    "axis": (1, 0),
    "highest_level": (127, 7),
    "dequantize_scale": (0.02, 0.021),
    "dequantize_zero": (0, 1),
    "dequantize_scales": ("scales", "other_scales"),
    "momentum": (0.9, 0.8),
    "update": ("add_", "sub_", None),
    "updated": ("total", "other_total"),
    "input_edit": (2, 3, None),
    "keys": (("a", "b"), ("b", "a"), ("a", "c")),
    "count": (3, 4),
    "factor": (2, 3),
    "pick": ("argmax", "argmin"),
}


class Everything(nn.Module):
    """Has constants, quantizers, state and outputs of every kind."""

    def __init__(self):
        super().__init__()
        self.settings = {name: values[0] for name, values in SETTINGS.items()}
        self.first, self.norm, self.last = nn.Linear(4, 4), nn.LayerNorm(4), nn.Linear(4, 4)
        for name in ("scales", "other_scales", "anchors", "total", "other_total"):
            self.register_buffer(name, torch.rand(4) / 50 + 0.01)
        self.register_buffer("zeros", torch.zeros(4, dtype=torch.int64))
        self.register_buffer("temperature", torch.tensor(2.0))
        self.eval()

    def forward(self, x):
        s = self.settings
        y = nn.functional.leaky_relu(self.norm(self.first(x)), s["slope"])
        rest = self.zeros, s["axis"], -128, s["highest_level"], torch.int8
        y = Q.quantize_per_channel(y, self.scales, *rest)
        y = Q.dequantize_per_channel(y, getattr(self, s["dequantize_scales"]), *rest)
        z = Q.quantize_per_tensor(self.last(y), 0.02, 0, -128, 127, torch.int8)
        grid = s["dequantize_scale"], s["dequantize_zero"], -128, 127, torch.int8
        z = Q.dequantize_per_tensor(z, *grid) / self.temperature
        if s["update"]:
            getattr(getattr(self, s["updated"]), s["update"])(y.mean(0) * s["momentum"])
        if s["input_edit"]:
            x.mul_(s["input_edit"])
        number = getattr(z, s["pick"])().item() * s["factor"]
        return dict(zip(s["keys"], (y, z), strict=True)), self.anchors, s["count"], number


def edits(model, draw):
    """Each edit's name, and a copy of the model with that one edit."""
    for name, values in SETTINGS.items():
        for value in values[1:]:
            other = copy.deepcopy(model)
            other.settings[name] = value
            yield f"{name} = {value}", other
    for name in model.state_dict():
        other = copy.deepcopy(model)
        values = other.state_dict()[name].view(-1)
        change = draw.uniform(0.01, 0.1) if values.is_floating_point() else 100
        values[draw.randrange(len(values))] += change
        yield name, other


@torch.no_grad()
def behaviour(model, sample):
    """What a run returns, and what it adds to the state and the input."""
    ran, sample = copy.deepcopy(model), copy.deepcopy(sample)
    leaves, _ = pytree.tree_flatten_with_path((ran(*sample), sample))
    updates = {key: value - model.state_dict()[key] for key, value in ran.state_dict().items()}
    return {key: torch.as_tensor(x).tolist() for key, x in (*leaves, *updates.items())}


@pytest.mark.parametrize("decomposed", [False, True])
def test_any_edit_that_changes_the_outputs_or_the_state_is_listed(twinlens, decomposed):
    def save(model, name):
        program = torch.export.export(copy.deepcopy(model), copy.deepcopy(sample))
        program = program.run_decompositions({}) if decomposed else program
        torch.export.save(program, twinlens.folder / name)
        return name

    model, sample, missed, tried = Everything(), (torch.randn(4, 4),), [], 0
    twinlens.run("diff", save(model, "before.pt2"), save(model, "after.pt2"))
    for name, other in edits(model, random.Random(decomposed)):
        if behaviour(model, sample) == behaviour(other, sample):
            continue
        tried += 1
        if twinlens.run("diff", "before.pt2", save(other, "after.pt2"), code=None).returncode != 1:
            missed.append(name)
    assert tried >= 24
    assert missed == []


def test_an_update_in_place_is_the_same_as_a_returned_one(twinlens):
    def counting(m, x):
        m.count.add_(1)
        return m.layer(x)

    model = networks.Function(counting, layer=nn.Linear(16, 4), count=torch.zeros(()))
    program = torch.export.export(model, networks.rows()[0])
    torch.export.save(program, twinlens.folder / "a.pt2")
    torch.export.save(program.run_decompositions({}), twinlens.folder / "b.pt2")
    twinlens.run("diff", "a.pt2", "b.pt2")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int32])
def test_a_frozen_scalar_is_compared(twinlens, dtype):
    layer = nn.Linear(16, 4)
    for name, value in (("a.pt", 2), ("b.pt", 9)):
        held = torch.tensor(value, dtype=dtype)
        model = networks.Function(lambda m, x: m.layer(x) / m.held, layer=layer, held=held)
        frozen = torch.jit.freeze(torch.jit.trace(model, networks.rows()[0]))
        torch.jit.save(frozen, twinlens.folder / name)
    twinlens.run("diff", "a.pt", "b.pt", code=1)
    twinlens.run("diff", "b.pt", "b.pt")


@pytest.mark.parametrize("scheme", schemes.EXPORTED | schemes.TRACED)
def test_in_every_scheme_a_file_is_itself_and_not_its_edited_copy(twinlens, scheme):
    model, samples = networks.perceptron(16, 32, 16), networks.rows()
    other = copy.deepcopy(model)
    other[2].bias.data[random.Random(scheme).randrange(16)] += 0.01
    files = []
    for name, each in (("a", model), ("b", other)):
        (twinlens.folder / name).mkdir()
        files.append(schemes.save(scheme, each, samples, twinlens.folder / name)[1])
    assert "No difference" in twinlens.run("diff", files[0], files[0]).stdout
    twinlens.run("diff", *files, code=1)
