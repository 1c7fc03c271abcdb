"""A function's basic blocks, and the registers that each takes as arguments."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from egvec.frontend.ptx.instructions import Shape, shape_of
from egvec.frontend.ptx.module import SYMBOL, Function
from egvec.frontend.ptx.scopes import Register, Scopes
from egvec.graphs import live_in, postorder


class Malformed(Exception):
    """The arguments are a line and why."""


@dataclass(eq=False)
class Stretch:
    """The statements of one basic block."""

    positions: range
    label: str = ""
    successors: list[Stretch] = field(default_factory=list)  # Under a guard, first where it leads if that is true.
    arguments: list[Register] = field(default_factory=list)


class Flow:
    def __init__(self, function: Function) -> None:
        self.body, self.head = function.body, function.head
        self.shapes: dict[int, Shape] = {}  # By the positions of the instructions.
        self.scopes: list[tuple[int, ...]] = []  # The braces around each statement.
        self._read_instructions()
        self._labels = {(self.scopes[n][-1], each.code): n for n, each in enumerate(self.body) if each.kind == "label"}
        self._targets = {n: self._target(n) for n, shape in self.shapes.items() if is_branch(shape)}
        self.all = self._stretches()
        self.running = postorder(self.all[0], lambda each: each.successors)[::-1]  # Each after its dominators.
        self._place_arguments()

    def _read_instructions(self) -> None:
        scopes, others = Scopes(), (each.code for each in self.body if each.kind != "instruction")
        declared = set(SYMBOL.findall(" ".join([self.head, *others])))  # A parameter or a variable may start with %.
        for position, statement in enumerate(self.body):
            scopes.enter(statement, position)
            self.scopes.append(tuple(scopes.open))
            if statement.kind == "instruction":
                shape = self.shapes[position] = shape_of(statement.code, scopes.find)
                for name in shape.symbols:
                    if re.fullmatch(r"%(?!pm|envreg|clock|reserved)[a-z]+\d+", name) and name not in declared:
                        raise Malformed(statement.line, f"the register {name} is not declared")

    def _target(self, branch: int) -> int:
        label = self.shapes[branch].text.split()[-1]
        for scope in reversed(self.scopes[branch]):
            if (scope, label) in self._labels:
                return self._labels[scope, label]
        raise Malformed(self.body[branch].line, f"there is no label {label}")

    def _stretches(self) -> list[Stretch]:
        """The first is never branched to, so it may be empty. The function's closing brace is in none."""
        ends = {position + 1 for position, shape in self.shapes.items() if ends_block(shape)}
        starts = [0, *sorted(ends | set(self._targets.values()))]
        found = [Stretch(range(start, end)) for start, end in zip(starts, [*starts[1:], len(self.body) - 1])]
        at = {each.positions.start: each for each in found}
        for each, following in zip(found, [*found[1:], None]):
            if each.positions and (first := self.body[each.positions[0]]).kind == "label":
                each.label = first.code
            last = self.last_of(each)
            if last and is_branch(last):
                each.successors.append(at[self._targets[each.positions[-1]]])
            if following and (not last or last.is_guarded):
                falls_if_true = last and last.text.startswith("@!")
                each.successors = [following, *each.successors] if falls_if_true else [*each.successors, following]
        return found

    def last_of(self, stretch: Stretch) -> Shape | None:
        """The instruction that ends it, unless it only runs on into the next."""
        shape = self.shapes.get(stretch.positions[-1]) if stretch.positions else None
        return shape if shape and ends_block(shape) else None

    def _shapes_in(self, stretch: Stretch) -> list[Shape]:
        return [self.shapes[position] for position in stretch.positions if position in self.shapes]

    def _place_arguments(self) -> None:
        """Where ways meet, each live register is an argument, unless its one write comes before all its reads."""
        steps = {each: list(map(_writes_and_reads, self._shapes_in(each))) for each in self.running}
        live = live_in(steps, lambda each: each.successors)
        written = Counter(register for own in steps.values() for writes, _ in own for register in writes)
        varying = {register for register, times in written.items() if times > 1 or register in live[self.all[0]]}
        ways_in = Counter(after for each in self.running for after in each.successors)
        for each in (each for each in self.running if ways_in[each] > 1):
            each.arguments = sorted(live[each] & varying)

    @property
    def has_branches_in_braces(self) -> bool:
        return any(len(self.scopes[each.positions.start - 1]) > 1 for each in self.all if each.positions.start)


def is_branch(shape: Shape) -> bool:
    return shape.mnemonic.partition(".")[0] == "bra"


def ends_block(shape: Shape) -> bool:
    """A guarded `ret` is like a call that may not return."""
    return is_branch(shape) or (shape.mnemonic.partition(".")[0] in ("ret", "exit", "trap") and not shape.is_guarded)


def _writes_and_reads(shape: Shape) -> tuple[Sequence[Register], Sequence[Register]]:
    return shape.writes, shape.uses
