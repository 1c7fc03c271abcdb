"""The tactic for long sums. Each is dealt out over several lanes, so that neighbours in memory stay side by side.

The lanes of several sums are then added across at once: each step halves the number of registers.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from egvec.search.slp import scalars
from egvec.search.slp.addends import Addend, Rows, classes_of, orderings
from egvec.search.slp.dots import summed
from egvec.search.slp.lanewise import kind_of
from egvec.search.slp.packer import Lanes, Packer, present
from egvec.search.slp.registers import Vector, cheapest
from egvec.search.slp.scalars import Scalar, addends
from egvec.search.slp.sums import Total
from egvec.target.simd import CHUNK

_LONG = 4  # Addends, from which on a sum may be dealt out even without dot products.
_NEAR = 16 * scalars.PER_BYTE  # Between the places of two lanes that are neighbours.


def reduced(packer: Packer, lanes: Lanes, width: int, wanted: int) -> Iterator[Vector | None]:
    if kind_of(lanes) not in ("sum", "product") or width == 8 or not any(map(_may_gain, present(lanes))):
        return
    used = lanes[: 1 + max(at for at, lane in enumerate(lanes) if lane)]
    ordered = list(orderings(classes_of(used)))
    found = list(_ways(packer, used, ordered, width, False))
    if not found and max(sum(len(rows[0]) for rows in ordered[0]), len(addends(present(lanes)[0])[0])) >= _LONG:
        found = list(_ways(packer, used, ordered[:1], width, True))
    is_scaled = any(addend.scale.kind != "const" for rows in ordered[0] for row in rows for addend in row)
    if is_scaled and not any(
        (dot.wide, dot.group, dot.signs) == (width, 2, "ss") for dot in packer.registers.simd.dots
    ):
        # No instruction scales as it widens, so it may pay to add each group across first.
        found += _ways(packer, used, [next(orderings(classes_of(used, multiplies_out=False)))], width, True)
    for vector in found:
        whole = vector + (packer.registers.constant(0),) * (len(lanes) // packer.count(width) - len(vector))
        yield Total(packer, width, whole).with_constants([lane and addends(lane)[1] for lane in lanes]).vector


def _may_gain(x: Scalar) -> bool:
    terms, _ = addends(x)
    multiplies = any(y.kind in ("product", "select") or abs(factor).bit_count() > 1 for factor, y in terms)
    return not x.truth and (multiplies or len(terms) >= _LONG or {y.width for _, y in terms[1:]} == {8})


def _ways(packer: Packer, lanes: Lanes, ordered: Sequence[list[Rows]], width: int, are_plain: bool) -> Iterator[Vector]:
    """The most numerous addends decide how all are dealt, and must go by dot products unless they `are_plain`."""
    for classes in ordered:
        longest, *others = sorted(classes, key=lambda rows: -max(map(len, rows)))
        for most in [1] if are_plain else _groups(packer, longest, width):
            for parts in _parts(packer, longest, width, most)[: 1 if are_plain else None]:
                total: Total | None = Total(packer, width)
                for rows in (longest, *others):
                    group = min(most, _group(rows, width))
                    dealt = [own for row in rows for own in _dealt(row, parts, group)]
                    total = total and summed(packer, dealt, total, group, are_plain or rows is not longest)
                if total:
                    yield _across(packer, total.vector, [lane and at for at, lane in enumerate(lanes)], parts, width)


def total_of(packer: Packer, x: Scalar, width: int) -> Vector | None:
    """One register whose lanes add up to the scalar."""
    count, options = packer.count(width), []
    if x.kind == "const":
        return packer.constants([x.data, *[0] * (count - 1)], width)
    for classes in orderings(classes_of((x,))):
        for most in _groups(packer, max(classes, key=lambda rows: len(rows[0])), width):
            dealt = [_dealt(rows[0], count, min(most, _group(rows, width))) for rows in classes]
            lanes = [scalars.linear((1, each.scalar) for own in parts for each in own) for parts in zip(*dealt)]
            options.append(packer.vector([scalars.plus(lanes[0], addends(x)[1]), *lanes[1:]], width))
    return cheapest(options)


def _group(rows: Rows, width: int) -> int:
    """How many neighbours one lane of a dot product may take."""
    return max(1, width // max(addend.width for row in rows for addend in row))


def _groups(packer: Packer, rows: Rows, width: int) -> list[int]:
    """Products of whole bytes may be better off in 16 bits."""
    group, first = _group(rows, width), next(addend for row in rows for addend in row)
    are_whole = min(first.x.width, first.y.width) >= 8 or (first.y.kind == "const" and first.y.low != 1)
    return [group, group // 2] if group == 4 and are_whole else [group]


def _parts(packer: Packer, rows: Rows, width: int, group: int) -> list[int]:
    """Into how many lanes it may pay to deal a sum."""
    groups = -(-max(map(len, rows)) // group)
    counts = [count for count in (16, 8, 4, 2, 1) if count <= min(groups, packer.count(width))]
    firsts = [row[0] for row in rows if row]
    is_shared = len({each.y for each in firsts}) == 1  # As is the vector of a matrix product. It tells nothing.
    places = [each.x.place if is_shared else each.y.place or each.x.place for each in firsts]
    are_neighbours = sum(abs(a - b) <= _NEAR for a, b in pairwise(places)) >= len(places) // 2 > 0
    return counts[-2:] if are_neighbours else [count for count in counts if count * width >= CHUNK] or counts[:2]


def _dealt(row: Sequence[Addend], parts: int, group: int) -> Rows:
    return [
        [each for first in range(part * group, len(row), parts * group) for each in row[first : first + group]]
        for part in range(parts)
    ]


def _across(packer: Packer, vector: Vector, sums: Sequence[int | None], parts: int, width: int) -> Vector:
    """Lanes are added to their neighbours within a chunk, and then chunks to theirs."""
    if parts == 1:
        return vector
    count, chunk = packer.count(width), CHUNK // width
    owners = [each for each in sums for _ in range(parts)]
    owners += [None] * (-len(owners) % count)
    for step in range(parts.bit_length() - 1):
        if 2 << step <= chunk:
            evens = [
                which * count + start + lane
                for start in range(0, count, chunk)
                for which in (0, 1)
                for lane in range(0, chunk, 2)
            ]
            distance = 1
        else:
            evens, distance = [start + lane for start in range(0, 2 * count, 2 * chunk) for lane in range(chunk)], chunk
        every = (first + lane for first in range(0, len(owners), 2 * count) for lane in evens)
        places = [at if at < len(owners) and owners[at] is not None else None for at in every]
        sides = (
            packer.gathered([None if at is None else packer.bytes_of(vector, at + side, width) for at in places], width)
            for side in (0, distance)
        )
        vector = tuple(packer.registers.plain("addi", width, *pair) for pair in zip(*sides))
        owners = [None if at is None else owners[at] for at in places]
    return packer.gathered(
        [None if each is None else packer.bytes_of(vector, owners.index(each), width) for each in sums], width
    )
