"""The built program, for the benchmarks."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = Path(os.environ.get("TWINLENS", Path(__file__).parents[2] / "build/bin/twinlens"))


def report(*arguments, command="compare"):
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        words = [PROGRAM, command, *map(str, arguments), "--json", file.name]
        done = subprocess.run(words, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"exit code {done.returncode}: {done.stderr}")
        return json.loads(Path(file.name).read_text())


def cost(*arguments):
    """Seconds, the peak of resident megabytes, and that peak without mapped files."""
    start, peaks = time.perf_counter(), {"VmHWM": 0, "RssAnon": 0}
    with subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            for key, size in re.findall(r"(VmHWM|RssAnon):\s*(\d+)", status):
                peaks[key] = max(peaks[key], int(size) / 1000)
            time.sleep(0.02)
    falls_short = arguments[0] == "repair" and process.returncode == 1
    assert process.returncode == 0 or falls_short
    return time.perf_counter() - start, *peaks.values()
