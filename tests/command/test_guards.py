"""Samples reach the model as PyTorch would give them, or are refused as it would refuse them."""

import json
from collections import namedtuple

import numpy as np
import pytest
import torch
from reading import near, output_sqnrs
from torch import nn

from fixtures import networks, recipes, truth
from fixtures.networks import Function

AUTO = torch.export.Dim.AUTO
CONDITIONS = {
    "product": lambda x: x.shape[0] * x.shape[1] > 64,
    "remainder": lambda x: x.shape[0] % 3 == 0,
    "order": lambda x: x.shape[0] > x.shape[1],
    "quotient": lambda x: max(x.shape[0] // 2, x.shape[1] - 6) > 3,
}


def branching(twinlens, condition):
    model = Function(lambda m, x: m.layer(x) * (100 if condition(x) else 1), layer=nn.Linear(8, 8))
    shapes = (({0: AUTO, 1: AUTO},),)
    path = twinlens.folder / "model.pt2"
    return recipes.save_model(model, (torch.randn(2, 8, 8),), path, dynamic_shapes=shapes)


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_sample_is_refused_exactly_where_pytorch_refuses_it(twinlens, condition):
    path = branching(twinlens, CONDITIONS[condition])
    module, codes = torch.export.load(path).module(), set()
    for sizes in ((2, 7), (4, 5), (9, 8), (12, 10), (3, 30)):
        sample = torch.randn(*sizes, 8)
        torch.save(sample, twinlens.folder / "sample.pt")
        try:
            module(sample)
            code = 0
        except (AssertionError, RuntimeError):
            code = 2
        done = twinlens.run("compare", path, path, "--inputs", "sample.pt", code=code)
        assert ("sample.pt" in done.stderr) == (code == 2)
        codes.add(code)
    assert codes == {0, 2}


def test_a_guard_that_cannot_be_evaluated_gets_a_warning(twinlens):
    def change(name, content):
        if not name.endswith("models/model.json"):
            return content
        return json.dumps(json.loads(content) | {"guards_code": ["moon_is_full(L['x'])"]})

    path = branching(twinlens, CONDITIONS["product"])
    other = recipes.rezipped(path, twinlens.folder / "other.pt2", change)
    (warning,) = twinlens.report(path, other)["warnings"]
    assert "moon_is_full" in warning


def test_a_decomposed_export_of_a_transposed_example(twinlens):
    model = Function(
        lambda m, x: m.layer(x.transpose(0, 1).reshape(-1, 16)), layer=nn.Linear(16, 4)
    )
    other = recipes.noisy(model)
    samples = [(torch.randn(3, 5, 16),) for _ in range(2)]
    example = (torch.randn(5, 3, 16).transpose(0, 1),)
    files = recipes.save_pair(model, other, samples, twinlens.folder)
    for each, path in zip((model, other), files, strict=False):
        torch.export.save(torch.export.export(each, example).run_decompositions(), path)
    (result,) = twinlens.report(*files)["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, other, samples))


def test_numbered_arrays_bind_by_their_number(twinlens):
    model = Function(lambda m, a, b: m.layer(a) - b * 5, layer=nn.Linear(16, 16))
    other, sample = recipes.noisy(model), (torch.randn(4, 16), torch.randn(4, 16) * 9)
    files = recipes.save_pair(model, other, [sample], twinlens.folder)
    np.savez(twinlens.folder / "sample.npz", arr_1=sample[1].numpy(), arr_0=sample[0].numpy())
    (result,) = twinlens.report(*files[:3], "sample.npz")["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, other, [sample]))


Batch = namedtuple("Batch", "signal offset")


class TakesBatch(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(16, 16)

    def forward(self, batch):
        return self.layer(batch.signal) - batch.offset * 5


def test_a_named_tuples_fields_bind_by_name(twinlens):
    torch.utils._pytree._register_namedtuple(Batch, serialized_type_name="Batch")
    model, batch = TakesBatch(), Batch(networks.rows()[0][0], torch.randn(4, 16) * 9)
    other = recipes.noisy(model)
    files = recipes.save_pair(model, other, [(batch,)], twinlens.folder)
    reordered = {"batch": {"offset": batch.offset, "signal": batch.signal}}
    torch.save(reordered, twinlens.folder / "sample.pt")
    (result,) = twinlens.report(*files[:3], "sample.pt")["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, other, [(batch,)]))
