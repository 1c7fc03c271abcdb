"""Floats that are combined one after another, as in a total whose order must be kept.

The chain stays as narrow as it is. What goes into its steps is computed for all of them at once.
"""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from egvec.ir.ops import op_on
from egvec.ir.types import integer
from egvec.search.slp.lanewise import kind_of
from egvec.search.slp.packer import Packer
from egvec.search.slp.registers import Register
from egvec.search.slp.scalars import INPUT_BITS, Scalar, wiring

Link = tuple[Scalar, ...]
_LONG = 4  # Float ops in a row, from which on they are a chain even if they start from nothing that is carried.


def chained(packer: Packer, results: list[Link], width: int, carried: Collection[int]) -> list[Register] | None:
    """Each result has a power of two of lanes, and they do not fill a register."""

    @cache
    def length(x: Scalar) -> int:
        if x.kind == "field":
            return _LONG * (x.place // 2 // INPUT_BITS - 1 in carried)
        is_link = x.kind == "select" or (x.kind == "op" and all(each.is_float for each in x.data.operands))
        return max(map(length, x.args)) + 1 if is_link else 0

    @cache
    def is_step(link: Link, bits: int) -> bool:
        kind = kind_of(link)
        if kind == "select":
            return length(link[0]) > _LONG and is_step(_operand(link, 0), 1)
        return (
            kind == "op"
            and all(each.is_float for each in link[0].data.operands)
            and link[0].data.result.width == bits
            and (bits == 1 or length(link[0]) > _LONG)
        )

    def operands(link: Link, bits: int) -> list[tuple[Link, int]]:
        widths = [1, bits, bits] if link[0].kind == "select" else [each.width for each in link[0].data.operands]
        return [(_operand(link, number), own) for number, own in enumerate(widths)]

    steps, sides = dict[tuple[Link, int], None](), defaultdict[tuple[int, int, int], list[Link]](list)

    @cache
    def visit(link: Link, bits: int) -> None:
        if is_step(link, bits):
            for operand in operands(link, bits):
                visit(*operand)
            steps[link, bits] = None
        else:
            sides[bits, len(link), link[0].shape].append(link)

    for result in results:
        visit(result, width)
    made, registers = dict[tuple[Link, int], Register](), packer.registers
    for (bits, count, _), links in sides.items():
        loads = {link: load for link in links if (load := _load(packer, link, bits))}
        made |= {(link, bits): load for link, load in loads.items()}
        if links := [link for link in links if link not in loads]:
            if count * bits > registers.bits or not (found := packer.vector([x for link in links for x in link], bits)):
                return None
            for number, link in enumerate(links):
                register, start = packer.bytes_of(found, number * count, bits)[0]
                made[link, bits] = registers.part(register, start, count * bits // 8)
    for link, bits in steps:
        op = op_on("select", integer(bits)) if link[0].kind == "select" else link[0].data
        made[link, bits] = registers.applied(op, *(made[operand] for operand in operands(link, bits)))
    return [made[result, width] for result in results]


def _operand(link: Link, number: int) -> Link:
    return tuple(x.args[number] for x in link)


def _load(packer: Packer, link: Link, width: int) -> Register | None:
    """If they lie side by side in an input."""
    wires = [wire for x in link for wire in wiring(x, width) or (0,)]
    input, start = divmod(wires[0] // 2 - INPUT_BITS, INPUT_BITS)
    is_whole = (
        input >= 0
        and not start % 8
        and not wires[0] & 1
        and wires == list(range(wires[0], wires[0] + 2 * len(link) * width, 2))
    )
    return packer.registers.load(input, start // 8, len(wires) // 8) if is_whole else None
