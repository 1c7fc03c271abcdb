"""Runs some rounds of a loop, from the start of any trip. It finds the loop's counters first, and how often it runs."""

from dataclasses import dataclass

from egvec.ir.dataflow import made_by, type_of
from egvec.ir.kernel import Block, Kernel, Name, Operation
from egvec.ir.loops import Loop, passed_on
from egvec.ir.scalars import apply, compare, negated, select, widened
from egvec.ir.terms import Term, const
from egvec.ir.vector_loop import AddressOf, Sources
from egvec.passes.vectorize.executor import Executor, Scope, Symbolic, is_integer
from egvec.passes.vectorize.indices import Address, Index
from egvec.passes.vectorize.invariants import invariants_of
from egvec.passes.vectorize.memory import Refused
from egvec.passes.vectorize.predicates import indexing_ops

MOST_STEPS = 17_000  # Ops that a trip may run through.
_NEGATED = {"lt": "ge", "ge": "lt", "le": "gt", "gt": "le", "eq": "ne", "ne": "eq"}
_SWAPPED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


@dataclass
class Rounds:
    executor: Executor  # As the last round has left it.
    latch: Block
    count: int
    firsts: dict[Name, Symbolic]  # What the loop starts from.
    carried: dict[Name, Term]  # Of those, the ones that are no counters: each as an input.
    following: dict[Name, Symbolic]  # What the next round would be given.
    is_done: Term


def _may_be_loaded(name: Name, kernel: Kernel) -> bool:
    """By itself, or as a phi."""
    return name.definer.name == "load" if name.definer else name.block is not kernel.body[0]


