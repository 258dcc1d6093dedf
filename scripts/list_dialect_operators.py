"""Prints core/mlir/dialect_operators.inc from the torch-mlir that is installed."""

import inspect
import textwrap
from importlib.metadata import version

from torch_mlir.dialects import torch as dialect


def operand_count(operation: type) -> int:
    parameters = inspect.signature(operation).parameters.values()
    names = [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]
    return sum(not name.startswith("result") and not is_result(operation, name) for name in names)


def is_result(operation: type, name: str) -> bool:
    getter = getattr(getattr(operation, name, None), "fget", None)
    return getter is not None and ".results" in inspect.getsource(getter)


if __name__ == "__main__":
    words = {
        f"{each.OPERATION_NAME.removeprefix('torch.')}/{operand_count(each)}"
        for name, each in vars(dialect).items()
        if name.endswith("Op") and getattr(each, "OPERATION_NAME", "").count(".") > 1
    }
    print(
        f"// The operators of torch-mlir {version('torch-mlir')}, and how many operands each takes."
    )
    print("// Written by scripts/list_dialect_operators.py.")
    for line in textwrap.wrap(" ".join(sorted(words)), 96):
        print(f'"{line}",')
