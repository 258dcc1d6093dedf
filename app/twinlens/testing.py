"""A gate for pytest."""

from typing import Any

from twinlens._commands import compare, report_of
from twinlens._program import flags_of
from twinlens._report import Report

USUAL_LEAST_DB = 30


def assert_close(
    reference: Any, candidate: Any = None, *, inputs: Any = None, **options: Any
) -> Report:
    """Fails if an output is below `fail_under` dB, or a metric is past its limit in `max_drop`.

    With neither, every output needs 30 dB. A run that covers only a part of a model fails too. The
    failure gives the findings. Other keywords are those of `twinlens.compare`.
    """
    __tracebackhide__ = True
    if options.get("fail_under") is None and not options.get("max_drop"):
        options["fail_under"] = USUAL_LEAST_DB
    options.setdefault("progress", False)
    report = compare(
        reference, *([] if candidate is None else [candidate]), inputs=inputs, **options
    )
    if report.passed:
        return report
    job = report._job
    flags = flags_of(job.options | {"diagnose": True, "reproducer": None})
    raise AssertionError(str(report_of(job, ["compare", *job.models, *flags])))