class Unroller:
    """Of a loop with one way in, whose one way out is a branch at its end."""

    def __init__(self, kernel: Kernel, loop: Loop, most_entries: int) -> None:
        self.loop, self.most_entries = loop, most_entries
        latches = [block for block in loop.predecessors if block in loop.body]
        exits = [
            block
            for block in loop.body
            for after in block.successors
            if after not in loop.body and after.ops[0].name != "unreachable"
        ]
        if not (edges := loop.edges()) or exits != latches or latches[0].ops[-1].name != "llvm.cond_br":
            raise Refused("it does not have one way in, and one way out at its end")
        self.entry, self.back = edges[0].op, edges[1].op
        self.repeats_if = self.back.successors[0] is loop.first
        self.hoisted = invariants_of(loop, edges[1])
        others = (block for block, loops in kernel.loops.items() if loops and loop.first not in loops[-1].body)
        self._scope = Scope(self.hoisted, set(others), indexing_ops(loop, self.back))
        # What one round reloads for the next. A test shows that the first round is given the same.
        self._reloaded = {
            name: later
            for number, name in enumerate(loop.first.arguments)
            if (later := edges[1].value(number)).definer and self.hoisted.get(later.definer)
            if name.spelled_type == "ptr" or _may_be_loaded(edges[0].value(number), kernel)
        }
        self._probe = self._new()
        self._steps = self._counters()

    def _new(self) -> Executor:
        return Executor(self.loop.body, MOST_STEPS, self.most_entries, self._scope)

    def _passed(self, branch: Operation, executor: Executor) -> dict[Name, Symbolic]:
        passed = passed_on(branch)[branch.successors.index(self.loop.first)]
        return dict(zip(self.loop.first.arguments, map(executor.value, passed)))

    def _round(self, executor: Executor, given: dict[Name, Symbolic]) -> dict[Name, Symbolic]:
        executor.values.update(given)
        if (latch := self.back.block) is not self.loop.first:
            executor.values.update(zip(latch.arguments, executor.run(self.loop.first, latch)))
        executor.run_ops(latch)
        return self._passed(self.back, executor)

    def _counters(self) -> dict[Name, Index]:
        """What a round adds to each value that grows by the same in every one.

        The step is exact in a reading if the sum is: so, by induction, is the counter, if its start is.
        """
        executor, given = self._probe, dict[Name, Symbolic]()
        for name in self.loop.first.arguments:
            if name in self._reloaded:
                given[name] = executor.value(self._reloaded[name])
            elif name.spelled_type == "ptr":
                given[name] = Address(name, Index.of_number(0, 64))
            elif not name.type:
                raise Refused(f"it carries a value of type {name.spelled_type}")
            else:
                term = executor.sources.term(name)
                # With 64 bits, both readings are the same polynomial.
                given[name] = Index.of_term(term)._replace(is_unsigned=term.bits == 64) if is_integer(name) else term
        steps = {}
        for name, value in self._round(executor, given).items():
            step = None
            if name in self._reloaded:
                continue
            if isinstance(value, Address) and value.root is name:
                step = value.offset
            elif isinstance(value, Index) and isinstance(old := given[name], Index):
                step = value.plus(old, -1)
                is_exact = value.constant == step.constant
                step = step._replace(is_signed=is_exact and value.is_signed, is_unsigned=is_exact and value.is_unsigned)
            if step and self._is_invariant(step.term, executor.sources):
                steps[name] = step
            elif not name.type:
                raise Refused("a pointer does not step evenly")
        return steps

    def _is_invariant(self, term: Term, sources: Sources) -> bool:
        return all(
            isinstance(name, Name) and (name.block not in self.loop.body or name.definer in self.hoisted)
            for name in sources.read_by(term)
        )

    def rounds(self, count: int) -> Rounds:
        executor = self._new()
        for source in self._probe.sources:  # The steps are in terms of these.
            executor.sources.term(source)
        firsts, given, carried = self._passed(self.entry, executor), dict[Name, Symbolic](), {}
        done = executor.trip.times(Index.of_number(count, 64))
        for name, first in firsts.items():
            step = self._steps.get(name)
            if name in self._reloaded:
                given[name] = executor.value(self._reloaded[name])
                executor.predicates.tests.append(compare("eq", executor.term(first), executor.term(given[name])))
            elif step and isinstance(first, Address):
                given[name] = Address(first.root, first.offset.plus(done.times(step)))
            elif step and isinstance(first, Index):
                readings = first.is_signed and step.is_signed, first.is_unsigned and step.is_unsigned
                given[name] = first.plus(done.times(step)).exact(*readings)
        for name in (name for name in firsts if name not in given):
            if extended := self._extended(name, firsts, given, executor):
                given[name] = extended
            else:
                given[name] = carried[name] = executor.sources.term(name)
        for _ in range(count):
            given = self._round(executor, given)
        repeats = executor.term(executor.value(self.back.operands[0]))
        is_done = negated(repeats) if self.repeats_if else repeats
        return Rounds(executor, self.back.block, count, firsts, carried, given, is_done)

    def _extended(
        self, name: Name, firsts: dict[Name, Symbolic], counters: dict[Name, Symbolic], executor: Executor
    ) -> Index | None:
        """Its value, if it is a wider copy of a counter. LLVM carries one to compare an `unsigned` with a `long`."""
        later = dict(zip(self.loop.first.arguments, passed_on(self.back)[not self.repeats_if]))
        op, operands = made_by(later[name])
        for narrow in (each for each in self._steps if op and op.name == "extui" and later[each] is operands[0]):
            first, counter = firsts[narrow], counters[narrow]
            is_copy = widened(executor.term(first), type_of(name).bits) is executor.term(firsts[name])
            if op and is_copy and isinstance(counter, Index):
                return executor.predicates.applied(op._replace(flags=()), counter)
        return None

    def least_rounds(self, one: Rounds) -> Term:
        """How many the loop is sure to run, from a single round. With the usual tests that is all of them."""
        executor, condition = one.executor, self.back.operands[0]
        test, (op, operands) = condition.definer, made_by(condition)
        if op and op.name == "cmpi":
            predicate = op.params[0]
        elif test and test.name == "icmp":
            predicate, operands = test.attributes["text"].partition(" ptr ")[0].split()[-1], test.operands
        else:
            raise Refused("it does not end by a count")
        sides = [self._by_round(executor.value(name), executor) for name in operands]
        order = predicate[-2:] if self.repeats_if else _NEGATED[predicate[-2:]]
        if not sides[0][1]:
            sides, order = sides[::-1], _SWAPPED[order]
        (first, step), (bound, bound_step) = sides
        if bound_step or not step or order not in (("ne", "lt", "le") if step > 0 else ("ne", "gt", "ge")):
            raise Refused("it does not end by a count")
        # So many tests pass, as none of the values before the bound is the bound or wraps round.
        distance = widened((bound.plus(first, -1) if step > 0 else first.plus(bound, -1)).term, 64)
        is_strict = order in ("lt", "gt")
        passes = apply("divui", apply("subi", distance, const(is_strict, 64)), const(abs(step), 64))
        if order == "ne":
            return apply("addi", passes, const(1, 64))
        starts = compare(predicate[0] + order, first.term, bound.term)
        return select(starts, apply("addi", passes, const(2, 64)), const(1, 64))

    def _by_round(self, value: Symbolic, executor: Executor) -> tuple[Index, int]:
        """Its value in the first round, and its constant step."""
        if isinstance(value, Address):
            value = Index.of_term(executor.sources.term(AddressOf(value.root))).plus(value.offset)
        linear = value.by_trip() if isinstance(value, Index) else None
        if not linear or linear[1].varying or not self._is_invariant(linear[0].term, executor.sources):
            raise Refused("it does not end by a count")
        return linear[0], linear[1].constant
