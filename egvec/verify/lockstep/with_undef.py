"""Walks two functions of LLVM IR in step as `Lockstep` does, with what LLVM adds: promises, `undef`, and NaNs' bits.

Each use of `undef` may see another value, so `x + x` may be odd where `x << 1` is not. A proof gives each unknown one
value. That is enough for a new value which looks at each only once, as the old function may then see the same each
time. Any other must be made by the same op as the old value is, from operands for which that holds in turn.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, Self

from egvec.graphs import reachable
from egvec.ir.floats import infinity
from egvec.ir.kernel import Block, Name, Operation
from egvec.ir.nans import is_copy, makes_nans, with_signalling_nans, with_signalling_results
from egvec.ir.ops import definition, is_op
from egvec.ir.terms import Term, lanes_of, pieces, split_lanes, substitute, transform, walk
from egvec.ir.types import ones
from egvec.verify.lockstep.walk import Lockstep, Traps
from egvec.verify.verdicts import Undecided


class UndefReads(NamedTuple):
    """The lanes that may be `undef` which a value reads at all, and which it reads more than once, as bit sets."""

    once: int = 0
    again: int = 0
    frozen: frozenset[tuple[Name, int]] = (
        frozenset()
    )  # Those under each freeze, which reads them once for all its users.

    def plus(self, other: UndefReads) -> UndefReads:
        frozen, seen, again = self.frozen | other.frozen, self.once | other.once, self.once & other.once
        for _, lanes in frozen:
            seen, again = seen | lanes, again | seen & lanes
        return UndefReads(self.once | other.once, self.again | other.again | again, frozen)


def promises_of(attributes: dict[str, str]) -> set[str]:
    return set(attributes.get("promises", "").split(";")) - {""}


def gained(old: set[str], new: set[str]) -> str:
    """A promise that only the new function makes, in the user's words. Of alignments, the largest."""
    promise = max(new - old, key=lambda each: (len(each), each), default="")
    return promise.rpartition("@")[0].partition(" !")[0]


