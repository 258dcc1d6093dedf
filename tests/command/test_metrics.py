"""Metrics, held against scikit-learn, SciPy and PyTorch."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from reading import metric_of, values_of
from scipy import stats
from sklearn import metrics as sk
from sklearn.neighbors import NearestNeighbors
from torch import nn
from torch.nn import functional

from fixtures import faults, networks, recipes
from fixtures.networks import Function


def close(expected):
    return pytest.approx(expected, rel=1e-5, abs=1e-9)


@torch.no_grad()
def outputs(model, samples):
    return torch.cat([model(*sample) for sample in samples]).double()


def labelled(samples, labels):
    return [
        (*sample, part.clone())
        for sample, part in zip(samples, labels.chunk(len(samples)), strict=True)
    ]


def compare(twinlens, models, samples, labels, *flags, code=0):
    files = recipes.save_pair(*models, samples, twinlens.folder)
    if labels is not None:
        recipes.save_samples(labelled(samples, labels), files[3])
    return twinlens.report(*files, *flags, code=code)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    torch.manual_seed(4)
    folder = tmp_path_factory.mktemp("task")
    model, samples, labels = networks.classifier_with_labels(24, 320)
    models = model, recipes.noisy(model, 0.25)
    np.save(folder / "labels.npy", labels.numpy())
    files = recipes.save_pair(*models, samples, folder)
    scores = [outputs(each, samples).numpy() for each in models]
    return SimpleNamespace(
        unlabelled=files,
        files=[*files, "--labels", folder / "labels.npy"],
        labels=labels.numpy(),
        scores=scores,
        answers=[each.argmax(1) for each in scores],
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_class_labels_give_accuracy_top5_and_f1(twinlens, task, threads):
    (result,) = twinlens.report(*task.files, "--threads", threads)["candidates"]
    y = task.labels
    expected = {
        "accuracy": [sk.accuracy_score(y, each) for each in task.answers],
        "top5_accuracy": [
            sk.top_k_accuracy_score(y, each, k=5, labels=range(24)) for each in task.scores
        ],
        "macro_f1": [sk.f1_score(y, each, average="macro") for each in task.answers],
    }
    assert [metric["name"] for metric in result["metrics"]] == list(expected)
    for metric in result["metrics"]:
        before, after = expected[metric["name"]]
        assert [*values_of(metric), metric["change"]] == close([before, after, after - before])
        assert metric["interval"][0] < after - before < metric["interval"][1]
        assert metric["examples"] == 320
    assert "points of accuracy" in result["verdict"]["headline"]


def test_changed_answers_and_classes(twinlens, task):
    answers = twinlens.report(*task.files)["candidates"][0]["answers"]
    before, after = task.answers
    assert answers["changed_examples"] == [
        {"example": at, "file": f"{at // 8:04}.pt", "row": at % 8}
        | {"reference": before[at], "candidate": after[at], "label": task.labels[at]}
        for at in np.flatnonzero(before != after)
    ]
    tables = [sk.confusion_matrix(task.labels, each, labels=range(24)) for each in task.answers]
    for each in answers["classes"]:
        at = each["label"]
        assert each["examples"] == tables[0][at].sum()
        assert [each["reference_right"], each["candidate_right"]] == [t[at, at] for t in tables]
    assert len(answers["classes"]) == len(set(task.labels))


def test_one_example_alone(twinlens, task):
    report = twinlens.report(*task.files, "--only-example", 21)
    ours, theirs = (each[21] for each in task.scores)
    expected = 10 * np.log10((ours**2).sum() / ((ours - theirs) ** 2).sum())
    assert report["candidates"][0]["outputs"][0]["sqnr_db"] == pytest.approx(expected, abs=1e-3)
    assert report["candidates"][0]["verdict"]["headline"].startswith("On example 21 alone")
    assert "no example 320" in twinlens.refusal(*task.files, "--only-example", 320)


def test_the_gate(twinlens, task):
    drop = np.subtract(*(sk.accuracy_score(task.labels, each) for each in task.answers))
    assert drop > 0.02
    twinlens.run("compare", *task.files, "--max-drop", f"accuracy={drop}")
    twinlens.run("compare", *task.files, "--max-drop", f"accuracy={100 * drop + 0.1}%")
    done = twinlens.run("compare", *task.files, "--max-drop", f"accuracy={drop - 1e-4}", code=1)
    assert "points of accuracy, and --max-drop allows" in done.stderr
    assert "no labels" in twinlens.refusal(*task.unlabelled, "--max-drop", "accuracy=0.5")
    for flag, words in {
        "accuracy=2": "from 0 to 1",
        "accuracy": "a metric and a number",
        "bleu=1": "no such metric",
        "perplexity=1": "token ids",
        "accuracy:1=0.1": "of output 1",
    }.items():
        assert words in twinlens.refusal(*task.files, "--max-drop", flag)


@pytest.mark.parametrize("name", ["terminal", "report.md", "report.html"])
def test_the_metric_leads_every_text(twinlens, task, name):
    if name == "terminal":
        text = twinlens.run("compare", *task.files).stdout
    else:
        twinlens.report(*task.files)
        twinlens.run("export", "report.json", "--output", name)
        text = (twinlens.folder / name).read_text()
    before, after = (100 * sk.accuracy_score(task.labels, each) for each in task.answers)
    assert f"{before:.3g}% → {after:.3g}%" in text
    assert text.lower().index("accuracy") < text.index("Output SQNR")
    assert all(words in text for words in ("95% interval", "Answers changed in", "now wrong"))


def test_without_labels_logits_give_agreement_and_kl(twinlens, task):
    (result,) = twinlens.report(*task.unlabelled)["candidates"]
    agreement, kl = result["metrics"]
    agrees = int(np.equal(*task.answers).sum())
    assert (agreement["name"], *values_of(agreement)) == ("top1_agreement", 1, close(agrees / 320))
    wilson = stats.binomtest(agrees, 320).proportion_ci(method="wilson")
    assert np.add(agreement["interval"], 1) == close([wilson.low, wilson.high])
    p, q = (torch.tensor(each).softmax(1).numpy() for each in task.scores)
    assert kl["candidate"] == close(stats.entropy(p, q, axis=1).mean())
    assert "within_chance" not in kl


def test_a_small_change_is_within_chance(twinlens):
    model, samples, labels = networks.classifier_with_labels(4, 96)
    models = model, recipes.noisy(model, 0.05)
    changed = outputs(models[0], samples).argmax(1) != outputs(models[1], samples).argmax(1)
    labels[changed] = -100
    labels[changed.nonzero()[0]] = outputs(model, samples).argmax(1)[changed.nonzero()[0]]
    (result,) = compare(twinlens, models, samples, labels)["candidates"]
    accuracy = metric_of(result, "accuracy")
    assert accuracy["change"] == close(-1 / (labels >= 0).sum().item())
    assert accuracy["within_chance"]
    assert accuracy["examples_to_settle"] > 500
    assert result["verdict"]["headline"].endswith("which is within chance")


def test_labels_that_the_reference_does_not_predict(twinlens, task):
    np.save(twinlens.folder / "shuffled.npy", np.roll(task.labels, 1))
    report = twinlens.report(*task.unlabelled, "--labels", "shuffled.npy")
    assert "hardly better than guessing" in report["warnings"][0]
    assert "accuracy" not in report["candidates"][0]["verdict"]["headline"]
    np.save(twinlens.folder / "from_one.npy", task.labels + 1)
    message = twinlens.refusal(*task.unlabelled, "--labels", "from_one.npy")
    assert all(words in message for words in ("from_one.npy", "label 24", "0 to 23")), message


HEADS = {
    "softmax": (lambda y: y.softmax(1), lambda labels: labels),
    "argmax": (lambda y: y.argmax(1), lambda labels: labels[:, None]),
    "one-hot labels": (lambda y: y, lambda labels: functional.one_hot(labels, 2).float()),
    "one logit": (lambda y: y[:, 1:] - y[:, :1], lambda labels: labels),
    "sigmoid": (lambda y: (y[:, 1] - y[:, 0]).sigmoid(), lambda labels: labels.float()),
    "1x1 maps": (lambda y: y[..., None, None], lambda labels: labels.to(torch.uint8)),
}


@pytest.mark.parametrize("name", HEADS)
def test_heads_and_spellings_of_labels(twinlens, name):
    head, spell = HEADS[name]
    model, samples, labels = networks.classifier_with_labels(2, 64)
    bodies = model, recipes.noisy(model, 0.5)
    models = [Function(lambda m, x: head(m.body(x)), body=body) for body in bodies]
    (result,) = compare(twinlens, models, samples, spell(labels))["candidates"]
    expected = [sk.accuracy_score(labels, outputs(body, samples).argmax(1)) for body in bodies]
    assert values_of(metric_of(result, "accuracy")) == close(expected)


def test_scores_are_preferred_and_an_output_can_be_chosen(twinlens):
    model, samples, labels = networks.classifier_with_labels(4, 32)

    def both(m, x):
        return {"hidden": m.body[:2](x), "scores": m.body(x)}

    models = [Function(both, body=body) for body in (model, recipes.noisy(model))]
    report = compare(twinlens, models, samples, labels)
    assert {metric["output"] for metric in report["candidates"][0]["metrics"]} == {1}
    report = compare(
        twinlens, models, samples, labels, "--metric", "cosine:hidden", "--metric", "kl:1"
    )
    found = [(metric["name"], metric["output"]) for metric in report["candidates"][0]["metrics"]]
    assert found == [("cosine", 0), ("kl_divergence", 1)]


def test_nan_is_wrong_and_fails_the_gate(twinlens):
    model, samples, labels = networks.classifier_with_labels(4, 32)
    broken = copy.deepcopy(model)
    broken[2].bias.data[0] = torch.nan
    report = compare(
        twinlens,
        (model, broken),
        samples,
        labels,
        "--max-drop",
        "kl=100",
        "--metric",
        "accuracy",
        code=1,
    )
    assert metric_of(report["candidates"][0], "accuracy")["candidate"] == 0
    assert "candidate" not in metric_of(report["candidates"][0], "kl_divergence")
    assert "NaN" in report["candidates"][0]["verdict"]["headline"]


def test_mean_absolute_error_has_a_paired_t_interval(twinlens):
    model, samples = networks.perceptron(16, 8, 2), networks.rows(count=5)
    models = model, recipes.noisy(model, 0.2)
    targets = outputs(model, samples) + 0.05 * torch.randn(20, 2)
    (metric,) = compare(twinlens, models, samples, targets)["candidates"][0]["metrics"]
    assert metric["name"] == "mean_absolute_error"
    assert values_of(metric) == close(
        [sk.mean_absolute_error(targets, outputs(m, samples)) for m in models]
    )
    before, after = ((outputs(m, samples) - targets).abs().mean(1) for m in models)
    assert metric["interval"] == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval(), rel=1e-3
    )


def test_psnr_against_labels_or_the_reference(twinlens):
    model, samples = nn.Conv2d(3, 3, 3, padding=1).eval(), networks.pictures()
    models = model, recipes.noisy(model, 0.1)
    ours, theirs = (outputs(each, samples) for each in models)

    def psnr(target, x):
        return (
            10
            * ((target.max() - target.min()) ** 2 / functional.mse_loss(x, target)).log10().item()
        )

    (metric,) = compare(twinlens, models, samples, None)["candidates"][0]["metrics"]
    assert (metric["name"], metric["candidate"]) == ("psnr", close(psnr(ours, theirs)))
    assert metric["interval"][0] < metric["candidate"] < metric["interval"][1]
    clean = ours + 0.1 * torch.randn_like(ours)
    (result,) = compare(twinlens, models, samples, clean)["candidates"]
    assert values_of(metric_of(result, "psnr")) == close([psnr(clean, ours), psnr(clean, theirs)])


def test_pixels_with_an_ignored_label(twinlens):
    model, samples = nn.Conv2d(3, 5, 3, padding=1).eval(), networks.pictures()
    models = model, recipes.noisy(model, 0.3)
    labels = outputs(model, samples).argmax(1).masked_fill(torch.rand(6, 12, 12) < 0.3, 255)
    (result,) = compare(twinlens, models, samples, labels, "--ignore-label", 255)["candidates"]
    kept = labels != 255
    expected = [
        sk.accuracy_score(labels[kept], outputs(m, samples).argmax(1)[kept]) for m in models
    ]
    assert values_of(metric_of(result, "token_accuracy")) == close(expected)
    assert result["metrics"][0]["positions"] == kept.sum()
    report = compare(twinlens, models, samples, labels)
    assert "--ignore-label" in report["warnings"][0]


@pytest.mark.parametrize("left", [False, True])
def test_labels_that_are_the_inputs_give_the_loss_of_transformers(twinlens, left):
    model, samples = networks.Masked(networks.llama().model), networks.padded_tokens(left=left)
    models = model, recipes.noisy(model, 0.2)
    ids, mask = (torch.cat(each) for each in zip(*samples, strict=True))
    labels = ids.masked_fill(mask == 0, -100)
    labels[0, :3] = -100
    (result,) = compare(twinlens, models, samples, labels)["candidates"]
    # No token comes before the first of a row that is padded on the left.
    labels[mask.cumsum(1) == 1] = -100
    losses = [m.model(input_ids=ids, attention_mask=mask, labels=labels).loss for m in models]
    assert values_of(metric_of(result, "perplexity")) == close(
        [loss.exp().item() for loss in losses]
    )


def test_embeddings_give_cosine_and_recall(twinlens):
    model, samples = networks.Masked(networks.bert().model.bert), networks.padded_tokens(24, 32)
    models = model, recipes.noisy(model, 0.3)
    mask = torch.cat([sample[1] for sample in samples])[..., None]
    pooled = [(outputs(each, samples) * mask).sum(1) / mask.sum(1) for each in models]
    cosine, recall = compare(twinlens, models, samples, None)["candidates"][0]["metrics"]
    assert cosine["candidate"] == close(functional.cosine_similarity(*pooled).mean().item())
    ours, theirs = (
        NearestNeighbors(n_neighbors=10, metric="cosine").fit(x).kneighbors()[1] for x in pooled
    )
    kept = np.mean([len(set(a) & set(b)) / 10 for a, b in zip(ours, theirs, strict=True)])
    assert (recall["name"], recall["candidate"]) == ("neighbour_recall", close(kept))
    assert kept < 1


def test_a_metric_as_the_objective(twinlens):
    model, samples, labels = networks.classifier_with_labels(8, 192)
    clipped = faults.edited(recipes.pt2e(model, samples), 1, lambda n: faults.rescale(n, 0.1))
    mended = faults.edited(clipped, 1, faults.bypass)
    flags = "--target-drop", "accuracy=0.02", "--sweep-samples", 16
    (result,) = compare(twinlens, (model, clipped), samples, labels, *flags)["candidates"]
    scores = [outputs(each, samples) for each in (model, clipped, mended)]
    swept = [sk.accuracy_score(labels[:128], each[:128].argmax(1)) for each in scores]
    p, *others = (each[:128].softmax(1) for each in scores)
    before, after = (stats.entropy(p, q, axis=1).mean() for q in others)
    finding = result["findings"][0]
    assert finding["cause"] == "clipping"
    assert finding["gain_db"] == pytest.approx(10 * np.log10(before / after), abs=0.01)
    assert [finding["metric"]["with"], finding["metric"]["without"]] == close(swept[1:])
    assert "With the fix, accuracy goes from" in finding["remedy"]

    recipe = result["recipe"]
    assert recipe["reached"]
    assert recipe["metric"] == {"name": "accuracy", "reference": close(swept[0]), "max_drop": 0.02}
    assert swept[1] < swept[0] - 0.02 <= recipe["result"]["metric"]
    held_out = [sk.accuracy_score(labels[128:], each[128:].argmax(1)) for each in scores[:2]]
    assert [recipe["check"]["reference_metric"], recipe["check"]["metric_before"]] == close(
        held_out
    )
    what_if = [word for module in recipe["float_modules"] for word in ("--keep-float", module)]
    (tried,) = compare(twinlens, (model, clipped), samples, labels, *what_if, "--limit", 16)[
        "candidates"
    ]
    assert metric_of(tried, "accuracy")["candidate"] == close(recipe["result"]["metric"])
