"""Readers for the ops that combine lanes: reductions, contractions and outer products."""

import re
from collections.abc import Callable
from functools import partial
from itertools import accumulate

import numpy as np

from egvec.frontend.dialects.names import combiner
from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.ir.folds import Fold
from egvec.ir.numbers import Array
from egvec.ir.ops import op_on
from egvec.ir.program import Value
from egvec.ir.terms import Composite, Op, Term, composite, concat, const, lanewise, splat, split_bits, take, variable
from egvec.ir.types import ones


def _combiner(op: Parsed, *flags: str) -> Op:
    element = op.result.element
    name = combiner(op.take_enum("kind", "add"), element.is_float)
    allowed = tuple(sorted({*op.take_flags(), *flags}))
    return op_on(name, element)._replace(flags=allowed if element.is_float else ())


def _numbered(value: Value) -> Array:
    return np.arange(value.type.lanes).reshape(value.type.shape or ())


def _lanes(value: Value, lanes: Array) -> Term:
    return take(value.term, lanes.ravel().tolist(), value.type.element.width)


def _reduction(op: Parsed) -> Fold:
    combine, start = _combiner(op), tuple(op.terms[1:])
    if combine.name == "addf" and not start and "nsz" not in combine.flags:
        bits = op.result.bits
        zero = const(0, bits)  # A sum starts from +0.0, so it is never -0.0.
        if op.operands[0].type.lanes == 1:  # But MLIR's canonicalizer drops this sum, so here it is either zero.
            zero = lanewise(op_on("maxnumf", op.result.element), zero, const(1 << bits - 1, bits))
        start = (zero,)
    return Fold(combine, op.terms[0], start)


def _multi_reduction(op: Parsed) -> Fold:
    reduced = op.take_numbers("reduction_dims")
    lanes = np.moveaxis(_numbered(op.operands[0]), reduced, range(len(reduced)))
    # The lowering picks the order, so the definition leaves it open.
    return Fold(_combiner(op, "reassoc"), _lanes(op.operands[0], lanes), tuple(op.terms[1:]))


def _products(op: Parsed) -> tuple[Fold, dict[str, Array]]:
    """The products of a contraction, and where each lies along each dimension."""
    op.take("iterator_types")
    maps = [re.findall(r"[^,\s]+", dims) for dims in re.findall(r"-> \((.*?)\)>", op.take("indexing_maps"))]
    if not all(re.fullmatch(r"d\d+", dim) for dims in maps for dim in dims):
        raise NotModelled("its maps are not permutations")
    sizes = {dim: size for dims, value in zip(maps, op.operands) for dim, size in zip(dims, value.type.shape or ())}
    order = [dim for dim in sizes if dim not in maps[2]] + maps[2]
    if np.prod(list(sizes.values()), dtype=object) > op.most_products:
        raise NotModelled(f"over {op.most_products} products")
    index = dict(zip(order, np.indices([sizes[dim] for dim in order])))
    element, factors = op.result.element, []
    for dims, value in zip(maps, op.operands[:2]):
        lanes = np.broadcast_to(_numbered(value)[tuple(index[dim] for dim in dims)], [sizes[dim] for dim in order])
        factor, narrow = _lanes(value, lanes), value.type.element
        if narrow != element:
            if narrow.is_float != element.is_float or narrow.width >= element.width:
                raise NotModelled("its result is no wider than its operands")
            factor = lanewise(Op("extf" if element.is_float else "extsi", (narrow,), element), factor)
        factors.append(factor)
    combine = _combiner(op, "contract", "nsz", "reassoc")  # Some lowerings start each sum from +0.0.
    multiply = combine._replace(name=combiner("mul", element.is_float))
    return Fold(combine, lanewise(multiply, *factors), tuple(op.terms[2:])), index


def _contract(op: Parsed) -> Fold:
    fold, _ = _products(op)
    return fold


