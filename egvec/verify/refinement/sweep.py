"""A circuit in which cells that are proved equal become one.

Once two programs share the cell for, say, a product, z3 never has to reason about multiplication: what is above
the cell treats it as a free value. Samples say which cells are worth asking about.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from heapq import heappop, heappush

import numpy as np

from egvec.ir import floats
from egvec.ir.arith import RING
from egvec.ir.circuit import Cell, cell_for, cell_of, cells_of, filled, outputs_of, read, split
from egvec.ir.numbers import Array, are_nan, compute
from egvec.ir.ops import definition, op_on
from egvec.ir.terms import Op
from egvec.ir.types import BF16, F16, F32, Element, integer, ones
from egvec.ir.wires import Wires, constant_wires
from egvec.verify.refinement.bit_polynomials import BitPolynomials
from egvec.verify.refinement.checked import CheckedCircuit
from egvec.verify.refinement.cuts import FreeCells, is_hard, rounds
from egvec.verify.refinement.formula import Formula
from egvec.verify.refinement.query import CircuitQuery
from egvec.verify.refinement.solver import WORK_LIMIT

_DEEP, _FIELDS = 6, (16, 8, 4)
_POLYNOMIAL_WIDTH = 16  # z3 is quicker at narrower sums.
_HALF = 16
_LEAST_WORK = WORK_LIMIT // 64


def _may_regroup(cell: Cell) -> bool:
    return cell.op is not None and cell.op.name in ("addf", "mulf") and cell.role == "value"


def _sizes(cell: Cell, width: int) -> tuple[int, ...]:
    """How many bits of a lane to match. A sum on words leaves out each lane's top bit, to stop the carry."""
    return (width, width - 1) if cell.op and cell.op.name in ("addi", "subi") else (width,)


def _overwritten(wires: Wires, field: tuple[int, Wires]) -> Wires:
    low, new = field
    return wires[:low] + new + wires[low + len(new) :]


def _signature(values: Array, width: int, element: Element | None) -> bytes:
    if element and element.is_float:
        values = np.where(are_nan(values, element), np.uint64(1 << 63), values)
    return values.tobytes() + bytes([width])


