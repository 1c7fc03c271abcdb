"""Walks two functions in step. What egvec does not model must be the same in both, and is a cut: the values that flow
into it are compared, and those that come out are unknowns that both sides share.

    %x = vector.load %m[%i]       %x = vector.load %m[%i]       Both %x are one unknown.
    %y = arith.muli %x, %two      %y = arith.shli %x, %one
    vector.store %y, %m[%i]       vector.store %y, %m[%i]       The flow to prove: x << 1 refines x * 2.

By induction over the run, the new function refines the old one if each compared value does. `with_memory` and
`with_undef` extend this walk, the one for memrefs and tensors and the other for LLVM IR.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple, Self

from egvec.ir.kernel import Block, Name, Operation
from egvec.ir.loops import BRANCHES, passed_on
from egvec.ir.ops import crosses_threads
from egvec.ir.program import Value
from egvec.ir.terms import Term, substitute
from egvec.verify.lockstep.freezes import Freezes
from egvec.verify.lockstep.idle import is_unused
from egvec.verify.symbolic.shaped import shaped_type
from egvec.verify.unknowns import Unknowns, can_trap
from egvec.verify.verdicts import Undecided

# Without effects and unable to trap. Where they read no modelled number, they may be moved, merged and dropped.
_PURE = re.compile(
    r"arith\.(?!.*(div|rem)).*|ub\.poison|gpu\.(thread_id|block_id|lane_id|subgroup_id|block_dim|grid_dim)"
    r"|affine\.(apply|min|max|(de)?linearize_index)|hal\.interface\.(workgroup\.(id|count|size)|constant\.load)"
    r"|memref\.(subview|cast|expand_shape|collapse_shape|reinterpret_cast)|spirv\.mlir\.addressof|vector\.vscale"
    r"|tensor\.empty|spirv\.Undef|llvm\.mlir\.(constant|undef|poison)|constant|ptx\.symbol"
    r"|util\.(null|cmp\.(eq|ne))|hal\.(buffer_usage|memory_type|element_type|encoding_type)|vm\.const\.[if]\d+(\.zero)?"
)

Traps = tuple[Term, ...]


class Flow(NamedTuple):
    """A value that goes into a cut. The claim is void where one of `excuses`, which the old function has run, traps."""

    place: str
    before: Value
    after: Term
    excuses: Traps


class Hazard(NamedTuple):
    """An op of the new function that can trap."""

    term: Term
    excuses: Traps


class JoinEdge(NamedTuple):
    place: str
    before: list[Term]
    after: list[Term]
    excuses: Traps


class JoinSite(NamedTuple):
    """Where the values of a join arrive: as the arguments of a block, or the results of a loop."""

    before: list[Value]
    after: list[Value]


@dataclass
class Join:
    """Values that a loop or a block takes in another layout than it did. Each side has unknowns of its own."""

    sites: list[JoinSite] = field(default_factory=list)
    edges: list[JoinEdge] = field(default_factory=list)


class Lockstep:
    exact_nans = False  # As in `Program`.

    def __init__(self) -> None:
        self.unknowns = Unknowns()
        self.freezes = Freezes(self.unknowns)
        self.flows: list[Flow] = []
        self.hazards: list[Hazard] = []
        self.joins: dict[Block | Operation, Join] = {}
        self._terms: dict[Name, Any] = {}
        self._tokens: dict[Name, Hashable] = {}  # Values that are not numbers are equal where their tokens are.
        self._keys: dict[Hashable, int] = {}

    def of(self, before: list[Block], after: list[Block]) -> Self:
        self._share(before[0].arguments, after[0].arguments, "the arguments")
        self._region(before, after, ())
        return self

    def _define(self, name: Name, key: Hashable, model: Name) -> None:
        """Makes the value the unknown of that key, which is shown under the name of `model`."""
        if name.type:
            self._terms[name] = self.unknowns.term(key, model.text, name.type, model.maybe_poison)
        else:
            self._tokens[name] = self._keys.setdefault(key, len(self._keys))

    def _term(self, name: Name) -> Term:
        if name not in self._terms:
            raise Undecided(f"{name.text} is used before it is defined")
        term: Term = self._terms[name]
        return term

    def _token(self, name: Name) -> Hashable:
        return self._tokens.get(name, name)

    def _share(self, old: Sequence[Name], new: Sequence[Name], what: str) -> None:
        """Makes each pair of values one unknown."""
        if _types(old) != _types(new):
            raise Undecided(f"{what} differ in type or number")
        for was, now in zip(old, new):
            self._define(was, was, was)
            self._define(now, was, was)

    def _compare(self, old: Sequence[Name], new: Sequence[Name], node: Operation, excuses: Traps) -> None:
        if _types(old) != _types(new):
            raise Undecided(f"the operands of {node} differ in type")
        for was, now in zip(old, new):
            self._compare_one(was, now, node, excuses)

    def _compare_one(self, was: Name, now: Name, node: Operation, excuses: Traps) -> None:
        if was.type:
            place = f"{now.text} into {node}"
            self.flows.append(Flow(place, Value(self._term(was), was.type), self._term(now), excuses))
        elif self._token(was) != self._token(now):
            raise Undecided(f"{node} takes {now.text}, which is not known to be the {was.text} that it took before")

    def _meet(self, was: Operation, now: Operation, excuses: Traps) -> None:
        """Both functions have come to a cut."""

    def _receive(self, owner: Block | Operation, old: Sequence[Name], new: Sequence[Name], what: str) -> None:
        """Like `_share`, but the numbers may be laid out anew."""
        if _types(old) == _types(new):
            return self._share(old, new, what)
        self._share(_others(old), _others(new), what)
        for name in (*_numbers(old), *_numbers(new)):
            self._define(name, name, name)
        was, now = ([Value(self._terms[name], name.type) for name in names if name.type] for names in (old, new))
        if sum(value.type.bits for value in now) > sum(value.type.bits for value in was):
            raise Undecided(f"{what} hold more than they did")
        self.joins.setdefault(owner, Join()).sites.append(JoinSite(was, now))

    def _send(
        self, owner: Block | Operation, old: Sequence[Name], new: Sequence[Name], node: Operation, excuses: Traps
    ) -> None:
        if owner not in self.joins:
            return self._compare(old, new, node, excuses)
        self._compare(_others(old), _others(new), node, excuses)
        was, now = (list(map(self._term, _numbers(names))) for names in (old, new))
        self.joins[owner].edges.append(JoinEdge(f"what {node} passes on", was, now, excuses))

    def _region(self, old: list[Block], new: list[Block], excuses: Traps, loop: Operation | None = None) -> None:
        """Blocks are paired by following branches, so each comes after those that dominate it."""
        partners, pending = {old[0]: new[0]}, [old[0]]
        while pending:
            block = pending.pop()
            for was, now, ran in self._cuts(block, partners[block], excuses):
                for target, other in zip(was.successors, now.successors):
                    if target not in partners and other not in partners.values():
                        partners[target] = other
                        pending.append(target)
                        self._receive(target, target.arguments, other.arguments, f"the values that {now} passes on")
                    elif partners.get(target) is not other:
                        raise Undecided(f"{now} goes to another block than it did")
                if loop and was is block.ops[-1]:
                    self._send(loop, was.operands, now.operands, now, ran)
                else:
                    self._cut(was, now, ran)
                excuses = ran if block is old[0] else excuses

    def _cuts(self, old: Block, new: Block, excuses: Traps) -> Iterator[tuple[Operation, Operation, Traps]]:
        if _exchanges(new) and not _exchanges(old):  # Other threads may be active there.
            raise Undecided(f"{_exchanges(new)[0]} is in a block where threads exchanged nothing before")
        ran, hazards = list(excuses), list[Term]()
        for was, now in self._pairs(self._until_cuts(old, ran, old), self._until_cuts(new, hazards, old)):
            if was is None or now is None or was.name != now.name:
                raise Undecided(_unpaired(was, now))
            if not self._alike(was, now):
                raise Undecided(f"{now} is not modelled, and has other attributes or regions than it had")
            self.hazards += [Hazard(term, tuple(ran)) for term in hazards]
            hazards.clear()
            self._meet(was, now, tuple(ran))
            yield was, now, tuple(ran)
        self.hazards += [Hazard(term, tuple(ran)) for term in hazards]

    def _alike(self, was: Operation, now: Operation) -> bool:
        shapes = [([len(region) > 0 for region in node.regions], len(node.successors)) for node in (was, now)]
        old, new = (self._attributes(node) for node in (was, now))
        return old == new and shapes[0] == shapes[1]

    def _attributes(self, node: Operation) -> dict[str, str]:
        """The sizes of a branch's operands follow from its successors."""
        return node.attributes | {"operandSegmentSizes": ""} if node.name in BRANCHES else node.attributes

    def _pairs(
        self, old: Iterator[Operation], new: Iterator[Operation]
    ) -> Iterator[tuple[Operation | None, Operation | None]]:
        """An unused op of the old function needs no partner."""
        for was, now in zip_longest(old, new):
            while was and now and was.name != now.name and is_unused(was):
                self._share(was.results, was.results, f"the results of {was}")
                was = next(old)  # An op that ends the block is still to come.
            yield was, now

    def _until_cuts(self, block: Block, traps: list[Term], old: Block) -> Iterator[Operation]:
        """Works through the block, and pauses at each op that needs a partner."""
        frozen = Counter[Term]()
        for node in block.ops:
            if node.meaning is not None:
                traps += (trap for trap in self._run(node, is_old=block is old) if trap not in traps)
            elif node.name == "llvm.freeze" and node.results[0].type:
                self._freeze(node, old, frozen)
            elif is_pure(node) and not _numbers(node.operands):
                self._keyed(node)
            else:
                yield node

    def _run(self, node: Operation, is_old: bool) -> list[Term]:
        """Gives a modelled op's results their terms, and returns those that can trap."""
        operands = [self._term(name) if name.type else None for name in node.operands]
        terms = {name: substitute(term, operands) for name, term in (node.meaning or {}).items()}  # type: ignore[arg-type]
        self._terms.update(terms)
        return list(filter(can_trap, terms.values()))

    def _freeze(self, node: Operation, old: Block, frozen: Counter[Term]) -> None:
        [operand], [result] = node.operands, node.results
        assert result.type
        self._terms[result] = self.freezes.frozen(self._term(operand), result.type, result.text, old, frozen)

    def _keyed(self, node: Operation) -> None:
        """Makes a pure op's results unknowns, which any equal op on either side shares."""
        key = node.name, *sorted(node.attributes.items()), *map(self._token, node.operands)
        for number, name in enumerate(node.results):
            self._define(name, (key, number, self._kind(name)), name)

    def _kind(self, name: Name) -> Hashable:
        return name.spelled_type

    def _cut(self, was: Operation, now: Operation, excuses: Traps) -> None:
        if was.name == "scf.for":
            (old,), (new,) = was.regions[0], now.regions[0]
            carried = f"the values that {now} carries"
            self._compare(was.operands[:3], now.operands[:3], now, excuses)
            self._share(old.arguments[:1], new.arguments[:1], f"the counters of {now}")
            self._receive(was, old.arguments[1:], new.arguments[1:], carried)
            self._send(was, was.operands[3:], now.operands[3:], now, excuses)
            self._region([old], [new], excuses, loop=was)
            self._receive(was, was.results, now.results, carried)
        elif was.name in BRANCHES:
            self._compare(was.operands[: BRANCHES[was.name]], now.operands[: BRANCHES[was.name]], now, excuses)
            for target, old_values, new_values in zip(was.successors, passed_on(was), passed_on(now)):
                self._send(target, old_values, new_values, now, excuses)
        else:
            if any(target in self.joins for target in was.successors):
                raise Undecided(f"the values that {now} passes on differ in type")
            self._compare(was.operands, now.operands, now, excuses)
            for first, second in zip(was.regions, now.regions):
                if first:
                    self._share(first[0].arguments, second[0].arguments, f"the arguments of {now}")
                    self._region(first, second, excuses)
            self._share(was.results, now.results, f"the results of {now}")


