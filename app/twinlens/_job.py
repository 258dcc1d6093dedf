"""The files of one call, in a temporary folder that lives as long as its report."""

import contextlib
import inspect
import random
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from twinlens._models import is_live, is_path, needs_tracing, save_model, unwrapped
from twinlens._samples import SavedSamples, map_arrays, save_recorded, save_samples


@contextlib.contextmanager
def random_state_kept() -> Iterator[None]:
    """A DataLoader draws random numbers even when it does not shuffle."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy"):
            stack.callback(numpy.random.set_state, numpy.random.get_state())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        yield


class Job:
    def __init__(self, parent: Any = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="twinlens-", dir=parent)).absolute()
        self.delete = weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self.models: list[str] = []
        self.options: dict[str, Any] = {}  # The flags that lead to the saved files.
        self.samples = SavedSamples()

    def save(
        self, models: Sequence[Any], inputs: Any, tokenizer: Any, options: dict[str, Any]
    ) -> None:
        self.options = dict(options)
        models = [unwrapped(each) for each in models]
        titles = ["reference", *(f"candidate{at}" for at in range(1, len(models)))]
        if len(models) == 2:
            titles[1] = "candidate"
        with random_state_kept():
            self.save_inputs(models, inputs, tokenizer)
            self.save_dump(options.get("recorded"))
            paths = [
                save_model(model, self.folder / title, self.samples)
                for model, title in zip(models, titles, strict=True)
            ]
        self.models = [str(path) for path in paths]
        if not all(map(is_path, models)):
            names = [p.name if is_path(m) else p.stem for m, p in zip(models, paths, strict=True)]
            self.options.setdefault("name", names)
        if any(map(needs_tracing, models)):
            self.options.setdefault("engine", sys.modules["torch"].backends.quantized.engine)

    def save_dump(self, recorded: Any) -> None:
        if is_path(recorded):
            self.options["recorded"] = Path(recorded).absolute()
        elif recorded is not None:
            runs = [recorded] if isinstance(recorded, Mapping) else recorded
            self.options["recorded"] = save_recorded(runs, self.folder / "recorded")

    def save_inputs(self, models: Sequence[Any], inputs: Any, tokenizer: Any) -> None:
        labels = self.options.get("labels")
        if is_path(labels):
            self.options["labels"] = Path(str(labels)).absolute()
        elif labels is not None:
            import numpy

            self.options["labels"] = self.folder / "labels.npy"
            on_cpu = map_arrays(lambda each: each.cpu() if hasattr(each, "cpu") else each, labels)
            numpy.save(self.options["labels"], on_cpu)
        if is_path(inputs):
            self.options["inputs"] = Path(inputs).absolute()
        elif inputs is not None:
            forward = next((inspect.signature(m.forward) for m in models if is_live(m)), None)
            # The program holds separate labels against all rows, also beyond the limit.
            limit = self.options.get("limit") if labels is None else None
            self.options["inputs"] = self.folder / "inputs"
            self.samples = save_samples(inputs, self.folder / "inputs", forward, tokenizer, limit)
