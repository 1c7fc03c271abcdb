"""Ops of a kernel as a function of their own: for the compilers, for a reader's eyes, and to be read back."""

from collections.abc import Sequence

from egvec.frontend.dialects.llvm_names import CHIP
from egvec.frontend.llvm.constants import spelled_constant, spelled_type
from egvec.frontend.llvm.instructions import as_instruction
from egvec.frontend.llvm.parsing import read_module
from egvec.frontend.llvm.reader import KernelReader
from egvec.ir.dataflow import program_of, type_of
from egvec.ir.kernel import Name, Operation
from egvec.ir.program import Program

RESULTS = "%results"  # The last parameter. Each result is stored through it in turn.


def text_of(ops: Sequence[Operation], inputs: Sequence[Name], outputs: Sequence[Name]) -> str | None:
    """It has none of the user's names, so code that differs only in those is equal."""
    ops = [op for op in ops if not op.is_literal]
    names = {name: f"%arg{number}" for number, name in enumerate(inputs)}
    names |= {op.results[0]: f"%v{number}" for number, op in enumerate(ops)}

    def spelled(name: Name) -> str:
        return names.get(name) or name.source or (spelled_constant(*name.literal) if name.literal else "")

    def typed(name: Name) -> str:
        return f"{spelled_type(type_of(name))} {spelled(name)}"

    instructions = [as_instruction(op, spelled) for op in ops]
    lines = [f"  %v{number} = {code}" for number, (code, _) in enumerate(instructions)]
    lines += [f"  store volatile {typed(name)}, ptr {RESULTS}" for name in outputs]
    chip = next((f' "target-cpu"={op.attributes[CHIP]}' for op in ops if CHIP in op.attributes), "")
    head = f"define void @island({', '.join([*map(typed, inputs), f'ptr {RESULTS}'])}){chip} {{"
    declarations = dict.fromkeys(declaration for _, declaration in instructions if declaration)
    return "\n".join([head, *lines, "  ret void", "}", *declarations, ""])


def read_back(text: str, threads: int) -> Program:
    module = read_module("a new form", text.encode())
    [block] = KernelReader(module.functions[0], module).read(threads).body
    stored = [op.operands[0] for op in block.ops if op.name == "store"]
    ops = [op for op in block.ops[:-1] if not op.is_literal and op.name != "store"]
    return program_of(ops, block.arguments[:-1], stored)
