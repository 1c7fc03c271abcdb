"""The portable rows of the table of ops, and what can be asked of an op."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from egvec.ir import arith, idioms, machine, warp
from egvec.ir.definition import OPS, Definition, Pattern, register
from egvec.ir.terms import (
    Op,
    Piece,
    Term,
    const,
    join,
    lanes_of,
    lanewise,
    pieces,
    rebuild,
    substitute,
    transform,
    walk,
)
from egvec.ir.types import I1, I8, I16, I32, I64, Element, integer

register([*arith.INTEGER, *arith.FLOAT, arith.FENCE, arith.TABLE, *idioms.ROWS, *machine.FUSED, *warp.ROWS])
FIXED = {"1": I1, "o": I8, "h": I16, "w": I32, "q": I64}  # The letters of a typing that stand for one type.
Objection = Callable[[Op], str]  # Why an op is not to be modelled where it stands, if it is not.


def definition(op: Op) -> Definition:
    return OPS[op.name]


@lru_cache(maxsize=1 << 12, typed=True)
def op_on(name: str, element: Element = I32, *params: Any) -> Op:
    """The op of that name, where one type settles all its types."""
    operands, result = OPS[name].typing.split(">")
    given = defaultdict[str, Element](lambda: element)
    return Op(name, tuple(element_for(letter, given) for letter in operands), element_for(result, given), params)


def element_for(letter: str, given: Mapping[str, Element]) -> Element:
    """The type that a letter of a typing stands for."""
    if letter == "d":
        return integer(2 * given["a"].width)
    return FIXED.get(letter) or given[letter]


def regroup(term: Term, element: Element) -> Term:
    return lanewise(op_on("bitcast", element), term)


def is_op(term: Term, *names: str) -> bool:
    return term.kind == "lanewise" and term.data.name in names


def crosses_threads(term: Term) -> bool:
    return term.kind == "lanewise" and definition(term.data).crosses_threads


def is_speculatable(term: Term) -> bool:
    """A division may trap, and a shuffle waits for other threads, so neither may run earlier or more often."""
    return term.kind != "lanewise" or not (definition(term.data).trap or definition(term.data).crosses_threads)


def makes_poison(op: Op, args: Sequence[Term]) -> bool:
    """Whether the op may give poison for operands that are not."""
    if op.name in arith.SHIFTS:
        width = op.result.width
        if args[1].kind != "const" or max(lanes_of(args[1], width)) >= width:
            return True
    return op.name in ("fptosi", "fptoui") or any(flag in arith.POISON_FLAGS for flag in op.flags)


def instantiate(pattern: Pattern, args: Sequence[Term]) -> Term:
    if isinstance(pattern, int):
        return args[pattern]
    return lanewise(op_on(pattern[0]), *(instantiate(operand, args) for operand in pattern[1:]))


def expanded(roots: Sequence[Term]) -> list[Term]:
    """The roots with only ops that have a meaning of their own."""

    def expand(term: Term) -> Term:
        if term.kind == "composite":
            return substitute(term.data.body, term.args)
        if term.kind == "lanewise" and (row := definition(term.data)).value is None:
            return instantiate(row.pattern, term.args) if row.pattern else row.expand(term.data, *term.args)  # type: ignore[misc]
        return term

    return transform(roots, expand)


def objection_to(roots: Iterable[Term], objection: Objection) -> str:
    """The first that is raised to an op under the roots."""
    reasons = (objection(term.data) for term in walk(expanded(list(roots))) if term.kind == "lanewise")
    return next(filter(None, reasons), "")


def drop_poison(roots: Sequence[Term]) -> list[Term]:
    """A refinement of the roots that is a function on bits alone, as the e-graph needs."""

    def strip(term: Term) -> Term:
        if is_op(term, "bitcast", "fence"):
            return term.args[0]
        if term.kind == "composite":
            return rebuild(term, [_without_poison(arg) for arg in term.args])
        if term.kind != "lanewise":
            return term
        if is_op(term, "select") and term.args[2].kind == "poison":
            return term.args[1]
        # A minimum or maximum keeps its flags, without which it would be dearer.
        keeps = term.data.name.startswith(("min", "max"))
        flags = tuple(flag for flag in term.data.flags if keeps or flag not in arith.POISON_FLAGS)
        return lanewise(term.data._replace(flags=flags), *map(_without_poison, term.args))

    return [_without_poison(root) for root in transform(roots, strip)]


def _without_poison(term: Term) -> Term:
    """Fills poison lanes so that the data movement stays simple: as a splat, or else by continuing a run."""
    parts = pieces(term)
    defined = list(dict.fromkeys(piece for piece in parts if piece[0].kind != "poison"))
    filled: list[Piece] = []
    for index, (source, start, length) in enumerate(parts):
        if source.kind != "poison":
            filled.append((source, start, length))
        elif len(defined) == 1 and len(parts) > 2 and length % defined[0][2] == 0:
            filled += defined * (length // defined[0][2])
        else:
            after = [(term, first + size, length) for term, first, size in filled[-1:]]
            before = [(term, first - length, length) for term, first, _ in parts[index + 1 : index + 2]]
            fitting = (run for run in after + before if run[0].kind != "poison" and 0 <= run[1] <= run[0].bits - length)
            filled.append(next(fitting, (const(0, length), 0, length)))
    return join(filled)


def may_be_poison(roots: Sequence[Term], inputs: Collection[int], safe: Collection[Term] = ()) -> set[Term]:
    """The terms under the roots that may hold poison, given the inputs that may, and the ops that make none."""
    tainted: set[Term] = set()
    for term in walk(roots):
        if (
            term.kind == "poison"
            or (term.kind == "input" and term.data in inputs)
            or (term.kind == "lanewise" and term not in safe and makes_poison(term.data, term.args))
            or (term.kind == "composite" and may_be_poison([term.data.body], ()))
            or any(arg in tainted for arg in term.args)
        ):
            tainted.add(term)
    return tainted


def without_bitcasts(roots: Sequence[Term]) -> list[Term]:
    return transform(roots, lambda term: term.args[0] if is_op(term, "bitcast") else term)
