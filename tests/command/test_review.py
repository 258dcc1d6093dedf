"""The verdict in the terminal, and the pictures and pages that go into a review."""

import copy
import re
from xml.etree import ElementTree

import pytest
import torch
from PIL import Image
from reading import near, output_sqnrs
from torch import nn

from fixtures import faults, networks, recipes, truth

SVG_TEXT = "{http://www.w3.org/2000/svg}text"


def texts_in(twinlens, *arguments):
    twinlens.run("export", *arguments, "-o", "picture.svg")
    return list(ElementTree.parse(twinlens.folder / "picture.svg").iter(SVG_TEXT))


def labels_in(twinlens, *arguments):
    return [text.text for text in texts_in(twinlens, *arguments)]


@pytest.fixture
def clipped(twinlens):
    """The arguments for a perceptron whose first result is clipped, and the two models."""
    model, samples = networks.perceptron(16, 32, 8), networks.rows()
    candidate = faults.edited(recipes.pt2e(model, samples), 1, lambda n: faults.rescale(n, 0.1))
    return recipes.save_pair(model, candidate, samples, twinlens.folder), model, candidate, samples


@pytest.fixture
def edited(twinlens):
    """The arguments for a deep network with one dilation and one weight changed."""
    model = networks.residual(blocks=8)
    changed = copy.deepcopy(model)
    changed.stem[0].padding, changed.stem[0].dilation = (2, 2), (2, 2)
    changed.body[5].first[0].weight.data[3, 1, 0, 0] += 0.5
    return recipes.save_pair(model, changed, networks.pictures(), twinlens.folder)[:2]


def test_every_form_opens_with_the_same_verdict(twinlens, clipped):
    files, *models = clipped
    (db,) = truth.output_sqnrs(*models)
    done = twinlens.run("compare", *files, "--sensitivity")
    verdict = twinlens.report(*files, "--sensitivity")["candidates"][0]["verdict"]
    assert verdict["health"] == ("bad" if db < 10 else "doubtful")
    assert verdict["detail"] == "Values are clipped at 0:output."
    assert done.stdout.startswith(f"{verdict['headline']}.\n{verdict['detail']}")
    assert re.search(rf"Output SQNR +{db:.1f} dB", done.stdout)
    assert "drops most" not in done.stdout
    assert done.progress[0].startswith("progress: Running sample 1 of 3")

    for name in ("page.html", "summary.md"):
        twinlens.run("export", "report.json", "-o", name)
    markdown = (twinlens.folder / "summary.md").read_text()
    assert markdown.startswith(f"## {verdict['headline']}\n\n{verdict['detail']}")
    assert f"| {db:.1f} dB (on 3 samples)" in markdown
    assert "1. **Values are clipped.**" in markdown
    page = (twinlens.folder / "page.html").read_text()
    assert f"<h1>{verdict['headline']}</h1>" in page
    assert re.search(r'<div class="card"><h3>.*Values are clipped</h3>.*<svg', page)


def test_a_healthy_model_gets_no_place_to_look(twinlens, quantized):
    text = twinlens.run("compare", *quantized).stdout
    assert "close to" in text.splitlines()[0]
    assert "drops most" not in text
    assert "first differ" not in text


def test_a_quantizer_goes_by_its_layer(twinlens, clipped):
    files, model, candidate, samples = clipped
    assert "quantize_per_tensor" not in twinlens.run("compare", *files, "--sensitivity").stdout
    (result,) = twinlens.report(*files, "--bypass", "0:output")["candidates"]
    mended = faults.edited(candidate, 1, faults.bypass)
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, mended, samples))
    assert {"0:weight", "0:output", "2:weight"} <= {each["label"] for each in result["quantizers"]}


def test_a_review_shows_only_changes_and_their_neighbours(twinlens, edited):
    labels = labels_in(twinlens, *edited, "--review")
    assert {"dilation 1 → 2", "body.5.first.0", "body.5.second.0"} <= set(labels)
    assert any(label.startswith("weights differ: ") for label in labels)
    assert not any(label.startswith(("body.2", "body.7")) for label in labels)
    twinlens.run("export", *edited, "--review", "-o", "review.png")
    width, height = Image.open(twinlens.folder / "review.png").size
    assert width <= 1600
    assert height <= 2400
    assert (
        "two models" in twinlens.run("export", edited[0], "--review", "-o", "a.png", code=2).stderr
    )


def test_a_tall_pdf_has_pages(twinlens, edited):
    twinlens.run("export", *edited, "--expand", "all", "-o", "graph.pdf")
    boxes = re.findall(
        rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", (twinlens.folder / "graph.pdf").read_bytes()
    )
    assert len(boxes) > 2
    assert all(float(height) / float(width) == near(297 / 210) for width, height in boxes)


def test_labels_keep_their_places_in_any_font(twinlens, edited):
    texts = texts_in(twinlens, *edited)
    assert all(float(text.get("textLength")) > 0 for text in texts)
    role, name = (
        next(t for t in texts if t.text == word) for word in ("Candidate", "candidate.pt2")
    )
    assert 3 < float(name.get("x")) - float(role.get("x")) - float(role.get("textLength")) < 10


def test_the_page_opens_the_modules_that_changed(twinlens, edited):
    twinlens.run("diff", *edited, "--json", "report.json", code=1)
    twinlens.run("export", "report.json", "-o", "page.html")
    page = (twinlens.folder / "page.html").read_text()
    modules = re.findall(r'<details( open)?><summary class="line"><span>(body\.\d) ', page)
    assert [name for is_open, name in modules if is_open] == ["body.5"]
    assert len(modules) == 8


def test_what_does_nothing_is_not_repeated(twinlens):
    layers = nn.Linear(16, 32), nn.Dropout(), nn.Unflatten(1, (4, 8)), nn.Linear(8, 4)
    model = nn.Sequential(*layers).eval()
    files = recipes.save_pair(model, recipes.noisy(model), networks.rows(), twinlens.folder)
    assert "dropout" not in labels_in(twinlens, *files)
    assert "dropout" in labels_in(twinlens, *files, "--show-auxiliary")
    for flags, is_listed in (([], False), (["--all"], True)):
        text = twinlens.run("compare", *files, *flags).stdout
        assert ("identity" in text, "reshaping" in text) == (is_listed, is_listed)


def test_torchscript_wires_get_types_from_a_run(twinlens):
    model = networks.perceptron(16, 32, 8)
    for name, each in (("a.pt", model), ("b.pt", recipes.noisy(model))):
        torch.jit.save(torch.jit.trace(each, torch.randn(5, 16)), twinlens.folder / name)
    assert "5×32" not in labels_in(twinlens, "a.pt", "b.pt")
    for rows, shape in (((5, 5), "5×32"), ((5, 7), "(varies)×32")):
        samples = [(torch.randn(count, 16),) for count in rows]
        twinlens.report(
            "a.pt", "b.pt", "--inputs", recipes.save_samples(samples, twinlens.folder / shape)
        )
        labels = labels_in(twinlens, "report.json")
        assert labels.count(shape) == 2
        assert "float32" in labels