class Sweep(CheckedCircuit):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count
        self.samples: dict[int, Array] = {}
        self._ahead: dict[Cell, Array] = {}  # The samples of cells that are about to be added.
        self._depths: dict[int, int] = {}
        self.landmarks: set[int] = set()  # The old program's cells that are deep and narrow.
        self._deep: dict[bytes, Wires] = {}  # The same, by their samples.
        self.first_new = 0
        self.merging = False
        self.reordered = False  # Whether a proof has relied on a float sum's being free to reorder.
        self._rigid: set[Wires] = set()
        self._regroupable: dict[tuple[object, ...], Wires] = {}
        self.counterexample: set[int] | None = None  # The free wires that were 1 when a claim last failed outright.
        self._by_samples: dict[bytes, list[Wires]] = defaultdict(list)
        self._source: dict[Wires, Cell] = {}
        self._ring_results: dict[int, Wires] = {}
        self._aliases: dict[int, int] = {}
        self._of_products: set[int] = set()  # The products, and the sums of such.
        self._by_shape: dict[bytes, Wires] = {}  # The last of the old program's, by their samples less the first.
        self._ranges: dict[int, tuple[int, int] | None] = {}
        self._work = WORK_LIMIT
        self._equal: dict[tuple[Wires, Wires, Element | None], bool] = {}

    def start_merging(self, reorderable: set[Wires]) -> None:
        """The old program is complete. Those of its float sums and products may be taken in any order."""
        self.merging, self._rigid = True, {w for w, cell in self._source.items() if _may_regroup(cell)} - reorderable
        self.first_new = len(self.cells)
        for wires, cell in self._source.items():
            if wires in reorderable and _may_regroup(cell):
                self._regroupable.setdefault(self._grouping(cell), wires)

    def _grouping(self, cell: Cell) -> tuple[object, ...]:
        assert cell.op
        return cell.op, frozenset(self._addends(cell.op, cell).items())

    def sample_together(self, op: Op, lanes: Sequence[tuple[Wires, ...]]) -> None:
        """Rounding takes a hundred numpy calls, which the lanes of a vector op can share."""
        if len(lanes) > 1 and rounds(op):
            operands = [np.array([read(wires, self.samples, self.count) for wires in own]) for own in zip(*lanes)]
            self._ahead = dict(zip((cell_for(op, own) for own in lanes), compute(op, operands)))

    def intern(self, cell: Cell, known: Wires) -> Wires:
        assert cell.op
        if self._regroupable and _may_regroup(cell) and (twin := self._regroupable.get(self._grouping(cell))):
            self.reordered = True
            return filled(known, twin)
        own = self.add(cell)
        if (values := self._ahead.get(cell)) is None:
            values = compute(cell.op, [read(wires, self.samples, self.count) for wires in cell.operands], cell.role)
        self.samples[len(self.cells) - 1] = values
        wires = filled(known, own)
        self._source[wires] = cell
        index, is_ring = len(self.cells) - 1, cell.op.name in RING and cell.role == "value"
        if is_ring:
            self._ring_results[index] = wires
        twins = self._by_samples[_signature(values, cell.width, cell.op.result if cell.role == "value" else None)]
        below = cells_of([wire for operand in cell.operands for wire in operand])
        depth = self._depths[len(self.cells) - 1] = 1 + max((self._depths.get(index, 0) for index in below), default=0)
        if self.merging:
            for twin in twins[:4]:
                if self._same_polynomial(wires, twin):
                    return twin  # Whole, so that it is still known to be a sum.
                # Deep in a chain, two new cells are alike by what their unused bits happen to hold.
                asks = self._worth_asking(cell, twin) and (depth < _DEEP or cell_of(max(twin)) < self.first_new)
                if self._same_work(wires, twin) or (asks and self._solve(wires, twin)):
                    return filled(known, twin)
        if is_ring and (moved := self._as_old_products(cell, wires, values)):
            return moved
        twins.append(wires)
        merged = filled(known, self._with_low_bits_merged(cell, wires, own, values))
        if self.merging and self._deep:
            merged = self._with_fields_merged(cell, merged, values)
        if is_ring:
            self._ring_results[index] = merged
        if self.merging:
            return merged
        if depth >= _DEEP and cell.width in _FIELDS:
            for size in _sizes(cell, cell.width):
                self._deep.setdefault(_signature(values & np.uint64(ones(size)), size, None), wires[:size])
            self.landmarks.add(len(self.cells) - 1)
        return merged

    def _as_old_products(self, cell: Cell, wires: Wires, values: Array) -> Wires | None:
        """A sum of products, or a word of two, in terms of those of the old program, which may lack a constant.

        Of the old program, this only takes note.
        """
        if cell.width % _HALF or not self._is_of_products(cell):
            return None
        self._of_products.add(len(self.cells) - 1)
        for width in dict.fromkeys((cell.width, _HALF)):
            fields = [values >> np.uint64(low) & np.uint64(ones(width)) for low in range(0, cell.width, width)]
            shapes = [_signature(field - field[0] & np.uint64(ones(width)), width, None) for field in fields]
            if not self.merging:
                self._by_shape[shapes[0]] = wires[:width]
            elif all(shape in self._by_shape for shape in shapes):
                twins = [self._by_shape[shape] for shape in shapes]
                if twins[0] in cell.operands:  # It is a twin and a constant already.
                    return None
                rests = [self._polynomials().difference(own, twin) for own, twin in zip(split(wires, width), twins)]
                if not any(monomial for rest in rests for monomial in rest):
                    constants = [constant_wires(sum(rest.values()), width) for rest in rests]
                    sums = (self.apply(op_on("addi", integer(width)), *pair) for pair in zip(twins, constants))
                    return tuple(wire for lane in sums for wire in lane)
        return None

    def _is_of_products(self, cell: Cell) -> bool:
        below = cells_of(wire for operand in cell.operands for wire in operand)
        return bool(cell.op and cell.op.name == "muli") or not self._of_products.isdisjoint(below)

    def _polynomials(self) -> BitPolynomials:
        return BitPolynomials(self.cells, self._ring_results, self._aliases)

    def _in_range(self, query: CircuitQuery) -> Formula | int:
        """What is known of the sums of products that the query takes for free values."""
        holds: Formula | int = 1
        for index in cells_of(variable << 1 for variable in sorted(query.free_bits)):
            if index in self._of_products and index < self.first_new:
                wires = self._ring_results[index]
                if index not in self._ranges:
                    self._ranges[index] = self._polynomials().range_of(wires)
                if bounds := self._ranges[index]:
                    value = query.value(wires)
                    holds = ~value.ult(bounds[0]) & ~value.like(bounds[1]).ult(value) & holds
        return holds

    def _with_fields_merged(self, cell: Cell, wires: Wires, values: Array) -> Wires:
        """A word may hold several narrow lanes of the old program. Finding them keeps a long chain's queries short."""
        for width in (width for width in _FIELDS if width < len(wires)):
            for size in _sizes(cell, width):
                twins = self._twins_of_fields(values, range(0, len(wires) - width + 1, width), size)
                merged = reduce(_overwritten, twins, wires)
                if len(twins) < 2 or not self._solve(wires, merged):  # One query for all lanes is the quickest.
                    proved = [(low, twin) for low, twin in twins if self.equal(wires[low : low + size], twin)]
                    merged = reduce(_overwritten, proved, wires)
                wires = merged
        return wires

    def _twins_of_fields(self, values: Array, starts: range, size: int) -> list[tuple[int, Wires]]:
        fields = {low: values >> np.uint64(low) & np.uint64(ones(size)) for low in starts}
        varying = {low: _signature(own, size, None) for low, own in fields.items() if (own != own[0]).any()}
        return [(low, self._deep[signature]) for low, signature in varying.items() if signature in self._deep]

    def _with_low_bits_merged(self, cell: Cell, wires: Wires, own: Wires, values: Array) -> Wires:
        """The low bits of a sum or a product are the sum or product of the low bits, which may be known already."""
        assert cell.op
        if cell.op.name not in ("addi", "muli") or cell.role != "value":
            return own
        for width in (width for width in (16, 8, 4, 2) if width < cell.width):
            low = Cell(op_on(cell.op.name, integer(width)), tuple(operand[:width] for operand in cell.operands), width)
            self._source.setdefault(wires[:width], low)
            twins = self._by_samples[_signature(values & np.uint64(ones(width)), width, None)]
            twins += [] if self.merging else [wires[:width]]
            for twin in twins[:4] if self.merging else ():
                if twin != wires[:width] and self._same_work(wires[:width], twin):
                    self._source.setdefault(twin + wires[width:], cell)
                    return twin + own[width:]
        return own

    def _worth_asking(self, cell: Cell, twin: Wires) -> bool:
        """Two hard ops of one kind on different operands look alike by chance, or are beyond z3."""
        other = self._source[twin].op
        return cell.op != other or not is_hard(other)

    def _signature(self, wires: Wires, element: Element | None) -> bytes:
        return _signature(read(wires, self.samples, self.count), len(wires), element)

    def equal(self, a: Wires, b: Wires, element: Element | None = None) -> bool:
        """Whether the wires are proved to agree always; any two NaNs of `element` agree."""
        if a != b and (a, b, element) not in self._equal:
            # A sum's low bits may be its operand's, so a question can lead back to itself. That proves nothing.
            self._equal[a, b, element] = False
            alike = self._signature(a, element) == self._signature(b, element)
            self._equal[a, b, element] = alike and (
                self._same_polynomial(a, b) or self._same_work(a, b) or self._solve(a, b, element)
            )
        return a == b or self._equal[a, b, element]

    def _same_polynomial(self, a: Wires, b: Wires) -> bool:
        """Bits that are no sums themselves, and look alike on the samples, are first proved to be the same."""
        if len(a) < _POLYNOMIAL_WIDTH and not self._reads_product(a + b):
            return False
        if not any(cell in self._ring_results for cell in cells_of(a + b)):
            return False
        rest = self._polynomials().difference(a, b)
        if rest and self._find_aliases(sorted(set().union(*rest))):
            rest = self._polynomials().difference(a, b)
        return not rest

    def _reads_product(self, wires: Wires) -> bool:
        return any((op := self.cells[index].op) and op.name == "muli" for index in cells_of(wires))

    def _find_aliases(self, wires: Sequence[int]) -> bool:
        """Gives whether it found any. It stops at the first lookalike that cannot be proved."""
        firsts: dict[bytes, int] = {}
        known = len(self._aliases)
        for wire in [0, *wires]:
            first = firsts.setdefault(self._signature((wire,), None), wire)
            firsts.setdefault(self._signature((wire ^ 1,), None), wire ^ 1)
            if first != wire and self.cells[cell_of(wire)].op:
                if not self._solve((wire,), (first,)):
                    break
                self._aliases[wire] = first
        return len(self._aliases) > known

    def _same_work(self, a: Wires, b: Wires) -> bool:
        """Whether both are one op on equal operands, in any order or grouping that the op allows."""
        first, second = self._source.get(a), self._source.get(b)
        if first and second and first.op != second.op and first.role == second.role == "value":
            return self._is_narrowed(first, second) or self._is_narrowed(second, first)
        if not first or not second or (first.op, first.role) != (second.op, second.role) or not first.op:
            return False
        op, row = first.op, definition(first.op)
        elements = [element if rounds(op) else None for element in op.operands]
        if not row.commutative:
            return all(map(self.equal, first.operands, second.operands, elements))
        regroups = row.associative and first.role == "value"
        left, right = (self._addends(op, cell) if regroups else Counter(cell.operands) for cell in (first, second))
        left, right = left - right, right - left
        if left.total() != right.total():
            return False
        order = lambda wires: self._signature(wires, elements[0])  # noqa: E731
        pairs = zip(sorted(left, key=order), sorted(right, key=order))
        return all(left[x] == right[y] and self.equal(x, y, elements[0]) for x, y in pairs)

    def _is_narrowed(self, narrow: Cell, rounding: Cell) -> bool:
        """Whether one is an op on 16-bit floats, and the other is that op in f32 on the same numbers, rounded.

        An f32 has over twice the bits, so rounding twice gives the same number. That theorem is trusted, as it is
        beyond z3 for products.
        """
        assert narrow.op
        half, wide = narrow.op.result, self._source.get(rounding.operands[0])
        if half not in (F16, BF16) or narrow.op.name not in ("addf", "subf", "mulf"):
            return False
        if rounding.op != Op("truncf", (F32,), half) or not wide or wide.op != op_on(narrow.op.name, F32):
            return False
        widened = [self.apply(Op("extf", (half,), F32), operand) for operand in narrow.operands]
        orders = [widened] if narrow.op.name == "subf" else [widened, widened[::-1]]
        return any(all(self.equal(x, y, F32) for x, y in zip(wide.operands, order)) for order in orders)

    def _addends(self, op: Op, cell: Cell) -> Counter[Wires]:
        """The operands of a whole tree of one associative op."""
        pending, found = Counter(cell.operands), Counter[Wires]()
        # The latest first, so that a shared subtree is opened once.
        order = sorted((-max(wires), wires) for wires in pending)
        while order:
            _, wires = heappop(order)
            times, inner = pending.pop(wires), self._source.get(wires)
            # The low bits of a sum may be just those of an operand, and opening them would go round in a circle.
            earlier = inner is not None and max(map(max, inner.operands)) < max(wires)
            if inner and earlier and (inner.op, inner.role) == (op, "value") and wires not in self._rigid:
                for operand in inner.operands:
                    if operand not in pending:
                        heappush(order, (-max(operand), operand))
                    pending[operand] += times
            else:
                found[wires] += times
        return found

    def _solve(self, a: Wires, b: Wires, element: Element | None = None) -> bool:
        return self.agree(a, b, element, (), thorough=False)

    def agree(self, a: Wires, b: Wires, element: Element | None, unless: Iterable[int], thorough: bool) -> bool:
        """Asks z3 whether the wires agree wherever none of `unless` is 1."""
        if not (element and element.is_float):
            a, b = (tuple(mine for mine, other in zip(x, y) if mine != other) for x, y in ((a, b), (b, a)))

        def differ(query: CircuitQuery) -> Formula:
            x, y = query.value(a), query.value(b)
            different = x.ne(y) & ~query.any_of(unless)
            if element and element.is_float:
                different &= ~(floats.is_nan(x, element) & floats.is_nan(y, element))
            return different

        return not a or self.never(differ, (*a, *unless), b, thorough)

    def implies(self, any_of: frozenset[int], one_of: frozenset[int]) -> bool:
        def fails(query: CircuitQuery) -> Formula:
            return query.any_of(any_of - one_of) & ~query.any_of(one_of)

        return any_of <= one_of or 1 in one_of or self.never(fails, tuple(one_of), tuple(any_of - one_of), True)

    def never(self, condition: Callable[[CircuitQuery], Formula], a: Wires, b: Wires, thorough: bool) -> bool:
        last = None
        for free in FreeCells(self.cells, self.landmarks, self.first_new, a, b).attempts(thorough):
            if free == last:
                continue
            last = free
            query = CircuitQuery(self, (*a, *b), free)
            answer = query.find(condition(query) & self._in_range(query), self._work)
            if answer.result == "unknown":  # The same question is likely to come back in all that lies above it.
                self._work = max(self._work // 8, _LEAST_WORK)
            if answer.result != "sat":
                return answer.result == "unsat"
            if not any(self.cells[cell].op for cell in cells_of(variable << 1 for variable in query.free_bits)):
                self.counterexample = query.ones_in(answer)
                break
        return False

    def sampled(self, bits: Array) -> Wires:
        """Free wires, whose samples are a matrix of bits."""
        first = len(self.cells)
        wires = self.free(bits.shape[1])
        for index in range(first, len(self.cells)):
            low = wires.index(outputs_of(index, 1)[0], (index - first) * 32)
            columns = bits[:, low : low + self.cells[index].width].astype(np.uint64)
            self.samples[index] = (columns << np.arange(columns.shape[1], dtype=np.uint64)).sum(axis=1, dtype=np.uint64)
        return wires
