"""Saves each kind of model in the way that suits it. PyTorch is used only for its own objects."""

import contextlib
import copy
import itertools
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from twinlens._errors import SaveError
from twinlens._samples import Call, SavedSamples, arrays_in, map_arrays


def is_path(model: Any) -> bool:
    return isinstance(model, str | os.PathLike)


def is_live(model: Any) -> bool:
    """Whether it is a module that must be called in order to be saved."""
    torch = sys.modules.get("torch")
    return (
        torch is not None
        and isinstance(model, torch.nn.Module)
        and not isinstance(model, torch.jit.ScriptModule)
    )


def unwrapped(model: Any) -> Any:
    """The module inside torch.compile, DataParallel and DistributedDataParallel."""
    if not is_live(model):
        return model
    from torch.nn.parallel import DataParallel, DistributedDataParallel

    if isinstance(model, DataParallel | DistributedDataParallel):
        return unwrapped(model.module)
    return unwrapped(model._orig_mod) if "_orig_mod" in model._modules else model


def needs_tracing(model: Any) -> bool:
    """FX and eager modes pack their weights in a form that torch.export cannot save."""
    return is_live(model) and any(
        type(each).__module__.startswith("torch.ao.nn.") and ".quantized" in type(each).__module__
        for each in model.modules()
    )


@contextlib.contextmanager
def for_inference(model: Any) -> Iterator[None]:
    """Evaluation mode, and no key-value cache, which is an object and no tensor."""
    # A module from torch.export refuses eval(), so the flags are set one by one.
    settings = [(module, "training") for module in model.modules()]
    configs = (getattr(module, "config", None) for module in model.modules())
    settings += [(each, "use_cache") for each in configs if getattr(each, "use_cache", False)]
    earlier = [getattr(*setting) for setting in settings]
    try:
        for owner, name in settings:
            setattr(owner, name, False)
        yield
    finally:
        for (owner, name), value in zip(settings, earlier, strict=True):
            setattr(owner, name, value)


@contextlib.contextmanager
def replaced(tables: list[dict[str, Any]], change: Callable[[Any], Any]) -> Iterator[None]:
    """Changes the weights in the tables while the context lasts. Tied weights stay tied."""
    entries = [(table, name, value) for table in tables for name, value in table.items()]
    distinct = {id(value): value for _, _, value in entries}
    changed = {key: change(value) for key, value in distinct.items()}
    with contextlib.ExitStack() as stack:
        for table, name, value in entries:
            if changed[id(value)] is not value:
                stack.callback(table.__setitem__, name, value)
                table[name] = changed[id(value)]
        yield


def example_for(model: Any, first: Call, samples: SavedSamples) -> tuple[Call, Any]:
    """A call on the model's device, and the axes in which the samples differ."""
    import torch

    stored = list(itertools.chain(model.parameters(), model.buffers()))
    device = stored[0].device if stored else "cpu"
    real = next((each.dtype for each in model.parameters() if each.is_floating_point()), None)
    dynamic, positions = torch.export.ShapesCollection(), itertools.count()

    def adapted(array: Any) -> Any:
        tensor = torch.as_tensor(array).detach().to(device, copy=True)
        if tensor.is_floating_point() and real is not None:
            tensor = tensor.to(real)
        sizes = zip(*samples.shapes[next(positions)], strict=False)
        varying = [axis for axis, seen in enumerate(sizes) if len(set(seen)) > 1]
        for axis in varying:
            if tensor.shape[axis] == 1:  # An export takes a size of 1 for a fixed one.
                tensor = torch.cat([tensor, tensor], axis)
        if varying:
            dynamic[tensor] = dict.fromkeys(varying, torch.export.Dim.AUTO)
        return tensor

    args, kwargs = map_arrays(adapted, (first.args, first.kwargs))
    return Call(args, kwargs), dynamic if len(dynamic) > 0 else None


def trace(model: Any, call: Call, path: Path) -> None:
    import torch

    inputs = {"example_kwarg_inputs": call.kwargs} if call.kwargs else {"example_inputs": call.args}
    with torch.no_grad():
        traced = torch.jit.trace(copy.deepcopy(model), strict=False, check_trace=False, **inputs)
    torch.jit.save(traced, path)


