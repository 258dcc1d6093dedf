"""With --ignore-padding, a padded text gives every layer the figures of the text alone."""

import pytest
import torch
from reading import decibels, near, pair_of
from torch import nn

from fixtures import networks, onnx_files, recipes, truth

DYNAMIC = ({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},) * 2


def save(model, sample, path):
    if path.suffix == ".onnx":
        axes = {name: {0: "batch", 1: "tokens"} for name in ("input_ids", "attention_mask")}
        onnx_files.export(
            model, sample, path, dynamo=False, input_names=list(axes), dynamic_axes=axes
        )
    elif path.suffix == ".pt":
        torch.jit.save(torch.jit.trace(model, sample), path)
    else:
        recipes.save_model(model, sample, path, dynamic_shapes=DYNAMIC)
    return path


def unpadded(samples):
    return [
        (ids[mask == 1][None], mask[mask == 1][None])
        for sample in samples
        for ids, mask in zip(*sample, strict=True)
    ]


@pytest.mark.parametrize("suffix", [".pt2", ".pt", ".onnx"])
@pytest.mark.parametrize("network", [networks.bert, networks.llama])
def test_every_layer_is_as_without_padding(twinlens, network, suffix):
    model, samples = networks.Masked(network().model), networks.padded_tokens()
    model.model.set_attn_implementation("eager")
    files = [
        save(each, samples[0], twinlens.folder / f"{at}{suffix}")
        for at, each in enumerate((model, recipes.noisy(model, 0.05)))
    ]
    recipes.save_samples(samples, twinlens.folder / "padded")
    recipes.save_samples(unpadded(samples), twinlens.folder / "plain")
    plain, padded, warned = (
        twinlens.report(*files, "--local", "--inputs", *inputs)
        for inputs in (["plain"], ["padded", "--ignore-padding"], ["padded"])
    )
    assert plain["warnings"] == padded["warnings"] == []
    assert "34.4% of the tokens are padding" in warned["warnings"][0]
    checked = distorted = 0
    for expected, pair, other in zip(
        *(r["candidates"][0]["pairs"] for r in (plain, padded, warned)), strict=True
    ):
        # The embeddings of positions and of token types come from no token.
        if (
            not expected.get("activation", {}).get("sqnr_db")
            or "position_embeddings" in pair["name"]
            or "token_type_embeddings" in pair["name"]
        ):
            continue
        assert "includes_padding" not in pair["statistics"], pair["name"]
        assert pair["statistics"]["elements"] == expected["statistics"]["elements"], pair["name"]
        assert decibels(pair["activation"]) == near(decibels(expected["activation"])), pair["name"]
        if "weight" in pair:
            assert decibels(pair["local"]) == near(decibels(expected["local"])), pair["name"]
        checked += 1
        distorted += decibels(other["activation"]) != near(decibels(expected["activation"]))
    assert checked > 30
    assert distorted > checked / 2


class Tokens(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.table = nn.Embedding(100, 16)
        self.first, self.second = nn.Linear(16, 16), nn.Linear(16, 16)
        self.eval()

    def forward(self, input_ids, attention_mask):
        return self.function(self, self.table(input_ids)) + 0 * attention_mask.sum()


def test_an_axis_of_the_same_length_is_not_taken_for_the_tokens(twinlens):
    model, samples = (
        Tokens(lambda m, x: m.first(x).permute(2, 0, 1).flip(0)),
        networks.padded_tokens(),
    )
    other = recipes.noisy(model, 0.1)
    result = twinlens.compare(model, other, samples, "--ignore-padding")
    kept = [[each(*sample)[:, sample[1] == 1] for sample in samples] for each in (model, other)]
    ours, theirs = (truth.pooled(each) for each in kept)
    expected = 10 * (ours.square().sum() / (ours - theirs).square().sum()).log10().item()
    assert decibels(result["outputs"][0]) == near(expected)


def test_a_tensor_whose_tokens_are_lost_is_marked(twinlens):
    def resampled(m, x):
        return m.second(nn.functional.interpolate(m.first(x).mT, size=20).mT)

    model, samples = Tokens(resampled), networks.padded_tokens()
    files = recipes.save_pair(model, recipes.noisy(model), samples, twinlens.folder)
    (result,) = twinlens.report(*files, "--ignore-padding")["candidates"]
    assert "includes_padding" not in pair_of(result, "first")["statistics"]
    assert pair_of(result, "second")["statistics"]["includes_padding"]
    assert "includes padding" in twinlens.run("compare", *files, "--ignore-padding").stdout


def test_a_sweep_leaves_padding_out_too(twinlens):
    model, samples = Tokens(lambda m, x: m.second(m.first(x).relu())), networks.padded_tokens()
    result = twinlens.compare(
        model, recipes.pt2e(model, samples), samples, "--ignore-padding", "--sensitivity"
    )
    assert decibels(result["swept_output"]) == near(decibels(result["outputs"][0]), 1e-6)
    assert result["output_results"][0]["statistics"]["elements"] == 16 * sum(
        m.sum() for _, m in samples
    )
