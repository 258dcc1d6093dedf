"""Runs the built program as a user would: with no display, and no environment entered."""

import functools
import json
import os
import subprocess
from pathlib import Path

import pytest
import torch
from reading import near, output_sqnrs

from fixtures import networks, onnx_networks, recipes, schemes, truth

PROGRAM = os.environ.get("TWINLENS", Path(__file__).parents[2] / "build/bin/twinlens")


PASSED_ON = ("HOME", "ASAN_OPTIONS", "UBSAN_OPTIONS")


class Twinlens:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, code=0, **variables):
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            env={key: os.environ[key] for key in PASSED_ON if key in os.environ} | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        lines = done.stderr.splitlines(keepends=True)
        done.progress = [line for line in lines if line.startswith("progress: ")]
        done.stderr = "".join(line for line in lines if line not in done.progress)
        assert code is None or done.returncode == code, done.stderr
        return done

    def report(self, *arguments, code=0, command="compare"):
        def no_constant(word):
            raise AssertionError(f"{word} is not JSON")

        self.run(command, *arguments, "--json", "report.json", code=code)
        return json.loads((self.folder / "report.json").read_text(), parse_constant=no_constant)

    def compare(self, reference, candidate, samples, *flags, code=0, **options):
        """The candidate's part of the report on two live models."""
        files = recipes.save_pair(reference, candidate, samples, self.folder, **options)
        return self.report(*files, *flags, code=code)["candidates"][0]

    def agrees(self, reference, candidate, samples, *flags, **options):
        """Compares two live models, and holds the outputs' figures against PyTorch's."""
        result = self.compare(reference, candidate, samples, *flags, **options)
        assert output_sqnrs(result) == near(truth.output_sqnrs(reference, candidate, samples))
        return result

    def refusal(self, *arguments):
        done = self.run("compare", *arguments, "--json", "refused.json", code=2)
        assert not done.stdout
        assert not (self.folder / "refused.json").exists()
        return done.stderr


@pytest.fixture
def twinlens(tmp_path):
    torch.manual_seed(1)
    return Twinlens(tmp_path)


@pytest.fixture(params=schemes.CPUS)
def each_cpu(request):
    """Runs a test once for each CPU that torchao's dynamic int8 tells apart, on any machine."""
    with schemes.as_on_cpu(request.param):
        yield request.param


@pytest.fixture(scope="session")
def quantized(tmp_path_factory):
    """The arguments for a small residual network and its int8 form."""
    torch.manual_seed(2)
    model, samples = networks.residual(blocks=1), networks.pictures()
    folder = tmp_path_factory.mktemp("quantized")
    return recipes.save_pair(model, recipes.pt2e(model, samples), samples, folder)


@pytest.fixture(scope="session")
def custom_operators():
    """A library of a user's own operators, which Python has loaded too."""
    library = Path(PROGRAM).parents[1] / "fixtures/libcustom_operators.so"
    torch.ops.load_library(library)
    torch.library.register_fake("mine::twice", torch.empty_like)
    torch.library.register_fake("mine::add_to", lambda target, x: None)
    return library


@pytest.fixture(scope="session")
def in_onnx(tmp_path_factory):
    """Exports one of `onnx_networks.NETWORKS` by its name, once."""
    return functools.cache(lambda name: onnx_networks.exported(name, tmp_path_factory.mktemp("x")))
