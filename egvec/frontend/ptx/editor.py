"""Writes a function of PTX as its kernel has become. A statement that the passes left alone stays as it is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count

from egvec.frontend.ptx.allocation import Allocation
from egvec.frontend.ptx.flow import Flow, Stretch
from egvec.frontend.ptx.instructions import HOLE
from egvec.frontend.ptx.lines import Edge, Line, Lines, Variable, move
from egvec.frontend.ptx.module import Function, Statement, statements_in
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
                left = (at for at in stretch.positions if self.body[at].kind != "instruction")
                yield from (at for at in left if not self.body[at].code.startswith((".loc ", ".pragma")))

    def _block(self, block: Block) -> Iterator[Item]:
        """New instructions go just before the next one that has stayed in its place."""
        yield block
        positions = [at for each in (block, *block.joined) for at in each.source.positions]
        ranks, done, waiting = {at: rank for rank, at in enumerate(positions)}, 0, list[Line]()
        for line in self.lines.of[block]:
            waiting.append(line)
            rank = ranks.get(line.op.source.position, -1) if line.is_old and line.op.source.block else -1
            rank = len(positions) if line is self.lines.of[block][-1] else rank
            if rank >= done:
                yield from (at for at in positions[done:rank] if self.body[at].kind != "instruction")
                yield from waiting
                done, waiting = rank, []

    def _hidden(self) -> set[Variable]:
        scopes, hidden = Scopes(), set[Variable]()
        for item in self.items:
            if isinstance(item, int):
                scopes.enter(self.body[item], item)
            elif isinstance(item, Line):
                arguments = [each for edge in item.edges for each in self.lines.arguments[edge.target]]
                for each in (*item.writes, *item.uses, *arguments):
                    if each.wanted and each.wanted.declared_at >= 0 and scopes.find(each.wanted.name) != each.wanted:
                        hidden.add(each)
        return hidden

    def _new_labels(self) -> dict[Block, str]:
        """For the blocks that used to be fallen into, and must now be branched to."""
        fresh = (label for number in count() if (label := f"$egvec_{number}") not in self.old_text)
        ends = ((block, _fall_through(own[-1])) for block, own in self.lines.of.items())
        targets = dict.fromkeys(
            edge.target for block, edge in ends if edge and edge.target is not self.following.get(block)
        )
        return {target: next(fresh) for target in targets if not target.source.label}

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
                texts = self._terminator(item) if item.edges else self._instruction(item)
                if texts and _is_place(self.places[at]) and (not place or place.text != self.places[at].text):
                    place = self.places[at]
                    yield self._statement(f"\n\t{place.text}", at)
                yield from (self._statement(text, at) for text in texts)

    def _statement(self, text: str, position: int) -> str:
        """A `.loc` runs to the end of its line, so what follows one starts another."""
        self.numbers.append(self.body[position].line)
        was_place, self._is_after_place = self._is_after_place, text.rpartition("\n")[2].lstrip().startswith(".loc")
        return f"\n{text}" if was_place and not text.startswith("\n") else text

    def _instruction(self, line: Line, names: Sequence[str] = ()) -> list[str]:
        names = names or [self.registers[each] for each in (*line.writes, *line.reads)]
        code = HOLE.sub(lambda hole: names[int(hole[1])], line.text)
        if not line.is_old:
            is_idle = line.text in (move(each.bits) for each in line.writes) and names[0] == names[1]
            return [] if is_idle else [f"\n\t{code};"]
        old, shape = self.body[line.op.source.position], line.op.source.shape
        is_same = names == [register.name for register in (*shape.writes, *shape.reads)]
        lead = old.lead if line.op.source.block else "\n\t"
        return [lead + (old.text if is_same else f"{code};")]

    def _terminator(self, line: Line) -> list[str]:
        """The copies for a conditional branch run under its guard."""
        texts, falling = list[str](), _fall_through(line)
        if line.text:
            [taken] = [edge for edge in line.edges if edge is not falling]
            guard, names = "", [self.registers[each] for each in line.reads]
            if names and names[0] in [name for _, name, _ in self._copies(taken)]:  # The guard must outlast them.
                saved = self.registers.fresh(1).name
                texts, names = [f"\n\tmov.pred {saved}, {names[0]};"], [saved]
            if names:
                guard = f"{line.text.partition('$')[0]}{names[0]} "
            texts += [*self._moves(taken, guard), *self._instruction(line, names)]
        if falling:
            texts += self._moves(falling, "")
            if falling.target is not self.following.get(line.op.block):
                texts.append(f"\n\tbra {self.labels.get(falling.target, falling.target.source.label)};")
        return texts

    def _copies(self, edge: Edge) -> list[tuple[int, str, str]]:
        """Each with its size, its destination and its source."""
        pairs = zip(self.lines.arguments[edge.target], edge.values, strict=True)
        copies = ((argument.bits, self.registers[argument], self.registers[value]) for argument, value in pairs)
        return [copy for copy in copies if copy[1] != copy[2]]

    def _moves(self, edge: Edge, guard: str) -> list[str]:
        """They must act as if they were made at once, so a source that is also a destination is saved first."""
        copies = self._copies(edge)
        written = {name for _, name, _ in copies}
        saved = {source: (bits, self.registers.fresh(bits).name) for bits, _, source in copies if source in written}
        moves = [("", bits, name, source) for source, (bits, name) in saved.items()]
        moves += [(guard, bits, name, saved[source][1] if source in saved else source) for bits, name, source in copies]
        return [f"\n\t{when}{move(bits).split()[0]} {name}, {source};" for when, bits, name, source in moves]


def _fall_through(end: Line) -> Edge | None:
    """The way that a block's last instruction does not branch to."""
    if not end.text:
        return end.edges[0]
    return end.edges[not end.text.startswith("@!")] if end.reads and end.edges else None


def _is_place(statement: Statement) -> bool:
    return statement.code.startswith(".loc ")


def _later_place(last: Statement, statement: Statement) -> Statement:
    return statement if _is_place(statement) else last
