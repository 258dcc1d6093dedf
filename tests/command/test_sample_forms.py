"""The many ways to save the same rows and labels give the same figures, and the rest are named."""

import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from reading import metric_of, near, output_sqnrs, values_of
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from fixtures import networks, recipes, truth


class Bag(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(100, 8), nn.Linear(8, 3)
        self.eval()

    def forward(self, ids, keep):
        return self.head((self.table(ids) * keep[..., None]).sum(1))


def task_of(models, inputs, folder):
    samples = list(zip(*(each.split(4) for each in inputs), strict=True))
    labels = models[0](*inputs).argmax(1)
    labels[::5] = 1
    return SimpleNamespace(
        files=recipes.save_pair(*models, samples[:1], folder)[:2],
        inputs=inputs,
        labels=labels,
        sqnr=truth.output_sqnrs(*models, samples),
        accuracy=[(m(*inputs).argmax(1) == labels).double().mean().item() for m in models],
    )


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """A model of one input, in batches of 4, and 12 rows."""
    torch.manual_seed(5)
    model, samples, _ = networks.classifier_with_labels(3, 12, 12)
    return task_of((model, recipes.noisy(model, 0.5)), samples[0], tmp_path_factory.mktemp("rows"))


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    """The same for a model of token ids and a boolean mask."""
    torch.manual_seed(6)
    model, inputs = Bag(), (torch.randint(100, (12, 6)), torch.rand(12, 6) < 0.7)
    return task_of((model, recipes.noisy(model, 0.5)), inputs, tmp_path_factory.mktemp("tokens"))


def check(twinlens, task, *flags):
    report = twinlens.report(*task.files, "--inputs", *flags)
    assert output_sqnrs(report["candidates"][0]) == near(task.sqnr, 1e-4)
    assert values_of(metric_of(report["candidates"][0], "accuracy")) == pytest.approx(task.accuracy)
    assert [each for each in report["warnings"] if "guessing" not in each] == []


def batches(size, *tensors):
    return list(DataLoader(TensorDataset(*tensors), size))


def folder_of(items, folder):
    """Numbers the files from 1, with no zeros in front."""
    folder.mkdir()
    for number, item in enumerate(items, 1):
        torch.save(item, folder / f"{number}.pt")


ROW_FILES = {
    "a pair": lambda x, y: (x, y),
    "a pair in a list": lambda x, y: [x, y],
    "batches of a loader": lambda x, y: batches(4, x, y),
    "batches of 5": lambda x, y: batches(5, x, y),
    "rows with numbers": lambda x, y: list(zip(x, y.tolist(), strict=True)),
    "rows in NumPy": lambda x, y: list(zip(x.numpy(), y.numpy(), strict=True)),
    "rows in lists": lambda x, y: list(zip(x.tolist(), y.tolist(), strict=True)),
    "a stack": lambda x, y: (x.reshape(3, 4, 16), y.reshape(3, 4)),
    "big-endian columns": lambda x, y: (np.asfortranarray(x.numpy().astype(">f8")), y.tolist()),
    "another key": lambda x, y: {"pixels": x, "label": y, "paths": [Path("a")] * 12},
    "dicts of rows": lambda x, y: [{"image": a, "label": b} for a, b in zip(x, y, strict=True)],
    "args and kwargs": lambda x, y: ((x,), {"labels": y}),
}

TOKEN_FILES = {
    "a triple": lambda ids, keep, y: (ids, keep, y),
    "a pair of a tuple": lambda ids, keep, y: ((ids, keep), y),
    "a pair of a dict": lambda ids, keep, y: ({"keep": keep, "ids": ids}, y),
    "args and kwargs": lambda ids, keep, y: ((ids,), {"keep": keep, "labels": y}),
    "lists": lambda ids, keep, y: {
        "ids": ids.tolist(),
        "keep": keep.tolist(),
        "labels": y.tolist(),
    },
    "a tuple of lists": lambda ids, keep, y: (ids.tolist(), keep.int().tolist(), y.tolist()),
    "other types": lambda ids, keep, y: (ids.float(), keep.long(), y.to(torch.int8)),
    "narrow types": lambda ids, keep, y: (ids.to(torch.uint8), keep.half(), y.double()),
    "unused keys": lambda ids, keep, y: {
        "ids": ids.numpy(),
        "keep": keep.numpy(),
        "labels": y,
        "text": np.array(["a", "b"]),
        "objects": np.array([{}, None]),
        "module": nn.Linear(2, 2),
        "sparse": torch.eye(2).to_sparse_csr(),
        (1, 2): {b"bytes", 1j},
    },
}


@pytest.mark.parametrize("name", ROW_FILES)
def test_one_input_in_one_file(twinlens, rows, name):
    torch.save(ROW_FILES[name](*rows.inputs, rows.labels), twinlens.folder / "all.pt")
    check(twinlens, rows, "all.pt")


@pytest.mark.parametrize("name", TOKEN_FILES)
def test_two_inputs_in_a_folder(twinlens, tokens, name):
    items = [TOKEN_FILES[name](*batch) for batch in batches(6, *tokens.inputs, tokens.labels)]
    folder_of(items, twinlens.folder / "inputs")
    check(twinlens, tokens, "inputs")


def test_arrays_beside_text(twinlens, tokens):
    ids, keep = tokens.inputs
    np.savez(twinlens.folder / "a.npz", ids=ids, keep=keep, labels=tokens.labels, text=["a"] * 12)
    check(twinlens, tokens, "a.npz")
    torch.save(
        (ids.numpy(), keep.numpy(), tokens.labels.numpy()),
        twinlens.folder / "a.pt",
        pickle_protocol=5,
    )
    check(twinlens, tokens, "a.pt")


def lines(pattern, y, header=""):
    return header + "".join(pattern.format(y=y[at], at=at, n=at + 1) for at in range(len(y)))


def by_name(y):
    """In the order in which `ls` lists the files, and with a row for one that is not there."""
    table = sorted(
        f'"data\\{at + 1}.pt","a, ""b""",{label}\r\n' for at, label in enumerate([*y, 0])
    )
    return "File name,Note,Label\r\n" + "".join(table)


LABEL_TEXTS = {
    "lines": lambda y: lines("{y}\n", y).encode(),
    "one line": lambda y: ", ".join(map(str, y)).encode(),
    "Excel": lambda y: lines("{y},,\r\n", y, "label,,\r\n").encode("utf-8-sig") + b",,\r\n",
    "Excel's Unicode text": lambda y: lines("é\t{y}\r\n", y, "Text\tClass\r\n").encode("utf-16"),
    "Excel in German": lambda y: lines(
        "{n};Größe;{y},0\r\n", y, "sep=;\r\nNr;Text;Klasse\r\n"
    ).encode("cp1252"),
    "old Mac": lambda y: lines("{y}\r", y, "true class\r").encode(),
    "blank lines": lambda y: lines(" {y} \r\r\n", y).encode(),
    "pandas": lambda y: lines("{at},{y}\n", y, ",0\n").encode(),
    "savetxt": lambda y: lines("{y:.18e}\n", y, "# the labels\n").encode(),
    "ImageNet": lambda y: lines("{n}.pt {y}\n", y).encode(),
    "by name": lambda y: by_name(y).encode(),
    "by stem": lambda y: (
        "id,target\n" + "".join(sorted(lines("{n},{y}\n", y).splitlines(True)))
    ).encode(),
}


@pytest.mark.parametrize("name", LABEL_TEXTS)
def test_labels_in_text(twinlens, rows, name):
    folder_of(rows.inputs[0], twinlens.folder / "inputs")
    (twinlens.folder / "y.csv").write_bytes(LABEL_TEXTS[name](rows.labels.tolist()))
    check(twinlens, rows, "inputs", "--labels", "y.csv")


def test_folders_name_no_classes_where_the_files_hold_labels(twinlens):
    model, samples, labels = networks.classifier_with_labels(4, 32)
    files = recipes.save_pair(model, recipes.noisy(model), samples, twinlens.folder)[:2]
    pairs = [(x, y) for (x,), y in zip(samples, labels.split(8), strict=True)]
    for name, some in (("train", pairs[:2]), ("val", pairs[2:])):
        recipes.save_samples(some, twinlens.folder / "data" / name)
    report = twinlens.report(*files, "--inputs", "data")
    assert "class_names" not in report
    assert not report["warnings"]


def test_negative_targets_with_a_decimal_comma(twinlens):
    model, samples = networks.perceptron(16, 1), networks.rows(count=1)
    (twinlens.folder / "y.csv").write_text("".join(f"{k};-0,125\n" for k in range(4)))
    result = twinlens.compare(model, recipes.noisy(model), samples, "--labels", "y.csv")
    error = (model(*samples[0]) + 0.125).abs().mean().item()
    assert result["metrics"][0]["reference"] == pytest.approx(error)


def test_labels_beside_the_samples(twinlens, rows):
    folder_of(rows.inputs[0].split(3), twinlens.folder / "inputs")
    torch.save(list(rows.labels.split(3)), twinlens.folder / "inputs/labels.pt")
    check(twinlens, rows, "inputs")
    (twinlens.folder / "inputs/labels.pt").unlink()
    np.save(twinlens.folder / "inputs/y.npy", rows.labels.reshape(3, 4))
    check(twinlens, rows, "inputs", "--labels", "inputs/y.npy")
    (twinlens.folder / "inputs/y.npy").unlink()
    (twinlens.folder / "inputs/labels.txt").write_text("cat\ndog\nbird\n")
    (warning,) = twinlens.report(*rows.files, "--inputs", "inputs")["warnings"]
    assert all(words in warning for words in ("labels.txt", '"cat"', "left out"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1\n" * 11, ["11 labels", "12 rows"]),
        ("label\n1\n2\ncat\n", ['"cat" on line 4']),
        ("a,b\n2,0\n0,1\n", ["several columns", "a, b"]),
        ("file,label\n1.pt,1\n2.pt,\n", ["line 3 has no label"]),
        ("file,label\n1.pt,1\n2.pt,0\n", ["no single row for 3.pt"]),
        ('"1\n2\n', ["quote", "line 1"]),
        ("\n", ["no labels"]),
        ("PK\3\4\0\0", ["is damaged"]),
        ("0.5\n" * 12, ["fit no output", "4x3"]),
    ],
)
def test_bad_labels(twinlens, rows, text, words):
    folder_of(rows.inputs[0], twinlens.folder / "inputs")
    (twinlens.folder / "y.csv").write_text(text)
    message = twinlens.refusal(*rows.files, "--inputs", "inputs", "--labels", "y.csv")
    assert all(word in message for word in ["y.csv", *words]), message


def test_what_cannot_be_taken_is_named(twinlens, tokens):
    (ids, keep), path = (each[:4] for each in tokens.inputs), twinlens.folder / "bad.pt"

    def refusal(value, **options):
        torch.save(value, path, **options)
        return twinlens.refusal(*tokens.files, "--inputs", path)

    assert "old torch.save format" in refusal((ids, keep), _use_new_zipfile_serialization=False)
    assert "3 labels for 4 rows" in refusal((ids, keep, torch.ones(3)))
    assert "A cast would change" in refusal((ids + 0.5, keep))
    assert "A cast would change" in refusal((ids, 2 * keep))
    assert "differ in length" in refusal({"ids": [[1], [1, 2]], "keep": keep})
    assert "item 1 of its list" in refusal([{"ids": ids, "keep": keep}, {"ids": ids}])
    assert "not numbers" in refusal({"ids": np.array(["a"]), "keep": keep})
    path.write_bytes(pickle.dumps([1]))
    assert "plain Python pickle" in twinlens.refusal(*tokens.files, "--inputs", path)


def test_labels_that_cannot_be_used_get_a_warning(twinlens, rows):
    (x,), y = rows.inputs, rows.labels
    for items, words in (
        ([(x, ["cat"] * 12)], "not numbers"),
        ([{"x": x, "labels": y[:5]}], "5 labels for 12 rows"),
        ([(x[:4], y[:4]), x[4:]], "only 4 of its 12 rows"),
    ):
        folder_of(items, twinlens.folder / words)
        report = twinlens.report(*rows.files, "--inputs", words)
        assert words in report["warnings"][0]
        assert output_sqnrs(report["candidates"][0]) == near(rows.sqnr)


def test_two_tensors_that_could_both_be_inputs(twinlens, rows):
    torch.save(list(rows.inputs[0].split(8)), twinlens.folder / "two.pt")
    report = twinlens.report(*rows.files, "--inputs", "two.pt")
    assert "read as two batches" in report["warnings"][0]
    assert output_sqnrs(report["candidates"][0]) == near(rows.sqnr)
