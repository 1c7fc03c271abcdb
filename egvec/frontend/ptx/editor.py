"""Writes a function of PTX as its kernel has become. A statement that the passes left alone stays as it is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count

from egvec.frontend.ptx.allocation import Allocation
from egvec.frontend.ptx.flow import Flow, Stretch
from egvec.frontend.ptx.instructions import HOLE
from egvec.frontend.ptx.lines import Line, Lines, Variable
from egvec.frontend.ptx.module import BYTES_HINT, Function, Statement, statements_in
from egvec.frontend.ptx.scopes import Scopes
from egvec.ir.kernel import Block, Kernel

# The position of a statement that is no instruction; an instruction; or where a block starts.
Item = int | Line | Block


def edited(kernel: Kernel, flow: Flow) -> Function:
    function: Function = kernel.source
    editor = _Editor(kernel, flow)
    code = "".join(editor.text())
    declarations = "".join(f"\n\t{each};" for each in editor.registers.declarations())
    written = statements_in(declarations + code + str(function.body[-1]), function.line)
    # Reports go on naming the lines of the input.
    lines = [function.line] * len(editor.registers.declarations()) + editor.numbers + [function.body[-1].line]
    return replace(function, body=tuple(each._replace(line=line) for each, line in zip(written, lines, strict=True)))


class _Editor:
    def __init__(self, kernel: Kernel, flow: Flow) -> None:
        self.body, self.lines, self.old_text = flow.body, Lines(kernel), str(kernel.source)
        self.following = dict(zip(kernel.body, kernel.body[1:]))
        self.items = list(self._layout(kernel, flow.all))
        self.registers = Allocation(self.lines, self._hidden, self.old_text)
        self.labels = self._new_labels()
        self.numbers: list[int] = []  # For each statement that has been written, its line in the input.
        self._is_after_place = False
        # The `.loc` that holds at each statement.
        self.places: list[Statement] = list(accumulate(self.body, _later_place))

    def _layout(self, kernel: Kernel, stretches: Sequence[Stretch]) -> Iterator[Item]:
        """A block that is gone leaves its declarations and its labels, which debug info may name."""
        blocks = {block.source: block for block in kernel.body}
        joined = {each.source for block in kernel.body for each in block.joined}
        for stretch in stretches:
            if stretch in blocks:
                yield from self._block(blocks[stretch])
            elif stretch not in joined:
                left = (at for at in stretch.positions if self._stays(at))
                yield from (at for at in left if not self.body[at].code.startswith((".loc ", ".pragma")))

    def _block(self, block: Block) -> Iterator[Item]:
        """New instructions go just before the next one that has stayed in its place."""
        yield block
        positions = [at for each in (block, *block.joined) for at in each.source.positions]
        order = {at: index for index, at in enumerate(positions)}
        written, waiting = 0, list[Line]()  # How many of those positions are behind it, and the lines that have none.
        for line in self.lines.of[block]:
            waiting.append(line)
            index = order.get(line.op.source.position, -1) if line.is_old and line.op.source.block else -1
            if line is self.lines.of[block][-1]:
                index = len(positions)
            if index >= written:
                yield from (at for at in positions[written:index] if self._stays(at))
                yield from waiting
                written, waiting = index, []

    def _stays(self, position: int) -> bool:
        """Whether it is written as it is. Which bytes of the next load are used is a hint that may no longer hold."""
        return self.body[position].kind != "instruction" and BYTES_HINT not in self.body[position].text

    def _hidden(self) -> set[Variable]:
        scopes, hidden = Scopes(), set[Variable]()
        for item in self.items:
            if isinstance(item, int):
                scopes.enter(self.body[item], item)
            elif isinstance(item, Line):
                for each in (*item.writes, *item.uses):
                    if each.wanted and each.wanted.declared_at >= 0 and scopes.find(each.wanted.name) != each.wanted:
                        hidden.add(each)
        return hidden

    def _new_labels(self) -> dict[Block, str]:
        """For the blocks that used to be fallen into, and must now be branched to."""
        fresh = (label for number in count() if (label := f"$egvec_{number}") not in self.old_text)
        targets = dict.fromkeys(filter(None, map(self._jump_after, self.lines.of)))
        return {target: next(fresh) for target in targets if not target.source.label}

    def _jump_after(self, block: Block) -> Block | None:
        """Where it goes if its last instruction does not branch, unless that is the next block."""
        text = self.lines.of[block][-1].text
        if text and len(block.successors) < 2:
            return None
        if_true, if_false = block.successors[0], block.successors[-1]
        target = if_true if text.startswith("@!") else if_false
        return None if target is self.following.get(block) else target

    def text(self) -> Iterator[str]:
        place = None
        for item in self.items:
            if isinstance(item, int):
                place = self.body[item] if _is_place(self.body[item]) else place
                yield self._statement(str(self.body[item]), item)
            elif isinstance(item, Block):
                if item in self.labels:
                    yield self._statement(f"\n{self.labels[item]}:", item.source.positions.start)
            else:
                source = item.op.source or (item.op.origin and item.op.origin.source)
                at = source.position if source else 0
                texts = self._instruction(item)
                if item is self.lines.of[item.op.block][-1] and (target := self._jump_after(item.op.block)):
                    texts.append(f"\n\tbra {self.labels.get(target, target.source.label)};")
                if texts and _is_place(self.places[at]) and (not place or place.text != self.places[at].text):
                    place = self.places[at]
                    yield self._statement(f"\n\t{place.text}", at)
                yield from (self._statement(text, at) for text in texts)

    def _statement(self, text: str, position: int) -> str:
        """A `.loc` runs to the end of its line, so what follows one starts another."""
        self.numbers.append(self.body[position].line)
        was_place, self._is_after_place = self._is_after_place, text.rpartition("\n")[2].lstrip().startswith(".loc")
        return f"\n{text}" if was_place and not text.startswith("\n") else text

    def _instruction(self, line: Line) -> list[str]:
        names = [self.registers[each] for each in (*line.writes, *line.reads)]
        code = HOLE.sub(lambda hole: names[int(hole[1])], line.text)
        if not line.is_old:
            is_idle = not code or (line.holding and names[0] == names[1])
            return [] if is_idle else [f"\n\t{code};"]
        old, shape = self.body[line.op.source.position], line.op.source.shape
        is_same = names == [register.name for register in (*shape.writes, *shape.reads)]
        lead = old.lead if line.op.source.block else "\n\t"
        return [lead + (old.text if is_same else f"{code};")]


def _is_place(statement: Statement) -> bool:
    return statement.code.startswith(".loc ")


def _later_place(last: Statement, statement: Statement) -> Statement:
    return statement if _is_place(statement) else last
