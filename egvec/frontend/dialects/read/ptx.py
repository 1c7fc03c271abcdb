"""Reads the ops of a kernel of PTX. Each has its text, in which `$0` is its first result and the operands follow.

Most are one instruction. Three more stand for what a load or a store does beside touching memory:

    unpack.s8 {$0, $1}, $2              Cuts a value into lanes, each extended to the size of its register
    pack.b8 $0, {$1, 7}                 Joins the low bits of registers and numbers
    lookup.s8 $0, $1, {1, 2, 4}, name   The entry of a constant table at that offset in bytes
"""

import re
from collections.abc import Sequence

from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.frontend.dialects.ptx.block import run
from egvec.frontend.dialects.ptx.registers import Contents
from egvec.frontend.dialects.ptx.scalars import apply, resized
from egvec.frontend.dialects.ptx.syntax import Immediate, Instruction, Register, Vector, parse
from egvec.frontend.dialects.read.lookups import looked_up
from egvec.ir.kernel import Name, Operation
from egvec.ir.ops import is_op
from egvec.ir.terms import Term, concat, const, part, transform
from egvec.ir.types import WORD, integer, ones

INSTRUCTION, UNPACK, PACK, LOOKUP = "ptx.instruction", "ptx.unpack", "ptx.pack", "ptx.lookup"
REGISTER_SIZES = (16, 32, 64)
KEEPS = "keeps"  # With this attribute, the last operands are what the results' registers held before.


def with_text(
    name: str, text: str, operands: Sequence[Name], results: Sequence[Name], keeps: bool = False
) -> Operation:
    return Operation(name, list(operands), list(results), {"text": text} | {KEEPS: "unit"} if keeps else {"text": text})


def _instruction(op: Parsed) -> list[Term]:
    results, operands = [Contents(type.bits) for type in op.results], op.terms
    if op.take(KEEPS):
        operands, before = operands[: -len(results)], operands[-len(results) :]
        results = [Contents(term.bits, term) for term in before]
    registers = [*results, *(Contents(term.bits, term, is_writable=False) for term in operands)]
    run(parse(op.take("text") + ";"), {f"${number}": contents for number, contents in enumerate(registers)})
    terms = [contents.term for contents in results if contents.term]
    if len(terms) != len(results):
        raise NotModelled
    # Here a float op that may not fuse needs no fence, as it is written with its rounding again.
    return transform(terms, lambda term: term.args[0] if is_op(term, "fence") else term)


def _parts(op: Parsed) -> tuple[str, int, Sequence[Register | Immediate]]:
    """The letter and the width of its type, and its list in braces."""
    [instruction] = parse(op.take("text") + ";")
    assert isinstance(instruction, Instruction)
    [(sign, width)] = re.findall(r"\.([bsu])(\d+)", instruction.mnemonic)
    return sign, int(width), next(each.parts for each in instruction.operands if isinstance(each, Vector))


def _unpack(op: Parsed) -> list[Term]:
    """The last lane may be short."""
    (sign, width, _), [whole] = _parts(op), op.terms
    lanes = (part(whole, low, min(width, whole.bits - low)) for low in range(0, whole.bits, width))
    return [resized(lane, type.bits, sign) for lane, type in zip(lanes, op.results, strict=True)]


def _pack(op: Parsed) -> list[Term]:
    (_, width, parts), operands = _parts(op), iter(op.terms)

    def lane(each: Register | Immediate) -> Term:
        if isinstance(each, Immediate) and each.float_bits in (0, width):
            return const(each.value & ones(width), width)
        if isinstance(each, Register) and re.fullmatch(r"\$\d+", each.name) and not each.selector:
            return resized(next(operands), width)
        raise NotModelled

    return [part(concat(*map(lane, parts)), 0, op.result.bits)]


def _lookup(op: Parsed) -> list[Term]:
    """Outside the table the load is undefined, so the offset's high bits may count for nothing."""
    sign, width, entries = _parts(op)
    index, shift = resized(op.terms[0], WORD), (width // 8).bit_length() - 1
    rows = [const(each.value, width) for each in entries if isinstance(each, Immediate)]
    entry = looked_up(rows, apply("shrui", index, shift) if shift else index, integer(width))
    return [resized(entry, op.result.bits, sign)]


PTX_READERS = {INSTRUCTION: _instruction, UNPACK: _unpack, PACK: _pack, LOOKUP: _lookup}
