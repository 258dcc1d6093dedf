"""Samples, as people save them."""

import numpy as np
import pytest
import torch
from reading import near, output_sqnrs
from safetensors.torch import save_file

from fixtures import networks, recipes, truth


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two models that take batches of 4, their files, and 14 rows."""
    torch.manual_seed(3)
    model = networks.perceptron(16, 8, 4)
    models = model, recipes.noisy(model)
    files = recipes.save_pair(*models, networks.rows(), tmp_path_factory.mktemp("pair"))
    return models, files[:2], torch.randn(14, 16)


def each_row(x, folder):
    folder.mkdir()
    (folder / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (folder / "notes.txt").write_text("not a sample")
    for at, row in enumerate(x):
        np.save(folder / f"{at:02}.npy", row.numpy())


WRITERS = {
    "x.pt": torch.save,
    "stack.pt": lambda x, path: torch.save(x[:12].reshape(3, 4, 16), path),
    "fortran.npy": lambda x, path: np.save(path, np.asfortranarray(x.double().numpy())),
    "big-endian.npy": lambda x, path: np.save(path, x.numpy().astype(">f4")),
    "x.npz": lambda x, path: np.savez_compressed(path, data=x.numpy()),
    "x.safetensors": lambda x, path: save_file({"input": x}, path),
    "rows": each_row,
}


@pytest.mark.parametrize("name", WRITERS)
def test_arrays(twinlens, pair, name):
    models, files, x = pair
    WRITERS[name](x, twinlens.folder / name)
    report = twinlens.report(*files, "--inputs", name)
    assert report["samples"] == 3
    assert output_sqnrs(report["candidates"][0]) == near(truth.output_sqnrs(*models, [(x[:12],)]))
    assert name == "stack.pt" or "left out the last 2 rows" in " ".join(report["warnings"])


def test_a_limit(twinlens, pair):
    models, files, x = pair
    torch.save(x, twinlens.folder / "x.pt")
    (result,) = twinlens.report(*files, "--inputs", "x.pt", "--limit", 2)["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(*models, [(x[:8],)]))


def test_a_dynamic_batch_takes_the_short_last_one(twinlens, pair):
    models, _, x = pair
    shapes = ({0: torch.export.Dim("batch", max=4)},)
    files = recipes.save_pair(*models, networks.rows(), twinlens.folder, dynamic_shapes=shapes)
    torch.save(x, twinlens.folder / "x.pt")
    (result,) = twinlens.report(*files[:3], "x.pt")["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(*models, [(x,)]))


def test_random_samples_are_seeded_valid_and_labelled(twinlens):
    model = networks.bert(1)
    files = recipes.save_pair(model, recipes.noisy(model), networks.tokens(), twinlens.folder)[:2]
    figures = [
        output_sqnrs(twinlens.report(*files, "--random", 20, "--seed", seed)["candidates"][0])
        for seed in (1, 1, 2)
    ]
    assert figures[0] == figures[1] != figures[2]
    done = twinlens.run("compare", *files, "--random", 2)
    assert "2 random samples" in done.stdout
    assert "random" in done.stderr
