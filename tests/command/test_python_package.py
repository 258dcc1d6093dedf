"""The Python package on live models, held against PyTorch and ONNX Runtime."""

import copy
import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import onnx
import pytest
import torch
import transformers
from conftest import PROGRAM
from reading import decibels, first, metric_of, near, output_sqnrs
from test_shards import assert_same
from torch.utils.data import DataLoader, TensorDataset

import twinlens as package
from fixtures import devices, faults, networks, onnx_files, recipes, schemes, truth
from fixtures.processes import programs_in, wait_until
from twinlens.testing import assert_close

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _with_the_program(monkeypatch):
    torch.manual_seed(1)
    monkeypatch.setenv("TWINLENS", str(PROGRAM))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "app"))


@pytest.fixture
def clipped():
    model, samples, labels = networks.classifier_with_labels(8, 96)
    candidate = faults.edited(recipes.pt2e(model, samples), 1, lambda q: faults.rescale(q, 0.1))
    return model, candidate, samples, labels


def test_a_loader_with_labels_leaves_the_caller_as_it_was(tmp_path):
    model, x, y = networks.residual(1), torch.randn(9, 3, 12, 12), torch.randint(10, (9,))
    candidate = schemes.fx(model, networks.pictures())
    expected = truth.output_sqnrs(model, candidate, [(x,)])
    accuracy = (model(x).argmax(1) == y).double().mean().item()
    state = copy.deepcopy(model.train().state_dict())
    seeds = torch.get_rng_state(), random.getstate()
    loader = DataLoader(TensorDataset(x, y), batch_size=4, shuffle=True)
    report = package.compare(model, candidate, inputs=loader, folder=tmp_path)
    assert output_sqnrs(first(report)) == near(expected)
    assert metric_of(first(report), "accuracy")["reference"] == pytest.approx(accuracy)
    assert model.training
    assert all(torch.equal(value, model.state_dict()[key]) for key, value in state.items())
    assert torch.equal(seeds[0], torch.get_rng_state())
    assert seeds[1] == random.getstate()
    del report
    assert not list(tmp_path.iterdir())


def word_tokenizer():
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "good", "bad", "film", "very"]
    return transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)})


@pytest.mark.parametrize("scheme", ["int8 weights", "eager dynamic"])
def test_texts_for_a_hugging_face_model(scheme):
    model, tokenizer = networks.bert(1).model, word_tokenizer()
    candidate = (schemes.EXPORTED | schemes.TRACED)[scheme](model, None)
    texts = ["a good film", "a very very bad film"] * 4 + ["bad", "good"]
    pairs = [(text, at % 2) for at, text in enumerate(texts)]
    with pytest.warns(package.TwinlensWarning, match="padding"):
        report = package.compare(model, candidate, inputs=iter(pairs), tokenizer=tokenizer)
    batches = [
        tokenizer(each, padding=True, return_tensors="pt") for each in (texts[:8], texts[8:])
    ]
    logits = ([each(**batch).logits for batch in batches] for each in (model, candidate))
    assert output_sqnrs(first(report)) == near([truth.figures(*logits)["sqnr_db"]])
    assert metric_of(first(report), "accuracy")["examples"] == 10


def test_a_language_model_with_a_cache_and_any_length():
    model = networks.llama(1).model
    model.config.use_cache = True
    candidate = recipes.noisy(model)
    batches = [{"input_ids": torch.randint(100, (1, n)), "id": "row"} for n in (5, 11, 8)]
    report = package.compare(model, candidate, inputs=batches, metric="perplexity")
    logits = ([each(b["input_ids"]).logits for b in batches] for each in (model, candidate))
    assert output_sqnrs(first(report)) == near([truth.figures(*logits)["sqnr_db"]])
    assert list(report.metrics()["name"]) == ["perplexity"]
    assert model.config.use_cache


def test_a_module_with_a_traced_part():
    model, samples = networks.perceptron(16, 32, 8), networks.rows()
    candidate = recipes.noisy(model)
    expected = truth.output_sqnrs(model, candidate, samples)
    candidate[0] = torch.jit.trace(candidate[0], samples[0])
    report = package.compare(model, candidate, inputs=samples)
    assert output_sqnrs(first(report)) == near(expected)


def test_exported_programs_onnx_models_and_tables(in_onnx):
    net = in_onnx("residual")
    path = onnx_files.static(net.path, net.samples, name="live.onnx")
    program = torch.export.export(net.model, net.samples[0])
    report = package.compare(program, onnx.load(path), net.path, inputs=net.samples, diagnose=True)
    both = (onnx_files.outputs(each, net.samples) for each in (net.path, path))
    assert output_sqnrs(first(report)) == near(onnx_files.output_sqnrs(*both), 0.1)
    assert len(report.pairs()) == sum(len(c["pairs"]) for c in report.to_dict()["candidates"])
    assert len(report.quantizers()) == len(first(report)["quantizers"]) > 0


def test_deployed_runs(in_onnx, tmp_path):
    network = in_onnx("residual 11")
    culprit = onnx_files.weighted_nodes(network.path)[1]
    runs = devices.Device(network.path).run(network.samples, {culprit: devices.saturates})
    options = {"runtime": "onnxruntime", "simulate": "float16", "reproducer": tmp_path / "out"}
    report = package.compare(network.path, inputs=network.samples, recorded=iter(runs), **options)
    assert report.findings().nodes.tolist() == [[culprit]]
    kinds = [each["deployment"]["kind"] for each in report.to_dict()["candidates"]]
    assert kinds == ["recorded", "runtime", "simulated"]
    assert [node.name for node in onnx.load(tmp_path / "out/model.onnx").graph.node] == [culprit]
    live = package.compare(network.model, inputs=network.samples, simulate="float16")
    assert live.verdict == "reference in float16 is close to reference."


