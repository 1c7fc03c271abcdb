"""Gives each variable a register: the one that the input has it in, wherever that is still free."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import count

from egvec.frontend.ptx.lines import Line, Lines, Variable
from egvec.frontend.ptx.scopes import Register
from egvec.graphs import live_in

_LETTERS = {1: "p", 16: "h", 32: "r", 64: "d"}


class Allocation:
    """`hidden` gives the variables whose wanted register is out of scope at one of their lines."""

    def __init__(self, lines: Lines, hidden: Callable[[], Collection[Variable]], taken: str) -> None:
        self._stem = next(stem for n in count() if (stem := f"%eg{n or ''}") not in taken)
        self._fresh = Counter[int]()  # By size.
        self._names: dict[Variable, str] = {}
        self._coalesce(lines)
        for each in hidden():
            each.wanted = None
        self._untype(lines)
        conflicts = _conflicts(lines)
        arguments = [each for own in lines.arguments.values() for each in own]
        for each in (*arguments, *(each for line in _all(lines) for each in (*line.writes, *line.uses))):
            if each not in self._names:
                is_free = each.wanted and all(self._names.get(other) != each.wanted.name for other in conflicts[each])
                self._names[each] = each.wanted.name if each.wanted and is_free else self.fresh(each.bits).name

    def __getitem__(self, variable: Variable | str) -> str:
        return variable if isinstance(variable, str) else self._names[variable]

    def fresh(self, bits: int) -> Register:
        self._fresh[bits] += 1
        return Register(f"{self._prefix(bits)}{self._fresh[bits] - 1}", _type(bits), -1)

    def _prefix(self, bits: int) -> str:
        return self._stem + _LETTERS.get(bits, f"b{bits}_")

    def declarations(self) -> list[str]:
        return [f".reg {_type(bits)} {self._prefix(bits)}<{size}>" for bits, size in sorted(self._fresh.items())]

    def _coalesce(self, lines: Lines) -> None:
        """A new value that a branch passes on is best made in the register of the argument, which saves a copy."""
        for target, values in (edge for line in _all(lines) for edge in line.edges):
            for argument, value in zip(lines.arguments[target], values, strict=True):
                argument.wanted = argument.wanted or self.fresh(argument.bits)
                value.wanted = value.wanted or argument.wanted

    def _untype(self, lines: Lines) -> None:
        """A register of floats is refused by integer instructions. So where it has a new use, one of bits stands in."""
        stand_ins: dict[Register, Register] = {}
        for line in (line for line in _all(lines) if not line.text.startswith("mov.b")):
            had = (*line.op.source.shape.writes, *line.op.source.shape.reads) if line.is_old else ()
            for each in (each for each in (*line.writes, *line.reads) if isinstance(each, Variable)):
                if each.wanted and each.wanted.is_typed and each.wanted not in (*had, *stand_ins):
                    stand_ins[each.wanted] = self.fresh(each.bits)
        for line in _all(lines):
            arguments = [each for edge in line.edges for each in lines.arguments[edge.target]]
            for each in (*line.writes, *line.uses, *arguments):
                each.wanted = each.wanted and stand_ins.get(each.wanted, each.wanted)


def _type(bits: int) -> str:
    return f".b{bits}" if bits > 1 else ".pred"


def _all(lines: Lines) -> Iterator[Line]:
    return (line for own in lines.of.values() for line in own)


def _conflicts(lines: Lines) -> dict[Variable, set[Variable]]:
    """Two variables that want one register cannot both have it, if one is written while the other is live."""
    steps = {
        block: [(lines.arguments[block], list[Variable]()), *((line.writes, line.uses) for line in own)]
        for block, own in lines.of.items()
    }
    live_at_start, conflicts = live_in(steps, lambda block: block.successors), defaultdict[Variable, set[Variable]](set)
    for block, own in steps.items():
        live = defaultdict[Register | None, set[Variable]](set)
        for writes, reads in [([], [each for after in block.successors for each in live_at_start[after]]), *own[::-1]]:
            for each in writes:
                live[each.wanted].add(each)
            for each in writes:
                for other in live[each.wanted] - {each} if each.wanted else ():
                    conflicts[each].add(other)
                    conflicts[other].add(each)
            for each in writes:
                live[each.wanted].discard(each)
            for each in reads:
                live[each.wanted].add(each)
    return conflicts
