"""Floats made from few bits, by placing those bits in a float and correcting it with one exact operation."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from egvec.ir import floats
from egvec.ir.circuit import bit_of, cell_of
from egvec.ir.numbers import Array, are_nan, from_reals, index_bits, to_reals
from egvec.ir.numbers import compute as compute_op
from egvec.ir.ops import op_on, regroup
from egvec.ir.terms import Op, const_lanes, lanewise, part, variable
from egvec.ir.types import BF16, F16, F32, I8, I16, I32, WORD, Element, integer
from egvec.ir.wires import Wires, constant_value, constant_wires
from egvec.search.egraph.graph import Node
from egvec.search.isel import bytewise
from egvec.search.isel.layout import ANY
from egvec.search.isel.tables import LOOKED_UP_BITS, Table
from egvec.search.isel.words import Const, Word, operand_terms
from egvec.target.nodes import node_cost

if TYPE_CHECKING:
    from egvec.search.isel.demand import Demand, Group

IN_PLACE, SCALED = "in place", "scaled"  # Variants.


class Recipe(NamedTuple):
    """A lane is `op(bits, constant)`. In `bits`, wire n + 1 stands for bit n of the table's index."""

    bits: Wires
    op: str
    constant: int
    nan_carry: int = 0  # Where all ones mean NaN: adding this then carries into the top bit of the exponent.


class Line(NamedTuple):
    """A table that is `base + step * field`, for an unsigned field of index bits."""

    field: Wires
    step: float
    base: float