def test_without_pytorch(in_onnx, tmp_path):
    net = in_onnx("residual")
    path = onnx_files.static(net.path, net.samples, name="plain.onnx")
    np.save(tmp_path / "x.npy", torch.stack([x for (x,) in net.samples]).numpy())
    code = f"""
import sys
sys.modules["torch"] = None
import numpy, twinlens
del sys.modules["torch"]
report = twinlens.compare("{net.path}", "{path}", inputs=iter(numpy.load("x.npy")))
assert "torch" not in sys.modules
print(report.to_dict()["candidates"][0]["outputs"][0]["sqnr_db"])
"""
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path)
    both = (onnx_files.outputs(each, net.samples) for each in (net.path, path))
    assert [float(printed)] == near(onnx_files.output_sqnrs(*both), 0.1)


def test_diff_repair_and_flags(clipped, tmp_path):
    model, candidate, samples, labels = clipped
    assert package.diff(model, model, inputs=samples).passed
    assert not package.diff(model, candidate, inputs=samples).passed
    gate = {"labels": labels, "max_drop": {"accuracy": 0.001}}
    assert not package.compare(model, candidate, inputs=samples, **gate).passed
    assert package.compare(
        model, candidate, inputs=samples, range={"0:output": (0, 4)}, fail_under=30
    ).passed
    report = package.repair(
        model, candidate, inputs=samples, output=tmp_path / "a.pt2", allow=["ranges"]
    )
    fixed = torch.export.load(tmp_path / "a.pt2").module()
    after = decibels(first(report)["repair"]["check"]["after"])
    assert [after] == near(truth.output_sqnrs(model, fixed, samples[3::4]))


def test_a_failed_gate_gives_the_findings(clipped):
    model, candidate, samples, _ = clipped
    assert assert_close(model, recipes.pt2e(model, samples), inputs=samples).passed
    with pytest.raises(AssertionError, match=r"(?s)Findings.*Values are clipped"):
        assert_close(model, candidate, inputs=iter(samples))


def test_errors(clipped, tmp_path, monkeypatch):
    model, _, samples, _ = clipped
    with pytest.raises(package.TwinlensError, match="missing.pt2"):
        package.compare(model, "missing.pt2", inputs=samples, folder=tmp_path)
    branching = networks.Function(lambda _, x: x if x.sum() > 0 else -x)
    with pytest.raises(package.SaveError, match="The candidate.*\n.*torch.cond"):
        package.compare(model, branching, inputs=samples, folder=tmp_path)
    with pytest.raises(package.SaveError, match="tokenizer="):
        package.compare(model, model, inputs=["a text"], folder=tmp_path)
    with pytest.raises(package.SaveError, match="Give inputs="):
        package.compare(model, model, folder=tmp_path)
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("TWINLENS", str(tmp_path / "nothing"))
    with pytest.raises(package.ProgramNotFoundError, match="no program is there"):
        package.compare(model, model, inputs=samples)


def test_ctrl_c_stops_the_program_and_leaves_no_file(quantized, tmp_path):
    models = ", ".join(f'"{each}"' for each in quantized[:2])
    code = f"""
import signal, twinlens
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
twinlens.compare({models}, random=10**5, folder=".")
"""
    with subprocess.Popen([sys.executable, "-B", "-c", code], cwd=tmp_path) as process:
        wait_until(lambda: programs_in(tmp_path))
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
    assert process.returncode != 0
    assert not programs_in(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_notebook_shows_the_report(quantized):
    files = ", ".join(f'"{each}"' for each in quantized[:2])
    cell = nbformat.v4.new_code_cell(
        f'import twinlens\ntwinlens.compare({files}, inputs="{quantized[3]}")'
    )
    notebook = nbclient.execute(nbformat.v4.new_notebook(cells=[cell]))
    shown = notebook.cells[0].outputs[-1].data
    assert "<svg" in shown["text/html"]
    assert "candidate.pt2 is close to reference.pt2" in shown["text/plain"]


def test_any_executor_gives_the_figures_of_one_process(clipped):
    model, candidate, samples, labels = clipped
    options = {"inputs": samples, "labels": labels, "diagnose": True, "fail_under": 30}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        report = package.compare(model, candidate, executor=pool, shards=3, **options)
    alone = first(package.compare(model, candidate, **options))
    assert not report.passed
    for key in ("outputs", "metrics", "findings", "pairs"):
        assert_same(first(report)[key], alone[key])


def test_ray_outlives_a_node(quantized, tmp_path):
    script = Path(__file__).parents[1] / "fixtures/ray_cluster.py"
    words = [sys.executable, "-B", script, *quantized[:2], tmp_path]
    subprocess.run(words, check=True, timeout=280)
    merged = package.compare(*quantized[:2], random=3000, threads=1).to_dict()
    shared = json.loads((tmp_path / "ray.json").read_text())
    for key in ("outputs", "pairs"):
        assert_same(shared["candidates"][0][key], merged["candidates"][0][key])


def test_the_wheel_installs_and_is_typed(quantized, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "-q"]
    subprocess.run([*pip, "--target", tmp_path, ROOT], check=True)
    assert (tmp_path / "twinlens/py.typed").exists()
    assert not list(tmp_path.rglob("*.cpp"))
    code = (
        f'import twinlens; print(twinlens.__file__, twinlens.diff(*["{quantized[0]}"] * 2).passed)'
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(tmp_path)}, text=True
    )
    assert printed.split() == [str(tmp_path / "twinlens/__init__.py"), "True"]
