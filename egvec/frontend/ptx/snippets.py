"""Ops of a kernel as a function of their own, for a reader's eyes and to be read back.

    .func island(i32 %arg0, i32 %c0 = 15) {
      and.b32 %v0, %arg0, %c0;  // i32
      ret %v0;
    }

It is not for ptxas: a value has a type and no declaration, and there are the ops of `dialects/read/ptx.py`.
"""

import re
from collections.abc import Sequence

from egvec.frontend.dialects.forms import new_name
from egvec.frontend.dialects.meanings import Meanings
from egvec.frontend.dialects.read.ptx import INSTRUCTION, KEEPS, PTX_READERS, with_text
from egvec.frontend.ptx.instructions import HOLE
from egvec.ir.dataflow import program_of, type_of
from egvec.ir.kernel import Block, Name, Operation
from egvec.ir.program import Program, Value
from egvec.ir.terms import const
from egvec.ir.types import parse_type

_NAME = re.compile(r"%\w+")


def text_of(ops: Sequence[Operation], inputs: Sequence[Name], outputs: Sequence[Name]) -> str | None:
    """It has none of the user's names, so code that differs only in those is equal."""
    ops = [op for op in ops if not op.is_literal]
    read = dict.fromkeys([*(name for op in ops for name in op.operands), *outputs])
    literals = {name: name.literal.term.data for name in read if name.literal}
    results = [name for op in ops for name in op.results]
    groups = {"arg": inputs, "c": list(literals), "v": results}
    names = {name: f"%{stem}{number}" for stem, own in groups.items() for number, name in enumerate(own)}
    given = [f"{type_of(name)} {names[name]}" for name in inputs]
    given += [f"{type_of(name)} {names[name]} = {number:#x}" for name, number in literals.items()]
    lines = [f".func island({', '.join(given)}) {{", *(_line(op, names) for op in ops)]
    return "\n".join([*lines, f"  ret {', '.join(map(names.__getitem__, outputs))};", "}", ""])


def _line(op: Operation, names: dict[Name, str]) -> str:
    own = [names[name] for name in (*op.results, *op.operands)]
    code = HOLE.sub(lambda hole: own[int(hole[1])], op.attributes["text"])
    kept = f", was {' '.join(own[-len(op.results) :])}" if KEEPS in op.attributes else ""
    return f"  {code};  // {' '.join(str(type_of(name)) for name in op.results)}{kept}"


def read_back(text: str, threads: int) -> Program:
    head, *lines, end, _ = text.splitlines()
    names, block = dict[str, Name](), Block([])
    for type, spelling, number in re.findall(r"([^\s(]+) (%\w+)(?: = (\w+))?", head):
        name = names[spelling] = _typed(type)
        name.literal = Value(const(int(number, 0), type_of(name).bits), type_of(name)) if number else None
    inputs = [name for name in names.values() if not name.literal]
    for line in lines:
        block.append(_op(line, names))
    Meanings(threads).give(block.ops)
    return program_of(block.ops, inputs, [names[each] for each in _NAME.findall(end)])


def _op(line: str, names: dict[str, Name]) -> Operation:
    code, _, comment = line.strip().partition(";  // ")
    types, _, kept = comment.partition(", was ")
    written = [each for each in dict.fromkeys(_NAME.findall(code)) if each not in names]
    names.update(zip(written, map(_typed, types.split()), strict=True))
    values = [names[each] for each in written]

    def hole(found: re.Match[str]) -> str:
        if found[0] in written:
            return f"${written.index(found[0])}"
        values.append(names[found[0]])
        return f"${len(values) - 1}"

    text, name = _NAME.sub(hole, code), f"ptx.{code.partition('.')[0]}"
    operands = values[len(written) :] + [names[each] for each in kept.split()]
    return with_text(name if name in PTX_READERS else INSTRUCTION, text, operands, values[: len(written)], bool(kept))


def _typed(spelling: str) -> Name:
    type = parse_type(spelling)
    assert type
    return new_name(type)
