"""Each refusal names the file, the cause and the remedy, and writes nothing."""

import json
import zipfile

import pytest
import torch
from safetensors.torch import save_file

from fixtures import networks, recipes
from fixtures.recipes import rezipped


def edited_entry(ending, change):
    def make(source, path):
        rezipped(source, path, lambda name, data: change(data) if name.endswith(ending) else data)

    return make


def compiled_package(source, path):
    rezipped(source, path, lambda name, data: None if "/models/" in name else data)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("reference/data/aotinductor/model/model.wrapper.so", b"")


BAD_MODELS = {
    "missing": (lambda source, path: None, "no such file", "Check the path"),
    "folder": (lambda source, path: path.mkdir(), "a folder", "Name the saved file"),
    "empty": (lambda source, path: path.touch(), "is empty", "again"),
    "text": (lambda source, path: path.write_text("hello"), "another kind", "torch.export.save"),
    "truncated": (
        lambda source, path: path.write_bytes(source.read_bytes()[:9000]),
        "cut short",
        "Copy it again",
    ),
    "state dict": (
        lambda source, path: torch.save(networks.residual().state_dict(), path),
        "state_dict",
        "torch.export.save",
    ),
    "pickled module": (
        lambda source, path: torch.save(networks.perceptron(2, 2), path),
        "pickled module",
        "weights_only=False",
    ),
    "safetensors": (
        lambda source, path: save_file({"w": torch.ones(2)}, path),
        "safetensors checkpoint",
        "load_model",
    ),
    "onnx": (
        lambda source, path: path.write_bytes(b"\x08\x0a\x12\x07pytorch"),
        "cut short",
        "Copy it again",
    ),
    "compiled": (compiled_package, "AOTInductor", "torch.export.save"),
    "pointer": (
        lambda source, path: path.write_text("version https://git-lfs.github.com/spec/v1\n"),
        "Git LFS pointer",
        "git lfs pull",
    ),
    "short weight": (edited_entry("/weight_0", lambda data: data[:8]), "needs", "again"),
    "broken graph": (edited_entry("/model.json", lambda data: data[:-9]), "damaged", "again"),
    "no graph": (edited_entry("/model.json", lambda data: None), "holds no graph", "Save it again"),
}


@pytest.mark.parametrize("case", BAD_MODELS)
def test_bad_model(twinlens, quantized, case):
    make, cause, remedy = BAD_MODELS[case]
    make(quantized[0], twinlens.folder / "bad.pt2")
    message = twinlens.refusal(quantized[0], "bad.pt2")
    assert all(part in message for part in ("bad.pt2", cause, remedy)), message


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        (torch.zeros(2, 3, 12, 11), ["2x3x12x11", "2x3x12x12"]),
        (torch.zeros(2, 3, 12, 12, dtype=torch.uint8), ["uint8", "float32"]),
        ((torch.zeros(2, 3, 12, 12), torch.zeros(2), 1), ["3 values", "1 input"]),
        ({"pixels": torch.zeros(2, 3, 12, 12), "depth": torch.ones(2)}, ['no entry "x"']),
        (networks.perceptron(2, 2), ["Python object"]),
    ],
)
def test_bad_sample(twinlens, quantized, sample, words):
    folder = recipes.save_samples([*networks.pictures(1), sample], twinlens.folder / "inputs")
    message = twinlens.refusal(*quantized[:3], folder)
    assert all(word in message for word in ["0001.pt", *words]), message


def test_a_model_that_was_zipped_again_still_opens(twinlens, quantized):
    rezipped(quantized[0], twinlens.folder / "again.zip", lambda name, data: data)
    assert twinlens.report(quantized[0], "again.zip")["candidates"][0]["outputs"][0]["exact"]


def test_a_model_is_never_overwritten(twinlens, quantized):
    before = quantized[1].read_bytes()
    assert (
        "would be lost"
        in twinlens.run("compare", *quantized, "--json", quantized[1], code=2).stderr
    )
    assert quantized[1].read_bytes() == before


def test_bad_reports(twinlens, quantized):
    report = twinlens.report(*quantized)
    for text, words in (
        (json.dumps(report)[:500], "breaks off"),
        (json.dumps(report | {"format": 99}), "format 99"),
        (json.dumps(report | {"candidates": [{}]}), "damaged report"),
        ("{}", "not a Twinlens report"),
    ):
        (twinlens.folder / "bad.json").write_text(text)
        message = twinlens.run("export", "bad.json", "-o", "p.svg", code=2).stderr
        assert "bad.json" in message
        assert words in message


@pytest.mark.parametrize("layer", [torch.nn.Dropout(), torch.nn.BatchNorm1d(16)])
def test_training_mode_gets_a_warning(twinlens, layer):
    path = recipes.save_model(layer.train(), networks.rows()[0], twinlens.folder / "m.pt2")
    assert "model.eval()" in twinlens.run("compare", path, path).stderr


def test_observers_that_were_never_converted_get_a_warning(twinlens):
    model, samples = networks.perceptron(16, 4), networks.rows()
    wrapped = torch.ao.quantization.QuantWrapper(model).train()
    wrapped.qconfig = torch.ao.quantization.get_default_qat_qconfig("x86")
    observed = recipes.calibrated(torch.ao.quantization.prepare_qat(wrapped), samples).eval()
    files = recipes.save_pair(model, observed, samples, twinlens.folder)
    assert "still holds observers" in twinlens.run("compare", *files).stderr
