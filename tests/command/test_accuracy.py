"""Small seeded runs of the matching and planted-fault benchmarks, with floors on their accuracy."""

import pytest
import transformers as hf

from benchmarks import matching, planted

ARCHITECTURES = {
    "DistilBERT": matching.ARCHITECTURES["DistilBERT"],
    "ResNet": hf.ResNetConfig(embedding_size=16, hidden_sizes=[16, 32], depths=[2, 2]),
}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_matching_under_random_edits(tmp_path, name):
    totals = matching.measure(tmp_path, {name: ARCHITECTURES[name]})
    for names in ("with names", "stripped"):
        counts = totals["Twinlens", names]
        assert counts["true"] >= 100
        assert counts["right"] / counts["claimed"] >= 0.98
        assert counts["right"] / counts["true"] >= 0.98


def test_planted_faults_are_the_first_finding(tmp_path):
    # These are quick to plant, since they need no new export.
    wanted = dict.fromkeys(planted.SMALL, 1) | {"clipping": 3, "resolution": 3, "several": 2}
    faults = [
        fault
        for model in ("residual", "bert")
        for fault in planted.measure(model, tmp_path / model, wanted)
    ]
    found = [kind for kind, verdict in faults if verdict["place and cause"]]
    assert len(faults) >= 28
    assert len(found) / len(faults) >= 0.9
    assert set(found) == set(wanted)


def test_healthy_models_are_not_accused(tmp_path):
    models = ("residual", "detector")
    accused = [a for model in models for a in planted.accusations(model, tmp_path / model, [0])]
    assert accused == [[]] * 2 * len(planted.HEALTHY)
