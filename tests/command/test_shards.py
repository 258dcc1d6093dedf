"""Merged shards give the figures of PyTorch and of one run, and wrong parts are refused."""

import json
import resource
import subprocess

import pytest
import torch
from conftest import PROGRAM
from reading import metric_of, near, output_sqnrs, values_of

from fixtures import faults, networks, recipes, truth


def shards(twinlens, count, *arguments, name="part"):
    parts = [f"{name}{at}.json" for at in range(count)]
    for at, part in enumerate(parts):
        twinlens.run("compare", *arguments, "--shard", f"{at}/{count}", "--json", part)
    return parts


def assert_same(ours, theirs, place="the report"):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), place
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{place}/{key}")
    elif isinstance(theirs, list):
        for at, (a, b) in enumerate(zip(ours, theirs, strict=True)):
            assert_same(a, b, f"{place}/{at}")
    else:
        expected = pytest.approx(theirs, rel=1e-6, abs=1e-9) if type(theirs) is float else theirs
        assert ours == expected, place


@pytest.fixture
def labelled(twinlens):
    model, samples, labels = networks.classifier_with_labels(8, 56)
    candidate = faults.edited(recipes.pt2e(model, samples), 1, lambda q: faults.rescale(q, 0.1))
    torch.save(labels, twinlens.folder / "labels.pt")
    files = recipes.save_pair(model, candidate, samples, twinlens.folder)
    return model, candidate, samples, labels, [*files, "--labels", "labels.pt"]


@pytest.mark.parametrize(
    "flags",
    [[], ["--diagnose"], ["--isolation", "--target", 30], ["--objective", "accuracy"]],
    ids=str,
)
def test_a_merge_is_one_run(twinlens, labelled, flags):
    model, candidate, samples, labels, files = labelled
    parts = shards(twinlens, 3, *files, *flags)
    merged = twinlens.report(*reversed(parts), command="merge")
    (result,) = merged["candidates"]
    assert output_sqnrs(result) == near(truth.output_sqnrs(model, candidate, samples))
    answers = (torch.cat(truth.outputs(each, samples)[0]).argmax(1) for each in (model, candidate))
    expected = [(each == labels).double().mean().item() for each in answers]
    assert values_of(metric_of(result, "accuracy")) == pytest.approx(expected)
    assert_same(merged, twinlens.report(*files, *flags))


def test_more_shards_than_samples(twinlens, quantized):
    merged = twinlens.report(*shards(twinlens, 5, *quantized), command="merge")
    assert_same(merged, twinlens.report(*quantized))


def test_infinity_in_one_shard_fails_the_gate(twinlens):
    model = networks.Function(lambda _, x: x * 2)
    narrow = networks.Function(lambda _, x: (x.half() * 2).float())
    samples = [*networks.rows(), (torch.full((4, 16), 6e4),)]
    parts = shards(twinlens, 2, *recipes.save_pair(model, narrow, samples, twinlens.folder))
    (result,) = twinlens.report(*parts, "--fail-under", 1, command="merge", code=1)["candidates"]
    assert result["outputs"][0]["mismatched"] == 64


def test_a_missing_shard_is_named(twinlens, labelled):
    model, candidate, samples, _, files = labelled
    first, _, last = shards(twinlens, 3, *files)
    report = twinlens.report(first, last, command="merge", code=3)
    assert "Run the others (1)" in report["warnings"][0]
    covered = [sample for at, sample in enumerate(samples) if at % 3 != 1]
    expected = truth.output_sqnrs(model, candidate, covered)
    assert output_sqnrs(report["candidates"][0]) == near(expected)


def test_parts_that_do_not_belong_together(twinlens, labelled):
    def refusal(*parts):
        message = twinlens.run("merge", *parts, "--json", "refused.json", code=2).stderr
        assert not (twinlens.folder / "refused.json").exists()
        return message

    files = labelled[-1]
    first, second = shards(twinlens, 2, *files)
    assert "Give each part once" in refusal(first, second, first)
    assert "other options" in refusal(first, shards(twinlens, 2, *files, "--local", name="l")[1])
    assert "number of shards" in refusal(first, shards(twinlens, 3, *files, name="three")[1])
    same = shards(twinlens, 2, files[0], files[0], *files[2:], name="same")
    assert "other models" in refusal(first, same[1])

    text = (twinlens.folder / second).read_text()
    (twinlens.folder / "cut.json").write_text(text[: len(text) // 2])
    assert "cut.json" in refusal(first, "cut.json")
    part = json.loads(text)
    del part["sums"][0]["results"][0]
    (twinlens.folder / "short.json").write_text(json.dumps(part))
    assert "short.json: is a damaged part" in refusal(first, "short.json")
    twinlens.run("compare", *files, "--json", "whole.json")
    assert "whole.json" in refusal("whole.json")
    assert "merge" in twinlens.run("export", first, "--output", "a.svg", code=2).stderr

    torch.save((torch.randn(8, 16),), files[3] / "0001.pt")
    assert "other samples or labels" in refusal(first, second)


@pytest.mark.parametrize("shard", ["2/2", "1", "-1/2", "0/0", "a/b"])
def test_a_bad_shard_number(twinlens, quantized, shard):
    assert "give K/N" in twinlens.refusal(*quantized, f"--shard={shard}")


def test_a_part_is_written_whole_or_not_at_all(twinlens, quantized):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    words = [PROGRAM, "compare", *quantized, "--shard", "0/2", "--json", "part.json"]
    done = subprocess.run(words, cwd=twinlens.folder, preexec_fn=cap, capture_output=True)
    assert done.returncode == 2
    assert list(twinlens.folder.iterdir()) == []
