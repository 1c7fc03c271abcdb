"""The tactic for any function of a few bits: a table in registers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

from egvec.ir.types import ones
from egvec.search.slp import scalars
from egvec.search.slp.lanewise import lanewise
from egvec.search.slp.packer import Lanes, Packer, mapped, present
from egvec.search.slp.registers import Vector
from egvec.search.slp.scalars import Scalar, addends, constant, shift, wiring, wrap
from egvec.search.slp.sums import added
from egvec.target.simd import Lookup


def as_table(x: Scalar) -> tuple[Sequence[int], Scalar]:
    """Its entries and its index."""
    if x.kind == "table" or not x.truth:
        return x.data, x.args[0]
    return x.truth.values.entries, scalars.field(x.truth.bits)


def has_one_table(lanes: Lanes) -> bool:
    """Whether all are the same function of their bits, and one that takes more than an add."""
    first, *rest = present(lanes)
    if first.kind == "table":
        return all(lane.kind == "table" and lane.data == first.data for lane in rest)
    is_simple = wiring(first, 1) or (
        first.kind == "sum"
        and all(abs(factor).bit_count() == 1 and y.kind == "field" for factor, y in addends(first)[0])
    )
    return bool(
        first.truth
        and not is_simple
        and all(lane.truth and lane.truth.values is first.truth.values and lane.kind != "table" for lane in rest)
    )


def tabulated(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    if any(lanes) and has_one_table(lanes):
        indices = mapped(lambda lane: as_table(lane)[1], lanes)
        yield from _looked_up(packer, as_table(present(lanes)[0])[0], indices, width, wanted)


def _capacity(packer: Packer, lookup: Lookup) -> int:
    return lookup.table_bits(packer.registers.bits) // lookup.width


def _looked_up(
    packer: Packer, entries: Sequence[int], indices: Lanes, width: int, wanted: int
) -> Iterator[Vector | None]:
    registers, bits = packer.registers, len(entries).bit_length() - 1
    lookups = [each for each in registers.simd.lookups if each.width == width and registers.has(each.name)]
    most = max((_capacity(packer, each) for each in lookups), default=0)
    for lookup in (each for each in lookups if _capacity(packer, each) >= len(entries)):
        # The table is repeated, so the bits above an index count only where they make a zero.
        counted = ones(bits) | (-lookup.zero_from if lookup.zero_from else 0)
        if found := packer.vector(mapped(lambda lane: wrap(lane, bits, False), indices), width, counted):
            count = lookup.registers * packer.count(width)
            table = packer.constants([entries[at % len(entries)] for at in range(count)], width)
            yield tuple(registers.instruction(lookup.name, *table, index) for index in found)
    if 0 < most < len(entries):
        if nearly := _nearly_linear(tuple(entry & ones(width) for entry in entries), width, most):
            yield added(packer, mapped(nearly, indices), width, wanted)
        if len(entries) <= 4 * most:
            yield from lanewise(packer, mapped(lambda lane: _by_top_bit(entries, lane), indices), width, wanted)


def _by_top_bit(entries: Sequence[int], index: Scalar) -> Scalar:
    half = len(entries) // 2
    low, top = wrap(index, half.bit_length() - 1, False), wrap(shift(index, half.bit_length() - 1), 1, False)
    return scalars.select(top, scalars.table(entries[half:], low), scalars.table(entries[:half], low))


@lru_cache(maxsize=1 << 6)
def _nearly_linear(entries: tuple[int, ...], width: int, most: int) -> Callable[[Scalar], Scalar] | None:
    """A weighted sum of the index's bits, and a small table of what that gets wrong.

    So is a small float widened: its bits only move, but for those of its subnormals and its NaN, which are neighbours.
    """

    def usual(values: Iterator[int]) -> int:
        return Counter(value & ones(width) for value in values).most_common(1)[0][0]

    indices, bits = range(len(entries)), len(entries).bit_length() - 1
    weights = [
        usual(entries[at | 1 << bit] - entries[at] for at in indices if not at >> bit & 1) for bit in range(bits)
    ]
    for own in (weights, [*[0] * (bits - 1), weights[-1]]):  # Or else only the top bit, which may be a sign.
        errors = [entries[at] - sum(weight for bit, weight in enumerate(own) if at >> bit & 1) for at in indices]
        rest = usual(iter(errors))
        errors = [error - rest & ones(width) for error in errors]
        while len(errors) > 1 and errors[: len(errors) // 2] == errors[len(errors) // 2 :]:
            errors = errors[: len(errors) // 2]
        if correction := _small_table(errors, most):
            return partial(_weighted, tuple(_fields(own, width)), rest, correction)
    return None


def _fields(weights: list[int], width: int) -> Iterator[tuple[int, int, int]]:
    """Runs of bits whose weights double: each its weight, its first bit, and its length."""
    first = 0
    for bit in range(1, len(weights) + 1):
        if bit == len(weights) or not weights[bit] or weights[bit] != 2 * weights[bit - 1] & ones(width):
            if weights[first]:
                yield weights[first], first, bit - first
            first = bit


def _small_table(entries: list[int], most: int) -> Callable[[Scalar], Scalar] | None:
    count, bits = len(entries), len(entries).bit_length() - 1
    if count <= most:
        return lambda index: scalars.table(entries, wrap(index, bits, False)) if bits else constant(entries[0])
    for first in (at for at in range(count) if entries[at]):
        turned = entries[first:] + entries[:first]
        if not any(turned[most - 1 :]):
            return lambda index: scalars.table(
                turned[:most],
                scalars.extremum("min", wrap(scalars.plus(index, -first), bits, False), constant(most - 1)),
            )
    return None


def _weighted(
    fields: Sequence[tuple[int, int, int]], rest: int, correction: Callable[[Scalar], Scalar], index: Scalar
) -> Scalar:
    terms = [(weight, wrap(shift(index, first), length, False)) for weight, first, length in fields]
    return scalars.linear([*terms, (1, correction(index))], rest)
