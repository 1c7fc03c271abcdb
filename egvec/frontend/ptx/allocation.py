"""Gives each variable a register: the one that the input has it in, wherever that is still free."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from itertools import count

from egvec.frontend.ptx.lines import Lines, Variable
from egvec.frontend.ptx.scopes import Register
from egvec.graphs import live_in

_LETTERS = {1: "p", 16: "h", 32: "r", 64: "d"}


class Allocation:
    """`hidden` gives the variables whose wanted register is out of scope at one of their lines."""

    def __init__(self, lines: Lines, hidden: Callable[[], Collection[Variable]], taken: str) -> None:
        self._lines, self._taken = [line for own in lines.of.values() for line in own], taken
        self._stem = next(stem for n in count() if (stem := f"%eg{n or ''}") not in taken)
        self._fresh = Counter[int]()  # By size.
        self._stand_ins: dict[Register, Register] = {}
        self._names: dict[Variable, str] = {}
        self._coalesce()
        for each in hidden():
            each.wanted = None
        self._untype()
        conflicts = _conflicts(lines)
        for each in (*lines.passed.values(), *(each for line in self._lines for each in (*line.writes, *line.uses))):
            if each not in self._names:
                is_free = each.wanted and all(self._names.get(other) != each.wanted.name for other in conflicts[each])
                self._names[each] = each.wanted.name if each.wanted and is_free else self._new(each.bits).name

    def __getitem__(self, variable: Variable | str) -> str:
        return variable if isinstance(variable, str) else self._names[variable]

    def declarations(self) -> list[str]:
        numbered = [f".reg {_type(bits)} {self._prefix(bits)}<{size}>" for bits, size in sorted(self._fresh.items())]
        return numbered + [f".reg {each.type} {each.name}" for each in self._stand_ins.values()]

    def _new(self, bits: int) -> Register:
        self._fresh[bits] += 1
        return Register(f"{self._prefix(bits)}{self._fresh[bits] - 1}", _type(bits), -1)

    def _prefix(self, bits: int) -> str:
        return self._stem + _LETTERS.get(bits, f"b{bits}_")

    def _coalesce(self) -> None:
        """A new value is best made in the register that it is copied to."""
        for line in (line for line in self._lines if line.holding):
            [to], value = line.writes, line.holding[0]
            to.wanted = to.wanted or value.wanted or self._new(to.bits)
            value.wanted = value.wanted or to.wanted

    def _untype(self) -> None:
        """A register of floats is refused by integer instructions. So where it has a new use, one of bits stands in.

        Its name sorts just where the old one did, so the arguments of blocks keep their order, as `verify` needs.
        """
        for line in (line for line in self._lines if not line.holding):
            had = (*line.op.source.shape.writes, *line.op.source.shape.reads) if line.is_old else ()
            for old in (each.wanted for each in (*line.writes, *line.uses)):
                if old and old.is_typed and old not in had and old not in self._stand_ins:
                    names = (f"{old.name}$bits{number or ''}" for number in count())
                    name = next(name for name in names if name not in self._taken)
                    self._stand_ins[old], self._taken = Register(name, _type(old.bits), -1), self._taken + name
        for each in {each for line in self._lines for each in (*line.writes, *line.uses)}:
            each.wanted = each.wanted and self._stand_ins.get(each.wanted, each.wanted)


def _type(bits: int) -> str:
    return f".b{bits}" if bits > 1 else ".pred"


def _conflicts(lines: Lines) -> dict[Variable, set[Variable]]:
    """Two variables that want one register cannot both have it, if one is written while the other is live."""
    steps = {block: [(line.writes, line.uses) for line in own] for block, own in lines.of.items()}
    live_at_start, conflicts = live_in(steps, lambda block: block.successors), defaultdict[Variable, set[Variable]](set)
    for block, own in lines.of.items():
        live = defaultdict[Register | None, set[Variable]](set)
        for each in (each for after in block.successors for each in live_at_start[after]):
            live[each.wanted].add(each)
        for line in reversed(own):
            for each in (each for each in line.writes if each.wanted):
                beside = (other for other in line.writes if other.wanted == each.wanted)
                for other in live[each.wanted].union(beside).difference([each], line.holding):
                    conflicts[each].add(other)
                    conflicts[other].add(each)
            for each in line.writes:
                live[each.wanted].discard(each)
            for each in line.uses:
                live[each.wanted].add(each)
    return conflicts
