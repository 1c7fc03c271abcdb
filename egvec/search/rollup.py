"""Rolls scalar code up, as an SLP vectorizer does, so that one rule serves a vector op and its unrolled twin.

Like ops whose results are put side by side become one op: `[a0 + b0, a1 + b1]` is `[a0, a1] + [b0, b1]`. A tree of
integer adds becomes sums of like addends: `a0 * b0 + c + a1 * b1` is `pairsum([a0, a1] * [b0, b1]) + c`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate

from egvec.ir.moves import as_lanewise
from egvec.ir.ops import definition, is_op, op_on
from egvec.ir.terms import (
    Op,
    Term,
    concat,
    const,
    const_lanes,
    lanes_of,
    lanewise,
    part,
    pieces,
    rebuild,
    splat,
    split_bits,
    substitute,
    take,
    walk,
)
from egvec.ir.types import Element, ones

_LEAST_ADDENDS = 3
_NEAR = 8  # How many ops under an addend are looked at.
_LARGE = 64  # Terms, past which like results are joined.
_DOT = 4  # A sum of this many bytes fills a word.
_WORK = 1 << 15  # Lanes and addends that are looked at. Shared parts can make them exponentially many.


def roll_up(roots: Sequence[Term], sums: bool = True) -> dict[Term, Term]:
    """An equal term for each root, and for terms under them. Without `sums`, only like ops are joined."""
    if not sums or len(walk(roots)) <= _LARGE:
        return _rolled(roots, {}, _Roller(sums))
    ordered, shapes = _in_one_order(roots)
    alike = [ordered[root] for root in roots]
    done = _rolled(alike, _side_by_side(alike, shapes), _Roller(sums))
    return {term: done[own] for term, own in ordered.items() if own in done}


def _rolled(roots: Sequence[Term], tops: dict[Term, Term], roller: _Roller) -> dict[Term, Term]:
    done: dict[Term, Term] = {}
    pending = list(roots)
    while pending:  # From the top down, and from a stack, so that no recursion follows the depth of the program.
        if (term := pending[-1]) not in tops:
            tops[term] = roller.rolled(term)
        if missing := [arg for arg in tops[term].args if arg not in done]:
            pending += missing
        else:
            done[pending.pop()] = rebuild(tops[term], [done[arg] for arg in tops[term].args])
    return done


def _in_one_order(roots: Sequence[Term]) -> tuple[dict[Term, Term], dict[Term, int]]:
    """Each term with commuting operands as the first of its shape has them. A shape numbers the ops under a term."""
    ordered, shapes, numbers = dict[Term, Term](), dict[Term, int](), dict[object, int]()
    for term in walk(roots):
        args = [ordered[arg] for arg in term.args]
        below = tuple(shapes[arg] for arg in args)
        if term.kind == "lanewise" and definition(term.data).commutative and (term.data, below[::-1]) in numbers:
            args, below = (args, below) if below == below[::-1] else (args[::-1], below[::-1])
        new = ordered[term] = rebuild(term, args)
        if term.kind == "lanewise":
            shapes[new] = numbers.setdefault((term.data, below), len(numbers))
        elif len(set(below)) == 1:  # Moving lanes changes no shape.
            shapes[new] = below[0]
        else:
            shapes[new] = numbers.setdefault(frozenset(below) or term.kind, len(numbers))
    return ordered, shapes


def _side_by_side(roots: Sequence[Term], shapes: Mapping[Term, int]) -> dict[Term, Term]:
    """Results of one shape, each as a part of one vector. The rules then do their work once for all."""
    alike, inner = defaultdict(list), {arg for term in walk(roots) for arg in term.args}
    for root in (root for root in dict.fromkeys(roots) if root not in inner):
        alike[shapes[root]].append(root)
    parts: dict[Term, Term] = {}
    for group in (group for group in alike.values() if len(group) > 1):
        if (joined := as_lanewise(concat(*group))) and _joins(joined) and not _is_sum(joined):
            starts = accumulate((root.bits for root in group), initial=0)
            parts |= {root: part(joined, start, root.bits) for root, start in zip(group, starts)}
    return parts


def _is_sum(term: Term) -> bool:
    """Or the low bits of one. Each sum is rolled up along its own addends, and not across to the others."""
    sources = [source for source, _, _ in pieces(term.args[0])] if is_op(term, "trunci") else [term]
    return all(is_op(source, "addi", "subi") or source.kind == "composite" for source in sources)


class _Roller:
    def __init__(self, sums: bool) -> None:
        self.sums, self.work = sums, 0
        self.made: set[Term] = set()  # The adds that join rolled sums.

    def rolled(self, term: Term) -> Term:
        """With its topmost op rolled up."""
        if self.work > _WORK:
            return term
        if term.kind == "composite" and self.sums and not term.data.result.element.is_float:
            if term.data.fold.combine.name != "addi":
                return substitute(term.data.body, term.args)
            fold = term.data.fold
            rows, start = substitute(fold.rows, term.args), [substitute(first, term.args) for first in fold.start]
            addends = [*split_bits(rows, term.bits), *start]
            return self._sum(addends, term.data.result.element) or substitute(term.data.body, term.args)
        if term.kind in ("gather", "concat") and len({source for source, _, _ in pieces(term)}) > 1:
            joined = as_lanewise(term)
            if joined and _joins(joined):
                term, self.work = joined, self.work + joined.lanes
        if self.sums and is_op(term, "addi", "subi") and term not in self.made:
            return self._sum([term], term.data.result) or term
        return term

    def _sum(self, terms: Sequence[Term], element: Element) -> Term | None:
        """None where there are too few like addends to roll."""
        if element.width < 8:
            return None
        groups: dict[tuple[object, ...], list[list[Term]]] = defaultdict(list)
        for negative, addend in self._addends(terms, element):
            factors = _factors(addend, element)
            group = groups[negative, *map(_shape, factors)]
            group.append(_ordered_like(group[0], factors) if group else factors)
        # Any reduction is worth rolling. A tree of adds is if it has fields to pack, and is not itself on fields.
        is_reduction = len(terms) > 1
        rolls = {
            key: len(own) >= _LEAST_ADDENDS and (is_reduction or (element.width >= 16 and _has_fields(own[0])))
            for key, own in groups.items()
        }
        if not any(rolls.values()):
            return None
        parts: dict[bool, list[Term]] = {False: [], True: []}
        for key, products in groups.items():
            singles = [_product(factors, element) for factors in products]
            parts[bool(key[0])] += _summed(products, element) if rolls[key] else singles
        total, *rest = parts[False] or [const(0, terms[0].bits)]
        for name, addend in [*(("addi", x) for x in rest), *(("subi", x) for x in parts[True])]:
            self.made.add(total := lanewise(op_on(name, element), total, addend))
        return total

    def _addends(self, terms: Sequence[Term], element: Element) -> list[tuple[bool, Term]]:
        """Each with whether it is subtracted."""
        found, pending = [], [(False, term) for term in reversed(terms)]
        while pending:
            negative, term = pending.pop()
            self.work += 1
            inner = _op_of(_widened(term), element, "addi", "subi") if self.work <= _WORK else None
            # A bias on every lane of a vector is better left to the rules, which see it once.
            if inner and (len(terms) == 1 or not _reads_one_vector(term) or _adds_like_things(inner)):
                pending += [(negative != is_op(inner, "subi"), inner.args[1]), (negative, inner.args[0])]
            else:
                found.append((negative, term))
        return found


def _joins(term: Term) -> bool:
    row = definition(term.data)
    return not (row.intrinsic or row.crosses_threads or row.pattern)


def _op_of(term: Term, element: Element, *names: str) -> Term | None:
    source = pieces(term)[0][0]
    return as_lanewise(term) if is_op(source, *names) and source.data.result == element else None


def _widened(term: Term) -> Term:
    """The extension of a sum of two extended numbers, which cannot overflow, as a sum of wide ones."""
    if not is_op(pieces(term)[0][0], "extui", "extsi") or not (outer := as_lanewise(term)):
        return term
    narrow, name = outer.data.operands[0], outer.data.name
    if not (inner := _op_of(outer.args[0], narrow, "addi")):
        return term
    sides = [side for arg in inner.args if (side := _op_of(arg, narrow, name))]
    if len(sides) < 2:
        return term
    wide = [lanewise(Op(name, side.data.operands, outer.data.result), *side.args) for side in sides]
    return lanewise(op_on("addi", outer.data.result), *wide)


def _adds_like_things(term: Term) -> bool:
    a, b = term.args
    return is_op(term, "addi") and (_shape(a) == _shape(b) or is_op(pieces(a)[0][0], "addi"))


def _reads_one_vector(term: Term) -> bool:
    return pieces(term)[0][0].bits > term.bits


def _factors(addend: Term, element: Element) -> list[Term]:
    """Two, of which a constant is the second. A shift by a constant is a product, and anything else is one by 1."""
    width = element.width
    if product := _op_of(addend, element, "muli"):
        return sorted(product.args, key=lambda factor: (factor.kind == "const", repr(_shape(factor))))
    if (shift := _op_of(addend, element, "shli")) and shift.args[1].kind == "const":
        powers = [1 << min(amount, width) for amount in lanes_of(shift.args[1], width)]
        return [shift.args[0], const_lanes(powers, width)]
    return [addend, splat(1, width, addend.bits // width)]


def _ordered_like(first: Sequence[Term], factors: list[Term]) -> list[Term]:
    """Two factors of one shape, such as extensions, may be made from different things. LLVM puts either first."""

    def below(terms: Sequence[Term]) -> list[object]:
        operands = ([pieces(arg)[0][0] for arg in pieces(term)[0][0].args[:1]] for term in terms)
        return [[_shape(source) if source.args else source.kind for source in own] for own in operands]

    is_swapped = _shape(factors[0]) == _shape(factors[1]) and below(factors) != below(first) == below(factors[::-1])
    return factors[::-1] if is_swapped else factors


def _product(factors: Sequence[Term], element: Element) -> Term:
    a, b = factors
    return a if b is splat(1, element.width, b.bits // element.width) else lanewise(op_on("muli", element), a, b)


def _shape(term: Term) -> object:
    """Addends of one shape can be lanes of one vector."""
    source = pieces(term)[0][0]
    if is_op(source, "andi", "shrui", "shrsi") and source.args[1].kind == "const":
        return "signed field" if is_op(source, "shrsi") else "field"
    return source.data if source.kind in ("lanewise", "input") else source.kind


def _has_fields(factors: Sequence[Term]) -> bool:
    return _is_narrow(factors) or _is_narrow(factors[::-1])


def _is_narrow(factors: Sequence[Term]) -> bool:
    """Whether it is made from fields. A tree of adds of whole lanes has nothing to gain."""
    passing = ("addi", "subi", "muli", "select", "absi", "maxsi", "maxui")
    pending = [factors[0]]
    for _ in range(_NEAR):
        source = pieces(pending.pop())[0][0] if pending else None
        if source and is_op(source, "extui", "extsi", "andi", "shrui", "shrsi"):
            return True
        if source and is_op(source, *passing):
            pending += source.args
    return False


def _place(term: Term) -> tuple[int, int]:
    """Where in the inputs its first lane comes from. Addends in this order read neighbouring fields."""
    offset = 0
    for _ in range(_NEAR):
        source, start, _ = pieces(term)[0]
        if source.kind != "lanewise":
            return (source.data if source.kind == "input" else -1), start + offset
        op, lane = source.data, start // source.data.result.width
        if op.name in ("shli", "shrui", "shrsi") and source.args[1].kind == "const":
            amount = source.args[1].data >> lane * op.result.width & ones(op.result.width)
            offset += -amount if op.name == "shli" else amount
        term = take(source.args[0], [lane], op.operands[0].width)
    return -1, 0


def _summed(products: Sequence[Sequence[Term]], element: Element) -> list[Term]:
    """Terms whose sum is that of the products."""
    width = element.width
    lanes = products[0][0].bits // width
    rows = sorted(products, key=lambda factors: _place(factors[0]))
    if _is_narrow(products[0]):  # Products with zero fill the last word.
        rows += [[rows[-1][0], const(0, lanes * width)]] * (-len(rows) % _DOT)
    count = len(rows)
    # The addends of each lane go side by side.
    order = [row * lanes + lane for lane in range(lanes) for row in range(count)]
    total = _product([take(concat(*factors), order, width) for factors in zip(*rows)], element)
    while count % 2 == 0:
        total = lanewise(op_on("pairsum", element), total)
        count //= 2
    return [take(total, range(row, count * lanes, count), width) for row in range(count)]