def _masked_contraction(op: Parsed, mask: Value) -> Term:
    (combine, products, (total,)), index = _products(op)
    places = tuple(index[f"d{number}"] for number in range(len(index)))
    switches = _lanes(mask, _numbered(mask)[places])  # A lane for each product, in their order.
    for is_on, row in zip(split_bits(switches, op.result.lanes), split_bits(products, op.result.bits)):
        total = lanewise(op_on("select", op.result.element), is_on, lanewise(combine, total, row), total)
    return total


REDUCTIONS: dict[str, Callable[[Parsed], Fold]] = {
    "vector.reduction": _reduction,
    "vector.multi_reduction": _multi_reduction,
    "vector.contract": _contract,
}


def read_reduction(op: Parsed) -> list[Term]:
    if op.mask and op.name == "vector.contract":  # No contraction without a mask says the same.
        return [_masked_contraction(op, op.mask)]
    types = tuple(type for _, type in op.operands)
    args, attributes = op.terms, tuple(op.attributes.items())  # Before the reader takes them.
    op.operands = [Value(variable(number, type.bits), type) for number, type in enumerate(types)]
    fold = REDUCTIONS[op.name](op)
    if op.mask:
        args[0] = _only_where(op.mask.term, args[0], fold.combine)
    return [composite(Composite(op.name, attributes, types, op.result, fold.total(op.result.bits), fold), *args)]


def read_outer_product(op: Parsed) -> list[Term]:
    left, right = op.operands[:2]
    start, element = op.terms[2:], op.result.element
    rows, columns = np.indices((left.type.lanes, right.type.lanes))
    factors, combine = (_lanes(left, rows), _lanes(right, columns)), _combiner(op)
    if start and combine.name == "addf":
        result = lanewise(op_on("fma", element, "vector"), *factors, *start)
    else:
        product = lanewise(op_on(combiner("mul", element.is_float), element), *factors)
        result = lanewise(combine, product, *start) if start else product
    if op.mask and not start:
        raise NotModelled("it has no accumulator for the lanes that are off")
    return [lanewise(op_on("select", element), op.mask.term, result, *start) if op.mask else result]


def read_scan(op: Parsed) -> list[Term]:
    """An inclusive scan starts from the first row, and an exclusive one from the initial value."""
    (source, type), (initial, _) = op.operands
    [dimension], is_inclusive, combine = op.take_numbers("reduction_dim"), op.take("inclusive") == "true", _combiner(op)
    width, numbers = type.element.width, np.moveaxis(_numbered(op.operands[0]), dimension, 0)
    rows = [take(source, row.ravel().tolist(), width) for row in numbers]
    totals = list(accumulate(rows if is_inclusive else [initial, *rows[:-1]], partial(lanewise, combine)))
    return [take(concat(*totals), np.argsort(numbers.ravel()).tolist(), width), totals[-1]]


def _only_where(mask: Term, lanes: Term, combine: Op) -> Term:
    """The lanes, with the neutral element of `combine` in those that are off."""
    element = combine.result
    return lanewise(op_on("select", element), mask, lanes, splat(_neutral(combine), element.width, mask.bits))


def _neutral(combine: Op) -> int:
    width = combine.result.width
    top = 1 << width - 1
    if not combine.result.is_float:
        others = {"muli": 1, "andi": ones(width), "minui": ones(width), "minsi": top - 1, "maxsi": top}
        return others.get(combine.name, 0)
    if width < 16:
        raise NotModelled(f"it reduces {combine.result}")
    if combine.name not in ("addf", "mulf") and {"nnan", "ninf"} & set(combine.flags):
        raise NotModelled("a flag would make its neutral element poison")
    fraction = combine.result.format.mantissa
    infinity, one, nan = top - (1 << fraction), (top >> 1) - (1 << fraction), top - 1
    return {"addf": top, "mulf": one, "minimumf": infinity, "maximumf": top | infinity}.get(combine.name, nan)
