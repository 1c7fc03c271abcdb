"""Recognizes reductions over a warp by what they compute, and builds them in the other ways that a target has."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from egvec.ir import warp
from egvec.ir.ops import crosses_threads, definition, is_op, op_on
from egvec.ir.terms import Op, Term, lanewise, rebuild, transform, variable, walk
from egvec.ir.threads import combiner_of
from egvec.ir.types import I32
from egvec.target.legalize import legalize
from egvec.target.model import Target
from egvec.target.price import score_of

Tree = Any  # A thread's number, or the set of the two trees that one step combines; None if unspecified.


class _Spread(NamedTuple):
    """A value that combines, in each thread, the `base` of several threads."""

    base: Term
    op: Op | None
    trees: tuple[Tree, ...]
    width: int  # How many threads are known to take part.


class _Reduction(NamedTuple):
    """A butterfly: combine with the thread at each xor distance in turn."""

    base: Term
    op: Op
    distances: tuple[int, ...]
    width: int

    @property
    def any_order(self) -> bool:
        return definition(self.op).associative or "reassoc" in self.op.flags


def reductions_rebuilt(roots: Sequence[Term], target: Target, threads: int) -> list[list[Term]]:
    """The roots with each reduction in its cheapest form, and then as a butterfly, whose steps may yet be packed."""
    if not any(map(crosses_threads, walk(roots))):
        return []
    roots = transform(roots, _narrow_exchange)
    found, builder = _find(roots, threads), _Builder(target, threads)

    def rebuilt(build: Callable[[_Reduction, Term], Term]) -> list[Term]:
        done: dict[Term, Term] = {}
        for term in walk(roots):
            if reduction := found.get(term):
                done[term] = build(reduction, _replaced(reduction.base, done))
            else:
                done[term] = builder.exchange(rebuild(term, [done[arg] for arg in term.args]))
        return [done[root] for root in roots]

    return [rebuilt(builder.cheapest), rebuilt(builder.butterfly)]


def _replaced(term: Term, done: dict[Term, Term]) -> Term:
    """A merged base is a new op on old terms."""
    return done[term] if term in done else rebuild(term, [_replaced(arg, done) for arg in term.args])


def _narrow_exchange(term: Term) -> Term:
    """A narrow value that is widened only to be exchanged."""
    if is_op(term, "trunci") and (sent := term.args[0]).kind == "lanewise" and warp.is_exchange(sent.data):
        wide = sent.args[0]
        if is_op(wide, "extui", "extsi") and wide.args[0].bits == term.bits and term.lanes == sent.lanes == 1:
            return lanewise(op_on(sent.data.name, term.data.result, *sent.data.params), wide.args[0])
    return term


def _members(tree: Tree) -> list[int]:
    return [tree] if isinstance(tree, int) else [thread for branch in tree for thread in _members(branch)]


def _butterfly_trees(distances: Sequence[int], threads: int) -> tuple[Tree, ...]:
    trees: list[Tree] = list(range(threads))
    for distance in distances:
        trees = [frozenset((trees[thread], trees[thread ^ distance])) for thread in range(threads)]
    return tuple(trees)


def _as_butterfly(spread: _Spread) -> _Reduction | None:
    threads, tree = len(spread.trees), spread.trees[0]
    distances: list[int] = []
    if spread.op is None or None in spread.trees or 0 not in _members(tree):
        return None
    while not isinstance(tree, int):
        tree, other = sorted(tree, key=lambda branch: min(_members(branch)))
        distances.insert(0, min(_members(other)))
    reduction = _Reduction(spread.base, spread.op, tuple(distances), spread.width)
    if reduction.any_order:
        members = set(_members(spread.trees[0]))
        reduction = reduction._replace(distances=tuple(1 << bit for bit in range(6) if 1 << bit in members))
    ours = _butterfly_trees(reduction.distances, threads)
    same = (lambda tree: sorted(_members(tree))) if reduction.any_order else (lambda tree: tree)
    return reduction if list(map(same, ours)) == list(map(same, spread.trees)) else None


def _find(roots: Sequence[Term], threads: int) -> dict[Term, _Reduction]:
    spreads: dict[Term, _Spread] = {}
    found: dict[Term, _Reduction] = {}
    for term in walk(roots):
        if term.kind != "lanewise" or term.lanes > 1:
            continue
        op = term.data
        operands = [spreads.get(arg) or _Spread(arg, None, tuple(range(threads)), threads) for arg in term.args]
        if warp.is_reduction(op):
            combine, (_, size, stride) = combiner_of(op), op.params
            if definition(combine).commutative:
                distances = tuple(stride << bit for bit in range(size.bit_length() - 1))
                found[term] = _Reduction(term.args[0], combine, distances, threads)
        elif warp.is_exchange(op):
            trees = tuple(None if source is None else operands[0].trees[source] for source in warp.sources(op, threads))
            width = min(operands[0].width, op.params[2] if op.name == "shuffle" else threads)
            spreads[term] = operands[0]._replace(trees=trees, width=width)
        elif definition(op).commutative and op.result == op.operands[0]:
            if spread := _combined(op, *operands):
                spreads[term] = spread
            elif merged := _merged(op, *(found.get(arg) for arg in term.args)):
                found[term] = merged
        if term in spreads and (reduction := _as_butterfly(spreads[term])):
            found[term] = reduction
    return found


def _combined(op: Op, a: _Spread, b: _Spread) -> _Spread | None:
    if a.base is not b.base or {a.op, b.op} - {None, op}:
        return None

    def pair(x: Tree, y: Tree) -> Tree:
        return None if x is None or y is None or set(_members(x)) & set(_members(y)) else frozenset((x, y))

    trees = tuple(map(pair, a.trees, b.trees))
    return _Spread(a.base, op, trees, min(a.width, b.width)) if any(trees) else None


def _merged(op: Op, a: _Reduction | None, b: _Reduction | None) -> _Reduction | None:
    """The sum of two reductions is one reduction, of what is first summed within the thread."""
    if not a or not b or not all(r.any_order and r.op.name == op.name for r in (a, b, a._replace(op=op))):
        return None
    base = lanewise(op._replace(flags=()), a.base, b.base)
    return a._replace(base=base, width=min(a.width, b.width)) if a.distances == b.distances else None


class _Builder:
    def __init__(self, target: Target, threads: int) -> None:
        self.target, self.threads = target, threads

    def exchange(self, term: Term) -> Term:
        """The same exchange by an instruction of the target's own, where it has one that is cheaper."""
        if not is_op(term, "shuffle"):
            return term
        target = self.target
        own = warp.by_sources(target.exchanges, self.threads).get(tuple(warp.sources(term.data, self.threads)))
        if own is None or target.score(target.model.ops[own.name]) >= target.score(target.price(term.data)):
            return term
        return lanewise(op_on(own.name, term.data.result, *own.params), term.args[0])

    def butterfly(self, reduction: _Reduction, value: Term) -> Term:
        op = reduction.op._replace(flags=())
        for distance in reduction.distances:
            partner = lanewise(op_on("shuffle", op.result, "xor", distance, reduction.width), value)
            value = lanewise(op, value, self.exchange(partner))
        return value

    def ways(self, reduction: _Reduction, value: Term) -> Iterator[Term]:
        yield self.butterfly(reduction, value)
        op = reduction.op
        # Whole warps only: MLIR 22 lowers some smaller clusters wrongly on AMD.
        if 1 << len(reduction.distances) == reduction.width == self.threads and definition(op).associative:
            instructions = self.target.warp_reductions(op.name) if op.result == I32 else []
            for name in (*instructions, "subgroup_reduce"):
                yield lanewise(op_on(name, op.result, op.name, self.threads, 1), value)

    def cheapest(self, reduction: _Reduction, value: Term) -> Term:
        alone = self.ways(reduction, variable(0, value.bits))
        return min(zip(alone, self.ways(reduction, value)), key=lambda pair: self._score(pair[0]))[1]

    def _score(self, term: Term) -> float:
        return score_of(legalize([term], self.target), self.target)
