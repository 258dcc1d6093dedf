"""The functions that stand for the program's subcommands."""

import contextlib
import os
import warnings
from collections.abc import Iterator
from typing import Any

from tqdm.auto import tqdm

from twinlens._errors import TwinlensWarning
from twinlens._job import Job
from twinlens._program import Listener, find_program, flags_of, run_program
from twinlens._report import Report
from twinlens._shards import run_shards, usual_shard_count

# These flags concern the results, so they go to the merge and not to the shards.
MERGE_OPTIONS = ("csv", "recipe", "fail_under", "max_drop", "all")


@contextlib.contextmanager
def new_job(folder: Any, progress: bool) -> Iterator[tuple[Job, Listener]]:
    """Shows a progress bar, and deletes the job's files if anything goes wrong."""
    find_program()  # Saving the models takes long, and would be in vain.
    job = Job(folder)
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(
        desc="Saving", total=100, bar_format=layout, leave=False, disable=not progress
    ) as bar:

        def listener(stage: str, percent: int | None) -> None:
            bar.n = percent or 0
            bar.set_description_str(stage)

        try:
            yield job, listener
        except BaseException:
            job.delete()
            raise


def report_of(job: Job, arguments: list[str], listener: Listener | None = None) -> Report:
    path = job.folder / "report.json"
    outcome = run_program([*arguments, f"--json={path}"], listener)
    for message in outcome.messages:
        if message.startswith("warning: "):
            warnings.warn(message.removeprefix("warning: "), TwinlensWarning, stacklevel=3)
    return Report(job, path, outcome)


def compare(
    reference: Any,
    *candidates: Any,
    inputs: Any = None,
    tokenizer: Any = None,
    executor: Any = None,
    shards: int | None = None,
    folder: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Report:
    """Runs the models on the same samples, and reports where they differ.

    A model is a live module, an exported program, an ONNX model or a path. `inputs` is a path, or
    any iterable of batches: tensors, tuples, dicts or a tokenizer's outputs, with or without
    labels. With `tokenizer`, it holds texts.

    `recorded`, `runtime="onnxruntime"` and `simulate="float16"` each add the last model as it is
    deployed, so one model is enough. `recorded` is a path, or a dict of tensors for each sample.

    `executor` is "ray" or a concurrent.futures executor, over which the samples are shared out in
    so many `shards`. Its workers need Twinlens, and must see `folder`, in which the temporary files
    are made. Other keywords are the flags of `twinlens compare`.
    """
    with new_job(folder, progress) as (job, listener):
        job.save([reference, *candidates], inputs, tokenizer, options)
        if executor is None:
            return report_of(job, ["compare", *job.models, *flags_of(job.options)], listener)
        running = {key: value for key, value in job.options.items() if key not in MERGE_OPTIONS}
        merging = {key: job.options.get(key) for key in (*MERGE_OPTIONS, "load_library", "threads")}
        count = shards or usual_shard_count(executor, job.samples.count)
        parts = run_shards(executor, [*job.models, *flags_of(running)], count, job.folder, listener)
        return report_of(job, ["merge", *parts, *flags_of(merging)], listener)


def diff(
    reference: Any,
    *candidates: Any,
    inputs: Any = None,
    tokenizer: Any = None,
    folder: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Report:
    """Lists what changed in structure and weights. A live module needs one batch of `inputs`."""
    with new_job(folder, progress) as (job, listener):
        job.save([reference, *candidates], inputs, tokenizer, options | {"limit": 1})
        flags = flags_of(job.options | {"inputs": None, "limit": None})
        return report_of(job, ["diff", *job.models, *flags], listener)


def repair(
    reference: Any,
    candidate: Any,
    *,
    inputs: Any,
    output: str | os.PathLike[str],
    tokenizer: Any = None,
    folder: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Report:
    """Writes a better quantized file to `output`. Other keywords are `twinlens repair`'s flags."""
    with new_job(folder, progress) as (job, listener):
        job.save([reference, candidate], inputs, tokenizer, options | {"output": os.fspath(output)})
        return report_of(job, ["repair", *job.models, *flags_of(job.options)], listener)
