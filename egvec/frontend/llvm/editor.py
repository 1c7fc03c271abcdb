"""Writes a function of LLVM IR as its kernel has become. A line that the passes left alone stays as it is."""

from collections import defaultdict
from dataclasses import replace

from egvec.frontend.llvm.constants import spelled_constant, spelled_type
from egvec.frontend.llvm.instructions import as_instruction, without_promises
from egvec.frontend.llvm.memory import as_memory_instruction
from egvec.frontend.llvm.module import Function, Statement, renamed
from egvec.frontend.llvm.reader import incoming
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Block, Kernel, Name, Operation
from egvec.ir.loops import passed_on


def edited(kernel: Kernel) -> tuple[Function, tuple[str, ...]]:
    """The function, and the declarations that it now needs."""
    editor = _Editor(kernel)
    return replace(editor.function, body=tuple(editor.body())), tuple(filter(None, editor.declarations))


class _Editor:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.function: Function = kernel.source
        self.fresh = self.function.unused_names("egvec")
        self.declarations: dict[str, None] = {}
        self.is_repacked = any(name.source is None for block in kernel.body for name in block.arguments)
        self.spellings: dict[Name, str] = {}
        self.edges: dict[Block, list[tuple[Block, list[Name]]]] = defaultdict(list)  # Into a block, with their values.
        self.spans = self._spans()
        self.kept = {position for span in self.spans.values() for position in span}
        for block in kernel.body:
            for successor, passed in zip(block.successors, passed_on(block.ops[-1])):
                self.edges[successor].append((block, passed))
            moved = (name for op in block.ops if op.source and op.source.block is not block for name in op.results)
            # Numbered values must stay in the order of their numbers.
            self.spellings |= {name: next(self.fresh) for name in moved if name.source and name.source[1:].isdigit()}

    def _spans(self) -> dict[Block, range]:
        """Where each block that is left stands in the old body."""
        old = self.function.body
        starts = {each.name: position for position, each in enumerate(old) if each.opcode == "label"}
        first = self.kernel.body[0].source
        starts = {first: 0} | {label: position for label, position in starts.items() if label != first}
        ends = dict(zip(starts, [*list(starts.values())[1:], len(old)]))
        return {block: range(starts[block.source], ends[block.source]) for block in self.kernel.body}

    def spelled(self, name: Name) -> str:
        if name not in self.spellings:
            constant = name.literal and not name.source and spelled_constant(*name.literal)
            self.spellings[name] = name.source or constant or next(self.fresh)
        return self.spellings[name]

    def body(self) -> list[Statement]:
        old, written = self.function.body, self._by_position()
        # Only debug records still name a value that is gone. Poison there says that it was optimized out.
        present = {name.source: self.spelled(name) for name in self.kernel.names if name.source}
        gone = {each.name: "poison" for each in old if each.name and each.opcode != "label"}
        names = gone | self._replacements() | present
        body = []
        for block, span in self.spans.items():
            for position in span:
                if old[position].opcode == "label":
                    body.append(self._label(block, old[position]))
                elif not old[position].opcode:
                    body.append(replace(old[position], source=renamed(old[position].source, names)))
                body += written.get(position, ())
        return body

    def _label(self, block: Block, old: Statement) -> Statement:
        """With its comment on its predecessors up to date."""
        start, _, listed = old.source.rstrip().partition("; preds = ")
        now = dict.fromkeys(source.source for source, _ in self.edges[block])
        if not listed or set(listed.split(", ")) == now.keys():
            return old
        return replace(old, source=f"{start}; preds = {', '.join(now)}\n")

    def _replacements(self) -> dict[str, str]:
        found, present = {}, set(self.kernel.names)
        for name in (name for op in self.kernel.ops if op.source for name in op.source.operands):
            new: Name | None = name
            while new and new not in present:
                new = new.replaced_by
            if new:
                found[name.source] = self.spelled(new)
        return found

    def _by_position(self) -> dict[int, list[Statement]]:
        """What is written in the place of each old instruction."""
        old, written = self.function.body, defaultdict[int, list[Statement]](list)
        phis = {each.name: position for position, each in enumerate(old) if each.opcode == "phi"}
        labels = {each.name: position for position, each in enumerate(old) if each.opcode == "label"}
        for block in self.kernel.body:
            for number, name in enumerate(() if block.is_entry else block.arguments):
                at = phis.get(name.source, labels[block.source])
                written[at].append(self._phi(block, number, old[at]))
            waiting = []
            for op in block.ops:
                if op.source is None and (op.is_literal or op.name == "constant"):
                    continue
                waiting += self._old(op, written) if op.source else [self._new(op)]
                if op.source and op.source.block is block:
                    written[op.source.position], waiting = waiting, []
            written[max(position for position in self.spans[block] if old[position].opcode)] += waiting
        return written

    def _old(self, op: Operation, written: dict[int, list[Statement]]) -> list[Statement]:
        position, block, operands, address = op.source
        statements, pairs = [self.function.body[position]], list(zip(operands, op.operands))
        if op.successors:  # What a branch passes on is written in the phis.
            pairs = pairs[: len(op.operands) - sum(map(len, passed_on(op)))]
        names = {old.source: self.spelled(new) for old, new in pairs}
        names.update((statements[0].name, self.spelled(name)) for name in op.results)
        # The loop passes have reasoned about the op, which is more defined than an instruction that makes promises.
        if op.meaning and (self.is_repacked or block is not op.block):
            statements = [without_promises(statements[0])]
        if address is not None:
            if block is op.block and address in self.kept and all(names[x.source] == x.source for x in operands):
                written[address] = [self.function.body[address]]
            else:  # Its new index may be made after the address was.
                statements.insert(0, self.function.body[address])
                names[statements[0].name] = next(self.fresh)
        if all(old == new for old, new in names.items()):
            return statements
        return [replace(each, source=renamed(each.source, names), name=names.get(each.name, "")) for each in statements]

    def _new(self, op: Operation) -> Statement:
        if op.successors:
            code = f"br label {op.successors[0].source}"
        elif op.access or op.stride:
            code = as_memory_instruction(op, self.spelled)
        else:
            code, declaration = as_instruction(op, self.spelled)
            self.declarations[declaration] = None
        place = self.function.body[op.origin.source.position].attachments.get("dbg") if op.origin else None
        return self._statement(code + (f", !dbg {place}" if place else ""), op.results, op.line)

    def _phi(self, block: Block, number: int, old: Statement) -> Statement:
        name = block.arguments[number]
        pairs = [(self.spelled(values[number]), source.source) for source, values in self.edges[block]]
        drops_flags = self.is_repacked and not old.code.startswith(f"phi {old.type}")  # They too may make poison.
        if name.source and sorted(pairs) == sorted(incoming(old)) and not drops_flags:
            return old
        if name.source:
            start = f"phi {old.type}" if drops_flags else old.code.partition(f"{old.type} ")[0] + old.type
            rest = "".join(f", !{key} {node}" for key, node in old.attachments.items())
        else:
            start, rest = f"phi {spelled_type(type_of(name))}", ""
        code = f"{start} {', '.join(f'[ {value}, {label} ]' for value, label in pairs)}{rest}"
        return self._statement(code, [name], old.line)

    def _statement(self, code: str, results: list[Name], line: int | None) -> Statement:
        line, opcode = line or self.function.line, code.split()[0]
        if not results:
            return Statement(f"  {code}\n", line, opcode)
        name, type = self.spelled(results[0]), results[0].type
        return Statement(
            f"  {name} = {code}\n", line, opcode, name, spelled_type(type) if type else results[0].spelled_type
        )
