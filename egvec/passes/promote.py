"""Puts a local array into registers, once unrolling has left it only constant indices, in one block.

    w[0] = q & 15; w[1] = q >> 4; sum = w[0] * x + w[1] * y;       ->      sum = (q & 15) * x + (q >> 4) * y;

This pass is trusted.
"""

from egvec.analysis.addresses import Addresses
from egvec.frontend.dialects.write.writer import write_form
from egvec.graphs import reachable
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Kernel, Name, Operation, erase, erase_unused, insert_before
from egvec.ir.program import Value
from egvec.ir.terms import concat, part, variable

Byte = tuple[Name, int]  # A value that was stored, and which of its bytes.


def promote(kernel: Kernel) -> None:
    for array in [op for op in kernel.ops if op.name == "alloca"]:
        users = reachable([array], lambda op: [] if op.access else [user for name in op.results for user in name.users])
        if (loads := _forwarded(array, users, Addresses(kernel))) is None:
            continue
        for load, loaded in loads.items():
            names = list(dict.fromkeys(name for name, _ in loaded))
            stored = {name: variable(number, type_of(name).bits) for number, name in enumerate(names)}
            value = Value(concat(*(part(stored[name], 8 * at, 8) for name, at in loaded)), type_of(load.results[0]))
            form = write_form(list(map(type_of, names)), [value], kernel.dialect)
            ops, [result] = form.applied([_latest(name) for name in names], kernel.threads, load)
            insert_before(load, ops)
            load.results[0].replace_with(result)
        operands = [name for op in users for name in op.operands]
        erase(users)
        erase_unused(name for name in operands if name.definer not in users)


def _latest(name: Name) -> Name:
    """What was stored may itself have been loaded from the array."""
    while name.replaced_by:
        name = name.replaced_by
    return name


def _forwarded(array: Operation, users: set[Operation], addresses: Addresses) -> dict[Operation, list[Byte]] | None:
    """What each load gives, in their order. None if that is not known of all, or the array has another use."""
    accesses = {op for op in users if op.access}
    if len(blocks := {op.block for op in accesses}) != 1 or not all(map(_only_points, users - accesses - {array})):
        return None
    bases, contents, loads = set(), dict[int, Byte](), {}
    for op in (op for op in blocks.pop().ops if op in accesses):
        assert op.access
        base, offset = addresses.of(op.operands[-1])
        bases.add(base)
        places = range(offset, offset + op.access.size)
        if op.access.is_store and len(op.operands) == 2 and op.operands[0].type:
            contents.update((place, (op.operands[0], place - offset)) for place in places)
        elif op.results and all(place in contents for place in places):
            loads[op] = [contents[place] for place in places]
        else:
            return None
    return loads if len(bases) == 1 else None


def _only_points(op: Operation) -> bool:
    return bool(op.stride) or op.name == "addrspacecast" or "@llvm.lifetime." in op.attributes.get("text", "")
