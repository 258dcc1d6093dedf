"""Finds the program, spells its flags and runs it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twinlens._errors import ProgramKilledError, ProgramNotFoundError, TwinlensError

PROGRESS = re.compile(r"progress: (.*?)(?: \((\d+)%\))?$")
RESULT_CODES = (0, 1, 3)
SEVERAL_VALUES = ("mean", "std")

Listener = Callable[[str, int | None], None]


def find_program() -> str:
    if chosen := os.environ.get("TWINLENS"):
        if found := shutil.which(chosen):
            return found
        raise ProgramNotFoundError(f"TWINLENS is {chosen}, and no program is there. Correct it.")
    # A notebook's kernel often runs without its environment on the PATH.
    checkout = Path(__file__).parents[2] / "build/bin"
    folders = [str(Path(sys.prefix, "bin")), os.environ.get("PATH", ""), str(checkout)]
    if found := shutil.which("twinlens", path=os.pathsep.join(folders)):
        return found
    raise ProgramNotFoundError(
        "The twinlens program was not found; pip installs only the Python package. Run scripts/run "
        "in a checkout of Twinlens, which builds build/bin/twinlens, or unpack a release archive. "
        "Then put the program on the PATH, or set TWINLENS to its path."
    )


def flags_of(options: Mapping[str, Any]) -> Iterator[str]:
    """A list repeats its flag, and a dict gives NAME=VALUE for each entry."""
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            for name, each in value.items():
                text = ":".join(map(str, each)) if isinstance(each, tuple | list) else each
                yield f"{flag}={name}={text}"
        elif isinstance(value, list | tuple | set) and key in SEVERAL_VALUES:
            yield from (flag, *map(str, value))
        elif isinstance(value, list | tuple | set):
            yield from (f"{flag}={each}" for each in value)
        elif value is not None and value is not False:
            yield f"{flag}={value}"


@dataclass(frozen=True)
class Outcome:
    code: int
    text: str
    messages: list[str]  # What it wrote to standard error, without the progress.


def run_program(arguments: Sequence[str], listener: Listener | None = None) -> Outcome:
    """Raises TwinlensError with the program's message. Any exception stops the program."""
    messages = []
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            [find_program(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"TWINLENS_PROGRESS_SECONDS": "0.2"},
        ) as process,
    ):
        try:
            for line in process.stderr or ():
                if not (update := PROGRESS.match(line)):
                    messages.append(line.rstrip("\n"))
                elif listener:
                    listener(update[1], int(update[2]) if update[2] else None)
            code = process.wait()
        except BaseException:
            process.terminate()  # The program then deletes what it has half written.
            process.wait()
            raise
        output.seek(0)
        text = output.read().decode(errors="replace")
    if code < 0:
        messages.append(
            f"The program was stopped by signal {-code}; it may have run out of memory."
        )
    if code not in RESULT_CODES:
        kind = ProgramKilledError if code < 0 else TwinlensError
        raise kind("\n".join(messages).removeprefix("twinlens: "))
    return Outcome(code, text, messages)
