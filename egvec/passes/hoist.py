"""Loop-invariant code motion (LICM), for as long as it saves more than the spills that it causes.

A hoisted value holds its register throughout the loop. So of 24 invariant broadcasts, on a machine with 12 registers of
which the loop needs 3, only 9 leave: those that save the most for each register.
"""

import heapq
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from egvec.analysis.pressure import Pressure, registers_for
from egvec.analysis.trips import expected_trips
from egvec.graphs import reachable
from egvec.ir.dataflow import inputs_of, program_of
from egvec.ir.kernel import Kernel, Name, Operation, Outcome, detach, insert_before
from egvec.ir.loops import Edge, Loop
from egvec.ir.ops import crosses_threads, expanded
from egvec.ir.program import Program, Prover
from egvec.ir.terms import walk
from egvec.target.model import Target
from egvec.target.price import score_of


def hoist(kernel: Kernel, target: Target, prove: Prover) -> Outcome:
    outcome = Outcome()
    # Inner loops go first, so that what leaves one may go on to leave the next.
    for number, loop in reversed(list(enumerate(kernel.all_loops, 1))):
        done = _hoist_from(loop, target, prove)
        outcome.changed |= done.changed
        outcome.notes[:0] = [f"loop {number}: {note}" for note in done.notes]
    return outcome


def _hoist_from(loop: Loop, target: Target, prove: Prover) -> Outcome:
    edges, trips = loop.edges(), expected_trips(loop, target.model.machine.default_trips)
    if edges is None or trips < 2:
        return Outcome()
    entry, back = edges
    invariant: dict[Operation, None] = {}  # In order.
    for op in (op for block in loop.every_iteration(back) for op in block.ops[:-1]):
        if _reads_only(op, invariant, loop) and _may_run_early(op, prove):
            invariant[op] = None
    if not invariant:
        return Outcome()
    plan = _Hoisting(Pressure(loop, invariant, target.register_bits), invariant, target)
    # The free registers fill first, so that what fits cannot pay for the spills of what does not.
    plan.fill(math.inf)
    # Hoisted work still runs once, while a spill happens in every iteration.
    plan.fill(target.score(target.model.ops["spill"]) * trips / (trips - 1))
    if plan.hoisted and not move_out(plan.in_order(plan.hoisted), loop, entry):
        return Outcome(False, ["hoisted nothing, as the move did not pass its check"])
    return Outcome(bool(plan.hoisted), plan.notes())


def _reads_only(op: Operation, invariant: Collection[Operation], loop: Loop) -> bool:
    """Whether all its operands come from those ops, or from outside the loop."""
    return all(name.definer in invariant or name.block not in loop.body for name in op.operands)


def _may_run_early(op: Operation, prove: Prover) -> bool:
    """It will run even if the loop does not, and in threads that would not have entered it."""
    if op.name == "llvm.freeze":
        return bool(op.results[0].type)
    # LLVM's `noundef` makes poison undefined behaviour.
    if op.meaning is None or op.is_pinned or any(name.is_defined for name in op.results):
        return False
    if any(map(crosses_threads, walk(expanded(list(op.meaning.values()))))):
        return False
    # What refines a program that does nothing can never trap.
    program = _program_of([op], [])
    return not program.traps or prove(replace(program, steps=()), program)


def _program_of(ops: Sequence[Operation], outputs: Collection[Operation]) -> Program:
    """What the ops compute, in order, from inputs of which nothing is known."""
    steps = [op for op in ops if op.meaning and not op.is_literal]
    inputs, results = inputs_of(steps), [name for op in steps if op in outputs for name in op.meaning or ()]
    return replace(program_of(steps, inputs, results), maybe_poison=frozenset(range(len(inputs))))


def move_out(ops: Sequence[Operation], loop: Loop, entry: Edge) -> bool:
    """Moves the ops, unless one would then come before a value that it reads."""
    moved: set[Operation] = set()
    for op in ops:
        if not _reads_only(op, moved, loop):
            return False
        moved.add(op)
    detach(ops)
    insert_before(entry.op, ops)
    return True


class _Hoisting:
    """Which of a loop's invariant ops should leave it. An op leaves together with all that it depends on."""

    def __init__(self, pressure: Pressure, invariant: dict[Operation, None], target: Target) -> None:
        self.pressure, self.invariant, self.target = pressure, invariant, target
        self.position = {op: position for position, op in enumerate(invariant)}
        self.sources = {op: self.among(op.operands) for op in invariant}
        self.alone = {op: self.saving(op, {op}) for op in invariant}
        self.hoisted: set[Operation] = set()
        self.crowded_out: set[Operation] = set()

    def among(self, names: Iterable[Name]) -> set[Operation]:
        """The invariant ops that make those values."""
        return {op for name in names if (op := name.definer) and op in self.invariant}

    def fill(self, spill: float) -> None:
        """Tries the results that the rest of the loop reads, and where one does not fit, its operands."""
        ops = list(self.invariant)
        rest = (slot for slot in self.pressure.slots if slot.op not in self.invariant)
        tried = self.among(name for slot in rest for name in slot.reads) - self.hoisted
        queue = sorted(map(self.priority, tried))
        while queue:
            op = ops[heapq.heappop(queue)[-1]]
            cone = self.cone(op)
            if not (rough := self.rough_saving(cone)):
                continue
            spills = max(0, self.spills(self.hoisted | cone) - self.spills(self.hoisted))
            needed = spills * spill if spills else 0  # The price may be infinite.
            if rough > needed and self.saving(op, cone) > needed:
                self.hoisted |= cone
                continue
            if spills:
                self.crowded_out |= cone
            for source in self.sources[op] - tried:
                tried.add(source)
                heapq.heappush(queue, self.priority(source))

    def priority(self, op: Operation) -> tuple[float, int]:
        """The most saved for each register comes first."""
        registers = sum(registers_for(name.type, self.target.register_bits) for name in op.results)
        saving = self.rough_saving(self.cone(op)) / registers if registers else math.inf
        return -saving, self.position[op]

    def cone(self, op: Operation) -> set[Operation]:
        """The op and what it depends on, as far as they are still in the loop."""
        return reachable({op} - self.hoisted, lambda each: self.sources[each] - self.hoisted)

    def rough_saving(self, cone: set[Operation]) -> float:
        """Quick, but blind to ops that cancel or fuse."""
        return math.fsum(map(self.alone.__getitem__, cone))

    def in_order(self, ops: Collection[Operation]) -> list[Operation]:
        return sorted(ops, key=self.position.__getitem__)

    def saving(self, op: Operation, cone: set[Operation]) -> float:
        return score_of(_program_of(self.in_order(cone), [op]).roots, self.target)

    def spills(self, hoisted: set[Operation]) -> int:
        return max(0, self.pressure.peak(hoisted) - self.target.model.machine.registers)

    def notes(self) -> list[str]:
        hoisted = sum(not op.is_literal for op in self.hoisted)
        left = sum(not op.is_literal for op in self.crowded_out - self.hoisted)
        if not hoisted and not left:
            return []
        machine = self.target.model.machine
        note = f"hoisted {hoisted} invariant op{'s' * (hoisted != 1)}, and left {left} for lack of registers"
        note += f" (about {self.pressure.peak(self.hoisted)} of {machine.registers} are live)"
        if hoisted and machine.backend:
            note += "; the back end can hoist too, so this may gain nothing"
        return [note]
