"""Turns short branches into selects, and joins blocks that always run one after the other.

    if (e == 0) x = m << 3; else x = m | e << 7;       ->      x = e == 0 ? m << 3 : m | e << 7;

Only arithmetic that cannot trap is made to run on both ways. The threads of a warp are likely to differ on a loaded
value, so that the warp ran both arms anyway. Other conditions are left alone. This pass is trusted.
"""

from egvec.frontend.dialects.write.writer import write_form
from egvec.graphs import reachable
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Block, Kernel, Name, Operation, erase
from egvec.ir.loops import passed_on, predecessors_in
from egvec.ir.ops import is_speculatable, op_on
from egvec.ir.program import Value
from egvec.ir.terms import const, lanewise, take, variable

MAX_ARM = 16  # Ops of its own in a block that is made to run always.
MAX_OPS = 128  # In all arms, with the branches under them.


def flatten(kernel: Kernel) -> list[int]:
    """Gives the lines of the branches that have become selects."""
    predecessors, lines = predecessors_in(kernel.body), []
    pending = [block for block in kernel.body if block in kernel.loops]
    while pending:
        head = pending.pop()
        if head in predecessors and (gone := _flattened(head, predecessors, kernel)) is not None:
            lines.append(head.ops[-1].line or 0)
            join = head.successors[0]
            predecessors[join] = [*(each for each in predecessors[join] if each is not head and each not in gone), head]
            for block in gone:  # The default of a switch, which nothing reaches, may serve others too.
                predecessors[block] = [each for each in predecessors[block] if each is not head and each not in gone]
                if not predecessors[block]:
                    del predecessors[block]
            while join_next(head, predecessors):
                pass
            above = (each for before in predecessors[head] for each in (*predecessors[before], before))
            pending += [*above, head]
    kernel.body = [block for block in kernel.body if block in predecessors]
    return lines


def _flattened(head: Block, predecessors: dict[Block, list[Block]], kernel: Kernel) -> list[Block] | None:
    """The blocks that the head no longer leads to. None if it stays as it is."""
    branch = head.ops[-1]
    targets = list(zip(branch.successors, passed_on(branch)))
    ways = {case: targets[number] for case, number in branch.ways.items()}
    unreached = [ways[None][0]] if branch.cases and _is_unreachable(ways[None][0]) else []
    if unreached:  # Any case may serve as the default.
        ways[None] = ways.pop(branch.cases[-1])
    arms = list[Block]()
    for case, (first, _) in list(ways.items()):
        for block in _arm(first, head, predecessors):
            arms += [block] * (block not in arms)
            ways[case] = block.successors[0], passed_on(block.ops[-1])[0]
    if len(joins := {block for block, _ in ways.values()}) != 1 or branch.keeps_loop:
        return None
    join, columns = joins.pop(), list(zip(*(values for _, values in ways.values())))
    is_header = kernel.loops[join] and kernel.loops[join][-1].first is join
    if is_header or join in unreached or not all(column[0].type or len(set(column)) == 1 for column in columns):
        return None
    if sum(len(arm.ops) for arm in arms) > MAX_OPS or not _depends_on_data(branch.operands[0], kernel):
        return None
    chosen = [_selected(branch, dict(zip(ways, column)), kernel) for column in columns]
    end = Operation("llvm.br", [name for _, name in chosen], [], successors=[join], line=branch.line, origin=branch)
    erase([branch, *(arm.ops[-1] for arm in arms)])
    head.set_ops([*head.ops, *(op for arm in arms for op in arm.ops), *(op for ops, _ in chosen for op in ops), end])
    return arms + unreached


def _is_unreachable(block: Block) -> bool:
    return [op.name for op in block.ops] == ["unreachable"] and not block.arguments


def _selected(branch: Operation, choices: dict[int | None, Name], kernel: Kernel) -> tuple[list[Operation], Name]:
    """The ops that pick a value as the branch picks a way, and their result."""
    if len(set(choices.values())) == 1:
        return [], choices[None]
    names = list(dict.fromkeys([branch.operands[0], *choices.values()]))
    terms = {name: variable(number, type_of(name).bits) for number, name in enumerate(names)}
    key, type, result = terms[names[0]], type_of(choices[None]), terms[choices[None]]
    for case, name in choices.items():
        if case is not None and name is not choices[None]:
            equals = op_on("cmpi", type_of(names[0]).element, "eq")
            test = lanewise(equals, key, const(case, key.bits)) if branch.cases else key
            result = lanewise(op_on("select", type.element), take(test, [0] * type.lanes, 1), terms[name], result)
    ops, [name] = write_form(list(map(type_of, names)), [Value(result, type)], kernel.dialect).applied(
        names, kernel.threads, branch
    )
    return ops, name


def _arm(first: Block, head: Block, predecessors: dict[Block, list[Block]]) -> list[Block]:
    """Its one block, if it is short. In PTX, a block that only jumps may come before that."""
    if not _is_short_arm(first, head, predecessors):
        return []
    is_jump = len(first.ops) == 1 and _is_short_arm(first.successors[0], first, predecessors)
    return [first, first.successors[0]] if is_jump else [first]


def _is_short_arm(block: Block, head: Block, predecessors: dict[Block, list[Block]]) -> bool:
    *body, end = block.ops
    if set(predecessors[block]) != {head} or block.arguments or end.name != "llvm.br":
        return False
    is_arithmetic = all(op.meaning and not op.is_pinned and all(map(is_speculatable, op.terms)) for op in body)
    return is_arithmetic and sum(bool(op.source and op.source.block is block) for op in body) <= MAX_ARM


def _depends_on_data(condition: Name, kernel: Kernel) -> bool:
    """On a load at an address that is not constant, or on an argument of a function that is no kernel."""

    def sources(name: Name) -> list[Name]:
        return name.definer.operands if name.definer and name.definer.meaning else []

    def is_data(name: Name) -> bool:
        if not (op := name.definer):
            return name.block.is_entry and not kernel.is_launched
        return bool(op.access and not op.operands[-1].pointee)

    return any(map(is_data, reachable([condition], sources)))


def join_next(block: Block, predecessors: dict[Block, list[Block]]) -> bool:
    """Makes its one successor part of it, if nothing else leads there. That block leaves `predecessors`."""
    end = block.ops[-1]
    if end.name != "llvm.br" or predecessors[after := end.successors[0]] != [block] or after is block:
        return False
    for argument, value in zip(after.arguments, list(end.operands)):
        argument.replace_with(value)
    block.ops.pop().set_operands([])
    block.insert(len(block.ops), after.ops)
    block.joined += [after, *after.joined]
    del predecessors[after]
    for successor in block.successors:
        predecessors[successor] = [block if each is after else each for each in predecessors[successor]]
    return True
