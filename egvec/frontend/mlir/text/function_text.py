"""The lines of a changed function: MLIR prints them, and an op that is as it was then gets the user's own text back.

The printer is given a copy in which each op and argument has a numbered `NameLoc`. It names values after those, and
ends each op with its own, which tells what every name and line stands for:

    %egvec.7 = arith.andi %egvec.1, %egvec.6 : i32 loc("egvec.7")
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import accumulate

from iree.compiler import ir

from egvec.frontend.mlir.text import generic_form
from egvec.frontend.mlir.text.masks import in_hex
from egvec.frontend.mlir.text.naming import Pairs, by_location, left_side
from egvec.frontend.mlir.text.source import Source
from egvec.frontend.mlir.text.spelling import spelled_for
from egvec.frontend.mlir.text.tokens import (
    RESULTS,
    VALUE,
    depth_after,
    indent_of,
    outside_strings,
    result_names,
    shielded,
    tokens,
    values_in,
    without_comments,
)
from egvec.frontend.mlir.tree import arguments_of, attributes_of, copy_of, defined_by, named, nested, replace

_LABEL = re.compile(r' ?loc\("egvec\.(\d+)"\)')
_LAST_LABEL = re.compile(r'loc\("egvec\.(\d+)"\)$')
_LEFT_SIDE = re.compile(rf"\s*+({RESULTS})(?! %)")  # Not `%argument = %operand`, which may start a line too.
_GENERIC = re.compile(rf'\s*+(?:{RESULTS}\s*+)?"')
# Many of these gained a custom form late, so those that the user has in generic form stay in it.
_GENERIC_INTRINSIC = re.compile(r'= "((?:rocdl|nvvm|llvm\.intr)\.[\w.]++)"\(')
_STAND_IN = "egvec.generic."
_PREDECESSORS = re.compile(r"// (?:pred: \^|\d+ preds: \^|no predecessors$)")  # The printer writes these anew.


class FunctionText:
    """`written` is the user's text of the function, or of a fragment's ops, and starts on line `first_line`."""

    def __init__(
        self, source: Source, written: str, first_line: int, pairs: Pairs, names: Mapping[ir.Value, str]
    ) -> None:
        self.source, self.written, self.first_line = source, written.split("\n"), first_line
        self.pairs, self.names = pairs, names
        self.function, self.old = next(iter(pairs.items()))
        ops = list(nested(self.old))
        fragment = source.reading.fragment
        self.added = {ops[0], ops[-1]} if fragment else set()  # Its function and its return.
        explicit = ops[1 : None if fragment.terminator else -1] if fragment else ops
        # The line of each op, from 0. An implicit terminator has the position of its parent, and does not count.
        self.starts = [line - first_line for line, _ in sorted({source.positions[op] for op in explicit})]

    def lines(self, step: str) -> list[str]:
        """The function's new text, with each level of nesting indented by `step`."""
        printed, heads = self._printed()
        own = {at: rows for at, op in heads.items() if (rows := self._own_rows(op, printed[at]))}
        copied = {row for rows in own.values() for row in rows}
        # The other comments and blank lines, the last first.
        waiting = [row for row, line in enumerate(self.written) if _comment_in(line) or not line.strip()]
        waiting = [row for row in reversed(waiting) if row not in copied]
        due = self._rows_reached(heads)
        lines: list[str] = []
        for at, line in enumerate(printed):
            indent = indent_of(line).replace("  ", step)
            is_last = at == len(printed) - 1
            while waiting and (is_last or waiting[-1] <= due.get(at, -1)):
                row = waiting.pop()
                if comment := _comment_in(self.written[row]):
                    lines.append((indent + step if is_last else indent) + comment)
                elif lines[-1] or not self.written[row - 1].strip():  # Two gaps become one if the ops between them go.
                    lines.append("")
            if at in own:
                margin = self.source.margin_of(self.pairs[heads[at]])
                lines += [indent + self.written[row].removeprefix(margin) for row in own[at]]
            else:
                lines.append(indent + line.lstrip())
        return lines

    def _printed(self) -> tuple[list[str], dict[int, ir.Operation]]:
        """The printer's lines with the final names and locations, and the op that starts on each."""
        ops, arguments = _ops_and_arguments(self.function)
        locations = [each.location for each in (*ops, *arguments)]
        names = {f"%egvec.{number}": self.names[value] for number, value in enumerate(arguments, len(ops))}
        lines = self._labelled_text().rstrip("\n").split("\n")
        heads, open_at = {}, {}
        for at, line in enumerate(lines):
            if not line.lstrip().startswith(("}", "^")):
                open_at[indent_of(line)] = at
            if (label := _LAST_LABEL.search(line)) and int(label[1]) < len(ops):
                heads[open_at.get(indent_of(line), at)] = ops[int(label[1])]
            if left := _LEFT_SIDE.match(line):
                results = result_names(left[1])
                op = ops[int(re.findall(r"\d+", results[0])[0])]
                names |= {result: self.names[value] for result, value in zip(results, op.results)}

        def located(label: re.Match[str]) -> str:
            text = self.source.location_text(locations[int(label[1])])
            return f" {text}" if text else ""

        for at, line in enumerate(lines):
            start = ""
            if left := _LEFT_SIDE.match(line):
                start = indent_of(line) + left_side(names[result] for result in result_names(left[1]))
                line = line[left.end() :]
            line = start + outside_strings(VALUE, lambda name: names.get(name, name), _LABEL.sub(located, line))
            lines[at] = in_hex(heads[at], line) if at in heads else line
        return lines, dict(sorted(heads.items()))

    def _labelled_text(self) -> str:
        code, _ = shielded(without_comments("\n".join(self.written)))
        is_generic = _GENERIC.match(code) is not None
        copy = copy_of(self.function)
        ops, arguments = _ops_and_arguments(copy)
        for number, op in enumerate(ops):
            op.location = ir.Location.name(f"egvec.{number}", context=copy.context)
        for number, argument in enumerate(arguments, len(ops)):
            argument.set_location(ir.Location.name(f"egvec.{number}", context=copy.context))
        for op in [] if is_generic else named(copy, set(_GENERIC_INTRINSIC.findall(code))):
            with op.location, ir.InsertionPoint(op):  # An unregistered op is printed in generic form.
                types = [result.type for result in op.results]
                replace(op, ir.Operation.create(_STAND_IN + op.name, types, list(op.operands), attributes_of(op)))
        text = copy.get_asm(
            enable_debug_info=True,
            use_name_loc_as_prefix=True,
            print_generic_op_form=is_generic,
            use_local_scope=True,
            assume_verified=True,
        )
        origin = self.source.reading.origin
        text = spelled_for(origin, text.replace(f'= "{_STAND_IN}', '= "'))
        return generic_form.as_in(code, origin, text) if is_generic else text

    def _own_rows(self, op: ir.Operation, printed: str) -> range | None:
        """The user's lines for the op, up to its first region, if they are its alone and can stand for `printed`."""
        old = self.pairs.get(op)
        if old is None or old in self.added or not self._is_unchanged(op, old):
            return None
        first = self.source.positions[old][0] - self.first_line
        following = bisect_right(self.starts, first)
        if following - bisect_left(self.starts, first) != 1:
            return None
        limit = self.starts[following] if following < len(self.starts) else len(self.written)
        opens = depth_after(printed)
        code, end = "", first
        for row in range(first, limit):
            line = without_comments(self.written[row]).strip()
            if line.startswith(("}", "^")) and depth_after(code) <= opens:
                break
            if line:
                code, end = f"{code} {line}", row + 1
        # Blocks are renamed, and what follows a region is the printer's, so it must be in the printer's form.
        same_form = not opens or (code.endswith("{") and not _GENERIC.match(code) and not _GENERIC.match(printed))
        is_whole = depth_after(code) == opens and set(values_in(code)) == set(values_in(printed))
        has_label = any(token[0].startswith("^") for token in tokens(code))
        return range(first, end) if same_form and is_whole and not has_label else None

    def _is_unchanged(self, op: ir.Operation, old: ir.Operation) -> bool:
        def values(op: ir.Operation, names: Mapping[ir.Value, str]) -> list[tuple[str | None, ir.Type]]:
            return [(names.get(value), value.type) for value in (*op.operands, *defined_by(op))]

        return attributes_of(op) == attributes_of(old) and values(op, self.names) == values(old, self.source.names)

    def _rows_reached(self, heads: Mapping[int, ir.Operation]) -> dict[int, int]:
        """For each printed op, the user's line up to which comments go above it. A hoisted op draws none up with it."""
        olds, rows = by_location(self.old), []
        for op in heads.values():
            old = self.pairs.get(op)
            if old is None or old.location != op.location:
                old = next(iter(olds[op.location.attr]), self.old)
            is_conversion = old.name != op.name and len(old.regions)  # It has the location of its loop, wherever it is.
            rows.append(len(self.written) if is_conversion else self.source.positions[old][0] - self.first_line)
        reached = dict(zip(reversed(list(heads)), accumulate(reversed(rows), min)))
        reached.pop(0, None)  # No comment inside the function goes above it.
        return reached


def _ops_and_arguments(function: ir.Operation) -> tuple[list[ir.Operation], list[ir.BlockArgument]]:
    ops = list(nested(function))
    return ops, [argument for op in ops for argument in arguments_of(op)]


def _comment_in(line: str) -> str:
    comment = line[len(without_comments(line)) :]
    return "" if _PREDECESSORS.match(comment) else comment
