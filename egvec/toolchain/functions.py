"""A function of MLIR on its own, as a `func.func` in the spelling of the stock MLIR tools."""

import re
from functools import cache

from iree.compiler import ir

from egvec.errors import ToolError
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.text import spelling
from egvec.frontend.mlir.tree import (
    blocks,
    name_of,
    named,
    new_context,
    printed,
    replace,
    subgroup_size,
    symbols_beside,
)
from egvec.frontend.setting import flushed_by
from egvec.ir.types import Type, parse_type
from egvec.toolchain.records import Subject

# What a kernel learns from its launch. To lower these ops takes IREE's runtime or a device library.
_FROM_LAUNCH = [
    *(f"hal.interface.{name}" for name in ("binding.subspan", "constant.load")),
    *(f"hal.interface.workgroup.{name}" for name in ("id", "count", "size")),
    *(f"gpu.{name}" for name in ("block_dim", "grid_dim", "num_subgroups", "subgroup_id")),
]
_REFERENCES = {"func.call": "callee", "memref.get_global": "name"}
_context = cache(new_context)  # To make one takes as long as to read several islands.


def functions_in(name: str, text: str) -> list[tuple[str, Subject | ToolError]]:
    """Each function of the text, with its name."""
    chunks = parse_document(name, text, context=_context()).chunks
    return [(name_of(op), as_function(op)) for chunk in chunks for op in chunk.functions()]


def as_function(function: ir.Operation) -> Subject | ToolError:
    refusal = "only a func.func or gpu.func whose results are scalars and fixed vectors can be measured"
    if function.name not in ("func.func", "gpu.func"):
        return ToolError(refusal)
    result_types = ir.TypeAttr(function.attributes["function_type"]).value.results
    results = [parse_type(str(type)) for type in result_types]
    if None in results:
        return ToolError(refusal)
    with function.context, ir.Location.unknown():
        scratch = ir.Module.create()
        with ir.InsertionPoint(scratch.body):
            copy = _plain_func(function.clone().operation)
        entry = blocks(copy)[0]
        arguments = _put_register_arguments_first(entry)
        _detach_from_launch(copy)
        types = [argument.type for argument in entry.arguments]
        copy.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(types, result_types))
        text = _spelled(printed(copy))
    symbols = _symbols_used(function) if named(function, _REFERENCES) else []
    attributes = ", ".join(f"{key} = {function.attributes[key]}" for key in function.attributes)
    return Subject(
        text,
        name_of(function),
        arguments,
        tuple(filter(None, results)),
        tuple(_spelled(str(type)) for type in types[len(arguments) :]),
        "".join(_spelled(printed(symbol)) + "\n" for symbol in symbols),
        subgroup_size(function),
        "f32" in flushed_by(attributes),
    )


def _plain_func(function: ir.Operation) -> ir.Operation:
    """Moves the body to a `func.func` without attributes. A kernel's attributions are among its block's arguments."""
    attributes = {key: function.attributes[key] for key in ("sym_name", "function_type")}
    func = ir.Operation.create("func.func", attributes=attributes, regions=1)
    for block in blocks(function):
        block.append_to(func.regions[0])
    return func


def _put_register_arguments_first(entry: ir.Block) -> tuple[Type, ...]:
    types = [parse_type(str(argument.type)) for argument in entry.arguments]
    others = [position for position, type in enumerate(types) if type is None]
    for position in others:
        _replace_by_argument(entry.arguments[position], entry)
    for position in reversed(others):
        entry.erase_argument(position)
    return tuple(filter(None, types))


def _detach_from_launch(function: ir.Operation) -> None:
    for op in named(function, {*_FROM_LAUNCH, "gpu.return", "gpu.global_id", "util.assume.int"}):
        if op.name == "gpu.return":
            replace(op, ir.Operation.create("func.return", [], list(op.operands), ip=ir.InsertionPoint(op)))
        elif op.name == "gpu.global_id":  # It needs the block's size, and within a block it differs by a constant.
            dimension = {"dimension": op.attributes["dimension"]}
            replace(op, ir.Operation.create("gpu.thread_id", [op.result.type], [], dimension, ip=ir.InsertionPoint(op)))
        elif op.name == "util.assume.int":
            for result, operand in zip(op.results, op.operands):
                result.replace_all_uses_with(operand)
            op.erase()
        else:
            _replace_by_argument(op.result, blocks(function)[0])
            op.erase()


def _replace_by_argument(value: ir.Value, entry: ir.Block) -> None:
    value.replace_all_uses_with(entry.add_argument(value.type, ir.Location.unknown()))


def _symbols_used(function: ir.Operation) -> list[ir.Operation]:
    """The functions and globals beside it that it refers to, directly or not."""
    beside = symbols_beside(function)
    found = [function]
    for user in found:
        for op in named(user, _REFERENCES):
            symbol = beside.get(ir.FlatSymbolRefAttr(op.attributes[_REFERENCES[op.name]]).value)
            if symbol is not None and symbol not in found:
                found.append(symbol)
    return found[1:]


def _spelled(text: str) -> str:
    return spelling.to_old(re.sub(r"#hal\.descriptor_type<\w+>", "#gpu.address_space<global>", text))