class LlvmLockstep(Lockstep):
    exact_nans = True
    chooses_nans = True  # Whether each op that makes a NaN is free to choose its bits.

    def __init__(self) -> None:
        super().__init__()
        self._makers: dict[Name, Operation] = {}  # The op that makes each modelled value.
        self._looks: dict[Name, UndefReads] = {}
        self._lanes: dict[Term, int] = {}  # The first bit in `UndefReads` of each unknown.
        self._owners: list[str] = []  # The name for each bit.
        self._doubts: dict[Term, str] = {}  # The message for each new trap that `undef` may set off.
        self._compared: set[tuple[Name, Name]] = set()
        self._old_terms: set[Term] = set()
        self._has_extrema = False
        self._observed: set[Operation] = set()

    def of(self, before: list[Block], after: list[Block]) -> Self:
        if not self.chooses_nans:
            return super().of(before, after)
        self._has_extrema = any(is_op(term, "minnumf", "maxnumf") for _, term in _meanings(after))
        observed = [_observed(body) for body in (before, after)]
        self._observed = set.union(*observed) if observed[1] else set()  # Alone, the old one may make each quiet.
        super().of(before, after)
        for term, excuses in self.hazards:
            if term in self._doubts and term not in excuses:
                raise Undecided(self._doubts[term])
        if any(makes_nans(term) for _, term in _meanings(before)) and not _payloads(after) <= _payloads(before, True):
            raise Undecided("it has a constant NaN that the old function's arithmetic need not give")
        old, new = (Counter(lane for node in nodes for lane in self._lanes_made(node)) for nodes in observed)
        if any(count > max(1, old[lane]) for lane, count in new.items()):
            raise Undecided("it makes one float twice and reads the bits, which may differ for a NaN or a zero")
        return self

    def _lanes_made(self, node: Operation) -> Iterator[Hashable]:
        """Each lane that the op computes, as its op and its set of operands. A proof gives equal ones the same bits."""
        operands = [self._terms.get(name) for name in node.operands]
        for term in node.meaning.values() if node.meaning and None not in operands else ():
            if (made := substitute(term, operands)).kind == "lanewise":  # type: ignore[arg-type]
                yield from ((lane.data.name, frozenset(lane.args)) for lane in split_lanes(made, 1))

    def _alike(self, was: Operation, now: Operation) -> bool:
        if promise := gained(promises_of(was.attributes), promises_of(now.attributes)):
            raise Undecided(f"{now} has gained `{promise}`")
        return super()._alike(was, now)

    def _attributes(self, node: Operation) -> dict[str, str]:
        return super()._attributes(node) | dict.fromkeys(("promises", "noundef"), "")

    def _receive(self, owner: Block | Operation, old: Sequence[Name], new: Sequence[Name], what: str) -> None:
        self._share(old, new, what)

    def _run(self, node: Operation, is_old: bool) -> list[Term]:
        traps = super()._run(node, is_old)
        for name in node.meaning or ():
            term = self._terms[name]
            if self._has_extrema and is_op(term, "minnumf", "maxnumf"):
                self._terms[name] = with_signalling_nans(term)
            elif node in self._observed and makes_nans(term):
                self._terms[name] = with_signalling_results(term)
            self._old_terms.update(source for source, _, _ in pieces(self._terms[name]) if is_old)
            self._makers[name], self._looks[name] = node, self._looks_of_op(node)
        if not is_old and node.name == "llvm.implied":
            return []
        for trap in () if is_old else traps:
            looks = self._looks[node.results[0]]
            if doubt := looks.once if node.name == "llvm.defined" else looks.again:
                self._doubts[trap] = f"{self._owner(doubt)} may be undef, and {node} may then be undefined"
        return traps

    def _freeze(self, node: Operation, old: Block, frozen: Counter[Term]) -> None:
        """The old function cannot be taken to freeze what it does not compute. But a value refines itself frozen."""
        [operand], [result] = node.operands, node.results
        computed = {source for source, _, _ in pieces(self._term(operand)) if source.args}
        if node.block is old or computed <= self._old_terms:
            return super()._freeze(node, old, frozen)
        looks = self._looks_of(operand)
        self._terms[result] = self._terms[operand]
        self._looks[result] = UndefReads(
            0, looks.again, looks.frozen | ({(result, looks.once)} if looks.once else set())
        )

    def _looks_of_op(self, node: Operation) -> UndefReads:
        total = UndefReads()
        for name in node.operands:
            total = total.plus(self._looks_of(name))
        if node.name in ("llvm.extractelement", "llvm.shufflevector") and not (total.again or total.frozen):
            return self._looks_at(self._terms[node.results[0]]) or total
        return total

    def _looks_of(self, name: Name) -> UndefReads:
        return self._looks[name] if name in self._looks else self._looks_at(self._terms.get(name)) or UndefReads()

    def _looks_at(self, term: Term | None) -> UndefReads | None:
        """The lanes that a term reads, if it only moves lanes of unknowns. None for any other term."""
        parts = pieces(term) if term else []
        if any(source.kind not in ("input", "const", "poison") for source, _, _ in parts):
            return None
        lanes = 0
        for source, start, length in parts:
            if source.kind == "input" and source.data in self.unknowns.doubtful:
                unknown = self.unknowns.all[source.data]
                if source not in self._lanes:
                    self._lanes[source] = len(self._owners)
                    self._owners += [unknown.label] * unknown.type.lanes
                width = unknown.type.element.width
                lanes |= ones(length // width) << self._lanes[source] + start // width
        return UndefReads(lanes)

    def _owner(self, lanes: int) -> str:
        return self._owners[lanes.bit_length() - 1]

    def _compare_one(self, was: Name, now: Name, node: Operation, excuses: Traps) -> None:
        pending, seen = [(was, now)], set[tuple[Name, Name]]()
        while pending:
            if (pair := pending.pop()) in seen or pair in self._compared:
                continue
            seen.add(pair)
            old, new = pair
            if again := self._looks_of(new).again:
                if not (operands := self._paired_operands(old, new)):
                    raise Undecided(f"{self._owner(again)} may be undef, and {new.text} uses it more than once")
                pending += operands
                continue
            super()._compare_one(old, new, node, excuses)
        if self._terms.get(was) is self._terms.get(now):
            self._compared |= seen

    def _paired_operands(self, was: Name, now: Name) -> list[tuple[Name, Name]]:
        """The operands of the two values in pairs, if one op makes both, with no more flags in the new function."""
        old, new = self._makers.get(was), self._makers.get(now)
        if not (old and new and old.meaning and new.meaning):
            return []
        meanings = old.meaning[was], new.meaning[now]
        types = [[each.type for each in op.operands] for op in (old, new)]
        if types[0] != types[1] or len(set(transform(meanings, _without_flags))) > 1:
            return []
        if not _flags(meanings[1]) <= _flags(meanings[0]):
            return []
        orders = [list(zip(old.operands, new.operands))]
        if meanings[0].kind == "lanewise" and definition(meanings[0].data).commutative and _is_plain(meanings[0]):
            orders.append(list(zip(old.operands, new.operands[::-1])))
        return max(orders, key=lambda pairs: sum(self._terms[a] is self._terms[b] for a, b in pairs))


def _meanings(body: list[Block]) -> Iterator[tuple[Operation, Term]]:
    return ((node, term) for block in body for node in block.ops for term in (node.meaning or {}).values())


def _observed(body: list[Block]) -> set[Operation]:
    """The ops that are free to choose a NaN, or the sign of a zero, and whose choice another op can tell."""
    makers = {node.results[0]: (node, term) for node, term in _meanings(body)}

    def copied(name: Name) -> list[Name]:
        return makers[name][0].operands if name in makers and is_copy(makers[name][1]) else []

    read = (name for node, term in makers.values() if _tells_nans_apart(node, term) for name in node.operands)
    floats = (name for name in read if name.type and name.type.element.is_float)
    sources = (makers[name] for name in reachable(floats, copied) if name in makers)
    in_words = {node for node, term in makers.values() if makes_nans(term) and _is_read_as_bits(node.results[0])}
    return {node for node, term in sources if makes_nans(term) or "nsz" in _flags(term)} | in_words


def _is_read_as_bits(name: Name) -> bool:
    """Assembly may give a float as an integer, with no bitcast. More of its arithmetic takes that as a float again."""
    is_integer = bool(name.type and not name.type.element.is_float)
    return is_integer and not all(any(map(makes_nans, user.terms)) for user in name.users)


def _payloads(body: list[Block], may_be_quieted: bool = False) -> set[float]:
    """The mantissas of its constant NaNs, as fractions. That of the usual NaN is a half, and is left out."""
    found = set()
    for node, term in _meanings(body):
        if node.is_literal and (type := node.results[0].type) and type.element.is_float:
            constants = (source for source, _, _ in pieces(term) if source.kind == "const")
            lanes = [lane for constant in constants for lane in lanes_of(constant, type.element.width)]
            whole = 1 << type.element.format.mantissa
            found |= {
                lane % whole / whole for lane in lanes if lane & ones(type.element.width - 1) > infinity(type.element)
            }
    return (found | {each % 0.5 + 0.5 for each in found if may_be_quieted}) - {0.5}


def _tells_nans_apart(node: Operation, meaning: Term) -> bool:
    return node.name in ("llvm.bitcast", "llvm.within") or is_op(meaning, "copysign", "minnumf", "maxnumf")


def _is_plain(meaning: Term) -> bool:
    """Whether it is one op on its two operands."""
    return all(arg.kind == "input" for arg in meaning.args)


def _flags(meaning: Term) -> set[str]:
    return {flag for term in walk([meaning]) if term.kind == "lanewise" for flag in term.data.flags}


def _without_flags(term: Term) -> Term:
    return Term(term.kind, term.data._replace(flags=()), term.args, term.bits) if term.kind == "lanewise" else term
