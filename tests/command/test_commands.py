"""Flags, exit codes and what goes to which stream."""

import csv
import json
from xml.etree import ElementTree

import pytest
import torch
from PIL import Image
from reading import near, output_sqnrs

from fixtures import networks, recipes, truth
from fixtures.networks import Function


def test_help_and_version(twinlens):
    assert twinlens.run("--version").stdout.startswith("Twinlens ")
    assert all(word in twinlens.run("--help").stdout for word in ("compare", "export", "inspect"))
    assert "--fail-under" in twinlens.run("compare", "--help").stdout


@pytest.mark.parametrize(
    "words",
    ["compare a.pt2", "compare a b --fail-under nan", "inspect", "--nonsense", "export a.pt2"],
)
def test_bad_usage(twinlens, words):
    done = twinlens.run(*words.split(), code=2)
    assert done.stderr
    assert not done.stdout


@pytest.mark.parametrize("variables", [{}, {"DISPLAY": "none"}])
def test_the_window_explains_a_missing_display(twinlens, variables):
    assert "no display" in twinlens.run(code=2, **variables).stderr


def test_table_and_threshold(twinlens, quantized):
    (db,) = output_sqnrs(twinlens.report(*quantized)["candidates"][0])
    done = twinlens.run("compare", *quantized, "--fail-under", db - 0.1)
    assert f"{db:.1f} dB" in done.stdout
    assert "body.0.first.0" in done.stdout
    assert not done.stderr
    done = twinlens.run("compare", *quantized, "--fail-under", db + 0.1, code=1)
    assert "does not reach" in done.stderr


def test_csv_agrees_with_json(twinlens, quantized):
    pairs = twinlens.report(*quantized, "--csv", "pairs.csv")["candidates"][0]["pairs"]
    with (twinlens.folder / "pairs.csv").open(newline="") as file:
        table = {row["pair"]: float(row["sqnr_db"]) for row in csv.DictReader(file)}
    assert table == {pair["name"]: pair["activation"]["sqnr_db"] for pair in pairs}


def test_example_inputs_are_used_and_named(twinlens, quantized):
    report = twinlens.report(*quantized[:2])
    assert (report["samples"], report["example_inputs"]) == (1, True)
    assert "example inputs" in twinlens.run("compare", *quantized[:2]).stdout


def test_several_candidates(twinlens):
    model, samples = networks.perceptron(16, 16, 4), networks.rows()
    others = [recipes.noisy(model, size) for size in (0.1, 0.001)]
    files = recipes.save_pair(model, others[0], samples, twinlens.folder)
    files.insert(2, recipes.save_model(others[1], samples[0], twinlens.folder / "third.pt2"))
    for result, other in zip(twinlens.report(*files)["candidates"], others, strict=True):
        assert output_sqnrs(result) == near(truth.output_sqnrs(model, other, samples))


def test_inspect(twinlens, quantized):
    assert "aten::conv2d" in twinlens.run("inspect", quantized[0]).stdout
    assert "aten::conv2d(input=%x" in twinlens.run("inspect", quantized[0], "--graph").stdout
    graph = twinlens.report(quantized[0], command="inspect")["reference"]["graph"]
    convolution = next(node for node in graph["nodes"] if node.get("module") == "stem.0")
    assert convolution["results"][0]["shape"] == "2x8x12x12"
    assert ["dilation", "1"] in convolution["arguments"]
    assert convolution["source"].startswith("networks.py:")


@torch.library.custom_op("elsewhere::relu", mutates_args=())
def foreign_relu(x: torch.Tensor) -> torch.Tensor:
    return x + 1


foreign_relu.register_fake(torch.empty_like)


def test_an_unknown_operator_is_named_and_never_guessed(twinlens):
    model = Function(lambda m, x: foreign_relu(m.layer(x)), layer=torch.nn.Linear(16, 4))
    result = twinlens.compare(model, recipes.noisy(model), networks.rows(), code=3)
    _, layer, unknown = result["pairs"]
    assert "activation" in layer
    assert (unknown["metatype"], "activation" in unknown) == ("unknown", False)
    assert "elsewhere::relu" in (twinlens.folder / "report.json").read_text()


def svg_text(twinlens, *arguments):
    twinlens.run("export", *arguments, "--output", "picture.svg")
    return " ".join(ElementTree.parse(twinlens.folder / "picture.svg").getroot().itertext())


def test_a_report_exports_without_its_models(twinlens, quantized):
    report = twinlens.report(*quantized)
    report["reference"]["path"] = report["candidates"][0]["path"] = "gone.pt2"
    (twinlens.folder / "moved.json").write_text(json.dumps(report))
    text = svg_text(twinlens, "moved.json")
    assert f"{output_sqnrs(report['candidates'][0])[0]:.1f} dB" in text
    assert "convolution" in text


def test_export_options(twinlens, quantized):
    twinlens.report(*quantized)
    assert "dB" not in svg_text(twinlens, *quantized[:2])
    assert "head" not in svg_text(twinlens, "report.json", "--module", "body")
    assert "first.0" not in svg_text(twinlens, "report.json", "--expand", "none")
    assert "first.0" in svg_text(twinlens, "report.json", "--expand", "all")
    assert "dequantize" in svg_text(twinlens, "report.json", "--unfold-quantizers")
    assert "SQNR (dB)" in svg_text(twinlens, "report.json", "--chart", "depth")
    assert "Error of head" in svg_text(twinlens, "report.json", "--chart=error", "--pair=head")
    assert "under 90 dB" in svg_text(twinlens, "report.json", "--colour-by=sqnr", "--bands", 90, 99)

    sizes = []
    for scale, theme in ((1, "light"), (2, "dark")):
        twinlens.run("export", "report.json", "-o", "p.png", "--scale", scale, "--theme", theme)
        picture = Image.open(twinlens.folder / "p.png").convert("L")
        assert (picture.getpixel((1, 1)) < 128) == (theme == "dark")
        sizes.append(picture.height)
    assert sizes[1] == near(2 * sizes[0], 1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-o p.bmp", "End the name in"),
        ("-o missing/p.png", "cannot be written"),
        ("-o p.png --module nowhere", 'no module "nowhere"'),
        ("-o p.png --view", "holds no view"),
        ("-o p.png --candidate 2", "there is 1 candidate"),
        ("-o p.png --colour-by sqnr", "needs figures"),
        ("-o p.png --scale 16", "too large"),
    ],
)
def test_a_refused_export_writes_nothing(twinlens, quantized, flags, words):
    assert words in twinlens.run("export", *quantized[:2], *flags.split(), code=2).stderr
    assert not [path for path in twinlens.folder.iterdir() if path.is_file()]
