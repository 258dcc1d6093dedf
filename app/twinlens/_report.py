"""The program's report, for Python and for a notebook."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

from twinlens._errors import TwinlensError
from twinlens._job import Job
from twinlens._program import Outcome, find_program, flags_of, run_program


class Report:
    """What `compare`, `diff` or `repair` found. docs/report.md lists the keys of `to_dict()`."""

    def __init__(self, job: Job, path: Path, outcome: Outcome) -> None:
        self._job, self._path, self._outcome = job, path, outcome

    def to_dict(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self._path.read_bytes())
        return report

    @property
    def passed(self) -> bool:
        """False past a gate, short of a repair's target, for a difference or for a partial run."""
        return self._outcome.code == 0

    @property
    def verdict(self) -> str:
        """The answer in one sentence."""
        return self._outcome.text.partition("\n")[0]

    def __str__(self) -> str:
        return "\n".join([self._outcome.text, *self._outcome.messages]).rstrip()

    def __repr__(self) -> str:
        return f"<twinlens.Report: {self.verdict}>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        page = self._exported(".html").read_text(encoding="utf-8")
        quoted = page.replace("&", "&amp;").replace('"', "&quot;")
        style = "width: 100%; height: 760px; border: 1px solid #8884; resize: vertical"
        return f'<iframe title="Twinlens report" style="{style}" srcdoc="{quoted}"></iframe>'

    def _exported(self, suffix: str) -> Path:
        if not (path := self._path.with_suffix(suffix)).exists():
            self.export(path)
        return path

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the JSON, which the window opens without the models."""
        shutil.copyfile(self._path, path)

    def export(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes a picture, a page or a table, as `twinlens export` does with these flags."""
        run_program(["export", str(self._path), *flags_of(options | {"output": os.fspath(path)})])

    def show(self) -> "subprocess.Popen[bytes]":
        """Opens the window, and returns its process at once."""
        if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
            raise TwinlensError(
                'There is no display for the window. Call export("report.html") instead, or '
                "save() the report and open it on another computer."
            )
        window = subprocess.Popen([find_program(), self._path], stdin=subprocess.DEVNULL)
        # The window can run the saved models again, so they stay for as long as it is open.
        threading.Thread(target=lambda _: window.wait(), args=(self._job,)).start()
        return window

    def pairs(self) -> Any:
        """A pandas DataFrame with a row for each pair of every candidate."""
        import pandas

        return pandas.read_csv(self._exported(".csv"))

    def quantizers(self, candidate: int = 0) -> Any:
        """A pandas DataFrame with a row for each quantizer."""
        return self._table("quantizers", candidate)

    def findings(self, candidate: int = 0) -> Any:
        """A pandas DataFrame with a row for each finding."""
        return self._table("findings", candidate)

    def metrics(self, candidate: int = 0) -> Any:
        """A pandas DataFrame with a row for each metric."""
        return self._table("metrics", candidate)

    def _table(self, key: str, candidate: int) -> Any:
        import pandas

        return pandas.json_normalize(self.to_dict()["candidates"][candidate].get(key, []))
