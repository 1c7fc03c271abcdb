"""Reads `index` as an integer of a stated width, and with it the `affine` ops, masks and dynamic positions."""

import re
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from iree.compiler import ir

from egvec.frontend.dialects.meanings import LITERALS, operand_values, type_of
from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.read.warp import lane_id
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.tree import attribute_texts, integers
from egvec.ir import scalars
from egvec.ir.kernel import Name, Operation
from egvec.ir.ops import Objection
from egvec.ir.program import Value
from egvec.ir.terms import Op, Term, concat, const, lanewise, poison, split_bits
from egvec.ir.types import Type, parse_type

MOST_LANES = 1 << 14  # More than an island may have, since nothing is searched for.
DYNAMIC = -(1 << 63)  # In a list of static sizes or positions.


def indexed_type(text: str, width: int) -> Type | None:
    type = parse_type(re.sub(r"index(?=>?$)", f"i{width}", text))
    return type if type and type.lanes <= MOST_LANES else None


class IndexedReader(KernelReader):
    reads_every_mask = True
    most_products = MOST_LANES

    def __init__(self, threads: int, width: int, objection: Objection | None = None) -> None:
        super().__init__(threads, objection, loads_tables=False)
        self.width = width

    def type_of(self, value: ir.Value, spelled: str) -> Type | None:
        return indexed_type(spelled, self.width)

    def note_lookup_operand(self, op: Operation, name: Name) -> None:
        """Here an index is a number like any other, and a table is memory."""

    def is_literal(self, op: Operation) -> bool:
        return op.name in LITERALS

    def meaning_of(self, op: Operation) -> dict[Name, Term]:
        is_move = op.name in ("vector.extract", "vector.insert")
        is_dynamic = is_move and DYNAMIC in integers(op.source, "static_position")
        if op.name not in _READERS and not is_dynamic:
            return super().meaning_of(op)
        read = _at_dynamic_position if is_dynamic else _READERS[op.name]
        return dict(zip(op.results, read(op.source, operand_values(op.operands), list(map(type_of, op.results)))))


def _cast(op: ir.Operation, operands: list[Value], types: list[Type]) -> list[Term]:
    [(term, source)], [result] = operands, types
    flags = ("nneg",) if "nonNeg" in op.attributes else ()
    if set(attribute_texts(op)) - {"nonNeg"} or (flags and source.element.width >= result.element.width):
        raise NotModelled("it has a flag")
    if source.element == result.element:
        return [term]
    widening = "extui" if op.name.endswith("ui") else "extsi"
    name = "trunci" if result.element.width < source.element.width else widening
    return [lanewise(Op(name, (source.element,), result.element, flags=flags), term)]


def evaluated(expression: ir.AffineExpr, dimensions: Sequence[Term], symbols: Sequence[Term], width: int) -> Term:
    if isinstance(expression, ir.AffineConstantExpr):
        return const(expression.value, width)
    if isinstance(expression, ir.AffineDimExpr | ir.AffineSymbolExpr):
        return (dimensions if isinstance(expression, ir.AffineDimExpr) else symbols)[expression.position]
    a, b = (evaluated(side, dimensions, symbols, width) for side in (expression.lhs, expression.rhs))
    if isinstance(expression, ir.AffineAddExpr | ir.AffineMulExpr):
        return scalars.apply("addi" if isinstance(expression, ir.AffineAddExpr) else "muli", a, b)
    if isinstance(expression, ir.AffineCeilDivExpr):
        quotient, rest = _divided(a, b)
        return scalars.apply("addi", quotient, scalars.widened(scalars.compare("ne", rest, const(0, width)), width))
    return _divided(a, b)[isinstance(expression, ir.AffineModExpr)]


def _divided(a: Term, b: Term) -> tuple[Term, Term]:
    """The quotient rounded down, and what is left."""
    if b.kind != "const" or not 0 < b.data < 1 << b.bits - 1:
        raise NotModelled("it divides by what is not a positive constant")
    if b.data & b.data - 1 == 0:
        shift = const(b.data.bit_length() - 1, b.bits)
        return scalars.apply("shrsi", a, shift), scalars.apply("andi", a, const(b.data - 1, b.bits))
    quotient = scalars.apply("floordivsi", a, b)
    return quotient, scalars.apply("subi", a, scalars.apply("muli", quotient, b))


