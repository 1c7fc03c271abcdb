"""From the terms of a program to a scalar for each lane."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush

from egvec.analysis.ranges import Known, transfer
from egvec.ir.circuit import Cell, bit_of, cell_of, outputs_of, split
from egvec.ir.lanes import LaneCircuit
from egvec.ir.ops import expanded, op_on
from egvec.ir.program import Program
from egvec.ir.terms import variable
from egvec.ir.types import integer, ones
from egvec.ir.wires import Wires, constant_value, mask_of
from egvec.search.slp import scalars
from egvec.search.slp.clamps import as_clamp
from egvec.search.slp.division import quotient
from egvec.search.slp.scalars import INPUT_BITS, Scalar, constant, linear, wrap

_FEW_BITS, _DEEP = 6, 4


def lanes_of_outputs(program: Program) -> list[list[Scalar]]:
    """Each has the low bits of its lane."""
    reader = _Reader(program)
    outputs = reader.circuit.expand(expanded(program.roots))
    reader.prepare([wire for wires in outputs for wire in wires])
    return [
        list(map(reader.loose, split(wires, type.element.width))) for wires, (_, type) in zip(outputs, program.outputs)
    ]


class _Reader:
    def __init__(self, program: Program) -> None:
        self.circuit = LaneCircuit()
        self.placed = {0: 0, 1: 1}  # The wires of the inputs, as a field numbers them.
        for number, type in enumerate(program.inputs):
            wires = self.circuit.wires[variable(number, type.bits)] = self.circuit.free(type.bits)
            first = 2 * (number + 1) * INPUT_BITS
            self.placed.update(zip(wires, range(first, first + 2 * type.bits, 2)))
            self.placed.update((wire + 1, self.placed[wire] + 1) for wire in wires)
        self._cells: dict[int, Scalar] = {}
        self._loose: dict[Wires, Scalar] = {}

    def prepare(self, wires: Sequence[int]) -> None:
        """Operands first, so that no recursion follows the depth of the program. A tree of adds is read at its top."""
        for index in self.circuit.cone(wires):
            if (op := self.circuit.cells[index].op) and op.name not in ("addi", "subi"):
                self._cell(index)

    def loose(self, wires: Wires) -> Scalar:
        """A number whose low bits those are."""
        if (found := self._loose.get(wires)) is None:
            found = self._loose[wires] = self._read(wires)
        return found

    def exact(self, wires: Wires, is_signed: bool) -> Scalar:
        return wrap(self.loose(wires), len(wires), is_signed)

    def _read(self, wires: Wires) -> Scalar:
        if (value := constant_value(wires)) is not None:
            return constant(value - (wires[-1] << len(wires)) * (len(wires) > 1))
        top = len(wires)
        while top > 1 and wires[top - 2] == wires[-1]:
            top -= 1
        is_signed = top < len(wires) and wires[-1] != 0
        core = wires[: top - (wires[-1] == 0)]
        if all(wire in self.placed for wire in core):
            return scalars.field(tuple([self.placed[wire] for wire in core]), is_signed)
        whole = self._joined(core, is_whole=is_signed or len(core) == len(wires))
        return wrap(whole, len(core), is_signed) if len(core) < len(wires) else whole

    def _joined(self, wires: Wires, is_whole: bool) -> Scalar:
        """The sum of the bits that each cell gives. With `is_whole`, bits above them may be anything."""
        parts = defaultdict[tuple[int, int], list[int]](lambda: [0] * len(wires))
        for place, wire in enumerate(wires):
            parts[(0, 0) if wire in self.placed else (cell_of(wire), bit_of(wire) - place)][place] = wire
        terms = []
        for (index, distance), own in parts.items():
            if not index:
                terms.append((1, scalars.field(tuple(self.placed[wire] for wire in own))))
                continue
            mask, flipped = mask_of(own), mask_of(wire & 1 for wire in own)
            first, size = (mask & -mask).bit_length() - 1, mask.bit_length()
            x = scalars.shift(self._cell(index), first + distance)
            x = as_clamp(x, size - first) or x
            may_spill = is_whole and size == len(wires) and (not first or x.fits(size - first, True))  # As in `2 * x`.
            x = x if may_spill else wrap(x, size - first, False)
            if mask >> first != ones(size - first):
                x = scalars.bitwise("andi", x, constant(mask >> first))
            if flipped == mask:
                x = linear([(-1, x)], mask >> first)
            elif flipped:
                x = scalars.bitwise("xori", x, constant(flipped >> first))
            terms.append((1 << first, x))
        return linear(terms)

    def _cell(self, index: int) -> Scalar:
        if index not in self._cells:
            cell = self.circuit.cells[index]
            assert cell.op
            x = self._sum(index) if cell.op.name in ("addi", "subi") else self._computed(cell)
            if not (x.fits(cell.width, True) or x.fits(cell.width, False)):  # A constant may have had the other sign.
                turned = (wrap(x, cell.width, is_signed) for is_signed in (False, True))
                x = next((each for each in turned if each.kind == "sum"), x)
            if x.truth and len(x.truth.bits) <= _FEW_BITS and _is_deep(x):  # Its ops would only waste the search.
                x = scalars.table(x.truth.values.entries, scalars.field(x.truth.bits))
            self._cells[index] = x
        return self._cells[index]

    def _sum(self, top: int) -> Scalar:
        """The latest add first, so that a shared one is opened once."""
        times, pending, terms = Counter({top: 1}), [-top], []
        while pending:
            op, operands, width, _ = self.circuit.cells[index := -heappop(pending)]
            assert op
            for operand, sign in zip(operands, (times[index], -times[index] if op.name == "subi" else times[index])):
                below = self.circuit.cells[inner := cell_of(operand[0])].op
                if below and below.name in ("addi", "subi") and operand == outputs_of(inner, width):
                    if inner not in times:
                        heappush(pending, -inner)
                    times[inner] += sign
                else:
                    terms.append((sign, self.loose(operand)))
        return linear(terms)

    def _computed(self, cell: Cell) -> Scalar:
        op, operands = cell.op, cell.operands
        assert op
        name = op.params[0] if op.name == "cmpi" else op.name
        loose = list(map(self.loose, operands))

        def exact(is_signed: bool) -> list[Scalar]:
            return [self.exact(operand, is_signed) for operand in operands]

        match name:
            case "muli":
                return scalars.product(*loose)
            case "andi" | "ori" | "xori":
                return scalars.bitwise(name, *loose)
            case "minsi" | "minui" | "maxsi" | "maxui":
                return scalars.extremum("min" if name.startswith("min") else "max", *exact(name.endswith("si")))
            case "usubsat":  # In the narrowest lanes that hold both.
                loose = exact(False)
                width = next(each for each in (8, 16, cell.width) if max(x.high for x in loose) <= ones(each))
                return scalars.applied(op_on(name, integer(width)), *loose, bounds=(0, loose[0].high))
            case "absi":
                return scalars.absolute(*exact(True))
            case "select":
                return scalars.select(self.exact(operands[0], False), *loose[1:])
            case "table":
                return scalars.table(_narrowest(op.params, cell.width), loose[0])
            case "eq" | "ne":
                same = scalars.equal(*exact(any(x.low < 0 for x in loose if x.kind != "const")))
                return same if name == "eq" else linear([(-1, same)], 1)
            case "slt" | "sle" | "sgt" | "sge" | "ult" | "ule" | "ugt" | "uge":
                a, b = exact(name[0] == "s")
                holds = scalars.less(a, b) if name[1:] in ("lt", "ge") else scalars.less(b, a)
                return holds if name[2] == "t" else linear([(-1, holds)], 1)
            case "divui" | "divsi" | "remui" | "remsi" if loose[1].kind == "const":
                x, divisor = exact(name.endswith("si"))
                if found := quotient(x, divisor.data):
                    return found if name.startswith("div") else linear([(1, x), (-divisor.data, found)])
        if any(element.is_float for element in (*op.operands, op.result)):
            return scalars.applied(op, *loose)
        known = transfer(op, *(Known.of_interval(len(own), x.low, x.high) for own, x in zip(operands, loose)))
        return scalars.applied(op, *loose, bounds=known.unsigned)


def _is_deep(x: Scalar, depth: int = _DEEP) -> bool:
    return not depth or any(arg.kind == "table" or _is_deep(arg, depth - 1) for arg in x.args)


def _narrowest(entries: Sequence[int], width: int) -> Sequence[int]:
    """As signed numbers, unless they are closer together as unsigned ones."""
    signed = [entry - (entry >> width - 1 << width) for entry in entries]
    return min(signed, entries, key=lambda each: max(each) - min(each))
