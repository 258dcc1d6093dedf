"""Compares a model with its quantized or edited copies, and repairs them.

    report = twinlens.compare(model, quantized, inputs=loader)
    print(report)

The package saves what it is given, runs the `twinlens` program and reads its report. Keyword
arguments are the program's flags: `fail_under=30` is `--fail-under 30`.
"""

from twinlens._commands import compare, diff, repair
from twinlens._errors import ProgramNotFoundError, SaveError, TwinlensError, TwinlensWarning
from twinlens._report import Report

__all__ = [
    "ProgramNotFoundError",
    "Report",
    "SaveError",
    "TwinlensError",
    "TwinlensWarning",
    "compare",
    "diff",
    "repair",
]
