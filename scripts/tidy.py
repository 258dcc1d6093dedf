"""Runs clang-tidy on every compiled file, except those that passed and have not changed since.

Usage: tidy.py CACHE_FOLDER [FILE...], from the top of a checkout that is built.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
INCLUDE = re.compile(r'#include "((?:app|core|ui|tests)/[^"]+)"')


@functools.cache
def inputs_of(file: Path) -> frozenset[Path]:
    """The file and our headers behind it. The flags name the environment, and so all the rest."""
    included = (inputs_of(ROOT / name) for name in INCLUDE.findall(file.read_text()))
    return frozenset({file}).union(*included)


def flags_of(command: str) -> list[str]:
    """Without GCC's precompiled header, which clang cannot read."""
    command = re.sub(r" -Winvalid-pch| -include \S+cmake_pch.hxx| -o \S+ -c \S+$", "", command)
    return shlex.split(command)[1:]


def check(entry: dict[str, str], cache: Path) -> bool:
    file, flags = Path(entry["file"]), flags_of(entry["command"])
    settings = [folder / ".clang-tidy" for folder in file.parents]
    digest = hashlib.sha256(" ".join(flags).replace(str(ROOT), "").encode())
    for path in sorted(inputs_of(file)) + [path for path in settings if path.exists()]:
        digest.update(path.read_bytes())
    stamp = cache / digest.hexdigest()
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", str(file), "--", *flags]
    done = subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(cache: Path, chosen: list[Path]) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    entries = [
        entry
        for entry in json.loads((ROOT / "build/compile_commands.json").read_text())
        if not Path(entry["file"]).is_relative_to(ROOT / "build")
        and (not chosen or Path(entry["file"]) in chosen)
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(lambda entry: check(entry, cache), entries)).count(False)
    print(f"clang-tidy: {failed} of {len(entries)} files failed")
    return 1 if failed or not entries else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [ROOT / name for name in sys.argv[2:]]))