def save_program(program: Any, path: Path) -> None:
    """Saves a copy of each weight on a GPU that is a view of a larger tensor.

    torch.export.save would fetch such a view without its gaps, and yet record its old strides.
    """
    import torch

    def whole(value: Any) -> Any:
        is_plain = type(value) in (torch.Tensor, torch.nn.Parameter)  # A subclass is pickled.
        if not is_plain or value.is_cpu or value.layout != torch.strided:
            return value
        if value.nbytes == value.untyped_storage().nbytes():
            return value
        own = value.detach().clone()
        return own if type(value) is torch.Tensor else torch.nn.Parameter(own, value.requires_grad)

    with replaced([program.state_dict, program.constants], whole):
        torch.export.save(program, path)


def export(model: Any, call: Call, dynamic: Any, path: Path) -> None:
    """Exports with stand-ins for the weights that are tensor subclasses, as torchao's are.

    An export keeps weak references to its weights, and Module.to() then refuses to move those.
    """
    import torch

    def stand_in(value: Any) -> Any:
        is_subclass = hasattr(value, "__tensor_flatten__")
        return torch.nn.Parameter(value.detach(), value.requires_grad) if is_subclass else value

    with replaced([module._parameters for module in model.modules()], stand_in):
        program = torch.export.export(
            model, call.args, call.kwargs, dynamic_shapes=dynamic, strict=False
        )
    save_program(program, path)


def save_live(model: Any, stem: Path, samples: SavedSamples) -> Path:
    title = f"The {stem.name}, a {type(model).__name__},"
    if samples.first is None:
        raise SaveError(
            f"{title} must be called to be saved. Give inputs=, as tensors and no path."
        )
    if absent := next((name for name, each in model.named_parameters() if each.is_meta), None):
        raise SaveError(
            f'{title} has no values for "{absent}", which is on the meta device, as offloaded '
            "weights are. Load all of it onto one GPU, or onto the CPU."
        )
    call, dynamic = example_for(model, samples.first, samples)
    traces = needs_tracing(model)
    path = stem.with_suffix(".pt" if traces else ".pt2")
    with for_inference(model), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            if traces:
                trace(model, call, path)
            else:
                export(model, call, dynamic, path)
        except Exception as error:
            shapes = [tuple(each.shape) for each in arrays_in((call.args, call.kwargs))]
            raise SaveError(
                f"{title} cannot be saved: {str(error).strip().splitlines()[0]}\n"
                f"{remedy_for(error, shapes)}"
            ) from error
    return path


def remedy_for(error: Exception, shapes: list[tuple[int, ...]]) -> str:
    if "DataDependent" in type(error).__name__ or "data-dependent" in str(error):
        return (
            "Its Python code branches on a tensor's values. Use torch.cond or torch.where there, "
            "or compare the submodule that has no such branch."
        )
    if "not a known type" in str(error) or "pytree" in str(error):
        return "It takes or returns an object that is no tensor. Wrap it in a module that does not."
    return (
        f"Check that it runs on inputs of the shapes {shapes}. Otherwise, export it yourself, with "
        "torch.export.export or to ONNX, and give that instead."
    )


def save_model(model: Any, stem: Path, samples: SavedSamples) -> Path:
    """Returns the model's file, which is at `stem` with a suffix unless it was a path already."""
    torch = sys.modules.get("torch")
    if is_path(model):
        return Path(model).absolute()
    if is_live(model):
        return save_live(model, stem, samples)
    if torch is not None and isinstance(model, torch.export.ExportedProgram):
        save_program(model, path := stem.with_suffix(".pt2"))
    elif torch is not None and isinstance(model, torch.jit.ScriptModule):
        with for_inference(model):
            torch.jit.save(model, path := stem.with_suffix(".pt"))
    elif hasattr(model, "SerializeToString"):
        (path := stem.with_suffix(".onnx")).write_bytes(model.SerializeToString())
    elif hasattr(model, "model_proto"):
        model.save(path := stem.with_suffix(".onnx"))
    else:
        raise SaveError(
            f"The {stem.name} is a {type(model).__name__}. Give a torch.nn.Module, an exported "
            "program, an ONNX model, or the path of a .pt2, .onnx or TorchScript file."
        )
    return path
