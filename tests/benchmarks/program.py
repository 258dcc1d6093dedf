"""The built program, for the benchmarks."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

PROGRAM = Path(os.environ.get("TWINLENS", Path(__file__).parents[2] / "build/bin/twinlens"))


def report(*arguments, command="compare"):
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        words = [PROGRAM, command, *map(str, arguments), "--json", file.name]
        done = subprocess.run(words, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"exit code {done.returncode}: {done.stderr}")
        return json.loads(Path(file.name).read_text())