def _resolved(wires: Wires, support: Wires) -> Wires:
    return tuple(wire if wire < 2 else support[wire // 2 - 1] | wire & 1 for wire in wires)


def _numbers(wires: Wires, count: int) -> Array:
    rows = [np.zeros(count, np.uint64), *index_bits(count.bit_length() - 1)]
    return sum((rows[wire // 2] ^ np.uint64(wire & 1)) << np.uint64(n) for n, wire in enumerate(wires))


def _gives(recipe: Recipe, table: Array, element: Element) -> bool:
    bits = _numbers(recipe.bits, len(table))
    if recipe.nan_carry:
        bits = bits | (bits + np.uint64(recipe.nan_carry)) & np.uint64(1 << element.width - 2)
    result = compute_op(op_on(recipe.op, element), [bits, np.array([recipe.constant], np.uint64)])
    return bool(((result == table) | (are_nan(result, element) & are_nan(table, element))).all())


@lru_cache(maxsize=1 << 8)
def _line(values: bytes, element: Element) -> Line | None:
    reals = to_reals(np.frombuffer(values, np.uint64), element)
    if not np.isfinite(reals).all():
        return None
    weights = {
        n: float(reals[1 << n] - reals[0]) for n in range(len(reals).bit_length() - 1) if reals[1 << n] != reals[0]
    }
    step = min(map(abs, weights.values()), default=0)
    places = {round(math.log2(abs(weight) / step)): 2 * (n + 1) + (weight < 0) for n, weight in weights.items()}
    if not places or max(places) >= 24:
        return None
    line = Line(tuple(places.get(place, 0) for place in range(max(places) + 1)), step, float(reals.min()))
    return line if np.array_equal(line.base + step * _numbers(line.field, len(reals)), reals) else None


@lru_cache(maxsize=1 << 10)
def _biased(values: bytes, element: Element, low: int) -> Recipe | None:
    """The field at that bit of a mantissa, under the exponent that gives it its weight, less the excess."""
    line, form = _line(values, element), element.format
    if line is None or low + len(line.field) > form.mantissa:
        return None
    magic = line.step * 2.0 ** (form.mantissa - low)
    bits = constant_wires(int(from_reals(magic, element)[0]), element.width)
    bits = bits[:low] + line.field + bits[low + len(line.field) :]
    recipe = Recipe(bits, "addf", int(from_reals(line.base - magic, element)[0]))
    return recipe if _gives(recipe, np.frombuffer(values, np.uint64), element) else None


@lru_cache(maxsize=1 << 8)
def _scaled(values: bytes, element: Element) -> Recipe | None:
    """A small float is a wide one with another bias: line up the mantissas, and multiply by a power of two."""
    table = np.frombuffer(values, np.uint64)
    *magnitude, sign = range(2, 2 * len(table).bit_length(), 2)
    if len(magnitude) < 2:
        return None
    for low in range(max(0, element.format.mantissa - len(magnitude)), element.width - 1 - len(magnitude) + 1):
        bits = (*([0] * low + magnitude + [0] * element.width)[: element.width - 1], sign)
        with np.errstate(all="ignore"):
            factor = to_reals(table[1:2], element) / to_reals(np.array([1 << low], np.uint64), element)
        recipe = Recipe(bits, "mulf", int(from_reals(factor, element)[0]))
        for attempt in (recipe, recipe._replace(nan_carry=1 << low)):
            if _gives(attempt, table, element):
                return attempt
    return None


def _table(demand: Demand, cell: int) -> Table | None:
    """The table that reaches furthest back, as long as it stays a line."""
    circuit, element = demand.circuit, demand.op(cell).result
    if element not in (F16, BF16, F32):
        return None
    table = circuit.usable_table(cell, demand.any_nan)
    return table if table and is_line(table, element) else circuit.shallow.get(cell, table)


def is_line(table: Table, element: Element) -> bool:
    return _line(table.values.tobytes(), element) is not None


def compute(demand: Demand, group: Group) -> Iterator[Node]:
    op = demand.op(next(filter(None, group)))
    if op.operands == (I8,) and op.result == F32 and op.name in ("uitofp", "sitofp"):
        yield from _from_any_byte(demand, op, demand.operand(group, 0)[:8])
    tables = [_table(demand, cell) if cell else None for cell in group]
    if sum(map(bool, tables)) < sum(map(bool, group)) or not demand.target.legal.exact_floats:
        return
    element = op.result
    keeps_subnormals = element.name not in demand.target.legal.flushed  # A small float's own become such, until scaled.
    plans = [[table and _scaled(table.values.tobytes(), element) for table in tables]] * keeps_subnormals
    for period in (16, 8, 4, 1):  # The further a field may stay where it is in its word, the less there is to move.
        plans.append([table and _best_biased(table, element, period) for table in tables])
    for plan in dict.fromkeys(map(tuple, plans)):
        recipes = [recipe for recipe in plan if recipe]
        if len(recipes) < sum(map(bool, group)) or len({(recipe.op, recipe.nan_carry) for recipe in recipes}) > 1:
            continue
        lanes = [
            _resolved(r.bits, table.support) if r and table else (ANY,) * element.width
            for r, table in zip(plan, tables)
        ]
        word = demand.word(tuple(wire for lane in lanes for wire in lane))
        if carry := recipes[0].nan_carry:
            if len(recipes) < len(group):  # An empty slot could carry into its neighbour.
                continue
            word = _with_nans(demand, word, carry, element)
        terms, children = operand_terms([word])
        constants = const_lanes([(recipe or recipes[0]).constant for recipe in plan], element.width)
        yield from demand.words.custom(lanewise(op_on(recipes[0].op, element), terms[0], constants), children)


def _best_biased(table: Table, element: Element, period: int) -> Recipe | None:
    values = table.values.tobytes()
    if (line := _line(values, element)) is None:
        return None
    position = bit_of(_resolved(line.field, table.support)[0])
    lows = [position % size for size in (16, 8, 4, 1) if size <= period]
    return next(filter(None, (_biased(values, element, low) for low in lows)), None)


def _with_nans(demand: Demand, word: Word, carry: int, element: Element) -> Word:
    carries, tops = (
        Const(const_lanes([x] * (WORD // element.width), element.width).data) for x in (carry, 1 << element.width - 2)
    )
    return demand.words.emit("and_or", demand.words.emit("addi", word, carries), tops, word)


def _from_any_byte(demand: Demand, op: Op, wires: Wires) -> Iterator[Node]:
    """These conversions read any byte of a register, so one mask can serve four of them."""
    found, cell = bytewise.prepared(wires), cell_of(max(wires))
    if not found or cell not in demand.registers:
        return
    layout, index = found
    word = demand.word(tuple(ANY if w > 1 and bit_of(w) >= demand.circuit.cells[cell].width else w for w in layout))
    if word != demand.registers[cell]:
        if not demand.target.byte_permute:
            return
        # LLVM would undo the sharing, and mask each byte on its own. It does not look through a permute.
        mirrored = bytewise.pick_bytes(demand.words, [bytewise.Byte(word, byte) for byte in (3, 2, 1, 0)])
        assert mirrored
        word, index = demand.graph.class_of(mirrored), 3 - index
    if isinstance(word, int) and demand.target.allows(op):
        all_four = lanewise(op, variable(0, WORD))
        converted = demand.graph.class_of(Node(all_four, (word,), node_cost(all_four, demand.target)))
        yield Node(regroup(part(variable(0, all_four.bits), WORD * index, WORD), I32), (converted,), 0)


def variants(demand: Demand, cell: int) -> Iterator[tuple[str, Wires]]:
    circuit, op, table = demand.circuit, demand.op(cell), _table(demand, cell)
    if op == op_on("subf", F16) and (raised := _raised(*circuit.cells[cell].operands)):
        yield IN_PLACE, circuit.variant(op, *raised)
    if op.name == "select" and (scaled := _scaled_integer(demand, cell)):
        yield SCALED, scaled
    if table is None:
        if op == Op("truncf", (F32,), BF16, flags=op.flags) and demand.any_nan:
            yield "rounded", _rounded_to_bf16(demand, circuit.cells[cell].operands[0])
        return
    line = _line(table.values.tobytes(), op.result)
    if line is None or line.step != 1 or _negative_zero(table, op.result):
        return
    # A bf16 that is exact is the top half of the f32. An f16 is best made in its mantissa, where that is legal.
    result, sources = F32, [("byte", I8), ("word", I32)]
    if op.result == F16:
        result, sources = F16, [("word", I32)] * (not demand.target.legal.exact_floats)
    field = _resolved(line.field, table.support)
    conversions = []
    for name, wide in sources:
        spare = wide.width - len(field)
        if line.base == 0 and spare >= 0 and name == sources[0][0]:
            conversions.append((name, Op("uitofp", (wide,), result), field + (0,) * spare))
        elif line.base == -(1 << len(field) - 1) and spare >= 0:
            conversions.append((name, Op("sitofp", (wide,), result), field[:-1] + (field[-1] ^ 1,) * (spare + 1)))
    for name, conversion, operand in conversions:
        wires = circuit.variant(conversion, operand)
        if cell_of(wires[0]) != cell:
            wide_table = table.values << np.uint64(result.width - op.result.width)
            circuit.tables.setdefault(cell_of(wires[0]), Table(table.support, wide_table, wide_table))
            yield f"from a {name}", wires[-op.result.width :]


def _scaled_integer(demand: Demand, cell: int) -> Wires | None:
    """Integer code that widens a small float's magnitude, with selects for its subnormals. Its NaN keeps its bits."""
    table, width, legal = demand.circuit.usable_table(cell, False), demand.op(cell).result.width, demand.target.legal
    if not table or len(table.support) <= LOOKED_UP_BITS or demand.op(cell).result.is_float or not legal.exact_floats:
        return None
    variant, lane = demand.circuit.variant, integer(width)
    with_sign = np.concatenate([table.values, table.values | np.uint64(1 << width - 1)]).tobytes()
    for element in (each for each in (F16, BF16, F32) if each.width == width and each.name not in legal.flushed):
        if not (recipe := _scaled(with_sign, element)) or not demand.target.allows(product := op_on("mulf", element)):
            continue
        bits, factor = _resolved((*recipe.bits[:-1], 0), table.support), np.array([recipe.constant], np.uint64)
        scaled = variant(product, bits, constant_wires(recipe.constant, width))
        if not recipe.nan_carry:
            return scaled
        last = compute_op(product, [_numbers((*recipe.bits[:-1], 0), len(table.values))[-1:], factor])
        carried = variant(op_on("addi", lane), bits, constant_wires(recipe.nan_carry, width))
        is_nan = carried[recipe.nan_carry.bit_length() - 1 + len(table.support)]
        wrong = constant_wires(int(last[0] ^ table.values[-1]), width)
        return variant(op_on("xori", lane), scaled, tuple(is_nan * bit for bit in wrong))
    return None


def _raised(a: Wires, b: Wires) -> list[Wires] | None:
    """Two f16 that differ only in their mantissas, scaled so that the first one's field keeps its place in a byte."""
    size, left = F16.format.mantissa, bit_of(a[0]) % 8
    exponent = constant_value(a[size:])
    if not left or exponent is None or a[size:] != b[size:] or not left < exponent < 31:
        return None
    if any(a[size - left : size] + b[size - left : size]):
        return None
    return [(0,) * left + x[: size - left] + constant_wires(exponent - left, F16.width - size) for x in (a, b)]


def _negative_zero(table: Table, element: Element) -> bool:
    return bool((table.values == np.uint64(1 << element.width - 1)).any())


def _rounded_to_bf16(demand: Demand, x: Wires) -> Wires:
    """Add just under half, and the last bit that is kept, so that ties go to even."""
    variant = demand.circuit.variant
    nudged = variant(op_on("add3"), x, (x[16],) + (0,) * (WORD - 1), constant_wires(0x7FFF, WORD))
    is_nan = variant(op_on("cmpf", F32, "uno"), x, x)
    nan = constant_wires(floats.infinity(BF16) | 1 << 6, 16)
    return variant(op_on("select", I16), is_nan, nan, nudged[16:])
