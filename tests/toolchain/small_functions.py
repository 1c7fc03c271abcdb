"""Functions of a few ops for the toolchain to compile, and a skip for where it cannot."""

import pytest

from egvec.errors import ToolError
from egvec.ir.types import Type, parse_type
from egvec.toolchain import (
    Backend,
    Subject,
    require,
)


def type_of(text: str) -> Type:
    type = parse_type(text)
    assert type
    return type


def function(arguments: str, result: str, *ops: str) -> Subject:
    """A function of %a, %b and %c. Op i defines %i, and the last is returned."""
    types = arguments.split()
    head = ", ".join(f"%{name}: {type}" for name, type in zip("abc", types))
    body = "".join(f"  %{i} = {op}\n" for i, op in enumerate(ops))
    returned = f"%{len(ops) - 1}" if ops else "%a"
    text = f"func.func @f({head}) -> {result} {{\n{body}  return {returned} : {result}\n}}"
    return Subject(text, "f", tuple(map(type_of, types)), (type_of(result),))


def binary(op: str, type: str) -> Subject:
    return function(f"{type} {type}", type, f"{op} %a, %b : {type}")


def need(backend: Backend) -> None:
    try:
        require(backend)
    except ToolError as error:
        pytest.skip(str(error))
