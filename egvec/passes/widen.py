"""Widens loads: narrow ones that lie side by side become one vector, so that the search sees them in words.

    %a = load i8 %p, align 4                %v = <%a, %b, %c, %d>
    ... %d = load i8 %p + 3         ->      ... lane 3 of %v

The back end will make such loads one. So the vector is only a view, and the loads stay as they are: afterwards it is
put together only for the new forms that read it, and the back end cancels that.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from egvec.frontend.dialects.forms import new_name
from egvec.frontend.dialects.write.writer import write_form
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Access, Block, Kernel, Name, Operation, insert_before
from egvec.ir.program import Value
from egvec.ir.terms import concat, take, variable
from egvec.ir.types import WORD, Type
from egvec.passes.splice import erase_with_literals

_BARRIERS = ("store", "call", "fence", "atomicrmw", "cmpxchg")  # A back end joins no loads across these.
_WORD_BYTES = WORD // 8


class WideLoad(NamedTuple):
    view: Operation
    loads: list[Operation]  # In the order of their addresses.
    lanes: dict[Operation, Name]  # The ops that take a lane of the view, each with the value that it stands for.


def widen(kernel: Kernel, apart: Collection[Name] = ()) -> list[WideLoad]:
    """The values in `apart` are left as they are."""
    found = []
    for block in list(kernel.loops):
        added: dict[Operation, list[Operation]] = defaultdict(list)  # By the load that they follow.
        position = {op: number for number, op in enumerate(block.ops)}
        for loads in _runs_in(block, apart):
            found.append(wide := _widened(loads, added, kernel))
            added[min(loads, key=position.__getitem__)].insert(0, wide.view)
        if added:
            block.set_ops([each for op in block.ops for each in (op, *added.get(op, ()))])
    return found


def _widened(loads: list[Operation], added: dict[Operation, list[Operation]], kernel: Kernel) -> WideLoad:
    lane = type_of(loads[0].results[0])
    type = Type(lane.element, (len(loads),))
    wide = WideLoad(Operation("", [], [new_name(type)], line=loads[0].line, is_literal=True), loads, {})
    for number, load in enumerate(loads):
        [loaded] = load.results
        if readers := [user for user in loaded.users if user.meaning]:
            form = write_form([type], [Value(take(variable(0, type.bits), [number], lane.bits), lane)], kernel.dialect)
            ops, [name] = form.applied(wide.view.results, kernel.threads, load)
            ops[-1].is_pinned, wide.lanes[ops[-1]] = True, loaded
            loaded.replace_with(name, readers)
            added[load] += ops
    return wide


def remove_views(kernel: Kernel, widened: Sequence[WideLoad]) -> None:
    """Takes the views away again."""
    leaving = []
    for view, loads, lanes in widened:
        [vector] = view.results
        for op, loaded in lanes.items():
            op.results[0].replace_with(loaded)
        for user in [user for user in vector.users if user not in lanes]:
            # A form does not depend on a lane that is loaded after it, so any value will do for that.
            later = user.block.ops[user.block.ops.index(user) :]
            names = [load.results[0] for load in loads if load not in later]
            parts = [load.results[0] if load not in later else names[0] for load in loads]
            whole = concat(*(variable(names.index(name), type_of(name).bits) for name in parts))
            form = write_form(list(map(type_of, names)), [Value(whole, type_of(vector))], kernel.dialect)
            ops, [built] = form.applied(names, kernel.threads, user.origin)
            insert_before(user, ops)
            vector.replace_with(built, [user])
        leaving += [view, *lanes]
    erase_with_literals(leaving)


def _runs_in(block: Block, apart: Collection[Name]) -> Iterator[list[Operation]]:
    """The loads that fill whole words, from an aligned one."""
    groups: dict[tuple[int, Name, Type], dict[int, tuple[Access, Operation]]] = defaultdict(dict)
    barriers = 0
    for op in block.ops:
        barriers += op.name in _BARRIERS
        if (access := op.access) and not access.is_store and access.size < _WORD_BYTES and op.results[0] not in apart:
            type = type_of(op.results[0])
            if type.shape is None and _WORD_BYTES % access.size == 0:
                groups[barriers, access.base, type].setdefault(access.offset, (access, op))
    for left in groups.values():
        for start in sorted(left):
            if start in left and (first := left[start][0]).alignment >= _WORD_BYTES:
                run, at = list[Operation](), start
                while all(offset in left for offset in range(at, at + _WORD_BYTES, first.size)):
                    run += [left.pop(offset)[1] for offset in range(at, at + _WORD_BYTES, first.size)]
                    at += _WORD_BYTES
                if run:
                    yield run
