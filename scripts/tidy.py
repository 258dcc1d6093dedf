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
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path.cwd()
INCLUDE = re.compile(r'#include "((?:app|core|ui|tests)/[^"]+)"')
BATCHED = re.compile(r'#include "([^"]+)"')
LIBRARY_INCLUDE = re.compile(r"^#include (<[^>]+>)", re.MULTILINE)


@functools.cache
def inputs_of(file: Path) -> frozenset[Path]:
    """The file and our headers behind it. The flags name the environment, and so all the rest."""
    included = (inputs_of(ROOT / name) for name in INCLUDE.findall(file.read_text()))
    return frozenset({file}).union(*included)


@functools.cache
def library_headers_in(file: Path) -> frozenset[str]:
    return frozenset(LIBRARY_INCLUDE.findall(file.read_text()))


def files_in(compiled: Path) -> list[Path]:
    """Our files behind one that is compiled. Each file of a batch is checked on its own."""
    is_batch = compiled.parent.name == "Unity"
    files = map(Path, BATCHED.findall(compiled.read_text())) if is_batch else [compiled]
    return [file for file in files if not file.is_relative_to(ROOT / "build")]


@functools.cache
def header_folders_of(compiler: str) -> list[str]:
    """The libraries are in GCC's environment, not in clang's. GCC's intrinsics are left out."""
    done = subprocess.run(
        [compiler, "-E", "-v", "-xc++", os.devnull], capture_output=True, text=True
    )
    listed = done.stderr.split("<...> search starts here:")[1].split("End of search")[0].split()
    standard = [f"-isystem{folder}" for folder in listed if "/c++" in folder]
    others = [
        f"-idirafter{folder}"
        for folder in listed
        if "/c++" not in folder and not re.search(r"/\d[\d.]*/include(-fixed)?$", folder)
    ]
    return ["--no-default-config", "-nostdlibinc", *standard, *others]


def flags_of(command: str) -> list[str]:
    """Without GCC's precompiled header, which clang cannot read."""
    command = re.sub(
        r" -Winvalid-pch| -Wno-subobject-linkage| -include \S+cmake_pch.hxx| -o \S+ -c \S+$",
        "",
        command,
    )
    compiler, *flags = shlex.split(command)
    return [*flags, *header_folders_of(compiler)]


@dataclass(frozen=True)
class Source:
    file: Path
    flags: tuple[str, ...]

    def stamp(self, cache: Path) -> Path:
        settings = [folder / ".clang-tidy" for folder in self.file.parents]
        digest = hashlib.sha256(" ".join(self.flags).replace(str(ROOT), "").encode())
        for path in sorted(inputs_of(self.file)) + [path for path in settings if path.exists()]:
            digest.update(path.read_bytes())
        return cache / digest.hexdigest()

    def library_headers(self) -> frozenset[str]:
        return frozenset().union(*map(library_headers_in, inputs_of(self.file)))


def precompile(sources: list[Source], header: Path) -> list[str]:
    """Parsing the libraries' headers is most of the time. Returns the flags that skip it."""
    counts = Counter(name for source in sources for name in source.library_headers())
    common = sorted(name for name, count in counts.items() if count >= 3)
    if not common:
        return []
    header.write_text("".join(f"#include {name}\n" for name in common))
    output = str(header.with_suffix(".pch"))
    command = ["clang", "-c", *sources[0].flags, "-fpch-instantiate-templates"]
    command += ["-xc++-header", str(header), "-o", output]
    subprocess.run(command, cwd=ROOT / "build", check=True)
    return ["-include-pch", output]


def check(source: Source, more_flags: list[str], cache: Path) -> bool:
    stamp = source.stamp(cache)
    command = ["clang-tidy", "--quiet", str(source.file), "--", *source.flags, *more_flags]
    done = subprocess.run(command, cwd=ROOT / "build", capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(cache: Path, chosen: list[Path]) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    sources = [
        Source(file, tuple(flags_of(entry["command"])))
        for entry in json.loads((ROOT / "build/compile_commands.json").read_text())
        for file in files_in(Path(entry["file"]))
        if not chosen or file in chosen
    ]
    by_flags = defaultdict(list)
    for source in sources:
        if not source.stamp(cache).exists():
            by_flags[source.flags].append(source)
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        groups = list(by_flags.values())
        headers = (Path(folder, f"{at}.h") for at in range(len(groups)))
        checks = [
            pool.submit(check, source, more_flags, cache)
            for group, more_flags in zip(groups, pool.map(precompile, groups, headers), strict=True)
            for source in group
        ]
        failed = [each.result() for each in checks].count(False)
    print(f"clang-tidy: {failed} of {len(sources)} files failed")
    return 1 if failed or not sources else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [ROOT / name for name in sys.argv[2:]]))
