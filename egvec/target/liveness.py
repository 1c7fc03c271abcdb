"""Estimates how many registers a program keeps live at once, with its ops in the order in which they are written."""

from collections.abc import Iterable

from egvec.analysis.pressure import peak_pressure
from egvec.ir.ops import without_bitcasts
from egvec.ir.program import Program
from egvec.ir.terms import Term, split_bits, variable
from egvec.target.model import Target


def live_registers(program: Program, target: Target) -> int:
    """A register is known by the bits that it holds, so an op that only renames registers takes none."""
    terms = [value.term for step in program.steps for value in (*step.operands, *step.results)] + program.roots
    plain = dict(zip(terms, without_bitcasts(terms)))

    def registers(values: Iterable[Term]) -> set[Term]:
        parts = (part for term in values for part in split_bits(plain.get(term, term), target.register_bits))
        return {part for part in parts if part.kind not in ("const", "poison")}

    born = dict.fromkeys(registers(variable(n, type.bits) for n, type in enumerate(program.inputs)), 0)
    last_read: dict[Term, int] = {}
    for position, step in enumerate(program.steps, 1):
        if new := registers(value.term for value in step.results).difference(born):
            born |= dict.fromkeys(new, position)
            last_read |= dict.fromkeys(registers(value.term for value in step.operands), position)
    end = len(program.steps) + 1
    last_read |= dict.fromkeys(registers(program.roots), end)
    return peak_pressure((born.get(register, position), position, 1) for register, position in last_read.items())
