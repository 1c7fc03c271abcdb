"""Groups the modelled ops of a block, so that each group is connected and can be replaced at one point.

    %a = arith.extui %x          The first two ops are a group.
    %b = arith.muli %a, %a
    %c = func.call @g(%b)        This is not modelled, and needs %b.
    %d = arith.addi %c, %a       So this cannot join them: no one point is before the call and after it.

Ops are taken in order. Each joins the groups of its neighbours, as far as they can all still move to one point.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from egvec.ir.kernel import Name, Operation, ops_in
from egvec.ir.ops import crosses_threads, is_speculatable

MAX_OPS = 2000
MAX_WARP_LANES = 400  # Of arithmetic in a group that crosses threads, all of which is proved once for each thread.


@dataclass(eq=False)
class Group:
    """Ops, by position, that may all move to any point after `ready` and not after `deadline`."""

    positions: list[int]
    dialect: str  # "spirv", whose ops mix with no others, or nothing.
    ready: int
    deadline: int
    lanes: int  # Of all its arithmetic.
    exchanges: bool

    def absorb(self, other: Group) -> None:
        self.positions += other.positions
        self.ready, self.deadline = max(self.ready, other.ready), min(self.deadline, other.deadline)
        self.lanes += other.lanes
        self.exchanges |= other.exchanges


def groups_in(ops: list[Operation], modelled: set[Operation]) -> list[Group]:
    defined_at = {result: position for position, op in enumerate(ops) for result in op.results}
    group_at: dict[int, Group] = {}
    last_reader: dict[Name, int] = {}
    last_exchange = -1

    def producer(value: Name) -> Group | None:
        return group_at.get(defined_at.get(value, -1))

    def available(value: Name) -> int:
        """The position after which the value exists, whether or not its own group is rewritten."""
        group = producer(value)
        return max(defined_at.get(value, -1), group.deadline if group else -1)

    def finish_by(position: int, values: list[Name]) -> None:
        for group in filter(None, map(producer, values)):
            group.deadline = min(group.deadline, position)

    for position, op in enumerate(ops):
        used = [value for value in dict.fromkeys(uses(op)) if not value.literal]
        if op not in modelled:
            finish_by(position, used)
            continue
        new = _alone(op, position, len(ops) - 1)
        # Ops that read the same value may come to share work, so they are neighbours too.
        near = [producer(value) for value in used] + [group_at.get(last_reader.get(value, -1)) for value in used]
        if new.exchanges:  # Narrow values may come to share a shuffle.
            near.append(group_at.get(last_exchange))
            last_exchange = position
        # A producer that is left out will be finished by this position, as its user is here.
        waits = [(min(available(value), position), producer(value)) for value in used]
        joined = _joinable(new, list(filter(None, near)), waits)
        from_outside = [value for value in used if producer(value) not in joined]
        finish_by(position, from_outside)
        new.ready = max([new.ready, *map(available, from_outside)])
        largest, *others = sorted([*joined, new], key=lambda group: -len(group.positions))
        group_at[position] = largest
        for other in others:
            largest.absorb(other)
            group_at.update(dict.fromkeys(other.positions, largest))
        last_reader.update(dict.fromkeys(used, position))
    return list(dict.fromkeys(group_at[position] for position in sorted(group_at)))


def _joinable(new: Group, near: list[Group], waits: list[tuple[int, Group | None]]) -> list[Group]:
    """Those groups that can become one with a new op. `waits` has when each operand exists, and who makes it."""
    outside: dict[Group | None, int] = {}  # The latest first.
    for position, group in sorted(waits, key=lambda wait: -wait[0]):
        outside.setdefault(group, position)
    joined, union = [], replace(new, positions=[])
    for other in dict.fromkeys(near):
        if other.dialect != new.dialect or len(union.positions) + len(other.positions) >= MAX_OPS:
            continue
        if (union.exchanges or other.exchanges) and union.lanes + other.lanes > MAX_WARP_LANES:
            continue
        wait = next((position for group, position in outside.items() if group is not other), -1)
        if max(wait, union.ready, other.ready) < min(union.deadline, other.deadline):
            union.absorb(other)
            joined.append(other)
            outside.pop(other, None)
    return joined


def _alone(op: Operation, position: int, last: int) -> Group:
    terms = op.terms
    ready = -1 if all(map(is_speculatable, terms)) and not op.is_pinned else position - 1
    is_arithmetic = op.name.startswith(("arith.", "llvm.")) and any(term.kind == "lanewise" for term in terms)
    lanes = sum(name.type.lanes for name in op.results if name.type) if is_arithmetic else 0
    dialect = "spirv" if op.name.startswith("spirv.") else ""
    return Group([position], dialect, ready, last, lanes, any(map(crosses_threads, terms)))


def uses(op: Operation) -> list[Name]:
    """With what its regions read."""
    return [name for each in (op, *ops_in(op.blocks)) for name in each.operands] if op.regions else op.operands
