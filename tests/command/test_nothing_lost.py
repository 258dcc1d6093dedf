"""Writing a result never costs the user a file, and an interruption keeps what is finished."""

import json
import os
import pty
import signal
import subprocess

import numpy as np
import pytest
import torch
from conftest import PROGRAM
from reading import near, output_sqnrs
from torch.export.pt2_archive._package import package_pt2

from fixtures import networks, recipes, truth


@pytest.fixture
def files(twinlens):
    model = networks.perceptron(16, 8)
    return recipes.save_pair(model, recipes.noisy(model), networks.rows(), twinlens.folder)


@pytest.mark.parametrize("flag", ["--json", "--csv"])
@pytest.mark.parametrize("name", ["candidate.pt2", "inputs/0001.pt", "other.pt2", "link.json"])
def test_a_model_or_a_sample_is_never_overwritten(twinlens, files, flag, name):
    (twinlens.folder / "other.pt2").write_bytes(files[0].read_bytes())
    (twinlens.folder / "link.json").symlink_to(files[0])
    before = (twinlens.folder / name).read_bytes()
    assert name in twinlens.run("compare", *files, flag, name, code=2).stderr
    assert (twinlens.folder / name).read_bytes() == before


def test_two_outputs_cannot_share_a_path(twinlens, files):
    twinlens.run("compare", *files, "--json", "same", "--csv", "inputs/../same", code=2)
    twinlens.run("compare", *files, "--json", "-", "--csv", "-", code=2)
    assert not (twinlens.folder / "same").exists()


def test_standard_output_is_appended_to(twinlens, files):
    log = twinlens.folder / "log.txt"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        subprocess.run(
            [PROGRAM, "compare", *files, "--csv", "/dev/stdout"], stdout=stream, check=True
        )
    assert log.read_text().startswith("earlier\n")
    assert "linear" in log.read_text()


@pytest.mark.parametrize(("command", "code"), [("compare", 0), ("diff", 1)])
def test_a_dash_prints_the_report_alone(twinlens, files, command, code):
    printed = twinlens.run(command, *files[:2], "--json", "-", code=code).stdout
    assert json.loads(printed)["format"] == 1


def test_a_replaced_report_keeps_its_permissions(twinlens, files):
    report = twinlens.folder / "report.json"
    report.write_text("{}")
    report.chmod(0o640)
    twinlens.report(*files)
    assert report.stat().st_mode & 0o777 == 0o640


def test_ctrl_c_saves_what_is_finished(twinlens):
    model, rows = networks.perceptron(16, 256, 8), torch.randn(2_000_000, 16)
    other = recipes.noisy(model)
    files = recipes.save_pair(model, other, [(rows[:4],)], twinlens.folder)
    np.save(twinlens.folder / "rows.npy", rows.numpy())
    # Progress is shown on a terminal, and tells when the samples have started to run.
    ours, theirs = pty.openpty()
    command = [PROGRAM, "compare", *files[:3], "rows.npy", "--json", "report.json"]
    process = subprocess.Popen(
        command, cwd=twinlens.folder, stdout=subprocess.DEVNULL, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    while b"Running sample" not in shown:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=60) == 3
    os.close(ours)
    report = json.loads((twinlens.folder / "report.json").read_text())
    assert report["partial"]
    assert "interrupted" in report["warnings"][0]
    finished = [(rows[: 4 * report["samples"]],)]
    assert len(finished[0][0]) < len(rows)
    assert output_sqnrs(report["candidates"][0]) == near(truth.output_sqnrs(model, other, finished))


def test_a_valid_file_past_a_limit_is_not_called_damaged(twinlens, files):
    nested = networks.rows()[0]
    for _ in range(100):
        nested = [nested]
    torch.save(nested, twinlens.folder / "deep.pt")
    said = twinlens.refusal(*files[:3], "deep.pt")
    assert "64 levels, which is the limit" in said
    assert "damaged" not in said


def test_a_named_program_opens(twinlens):
    program = torch.export.export(networks.perceptron(16, 8), networks.rows()[0])
    package_pt2(str(twinlens.folder / "one.pt2"), exported_programs={"encoder": program})
    assert output_sqnrs(twinlens.report("one.pt2", "one.pt2")["candidates"][0]) == [torch.inf]
    package_pt2(str(twinlens.folder / "two.pt2"), exported_programs={"a": program, "b": program})
    assert "holds 2 programs (a, b)" in twinlens.refusal("two.pt2", "two.pt2")
