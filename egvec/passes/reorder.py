"""Makes a kernel take a value with its lanes in the order in which the user says they are stored."""

from collections import defaultdict

from egvec.analysis.assumptions import Order
from egvec.frontend.dialects.write.writer import write_form
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Block, Kernel, Name, Operation, insert_before
from egvec.ir.program import Value
from egvec.ir.terms import take, variable


def restore_order(kernel: Kernel, name: Name, order: Order) -> None:
    """Gives the value's users the original order. Each block restores it anew, so that the shuffle joins its island."""
    type, size = type_of(name), len(order.positions)
    width = order.width or type.element.width
    lanes = [first + position for first in range(0, type.bits // width, size) for position in order.positions]
    form = write_form([type], [Value(take(variable(0, type.bits), lanes, width), type)], kernel.dialect)
    places: dict[Block, dict[Operation, Operation]] = defaultdict(dict)
    for user in name.users:  # A mask holds one op and no more.
        place = user.parent if user.parent and user.parent.name == "vector.mask" else user
        places[place.block][user] = place
    for block, users in places.items():
        first = min(users.values(), key=block.ops.index)
        ops, [restored] = form.applied([name], kernel.threads, first)
        insert_before(first, ops)
        name.replace_with(restored, users)
