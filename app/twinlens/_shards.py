"""Shares a comparison's samples out over Ray or a concurrent.futures executor."""

import contextlib
import math
import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from twinlens._errors import ProgramKilledError, TwinlensError
from twinlens._program import Listener, run_program

USUAL_SHARDS = 8
TRIES = 3
SECONDS_BETWEEN_LOOKS = 0.1


def run_shard(arguments: list[str]) -> str:
    """Runs on a worker, and returns the part."""
    return run_program(["compare", *arguments, "--json", "-"]).text


class RayFuture:
    """A task on Ray, with the methods of a future. Ray itself runs it again if its node dies."""

    def __init__(self, arguments: list[str]) -> None:
        import ray

        self.ray = ray
        self.task = ray.remote(num_cpus=1, max_retries=TRIES)(run_shard).remote(arguments)

    def done(self) -> bool:
        return bool(self.ray.wait([self.task], timeout=0)[0])

    def result(self) -> Any:
        try:
            return self.ray.get(self.task)
        except self.ray.exceptions.RayTaskError as error:
            raise error.cause from None

    def cancel(self) -> None:
        self.ray.cancel(self.task)


def is_ray(executor: Any) -> bool:
    return "ray" in (executor, getattr(executor, "__name__", None))


def usual_shard_count(executor: Any, samples: int) -> int:
    count = USUAL_SHARDS
    if is_ray(executor):
        import ray

        if not ray.is_initialized():
            raise TwinlensError("Ray is not running. Call ray.init() first.")
        count = 2 * math.ceil(ray.cluster_resources().get("CPU", 1))
    return min(count, samples or count)


def is_refusal(error: Exception) -> bool:
    return isinstance(error, TwinlensError) and not isinstance(error, ProgramKilledError)


def finished_parts(
    executor: Any, arguments: Sequence[str], count: int
) -> Generator[tuple[int, str], None, None]:
    """A shard whose worker fails is run again. A refusal by the program is final."""

    def submit(index: int) -> Any:
        own = [*arguments, f"--shard={index}/{count}"]
        return RayFuture(own) if is_ray(executor) else executor.submit(run_shard, own)

    running, tries = {}, dict.fromkeys(range(count), 1)
    try:
        for index in range(count):
            running[index] = submit(index)
        while running:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            for index in [index for index, future in running.items() if future.done()]:
                try:
                    part = running.pop(index).result()
                except Exception as error:
                    if is_refusal(error) or tries[index] == TRIES:
                        raise
                    tries[index] += 1
                    running[index] = submit(index)
                else:
                    yield index, part
    finally:
        for future in running.values():
            future.cancel()


def run_shards(
    executor: Any, arguments: Sequence[str], count: int, folder: Path, listener: Listener
) -> list[str]:
    """Returns the paths of the parts."""
    if is_ray(executor) and not any(each.startswith("--threads") for each in arguments):
        arguments = [*arguments, "--threads=1"]
    paths = []
    with contextlib.closing(finished_parts(executor, arguments, count)) as parts:
        for index, part in parts:
            (path := folder / f"part{index}.json").write_text(part, encoding="utf-8")
            paths.append(str(path))
            listener(f"Finished {len(paths)} of {count} shards", 100 * len(paths) // count)
    return paths
