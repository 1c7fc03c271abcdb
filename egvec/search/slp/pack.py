"""From a program of scalar ops to one of vector instructions."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, concat, part
from egvec.ir.types import I8, flat
from egvec.ir.vector_loop import Roles
from egvec.search.slp import scalars
from egvec.search.slp.arranging import in_classes, once_each
from egvec.search.slp.chains import chained
from egvec.search.slp.lanewise import lanewise
from egvec.search.slp.packer import WIDTHS, Packer
from egvec.search.slp.products import high_products, products
from egvec.search.slp.reading import lanes_of_outputs
from egvec.search.slp.reductions import reduced, total_of
from egvec.search.slp.registers import GivenUp, Register, Registers, cost_of
from egvec.search.slp.rewriting import Rewriter, rewritten
from egvec.search.slp.scalars import Scalar
from egvec.search.slp.sums import sums
from egvec.search.slp.tables import tabulated
from egvec.search.slp.widths import as_channels, from_halves, narrowed, widened
from egvec.search.slp.wiring import wired
from egvec.target.model import Target

_AT_WIDTH = (wired, lanewise, reduced, products, high_products, sums, tabulated)
_BY_OTHERS = (widened, narrowed, from_halves, once_each, in_classes)


class Packing(NamedTuple):
    outputs: list[Value]
    cost: float


def pack(program: Program, target: Target, roles: Roles, rewriter: Rewriter) -> Packing | None:
    """None if there is no way, or the search has passed its limit."""
    packer = Packer(
        Registers(target, program.inputs, roles.steady), _AT_WIDTH, (partial(rewritten, rewriter), *_BY_OTHERS)
    )
    try:
        with scalars.arena():
            return _packed(packer, program, lanes_of_outputs(program), roles)
    except (GivenUp, RecursionError):
        return None


def _packed(packer: Packer, program: Program, lanes: list[list[Scalar]], roles: Roles) -> Packing | None:
    registers, outputs, used = packer.registers, dict[int, Value](), list[Register]()
    groups = defaultdict[tuple[int, bool], list[int]](list)
    types = [type for _, type in program.outputs]
    for number, type in enumerate(types):
        if (
            number not in roles.totals
            and type.element.width > 8
            and (bytes := as_channels(lanes[number], type.element.width))
        ):
            lanes[number], type = bytes, flat(I8, len(bytes))
            types[number] = type
        width = next(width for width in WIDTHS if width >= type.element.width)
        if number not in roles.totals:
            is_narrow = type.element.is_float and type.lanes.bit_count() == 1 and 2 * type.bits <= registers.bits
            groups[width, is_narrow and width == type.element.width].append(number)
        elif found := total_of(packer, lanes[number][0], width):
            outputs[number] = Value(registers.term(found[0]), flat(type.element, packer.count(width)))
            used += found
        else:
            return None
    for (width, is_narrow), numbers in groups.items():
        own = [lanes[number] for number in numbers]
        if is_narrow and (links := chained(packer, list(map(tuple, own)), width, roles.carried)):
            terms = list(map(registers.term, links))
            used += links
        elif found := packer.vector([x for each in own for x in each], width):
            terms = _cut(
                concat(*map(registers.term, found)),
                width,
                [(types[number].lanes, types[number].element.width) for number in numbers],
            )
            used += found
        else:
            return None
        outputs |= {number: Value(term, program.outputs[number].type) for number, term in zip(numbers, terms)}
    return Packing([outputs[number] for number in range(len(outputs))], cost_of(used))


def _cut(whole: Term, width: int, shapes: Sequence[tuple[int, int]]) -> list[Term]:
    """Into values of so many lanes, each with so many of a lane's bits."""
    found, first = [], 0
    for lanes, bits in shapes:
        found.append(concat(*(part(whole, lane * width, bits) for lane in range(first, first + lanes))))
        first += lanes
    return found
