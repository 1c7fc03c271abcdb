"""The registers in scope, each with the term that it holds, and the operands of one instruction."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass

from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.ptx.scalars import apply, resized, select
from egvec.frontend.dialects.ptx.syntax import Immediate, Instruction, Operand, Register, Vector
from egvec.ir.terms import Term, concat, const, split_bits
from egvec.ir.types import Element, integer


@dataclass
class Contents:
    bits: int
    term: Term | None = None  # None until it is written.
    is_writable: bool = True


Scopes = ChainMap[str, Contents]


class Operands:
    """Those of one instruction. The first is its result. Any that does not fit the instruction is not modelled."""

    def __init__(self, instruction: Instruction, scopes: Scopes) -> None:
        self.result, *self.sources = instruction.operands
        self.instruction, self.scopes = instruction, scopes

    def take_selectors(self) -> list[str]:
        """Of each operand, the result too."""
        operands = [self.result, *self.sources]
        self.result, *self.sources = (x._replace(selector="") if isinstance(x, Register) else x for x in operands)
        return [x.selector if isinstance(x, Register) else "" for x in operands]

    def read(self, *types: int | Element) -> list[Term]:
        """All the sources. Each has that many bits, or is that float."""
        if len(types) != len(self.sources):
            raise NotModelled
        elements = (integer(type) if isinstance(type, int) else type for type in types)
        return list(map(self._value, self.sources, elements))

    def read_low(self, type: Element) -> Term:
        """The one source of a conversion, whose integer may be at the bottom of a wider register."""
        [whole] = self.read(type if type.is_float else max([type.width, *map(self.size_of, self.sources)]))
        return resized(whole, type.width)

    def filling(self, term: Term, sign: str) -> Term:
        """The integer that a conversion gives, extended to the size of its register."""
        return resized(term, max(term.bits, self.size_of(self.result)), sign)

    def size_of(self, operand: Operand) -> int:
        """0 unless it is a register."""
        return self._contents(operand).bits if isinstance(operand, Register) else 0

    def write(self, term: Term) -> None:
        parts = self._parts(self.result, term.bits)
        guard = self.instruction.guard and self._value(self.instruction.guard, integer(1))
        for register, bits in zip(parts, split_bits(term, term.bits // len(parts))):
            if register == Register("_"):
                continue
            contents = self._contents(register)
            if contents.bits != bits.bits or not contents.is_writable or _is_negated(register):
                raise NotModelled
            contents.term = select(guard, bits, self._value(register, integer(bits.bits))) if guard else bits

    def _parts(self, operand: Operand, bits: int) -> tuple[Operand, ...]:
        if not isinstance(operand, Vector):
            return (operand,)
        if not self.instruction.mnemonic.startswith("mov.b") or len(operand.parts) not in (2, 4) or bits < 16:
            raise NotModelled
        return operand.parts

    def _contents(self, operand: Operand) -> Contents:
        if not isinstance(operand, Register) or operand.selector or operand.name not in self.scopes:
            raise NotModelled
        return self.scopes[operand.name]

    def _value(self, operand: Operand, type: Element) -> Term:
        if isinstance(operand, Vector):
            parts = self._parts(operand, type.width)
            return concat(*(self._value(part, integer(type.width // len(parts))) for part in parts))
        if isinstance(operand, Immediate):
            # ptxas would convert any other number, and not take its bits.
            is_float = operand.float_bits and type.name in (f"f{operand.float_bits}", f"i{operand.float_bits}")
            if not is_float and (operand.float_bits or type.is_float or type.width == 1):
                raise NotModelled
            return const(operand.value, type.width)
        term = self._contents(operand).term
        if term is None or term.bits != type.width or (operand.is_negated and type.width != 1):
            raise NotModelled
        return apply("xori", term, 1) if operand.is_negated else term


def _is_negated(operand: Operand) -> bool:
    return isinstance(operand, Register) and operand.is_negated


# By a pattern for the mnemonic. A meaning is given the operands, and then what the pattern's groups have matched.
Table = dict[str, Callable[..., Term]]
