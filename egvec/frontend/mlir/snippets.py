"""Ops of a kernel as a function of their own: for the compilers, for a reader's eyes, and to be read back."""

from collections.abc import Collection, Sequence
from functools import cache

from iree.compiler import ir

from egvec.frontend.dialects.llvm_names import WRAP_BITS, WRAPPING
from egvec.frontend.dialects.write.writer import write_form
from egvec.frontend.mlir.indices import global_of
from egvec.frontend.mlir.masks import masked_arithmetic
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.tree import children, new_context, printed
from egvec.ir.dataflow import program_of_block, with_literals
from egvec.ir.kernel import Name, Operation
from egvec.ir.program import Program, Value
from egvec.ir.types import Type

_context = cache(new_context)


def text_of(ops: Sequence[Operation], inputs: Sequence[Name], outputs: Sequence[Name]) -> str | None:
    """It has no names and no locations, so code that differs only in those is equal. None if MLIR rejects it."""
    ops = with_literals(ops, outputs, inputs)
    tables = {printed(global_of(op.source)) for op in ops if op.name == "memref.get_global"}
    try:
        module = ir.Module.parse("\n".join([in_generic_form(ops, inputs, outputs), *sorted(tables)]), _context())
    except ir.MLIRError:
        return None
    return "\n".join(map(printed, children(module.operation)))


def read_back(text: str, threads: int) -> Program:
    module = ir.Module.parse(text, _context())  # The function, and then any tables that it loads from.
    return program_of_block(KernelReader(threads, is_island=True).read(children(module.operation)[0]).body[0])


def in_generic_form(ops: Sequence[Operation], inputs: Sequence[Name], outputs: Sequence[Name]) -> str:
    """A value that is among the inputs is read from there, even if one of the ops makes it."""
    names = {name: f"%{number}#{n}" for number, op in enumerate(ops) for n, name in enumerate(op.results)}
    names |= {name: f"%arg{number}" for number, name in enumerate(inputs)}

    def values(each: Sequence[Name]) -> str:
        return ", ".join(names[name] for name in each)

    def call(name: str, operands: Sequence[Name], middle: str, results: Sequence[Name]) -> str:
        return f'"{name}"({values(operands)}) {middle} : ({_types(operands)}) -> ({_types(results)})'

    def line(op: Operation) -> str:
        if op.name != "vector.mask":
            return call(op.name, op.operands, _attributes(op), op.results)
        inner = call(masked_arithmetic(op.source).name, op.operands[1:], _attributes(op), op.results)  # type: ignore[union-attr]
        region = f'({{ %inner = {inner}\n "vector.yield"(%inner) : ({_types(op.results)}) -> () }})'
        return call(op.name, op.operands[:1], region, op.results)

    parameters = ", ".join(f"{names[name]}: {name.spelled_type}" for name in inputs)
    body = "".join(f"  %{number}:{len(op.results)} = {line(op)}\n" for number, op in enumerate(ops))
    end = call("func.return", outputs, "", ())
    return f"func.func @island({parameters}) -> ({_types(outputs)}) {{\n{body}  {end}\n}}\n"


def _types(names: Sequence[Name]) -> str:
    return ", ".join(name.spelled_type for name in names)


def _attributes(op: Operation) -> str:
    if op.name in WRAPPING:  # There the flags are the bits of a number, and can be given only as a property.
        flags = op.attributes.get("overflowFlags", "")
        bits = sum(bit for flag, bit in WRAP_BITS.items() if flag in flags)
        return f"<{{overflowFlags = {bits} : i32}}>"
    return "{" + ", ".join(f"{key} = {value}" for key, value in op.attributes.items()) + "}"


def write_function(inputs: Sequence[Type], outputs: Sequence[Value], forbidden: Collection[str] = ()) -> str:
    """A function that gives those terms of its arguments."""
    return in_generic_form(*write_form(inputs, outputs, forbidden=forbidden).as_function())
