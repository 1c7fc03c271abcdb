"""Finds the accumulators of a loop of which only the sum matters, as in `acc += a * b` and then `sum(acc)`.

One accumulator can stand for them. Each iteration then adds up its products, which makes them a dot product.

The new loop runs as the old one would if each group's sum were moved to its first lane, with zeros in the others,
before each iteration and after the last. By induction, that changes nothing, given one claim for the prover: such a
move changes neither the sums that an iteration hands on, nor any value that is read by something other than an add.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import reduce
from typing import NamedTuple

from egvec.frontend.dialects.parsed import NotModelled
from egvec.graphs import reachable
from egvec.ir.circuit import Circuit, split
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Kernel, Name, Operation
from egvec.ir.loops import BRANCHES, Edge, Loop, handed_on
from egvec.ir.ops import expanded, is_op, op_on
from egvec.ir.program import Program, Prover, Value
from egvec.ir.terms import Term, concat, const, lanewise, regrouped, split_bits, substitute, variable, walk
from egvec.ir.types import I32, WORD, Type


class Sums(NamedTuple):
    numbers: list[int]  # Of the carried values that hold the accumulators.
    types: list[Type]
    groups: list[list[int]]  # Of their lanes, counted through all of them.
    flagged: dict[Operation, Term]  # Adds that promise not to overflow, with their meaning once they no longer do.

    def packed(self, values: Sequence[Term]) -> list[Term]:
        lanes = split_bits(concat(*values), WORD)
        return [reduce(_add, (lanes[lane] for lane in group)) for group in self.groups]

    def unpacked(self, sums: Sequence[Term]) -> list[Term]:
        firsts = {group[0]: total for group, total in zip(self.groups, sums)}
        lanes = [firsts.get(lane, const(0, WORD)) for lane in range(sum(map(len, self.groups)))]
        return regrouped(lanes, self.types)


def _add(a: Term, b: Term) -> Term:
    return lanewise(op_on("addi"), a, b)


def find_sums(kernel: Kernel, loop: Loop, back: Edge, prove: Prover) -> Sums | None:
    passed = [back.value(number) for number in range(len(loop.carried))]
    numbers = [
        n for n, name in enumerate(loop.carried) if passed.count(passed[n]) == 1 and _accumulates(name, passed[n])
    ]
    if sum(type_of(passed[number]).lanes for number in numbers) < 2:
        return None
    # The sums are ready only at the way back, which is too late for an earlier way out.
    users = {user for number in numbers for user in passed[number].users} - {back.op}
    exits = (after not in loop.body for block in loop.body if block is not back.op.block for after in block.successors)
    if any(exits) and any(user.successors or is_outside(loop, user) for user in users):
        return None
    try:
        flow = _Flow(kernel, loop, back, numbers)
    except NotModelled:
        return None
    readers = flow.readers_of_lanes()
    alike = Counter(lane for lanes in readers for lane in lanes)
    if not (chosen := [n for n, lanes in enumerate(readers) if any(lane and alike[lane] > 1 for lane in lanes)]):
        return None
    groups = defaultdict(list)
    for place, lane in enumerate(lane for n in chosen for lane in readers[n]):
        groups[lane].append(place)
    sums = Sums([numbers[n] for n in chosen], [flow.types[n] for n in chosen], list(groups.values()), flow.flagged)
    return sums if flow.ignores_moves(sums, chosen, prove) else None


def is_outside(loop: Loop, op: Operation) -> bool:
    return not any(each.block in loop.body for each in (op, *op.ancestors))


def _accumulates(carried: Name, following: Name) -> bool:
    addends = reachable([following], lambda name: name.definer.operands if name.definer and _adds(name.definer) else ())
    return carried is not following and carried in addends


def _adds(op: Operation) -> bool:
    """Whether it only adds or moves words."""
    if not op.meaning or any(name.type is None or name.type.element != I32 for name in (*op.operands, *op.results)):
        return False
    return all(term.kind != "lanewise" or is_op(term, "addi") for term in walk(expanded(list(op.meaning.values()))))


class _Partial(NamedTuple):
    """A value that is made by adding up accumulators."""

    term: Term  # Input n is accumulator n, and the inputs after those are values of any other kind.
    moment: Hashable  # When they were read. Two moments have other values for the same input.


class _Flow:
    """Where the accumulators go, in the loop and after it. Raises NotModelled where that cannot be followed."""

    def __init__(self, kernel: Kernel, loop: Loop, back: Edge, numbers: Sequence[int]) -> None:
        self.loop, self.others = loop, dict[Name, Term]()
        self.types = [type_of(loop.carried[number]) for number in numbers]
        self.own = [variable(n, type.bits) for n, type in enumerate(self.types)]
        self.partials = {loop.carried[number]: _Partial(x, "iteration") for number, x in zip(numbers, self.own)}
        lasts = [loop.head.results[number] if loop.is_structured else back.value(number) for number in numbers]
        self.lasts = {name: _Partial(x, "end") for name, x in zip(lasts, self.own)}
        self.flagged: dict[Operation, Term] = {}
        self.handed: set[tuple[Operation, Name]] = set()  # To an argument that is a partial sum in its turn.
        heads, ops = {each.first for each in kernel.all_loops}, kernel.ops
        for op in ops:
            if op.name in BRANCHES:
                self._pass_on(op, [pair for pair in handed_on(op) if pair[1].block not in heads])
            elif any(self._partial(name, is_outside(loop, op)) for name in op.operands) and _adds(op):
                self._compute(op)
        following = [self.partials.get(back.value(number)) for number in numbers]
        if self.others.keys() & self.partials.keys() or any(not x or x.moment != "iteration" for x in following):
            raise NotModelled
        self.following = [each.term for each in following if each]
        carried = {loop.carried[number] for number in numbers}
        self.seen = list(dict.fromkeys(value for op in ops for value in self._seen_by(op, back, carried)))

    def _partial(self, name: Name, after_loop: bool) -> _Partial | None:
        return (self.lasts.get(name) if after_loop else None) or self.partials.get(name)

    def _compute(self, op: Operation) -> None:
        found = [self._partial(name, is_outside(self.loop, op)) for name in op.operands]
        moment, *rest = {each.moment for each in found if each}
        if rest:
            raise NotModelled
        operands = [each.term if each else self._other(name) for name, each in zip(op.operands, found)]
        for name, term in (op.meaning or {}).items():
            if is_op(term, "addi") and term.data.flags:
                term = self.flagged[op] = lanewise(op_on("addi"), *term.args)
            self.partials[name] = _Partial(substitute(term, operands), moment)

    def _other(self, name: Name) -> Term:
        if name.literal:
            return name.literal.term
        return self.others.setdefault(name, variable(len(self.own) + len(self.others), type_of(name).bits))

    def _pass_on(self, branch: Operation, pairs: Sequence[tuple[Name, Name]]) -> None:
        """On any other way into the block, its arguments have nothing to do with the accumulators."""
        for name, argument in pairs:
            if found := self._partial(name, argument.block not in self.loop.body):
                if argument in self.partials:
                    raise NotModelled
                self.partials[argument] = _Partial(found.term, (branch, argument.block, found.moment))
                self.handed.add((branch, argument))

    def _seen_by(self, op: Operation, back: Edge, carried: set[Name]) -> list[Value]:
        """The partial sums that the op does more with than to add them up or hand them on."""
        read = [(name, is_outside(self.loop, op)) for name in op.operands]
        if op.name in BRANCHES or op is back.op:
            pairs = handed_on(op) if op.name in BRANCHES else zip(op.operands, self.loop.carried)
            read = [
                (name, argument.block not in self.loop.body)
                for name, argument in pairs
                if (op, argument) not in self.handed and not (op is back.op and argument in carried)
            ]
        elif op.results and op.results[0] in self.partials and op.meaning:
            return []
        return [Value(found.term, type_of(name)) for name, outside in read if (found := self._partial(name, outside))]

    def readers_of_lanes(self) -> list[list[frozenset[int]]]:
        """For each lane of each accumulator, the lanes of the seen values that depend on it."""
        circuit, readers = Circuit(), defaultdict(set)
        lanes = [[circuit.cone(word)[0] for word in split(wires, WORD)] for wires in circuit.expand(self.own)]
        seen = circuit.expand(expanded([term for term, _ in self.seen]))
        for number, word in enumerate(word for wires in seen for word in split(wires, WORD)):
            for cell in circuit.cone(word):
                readers[cell].add(number)
        return [[frozenset(readers[cell]) for cell in own] for own in lanes]

    def ignores_moves(self, sums: Sums, chosen: Sequence[int], prove: Prover) -> bool:
        kept = [Value(term, self.types[n]) for n, term in enumerate(self.following) if n not in chosen]
        totals = [Value(term, Type(I32)) for term in sums.packed([self.following[n] for n in chosen])]
        moved = dict(zip(chosen, sums.unpacked(sums.packed([self.own[n] for n in chosen]))))
        inputs = [*(moved.get(n, x) for n, x in enumerate(self.own)), *self.others.values()]
        types = (*self.types, *map(type_of, self.others))
        before = Program(types, (*self.seen, *kept, *totals), maybe_poison=frozenset(range(len(types))))
        return prove(before, before.with_roots([substitute(root, inputs) for root in before.roots]))
