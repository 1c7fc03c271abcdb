"""Builds words on demand. The lanes that a word needs are computed in groups that fill a register, and then routed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from types import ModuleType

from egvec.ir import warp
from egvec.ir.circuit import bit_of, cell_of, cells_of
from egvec.ir.terms import Op, Term
from egvec.ir.types import WORD
from egvec.ir.wires import Wires
from egvec.search.egraph.graph import Node
from egvec.search.isel import dots, floats, instructions, lookups, native, shifts
from egvec.search.isel.layout import ANY, Layout, data_bits, register_wires
from egvec.search.isel.products import Sum
from egvec.search.isel.route import Router
from egvec.search.isel.tables import TabulatedCircuit
from egvec.search.isel.words import Word, Words

Group = tuple[int | None, ...]  # The cell in each slot of a register. All have the same op.

_LOOKED_UP = "looked up"  # The variant that `lookups` gives.
_TREE = 5  # Cells.


class Demand:
    def __init__(self, circuit: TabulatedCircuit, words: Words, any_nan: bool, low_effort: bool) -> None:
        self.circuit, self.words, self.target, self.graph = circuit, words, words.target, words.graph
        self.any_nan = any_nan  # Whether any NaN will do for another.
        self.router = Router(words, low_effort)
        self.registers: dict[int, int] = {}  # The class that holds each free cell.
        self.sums: dict[int, Sum] = {}  # By the cell at the top of each.
        self._origin: dict[int, object] = {}
        self._variants: dict[str, dict[int, Wires]] = defaultdict(dict)
        self._words: dict[Layout, Word] = {}
        self._groups: dict[Group, int] = {}
        self._unfilled: list[Group] = []
        self._filling = False

    def op(self, cell: int) -> Op:
        op = self.circuit.cells[cell].op
        assert op
        return op

    def made_by(self, origin: Term | tuple[object, str], cells: Iterable[int]) -> None:
        self._origin.update(dict.fromkeys(cells, origin))

    def prepare(self) -> None:
        """Finds other cells that give each cell's bits, such as the same op on wider lanes."""
        self.sums = dots.sums_in(self, list(self._origin))
        for cell, origin in list(self._origin.items()):
            for variants in (floats.variants, lookups.variants, dots.variants):
                first = len(self.circuit.cells)
                for name, wires in variants(self, cell):
                    self._variants[name][cell] = wires
                    self.made_by((origin, name), range(first, first := len(self.circuit.cells)))

    def word(self, layout: Layout) -> Word:
        layout = self._reclaimed(layout)
        if layout not in self._words:
            ways = list(dict.fromkeys(self._ways(layout)))
            self._words[layout] = ways[0] if len(ways) == 1 else self.graph.new_class(*map(self.words.alias, ways))
            if isinstance(word := self._words[layout], int):
                self.graph.goals.add(word)
            self._fill()
        return self._words[layout]

    def _fill(self) -> None:
        """Groups are filled from a list, so that no recursion follows the depth of the program."""
        if self._filling:
            return
        self._filling = True
        while self._unfilled:
            group = self._unfilled.pop()
            self.graph.classes[self._groups[group]] += self._compute(group)
        self._filling = False

    def _compute(self, group: Group) -> list[Node]:
        def offers(tactic: ModuleType) -> list[Node]:
            return self.graph.credited(tactic.__name__.rpartition(".")[2], tactic.compute(self, group))

        return [node for tactic in (native, instructions, floats, lookups, dots) for node in offers(tactic)]

    def _reclaimed(self, layout: Layout) -> Layout:
        """A cell's result holds its known bits too, so they need not be put there again.

        Where two cells hold a bit, the later one gives it, as that may hold the earlier one's other bits too.
        """
        result = list(layout)
        for start, wire in sorted(data_bits(layout).items(), key=lambda bit: cell_of(bit[1])):
            known, own = self.circuit.results.get(cell_of(wire)), self.circuit.outputs(cell_of(wire))
            for step in (1, -1) if known else ():
                position, bit = start + step, bit_of(wire) + step
                while (
                    known
                    and 0 <= position < WORD
                    and 0 <= bit < len(own)
                    and own[bit] != known[bit] == layout[position]
                ):
                    result[position] = own[bit]
                    position, bit = position + step, bit + step
        return tuple(result)

    def _ways(self, layout: Layout) -> Iterator[Word]:
        cells = [cell for cell in cells_of(layout) if cell not in self.registers]
        if variant := self._surely_best(cells):
            yield self.word(tuple(_replaced(wire, self._variants[variant]) for wire in layout))
            return
        yield from dots.gathered(self, layout)
        yield from shifts.shared(self, layout)
        groupings = [self._as_demanded(layout, cells), self._in_lane_order, self._as_in_the_source]
        if any(cell in self._by_selector for cell in cells):
            groupings.append(self._in_lane_order | self._by_selector)
        if self.router.low_effort and any(None in group for group in groupings[0].values()):
            del groupings[0]  # Part-filled groups seldom win, and each makes demands of its own.
        for homes in groupings:
            yield self.router.route(tuple(self._locate(wire, homes) for wire in layout))
        for variants in self._variants.values():
            replaced = tuple(_replaced(wire, variants) for wire in layout)
            # A variant that gives only some of the bits would be computed on top of the cell itself.
            if replaced != layout and not any(cell in variants for cell in cells_of(replaced)):
                yield self.word(replaced)
        # An exchange between threads moves every bit alike, so several narrow values can travel in one word.
        exchanges = {(op.name, op.params) if warp.is_permutation(op) else None for op in map(self.op, cells)}
        if len(exchanges) == 1 and (exchange := exchanges.pop()) and len(cells) == len(cells_of(layout)):
            sent = {cell: self.circuit.cells[cell].operands[0] for cell in cells}
            word = self.word(tuple(_replaced(wire, sent) for wire in layout))
            yield self.graph.class_of(self.words.node(exchange[0], word, params=exchange[1]), "exchange")

    def _surely_best(self, cells: list[int]) -> str | None:
        """A variant beside which the cells' own ops need not be routed."""
        # A tree of selects has very many ways to be routed, and none is as short as its table. So has a long sum.
        for name in (_LOOKED_UP, floats.SCALED) if cells else ():
            tabled = self._variants.get(name, {})
            if all(cell in tabled and len(self.circuit.cone(self.circuit.outputs(cell))) > _TREE for cell in cells):
                return name
        if cells and all(cell in self.sums and len(self.sums[cell].products) > dots.LEAST_PRODUCTS for cell in cells):
            return dots.SUMMED
        # Two fields of one byte gain by it only once all words do so, which extraction does not find step by step.
        if len(cells) == 2 and cells[1] in self._variants.get(floats.IN_PLACE, {}):
            low, high = (self.circuit.cells[cell].operands[0][0] for cell in cells)
            if bit_of(low) % 8 == 0 and (cell_of(low), bit_of(low) // 8) == (cell_of(high), bit_of(high) // 8):
                return floats.IN_PLACE
        return None

    def _locate(self, wire: int, homes: dict[int, Group]) -> int:
        """The same bit, as a wire of the register that holds it."""
        if wire <= 1:
            return wire
        cell = cell_of(wire)
        if cell in self.registers:
            return register_wires(self.registers[cell])[bit_of(wire)] | wire & 1
        group = homes[cell]
        if group not in self._groups:
            self._groups[group] = self.graph.new_class()
            self._unfilled.append(group)
        op, size = self.op(cell), WORD // len(group)
        offset, inverted = native.condition_bit(op, size) if native.compares(op) else (0, False)
        return (
            register_wires(self._groups[group])[group.index(cell) * size + offset + bit_of(wire)] | wire & 1 ^ inverted
        )

    def operand(self, group: Group, number: int, filler: int = ANY) -> Layout:
        """That operand of each cell, in the cell's slot."""
        size = WORD // len(group)
        lanes = [() if cell is None else self.circuit.cells[cell].operands[number] for cell in group]
        return tuple(wire for lane in lanes for wire in lane + (filler,) * (size - len(lane)))

    def _slots(self, cell: int) -> int:
        op = self.op(cell)
        width = op.operands[0].width if native.compares(op) else op.result.width
        return max(1, WORD >> (width - 1).bit_length())

    def _grouped(self, families: Iterable[Sequence[int]]) -> dict[int, Group]:
        homes = {}
        for cells in families:
            slots = self._slots(cells[0])
            for first in range(0, len(cells), slots):
                group: Group = (*cells[first : first + slots], *(None,) * slots)[:slots]
                homes.update(dict.fromkeys(cells[first : first + slots], group))
        return homes

    def _positioned(self, places: dict[int, tuple[object, int]]) -> dict[int, Group]:
        """Groups the cells of each family, each in the slot of its position if that is free."""
        groups: dict[object, list[list[int | None]]] = defaultdict(list)
        for cell, (family, position) in places.items():
            slots = self._slots(cell)
            slot, own = position * slots // WORD, groups[self.op(cell), family]
            if not (free := [group for group in own if group[slot] is None]):
                own.append([None] * slots)
            (free or own[-1:])[0][slot] = cell
        return {cell: tuple(group) for own in groups.values() for group in own for cell in group if cell is not None}

    def _as_demanded(self, layout: Layout, cells: list[int]) -> dict[int, Group]:
        lowest = {cell_of(wire): position for position, wire in reversed(data_bits(layout).items())}
        return self._positioned({cell: (None, lowest[cell]) for cell in cells})

    @cached_property
    def _in_lane_order(self) -> dict[int, Group]:
        families = defaultdict(list)
        for cell, origin in self._origin.items():
            families[self.op(cell), origin].append(cell)
        return self._grouped(families.values())

    @cached_property
    def _as_in_the_source(self) -> dict[int, Group]:
        """Cells go together whose operands lie one slot apart in one register, so that one mask fetches them all."""
        places: dict[int, tuple[object, int]] = {}
        for cell, origin in self._origin.items():
            table = self.circuit.tables.get(cell)
            wires = (
                table.support if table else [wire for operand in self.circuit.cells[cell].operands for wire in operand]
            )
            anchor = next((wire for wire in wires if wire > 1), 0)
            if cell_of(anchor) in self.registers:
                places[cell] = ((origin, cell_of(anchor), bit_of(anchor) % (WORD // self._slots(cell))), bit_of(anchor))
        return self._in_lane_order | self._positioned(places)

    @cached_property
    def _by_selector(self) -> dict[int, Group]:
        """Lookups go together whose indices lie side by side as the codes of a selector do, where that is not bytes."""
        permute, places = self.target.byte_permute, dict[int, tuple[object, int]]()
        for cell in self._origin if permute and permute.code_bits != 8 else ():
            anchor = next(iter(self.circuit.cells[cell].operands[0]), 0)
            if self.op(cell).name == lookups.LOOKUP and cell_of(anchor) in self.registers:
                half, position = divmod(bit_of(anchor), WORD // 2)
                places[cell] = ((cell_of(anchor), half), 2 * position)
        return self._positioned(places)


def _replaced(wire: int, cells: dict[int, Wires]) -> int:
    return cells[cell_of(wire)][bit_of(wire)] ^ wire & 1 if wire > 1 and cell_of(wire) in cells else wire
