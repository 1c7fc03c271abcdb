"""A loop as a function of its own, with a constant count, so that a back end's work on it can be counted."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from egvec.frontend.llvm.module import Function, Module, Statement, locals_in, renamed
from egvec.frontend.llvm.reader import incoming
from egvec.frontend.llvm.setting import attributes_of
from egvec.frontend.llvm.vector_loops import blocks_of

# Before the loop, these tell the ranges of its values and how its pointers are related, so they come along.
_TELLING = (
    "zext", "sext", "trunc", "and", "or", "xor", "add", "sub", "mul", "shl", "lshr", "ashr", "freeze", "bitcast",
    "getelementptr", "insertelement", "shufflevector",
)  # fmt: skip
_FOR_CODE = re.compile(r'"[^"]*"(?:\s*=\s*"[^"]*")?|\bnounwind\b')


_SHORTEST_VECTORS = "vscale_range(1,1)"  # Or else a loop over scalable vectors would have no constant count.


def outlined(
    name: str,
    function: Function,
    module: Module,
    labels: Sequence[str],
    latch: str,
    trips: int,
    scratch: Collection[str] = (),
    reloaded: Collection[str] = (),
) -> Function:
    """The first label is the loop's head. Its pointers are taken to be apart, as LLVM would test for that.

    It could not test for the pointers and bounds that are `reloaded`, so those loads are kept in the loop.
    """
    blocks, header = blocks_of(function), labels[0]
    inside = [each for label in labels for each in blocks[label] if each.opcode]
    own = {each.name for each in inside}
    defined = {each.name: each for each in function.body if each.name and each.opcode != "label"}
    types = {each.name: each.type for each in function.parameters} | {name: each.type for name, each in defined.items()}
    before, parameters = dict[str, Statement](), dict[str, None]()

    def need(values: Sequence[str]) -> None:
        for value in (value for value in values if value in types and value not in own and value not in before):
            if (statement := defined.get(value)) and (statement.opcode in _TELLING or value in scratch):
                need(locals_in(statement.code))
                before[value] = statement
            else:
                parameters[value] = None

    need([value for each in inside for value in locals_in(each.code)])
    later = {
        value
        for label in blocks.keys() - set(labels)
        for each in blocks[label]
        if each.opcode
        for value in locals_in(each.code)
    }
    # Every value and block gets a name, which the assembly then shows.
    names = {
        value: f"%v{number}"
        for number, value in enumerate([*parameters, *before, *(each.name for each in inside if each.name)])
    }
    names = dict.fromkeys(blocks, "%never") | names
    exit = next(label for label in locals_in(_last(blocks[latch]).code) if label in blocks and label != header)

    def plain(statement: Statement, more: dict[str, str]) -> str:
        code = _without_debug_info(statement)
        return renamed(code.replace("= load", "= load volatile") if statement.name in reloaded else code, names | more)

    def lines() -> Iterator[str]:
        first, last = names[header], names[latch]
        yield from ("entry:", *(plain(each, {}) for each in before.values()), f"br label {first}")
        for label in labels:
            yield f"{names[label][1:]}:"
            if label == header:
                yield f"%count = phi i64 [ 0, %entry ], [ %counted, {last} ]"
            for each in (each for each in blocks[label] if each.opcode not in ("", "label")):
                if label == header and each.opcode == "phi":
                    values = {source == latch: renamed(value, names) for value, source in reversed(incoming(each))}
                    ways = f"[ {values[False]}, %entry ], [ {values[True]}, {last} ]"
                    yield f"{names[each.name]} = phi {each.type} {ways}"
                elif each is _last(blocks[latch]):
                    yield from ("%counted = add nuw nsw i64 %count, 1", f"%done = icmp eq i64 %counted, {trips}")
                    hints = each.attachments.get("llvm.loop")
                    yield f"br i1 %done, label %exit, label {first}" + f", !llvm.loop {hints}" * bool(hints)
                else:
                    yield plain(each, {exit: "%exit"} if label == latch else {})
        yield "exit:"
        kept = (value for value in names if value in own and value in later and value in types)
        yield from (f"store volatile {types[value]} {names[value]}, ptr %results" for value in kept)
        yield from ("ret void", "never:", "unreachable", "")

    listed = ", ".join(f"{types[each]}{' noalias' * (types[each] == 'ptr')} {names[each]}" for each in parameters)
    attributes = " ".join([*_FOR_CODE.findall(attributes_of(function, module)), _SHORTEST_VECTORS])
    head = f"define void @{name}({listed}{', ' * bool(listed)}ptr noalias %results) {attributes} {{\n"
    return replace(function, name=name, head=head, body=(Statement("\n".join(lines()), function.line),))


def _last(block: Sequence[Statement]) -> Statement:
    return next(each for each in reversed(block) if each.opcode)


def _without_debug_info(statement: Statement) -> str:
    kept = "".join(
        f", !{kind} {node}" for kind, node in statement.attachments.items() if kind not in ("dbg", "DIAssignID")
    )
    return f"{statement.name} = " * bool(statement.name) + statement.code + kept
