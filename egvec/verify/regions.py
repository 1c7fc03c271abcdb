"""The ops with regions that are run in place: branches, short loops, and `vector.mask`."""

from typing import Any

from egvec.frontend.dialects.constants import signed
from egvec.ir import scalars
from egvec.ir.kernel import Name, Operation
from egvec.ir.ops import op_on
from egvec.ir.terms import Term, const, lanewise
from egvec.verify.machine import Machine, Table, Unmodelled
from egvec.verify.memory import View
from egvec.verify.shaped import Tensor
from egvec.verify.tensors import chosen

OPS = Table()


@OPS.defines("scf.if")
def _branch(machine: Machine, node: Operation, operands: list[Any]) -> list[Any]:
    [condition] = operands
    if condition.kind == "const":
        return machine.run_block(node, 1 - condition.data)
    machine.require_defined(condition)
    with machine.under(condition):
        first = machine.run_block(node, 0)
    with machine.under(scalars.negated(condition)):
        second = machine.run_block(node, 1)
    return [_merged(condition, a, b, name) for a, b, name in zip(first, second, node.results)]


def _merged(condition: Term, first: Any, second: Any, name: Name) -> Any:
    if first is second:
        return first
    if isinstance(first, Tensor):
        return chosen(condition, first, second)
    if isinstance(first, View) or not name.type:
        raise Unmodelled(f"{name.text} is one memref or another")
    return scalars.select(condition, first, second, name.type.element)


@OPS.defines("scf.for")
def _loop(machine: Machine, node: Operation, operands: list[Any]) -> list[Any]:
    bounds, carried = operands[:3], operands[3:]
    if any(bound.kind != "const" for bound in bounds) or "unsignedCmp" in node.attributes:
        raise Unmodelled(f"{node} has bounds that are not constant")
    for counter in range(*(signed(bound.data, bound.bits) for bound in bounds)):
        carried = machine.run_block(node, 0, [const(counter, bounds[0].bits), *carried])
    return carried


@OPS.defines("vector.mask")
def _masked(machine: Machine, node: Operation, operands: list[Any]) -> list[Any]:
    mask, *otherwise = operands
    *inside, end = node.regions[0][0].ops
    if inside and inside[0].meaning is not None:  # Masked arithmetic that is modelled has a meaning of its own.
        raise Unmodelled(
            f"{inside[0]} is not modelled under a mask"
            + (f", as {node.why_opaque}" if " " in node.why_opaque.removeprefix("on ") else "")
        )
    if inside:
        machine.mask = mask
        machine.run(inside[0])
        machine.mask = None
    results = [machine.values[name] for name in end.operands]
    if otherwise and (type := node.results[0].type):
        if type.lanes != mask.bits:
            raise Unmodelled(f"{node} has a mask of another shape than its result")
        return [lanewise(op_on("select", type.element), mask, results[0], otherwise[0])]
    return results