def is_pure(node: Operation) -> bool:
    """Whether equal operands give equal results, wherever it stands."""
    return bool(_PURE.fullmatch(node.name)) or (node.name == "util.global.load" and "is_immutable" in node.attributes)


def _unpaired(was: Operation | None, now: Operation | None) -> str:
    """Why two ops are no pair. It names the one that does not end its block, if there is one."""
    blamed = [(node, side) for node, side in ((was, "old"), (now, "new")) if node and not node.is_last]
    if not blamed:
        return f"the control flow has changed: {was or 'nothing'} has become {now or 'nothing'}"
    node, side = blamed[0]
    return (
        f"`{node.title}` is not modelled{_why_not(node)}, and only the {side} function has it there (line {node.line})"
    )


def _why_not(node: Operation) -> str:
    if " " in node.why_opaque.removeprefix("on "):
        return f", as {node.why_opaque}"
    odd = (name for name in node.operands + node.results if not name.type and name.spelled_type != "index")
    return next((f" on {name.spelled_type}" for name in odd if not shaped_type(name.spelled_type, 64)), "")


def _exchanges(block: Block) -> list[Operation]:
    def exchanges(term: Term) -> bool:
        return crosses_threads(term) and term.data.name != "lane_id"

    return [node for node in block.ops if any(map(exchanges, node.terms))]


def _types(names: Sequence[Name]) -> list[str]:
    return [name.spelled_type for name in names]


def _numbers(names: Sequence[Name]) -> list[Name]:
    return [name for name in names if name.type]


def _others(names: Sequence[Name]) -> list[Name]:
    return [name for name in names if not name.type]
