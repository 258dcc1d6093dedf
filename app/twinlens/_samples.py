"""Saves samples one at a time, and keeps what an export must know about them."""

import inspect
import itertools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from twinlens._errors import SaveError

LABEL_KEYS = ("label", "labels")
TEXTS_IN_A_BATCH = 8


@dataclass
class Call:
    """The arguments of one forward call, and its labels."""

    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    labels: Any = None


@dataclass
class SavedSamples:
    count: int = 0
    first: Call | None = None
    # For each array among the arguments, in order, the shapes that it has had.
    shapes: dict[int, set[tuple[int, ...]]] = field(default_factory=lambda: defaultdict(set))


def is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def map_arrays(change: Callable[[Any], Any], value: Any) -> Any:
    if is_array(value):
        return change(value)
    if isinstance(value, Mapping):
        return {key: map_arrays(change, each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        items = [map_arrays(change, each) for each in value]
        return tuple(items) if isinstance(value, tuple) else items
    return value


def arrays_in(value: Any) -> list[Any]:
    found: list[Any] = []
    map_arrays(found.append, value)
    return found


def ends_with_labels(items: tuple[Any, ...], forward: inspect.Signature | None) -> bool:
    """Labels come after the model's arguments, or have one axis and are not needed as one."""
    if len(items) < 2 or forward is None:
        return False
    kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = list(forward.parameters.values())
    positional = [each for each in parameters if each.kind in kinds]
    if len(items) <= sum(each.default is each.empty for each in positional):
        return False
    takes_any = any(each.kind is each.VAR_POSITIONAL for each in parameters)
    is_flat = getattr(items[-1], "ndim", 0) <= 1 < getattr(items[0], "ndim", 2)
    return is_flat or (len(items) > len(positional) and not takes_any)


def labels_in(item: Mapping[str, Any]) -> Any:
    return next((item[key] for key in LABEL_KEYS if key in item), None)


def call_of_mapping(item: Mapping[str, Any], forward: inspect.Signature | None) -> Call:
    labels = labels_in(item)
    kwargs = {key: value for key, value in item.items() if key not in LABEL_KEYS}
    arrays = {key: value for key, value in kwargs.items() if is_array(value)}
    if forward is None:
        return Call((), arrays, labels)
    if known := {key: value for key, value in kwargs.items() if key in forward.parameters}:
        return Call((), known, labels)
    if any(each.kind is each.VAR_KEYWORD for each in forward.parameters.values()):
        return Call((), arrays, labels)
    return Call(tuple(arrays.values()) if len(arrays) == 1 else (kwargs,), {}, labels)


def call_of(item: Any, forward: inspect.Signature | None) -> Call:
    if isinstance(item, Mapping):
        return call_of_mapping(item, forward)
    if not isinstance(item, tuple | list):
        return Call((item,))
    if len(item) == 2 and isinstance(item[0], tuple | list) and isinstance(item[1], Mapping):
        return Call(tuple(item[0]), dict(item[1]))
    if len(item) == 2 and isinstance(item[0], Mapping):
        call = call_of_mapping(item[0], forward)
        return Call(call.args, call.kwargs, item[1])
    items = tuple(item)
    return Call(items[:-1], {}, items[-1]) if ends_with_labels(items, forward) else Call(items)


def tokenized(items: Iterable[Any], tokenizer: Any, for_torch: bool) -> Iterator[Any]:
    """Takes texts, (text, label) pairs, or batches of either as a DataLoader makes them."""

    def rows() -> Iterator[tuple[str, Any]]:
        for item in items:
            if isinstance(item, Mapping):
                text = next(item[key] for key in ("text", "sentence") if key in item)
                item = (text, labels_in(item))
            is_pair = not isinstance(item, str) and not isinstance(item[-1], str)
            texts, labels = item if is_pair else (item, None)
            if isinstance(texts, str):
                yield texts, labels
            else:
                yield from zip(
                    texts, [None] * len(texts) if labels is None else labels, strict=True
                )

    size = TEXTS_IN_A_BATCH if getattr(tokenizer, "pad_token", None) else 1
    remaining = rows()
    while batch := list(itertools.islice(remaining, size)):
        texts, labels = zip(*batch, strict=True)
        kind = "pt" if for_torch else "np"
        encoded = dict(
            tokenizer(list(texts), padding=size > 1, truncation=True, return_tensors=kind)
        )
        yield encoded if labels[0] is None else encoded | {"labels": list(map(int, labels))}


def save_call(call: Call, stem: Path) -> None:
    """With PyTorch if the call holds any of its tensors, and otherwise with NumPy."""
    named = {f"arr_{at}": each for at, each in enumerate(call.args)} | call.kwargs
    if call.labels is not None:
        named["labels"] = call.labels
    torch = sys.modules.get("torch")
    if torch is None or not any(map(torch.is_tensor, arrays_in(named))):
        import numpy

        numpy.savez(stem.with_suffix(".npz"), **named)
        return
    # A slice of a large tensor would be saved with all of it.
    own = map_arrays(lambda x: torch.as_tensor(x).detach().to("cpu", copy=True), named)
    torch.save(tuple(own.values()) if len(own) == len(call.args) else own, stem.with_suffix(".pt"))


def save_samples(
    inputs: Any, folder: Path, forward: inspect.Signature | None, tokenizer: Any, limit: int | None
) -> SavedSamples:
    """`forward` is the signature of a live model, if any. `inputs` may be a single batch."""
    is_one_call = isinstance(inputs, tuple) and all(map(is_array, inputs))
    if is_array(inputs) or isinstance(inputs, Mapping) or is_one_call:
        inputs = [inputs]
    if tokenizer is not None:
        inputs = tokenized(inputs, tokenizer, for_torch="torch" in sys.modules)
    folder.mkdir()
    saved = SavedSamples()
    for item in itertools.islice(inputs, limit):
        call = call_of(item, forward)
        arrays = arrays_in((call.args, call.kwargs))
        if not arrays:
            raise SaveError(
                f"Item {saved.count} of the inputs is a {type(item).__name__}, with no tensor. "
                "Give tensors or arrays, or texts together with tokenizer=."
            )
        for at, array in enumerate(arrays):
            saved.shapes[at].add(tuple(array.shape))
        save_call(call, folder / f"{saved.count:06}")
        saved.first = saved.first or call
        saved.count += 1
    if saved.count == 0:
        raise SaveError("The inputs are empty. An iterator can be used only once, so make it anew.")
    return saved


def save_recorded(runs: Iterable[Mapping[str, Any]], folder: Path) -> Path:
    """Saves what a device computed: for each sample, a dict of arrays or tensors by name."""
    folder.mkdir()
    for index, tensors in enumerate(runs):
        if not isinstance(tensors, Mapping):
            raise SaveError(
                f"Item {index} of recorded= is a {type(tensors).__name__}. Give a path, or a dict "
                "of tensors by name for each sample."
            )
        save_call(Call(kwargs=dict(tensors)), folder / f"{index:06}")
    return folder
