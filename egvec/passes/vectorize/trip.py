"""What one trip of a vector loop has to compute, as a program with no loop, and how that is wired to the old loop.

The program's inputs are the runs of bytes that the rounds load, with the values that they are given. Its outputs are
what they store and carry on. Counters and addresses are no part of it. This is trusted.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from egvec.analysis.addresses import Addresses
from egvec.analysis.running_sums import with_plain_sums
from egvec.graphs import reachable
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Name
from egvec.ir.loops import Loop, passed_on
from egvec.ir.ops import is_op, op_on
from egvec.ir.program import Program, Value
from egvec.ir.scalars import apply, both
from egvec.ir.terms import Term, concat, const, lanewise, part, rebuild, split_bits, transform, variable, walk
from egvec.ir.types import I8, I64, Type, flat, integer
from egvec.ir.vector_loop import (
    TRIP,
    AddressOf,
    Bytes,
    Carried,
    Own,
    Pointer,
    Roles,
    Source,
    VectorLoop,
    type_of_source,
)
from egvec.passes.vectorize.executor import Symbolic, is_integer
from egvec.passes.vectorize.indices import Address
from egvec.passes.vectorize.memory import Refused
from egvec.passes.vectorize.overlap import are_apart
from egvec.passes.vectorize.rounds import MOST_STEPS, Rounds, Unroller
from egvec.passes.vectorize.spans import loaded_spans, stored_values

_LONG_SUM = 8  # Bytes that are loaded for each result, from which on the results are taken to be sums.
_MOST_IN_TURN = 8  # Rounds, where a float is carried through each in turn. More would only leave more to the old loop.
_PIXEL, _MOST_RESULTS = 12, 256  # Up to so many results of a round may be channels, which a trip keeps apart.
_SIDE_BY_SIDE = 4  # Carried floats, from which on they share a vector.


@dataclass
class Trip:
    loop: VectorLoop
    program: Program
    inputs: list[Source]  # Of the program.
    roles: Roles
    steps: int  # The ops that its rounds run through.
    scratch: list[Name]  # The local arrays that no round leaves anything in.
    reloaded: list[Name]  # The pointers and bounds that the old loop loads in each round.
    in_turn: int  # The most float ops that it must do one after another, on what the last trip left.


def trip_of(loop: Loop, addresses: Addresses, register_bits: int, most_entries: int) -> Trip:
    """Raises `Refused` if the loop cannot be run on symbols."""
    unroller = Unroller(addresses.kernel, loop, most_entries)
    one = unroller.rounds(1)
    least, scratch = unroller.least_rounds(one), list(_scratch(loop, one))
    count = _rounds_in_a_trip(one, scratch, least.data if least.kind == "const" else None, register_bits // 8)
    rounds = unroller.rounds(count) if count > 1 else one
    # These are in the first run's inputs.
    least, is_counted = transform([least, one.executor.predicates.hold(least)], partial(_carried_over, one, rounds))
    trips = apply("divui", least, const(count, 64))
    is_linear = both(is_counted, rounds.executor.predicates.hold(trips))
    return _Wiring(loop, rounds, scratch, register_bits).trip(trips, is_linear, addresses)


def _carried_over(old: Rounds, new: Rounds, term: Term) -> Term:
    return new.executor.sources.term(old.executor.sources[term.data]) if term.kind == "input" else term


def _scratch(loop: Loop, one: Rounds) -> Iterator[Name]:
    """The local arrays that only the loop uses, and in which a round reads only what it has written."""
    memory = one.executor.memory
    loaded = {place.root for place, _ in memory.loads.values()}
    kept = (*map(one.executor.value, _live(loop)), *one.following.values())
    leaving = {value.root for value in kept if isinstance(value, Address)}
    for root in dict.fromkeys(place.root for place in memory.bytes_touched()):
        if root.definer and root.definer.name == "alloca":
            users = reachable(root.users, lambda op: op.results[0].users if op.stride else ())
            marks = {op for op in users if "@llvm.lifetime." in op.attributes.get("text", "")}
            is_inside = all(op.stride or op.block in loop.body for op in users - marks)
            if is_inside and root not in loaded | leaving:
                yield root
            elif root.block in loop.body or any(op.block in loop.body for op in marks):
                raise Refused("a local array is read before it is written")


def _live(loop: Loop) -> list[Name]:
    """Its values that the code after it reads."""
    own = [name for block in loop.body for name in (*block.arguments, *(n for op in block.ops for n in op.results))]
    ends = (block.ops[-1] for block in loop.body)
    passed = {
        name
        for op in ends
        for after, names in zip(op.successors, passed_on(op))
        if after not in loop.body
        for name in names
    }
    return [
        name
        for name in own
        if not name.literal
        and (name in passed or any(op.block not in loop.body for op in name.users))
        and name.source
        and name.source.startswith("%")
    ]


def _rounds_in_a_trip(one: Rounds, scratch: Sequence[Name], known: int | None, size: int) -> int:
    """Enough for like results to fill registers: as their narrowest lanes, or as words where each is a long sum."""
    loads = [term.bits // 8 for term in one.executor.memory.loads]
    totals = set(map(one.executor.term, one.following.values()))  # One may also be kept up to date in memory.
    stored = [value for _, _, value in stored_values(one.executor.memory, scratch, size) if value.term not in totals]
    results = sum(type.lanes for _, type in stored) or len(one.carried)
    if not (loads and results):
        raise Refused("it has no data to work on")
    widths, are_sums = [type.element.width // 8 for _, type in stored], sum(loads) >= _LONG_SUM * results
    lanes = size // min([4, *widths] if are_sums else [*loads, *widths]) * (1 if stored or are_sums else 2)
    alike = min(_kinds_of(stored).values()) if 1 < results <= _PIXEL and stored and not are_sums else results
    count = min(lanes // math.gcd(lanes, alike), max(lanes // math.gcd(lanes, results), _MOST_RESULTS // results))
    if are_sums and not all(map(is_integer, one.carried)):
        count = min(count, _MOST_IN_TURN)
    most = MOST_STEPS // one.executor.steps
    if known is not None and known <= min(most, 2 * count):
        return known
    count = 1 << min(count, most, known or count).bit_length() - 1
    whole = math.lcm(count, one.executor.predicates.period)
    return whole if whole <= min(most, known or most, _MOST_RESULTS) else count


def _kinds_of(values: Sequence[Value]) -> Counter[int]:
    """How many lanes are computed in each way."""
    lanes = [lane for term, type in values for lane in split_bits(term, type.element.width)]
    kinds, numbers = dict[Term, int](), dict[object, int]()
    for term in walk(lanes):
        kind = (term.data, *(kinds[arg] for arg in term.args)) if term.kind != "input" else ()
        kinds[term] = numbers.setdefault(kind, len(numbers))
    return Counter(kinds[lane] for lane in lanes)


class _Wiring:
    def __init__(self, loop: Loop, rounds: Rounds, scratch: list[Name], register_bits: int) -> None:
        self.loop, self.rounds, self.scratch, self.register_bits = loop, rounds, scratch, register_bits
        self.executor, self.sources = rounds.executor, rounds.executor.sources
        self.outputs: list[Value] = []
        self.totals: set[int] = set()
        self.carried: list[Carried] = []
        self.views: dict[Term, tuple[Source, int]] = {}  # An input of the rounds, as the bits of one of the program's.
        self.finals: dict[Term, Term] = {}  # What is known of a value of the last round, after the loop.

    def trip(self, trips: Term, is_linear: Term, addresses: Addresses) -> Trip:
        memory, rounds = self.executor.memory, self.rounds
        stores, last = [], dict[Bytes, Value]()
        loaded = {place for place, _ in memory.loads.values()}
        for place, offset, value in stored_values(memory, self.scratch, self.register_bits // 8):
            if value.type.lanes == 1 and place not in loaded and self._stands_still(place.offset.term):
                last[Bytes(place.pointer, offset, value.type)] = value
            else:
                stores.append((place, offset, value))
        self.outputs += [value for _, _, value in stores]
        live = {name: self.executor.value(name) for name in _live(self.loop)}
        self._carry([*map(self.executor.term, live.values()), *(value.term for value in last.values())])
        resumed = {name: self._final(name, value) for name, value in rounds.following.items()}
        after = {name: self._final(name, value) for name, value in live.items()}
        last = {at: Value(self._at_the_end(*value), value.type) for at, value in last.items()}
        for term, span in loaded_spans(memory).items():
            whole = Bytes(span.place.pointer, span.start, Type(I8, (span.stop - span.start,)), span.has_gaps)
            self.views[term] = whole, 8 * (memory.loads[term][1] - span.start)
        places = {place for place in memory.bytes_touched() if place.root not in self.scratch}
        if any(self._is_carried(term) for place in places for term in walk([place.offset.term])):
            raise Refused("an address depends on the rounds before")
        changed = {place for place, _ in memory.written}
        is_safe = both(is_linear, are_apart(memory, changed, trips, addresses))
        written = [Bytes(place.pointer, offset, value.type) for place, offset, value in stores]
        loop = VectorLoop(
            self.loop,
            rounds.latch,
            rounds.count,
            self.sources,
            trips,
            is_safe,
            rounds.is_done,
            frozenset(place.pointer for place in places - changed if self._stands_still(place.offset.term)),
            self.carried,
            written,
            last,
            resumed,
            after,
        )
        program, inputs = self._program()
        steady = frozenset(
            number
            for number, each in enumerate(inputs)
            if isinstance(each, Name | AddressOf) or (isinstance(each, Bytes) and each.base in loop.steady)
        )
        carried = frozenset(number for number, each in enumerate(inputs) if isinstance(each, Own) and each != TRIP)
        roles = Roles(steady, carried, frozenset(self.totals))
        reloaded = self._reloaded([trips, *(self.executor.term(Address(place.root, place.offset)) for place in places)])
        return Trip(loop, program, inputs, roles, self.executor.steps, self.scratch, reloaded, self._in_turn())

    def _reloaded(self, terms: list[Term]) -> list[Name]:
        """The loads of the old loop that those depend on."""
        names = self.sources.read_by(*terms)
        operands = {op.results[0]: op.operands for op in self.executor.hoisted}
        below = reachable((name for name in names if isinstance(name, Name)), lambda name: operands.get(name, ()))
        return [op.results[0] for op, size in self.executor.hoisted.items() if size and op.results[0] in below]

    def _stands_still(self, offset: Term) -> bool:
        return all(isinstance(each, Name) for each in self.sources.read_by(offset))

    def _is_carried(self, term: Term) -> bool:
        return term in self.rounds.carried.values()

    def _result(self, value: Value, type: Type) -> Term:
        self.outputs.append(value)
        return self.sources.term(Own("result", len(self.outputs) - 1, type))

    def _own(self, type: Type) -> Own:
        """The next value that the vector loop carries."""
        return Own("carried", len(self.carried), type)

    def _carry(self, live: list[Term]) -> None:
        rounds, term = self.rounds, self.executor.term
        following = {name: term(rounds.following[name]) for name in rounds.carried}
        following = dict(zip(following, with_plain_sums(list(following.values()), ())))
        alike = defaultdict[object, list[Name]](list)
        for name, old in rounds.carried.items():
            rest = [each for other, each in following.items() if other is not name]
            rest += [
                *(value.term for value in self.outputs),
                *(each for each in live if each is not term(rounds.following[name])),
            ]
            if (
                is_integer(name)
                and type_of(name).bits >= 8
                and (added := _added_to(old, following[name]))
                and old not in walk(rest)
            ):
                self._carry_total(name, added)
            else:
                is_float = not is_integer(name) and type_of(name).shape is None
                alike[(name.type, len(walk([following[name]])) // 8) if is_float else name].append(name)
        for names in alike.values():
            for group in [names] if len(names) >= _SIDE_BY_SIDE else [[name] for name in names]:
                self._carry_together(group)

    def _carry_total(self, name: Name, added: Term) -> None:
        element = type_of(name).element
        type, add = flat(element, self.register_bits // element.width), op_on("addi", element)
        self.totals.add(len(self.outputs))
        lanes = lanewise(add, self.sources.term(self._own(type)), self._result(Value(added, type_of(name)), type))
        self.carried.append(Carried(Value(const(0, type.bits), type), lanes))
        while lanes.bits > element.width:
            lanes = lanewise(add, *split_bits(lanes, lanes.bits // 2))
        first, last = (self.executor.term(each[name]) for each in (self.rounds.firsts, self.rounds.following))
        self.finals[last] = lanewise(add, first, lanes)

    def _carry_together(self, names: list[Name]) -> None:
        firsts, following = (
            [self.executor.term(each[name]) for name in names] for each in (self.rounds.firsts, self.rounds.following)
        )
        one = type_of(names[0])
        type = flat(one.element, len(names)) if names[1:] else one
        own, result = self._own(type), self._result(Value(concat(*following), type), type)
        self.carried.append(Carried(Value(concat(*firsts), type), result))
        for number, name in enumerate(names):
            self.views[self.rounds.carried[name]] = own, number * one.bits
            self.finals[following[number]] = part(result, number * one.bits, one.bits)

    def _final(self, name: Name, value: Symbolic) -> Value | Pointer:
        if isinstance(value, Address):
            return Pointer(value.root, self._at_the_end(value.offset.term, Type(I64)))
        return Value(self._at_the_end(self.executor.term(value), type_of(name)), type_of(name))

    def _at_the_end(self, term: Term, type: Type) -> Term:
        """What is made from data is a result of the body."""
        if term not in self.finals:
            is_data = any(each in self.executor.memory.loads or self._is_carried(each) for each in walk([term]))
            self.finals[term] = self._result(Value(term, type), type) if is_data else term
        return self.finals[term]

    def _program(self) -> tuple[Program, list[Source]]:
        inputs: dict[Source, int] = {}

        def renumbered(term: Term) -> Term:
            source, start = self.views.get(term) or (self.sources[term.data], 0)
            return part(variable(inputs.setdefault(source, len(inputs)), type_of_source(source).bits), start, term.bits)

        roots = with_plain_sums([value.term for value in self.outputs], ())
        done: dict[Term, Term] = {}
        for term in walk(roots):  # Not by `transform`: loads side by side become one of the new inputs.
            done[term] = renumbered(term) if term.kind == "input" else rebuild(term, [done[arg] for arg in term.args])
        outputs = (Value(done[root], value.type) for root, value in zip(roots, self.outputs))
        return Program(tuple(map(type_of_source, inputs)), tuple(outputs), exact_nans=True), list(inputs)

    def _in_turn(self) -> int:
        depths = dict.fromkeys((term for name, term in self.rounds.carried.items() if not is_integer(name)), 0)
        for term in walk(value.term for value in self.outputs) if depths else ():
            if below := [depths[arg] for arg in term.args if arg in depths]:
                depths[term] = max(below) + is_op(term, "addf", "subf", "mulf", "fma", "other")
        return max(depths.values(), default=0)


def _added_to(start: Term, total: Term) -> Term | None:
    """What a chain of adds puts on top of `start`, if nothing else in it reads that."""
    reads = {start}
    for term in walk([total]):
        if not reads.isdisjoint(term.args):
            reads.add(term)
    addends, add = [], op_on("addi", integer(total.bits))
    while total is not start:
        inside = [arg for arg in total.args if arg in reads]
        if len(inside) != 1 or not is_op(total, "addi", "subi") or total.lanes > 1:
            return None
        other = total.args[inside[0] is total.args[0]]
        if is_op(total, "subi") and inside[0] is not total.args[0]:
            return None
        addends.append(apply("subi", const(0, total.bits), other) if is_op(total, "subi") else other)
        total = inside[0]
    return reduce(partial(lanewise, add), reversed(addends)) if addends else None