def _affine(op: ir.Operation, operands: list[Value], types: list[Type]) -> list[Term]:
    map, terms = op.attributes["map"].value, [operand.term for operand in operands]
    results = [evaluated(each, terms[: map.n_dims], terms[map.n_dims :], types[0].bits) for each in map.results]
    return [reduce(lambda a, b: scalars.apply("minsi" if op.name == "affine.min" else "maxsi", a, b), results)]


def mixed(static: Sequence[int], dynamic: Sequence[Term], width: int) -> list[Term]:
    """The values of a list that is partly an attribute and partly operands."""
    given = iter(dynamic)
    return [next(given) if number == DYNAMIC else const(number, width) for number in static]


def _linearize(op: ir.Operation, operands: list[Value], types: list[Type]) -> list[Term]:
    count, terms, width = integers(op, "operandSegmentSizes")[0], [each.term for each in operands], types[0].bits
    if types[0].shape:
        raise NotModelled("it is on vectors")
    basis = mixed(integers(op, "static_basis"), terms[count:], width)
    is_disjoint = "disjoint" in attribute_texts(op)
    total, is_inside = const(0, width), scalars.TRUE
    for index, size in zip(terms[:count], [None, *basis][-count:]):
        total = scalars.apply("addi", scalars.apply("muli", total, size or total), index)
        if size and is_disjoint:
            is_inside = scalars.both(is_inside, scalars.compare("ult", index, size))
    return [scalars.select(is_inside, total, poison(width))]


def _delinearize(op: ir.Operation, operands: list[Value], types: list[Type]) -> list[Term]:
    if types[0].shape:
        raise NotModelled("it is on vectors")
    rest, *dynamic = (each.term for each in operands)
    results = []
    for size in mixed(integers(op, "static_basis"), dynamic, rest.bits)[::-1][: len(types) - 1]:
        rest, digit = _divided(rest, size)
        results.append(digit)
    return [rest, *results[::-1]]


def _create_mask(_: ir.Operation, operands: list[Value], types: list[Type]) -> list[Term]:
    def is_set(position: Sequence[int]) -> Term:
        tests = (scalars.compare("slt", const(at, bound.bits), bound) for at, (bound, _) in zip(position, operands))
        return scalars.both(*tests)

    return [concat(*map(is_set, np.ndindex(*types[0].shape or (1,))))]


def _at_dynamic_position(op: ir.Operation, operands: list[Value], types: list[Type]) -> list[Term]:
    """Out of range, an extract or an insert gives poison."""
    first = 1 + (op.name == "vector.insert")
    (whole, type), dynamic = operands[first - 1], [each.term for each in operands[first:]]
    position = mixed(integers(op, "static_position"), dynamic, dynamic[0].bits)
    places = list(np.ndindex(*(type.shape or ())[: len(position)]))
    hits = [
        scalars.both(*(scalars.compare("eq", at, const(n, at.bits)) for at, n in zip(position, place)))
        for place in places
    ]
    parts, element = split_bits(whole, whole.bits // len(places)), type.element
    if op.name == "vector.extract":
        found = poison(parts[0].bits)
        for hit, own in zip(hits, parts):
            found = scalars.select(hit, own, found, element)
        return [found]
    inserted = concat(*(scalars.select(hit, operands[0].term, old, element) for hit, old in zip(hits, parts)))
    return [scalars.select(reduce(scalars.either, hits), inserted, poison(whole.bits), element)]


_READERS: dict[str, Callable[[ir.Operation, list[Value], list[Type]], list[Term]]] = {
    **dict.fromkeys(("arith.index_cast", "arith.index_castui"), _cast),
    **dict.fromkeys(("affine.apply", "affine.min", "affine.max"), _affine),
    "affine.linearize_index": _linearize,
    "affine.delinearize_index": _delinearize,
    "gpu.lane_id": lambda op, _, types: [scalars.widened(lane_id(), types[0].bits)],
    "vector.create_mask": _create_mask,
}
