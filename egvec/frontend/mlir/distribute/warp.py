"""The code by which lanes find their own part of a vector, and pass values to each other."""

import math
from functools import reduce
from itertools import product

from egvec.frontend.dialects.names import combiner
from egvec.frontend.mlir.building import DYNAMIC, Builder, shape_of
from egvec.frontend.mlir.distribute.kinds import type_of
from egvec.frontend.mlir.distribute.layout import Cut, Layout, locate, own_type
from egvec.frontend.mlir.tree import Operation, Value
from egvec.ir.types import F32, I1, I32, I64, INDEX, WORD, Element, Type, integer


class Warp(Builder):
    """Builds just before a region."""

    def __init__(self, region: Operation, lanes: int) -> None:
        super().__init__(region)
        self.lane, self.lanes = region.operands[0], lanes

    def index_op(self, name: str, left: Value, right: Value | int) -> Value:
        if isinstance(right, int):
            if right == (0 if name == "addi" else 1):
                return left
            right = self.constant(right, INDEX)
        return self.value(f"arith.{name}", [left, right], Type(INDEX))

    def _block(self, cut: Cut) -> Value:
        block = self.index_op("divui", self.lane, cut.stride)
        return block if cut.parts * cut.stride == self.lanes else self.index_op("remui", block, cut.parts)

    def _weighted(self, layout: Layout, weights: list[int]) -> Value:
        terms = [self.index_op("muli", self._block(cut), by) for cut, by in zip(layout, weights) if cut.parts > 1]
        return reduce(lambda a, b: self.index_op("addi", a, b), terms or [self.constant(0, INDEX)])

    def start(self, size: int, cut: Cut) -> Value:
        """Where this lane's block begins, in a dimension of that size."""
        return self._weighted((cut,), [size // cut.parts])

    def is_first_holder(self, layout: Layout) -> Value:
        """True in just one of the lanes that hold the same part."""
        first = self._weighted(layout, [cut.stride for cut in layout])
        return self.value("arith.cmpi", [self.lane, first], Type(I1), predicate="0 : i64")

    def own_part(self, vector: Value, layout: Layout) -> Value:
        """Extracts this lane's part of a vector that every lane holds whole."""
        type, shape = type_of(vector), shape_of(vector)
        own = own_type(type, layout)
        strides = [math.prod(shape[at + 1 :]) for at in range(len(shape))]
        start = self._weighted(layout, [size * stride for size, stride in zip(own.shape or (), strides)])
        offsets = product(*(range(0, size * stride, stride) for size, stride in zip(own.shape or (), strides)))
        flat = self._flat(vector)
        elements = [self._extract(flat, self.index_op("addi", start, sum(at))) for at in offsets]
        return self._vector(elements, own)

    def element(self, part: Value, position: tuple[int, ...], type: Type, layout: Layout) -> Value:
        """One element of a distributed vector, in every lane."""
        lane, place = locate(position, type.shape or (), layout)
        return self.shuffle("idx", self._extract(self._flat(part), place), lane)

    def gather(self, part: Value, type: Type, layout: Layout) -> Value:
        """All of a distributed vector, in every lane."""
        flat, positions = self._flat(part), product(*map(range, type.shape or ()))
        return self._vector([self.element(flat, position, type, layout) for position in positions], type)

    def of_lane_0(self, value: Value) -> Value:
        type = type_of(value)
        if type.shape is None:
            return self.shuffle("idx", value, 0)
        return self.gather(value, type, (Cut(),) * len(type.shape))

    def _extract(self, vector: Value, position: int | Value) -> Value:
        static, dynamic = (position, []) if isinstance(position, int) else (DYNAMIC, [position])
        scalar = Type(type_of(vector).element)
        return self.value("vector.extract", [vector, *dynamic], scalar, static_position=f"array<i64: {static}>")

    def _reshape(self, vector: Value, shape: tuple[int, ...] | None) -> Value:
        type = type_of(vector)
        return vector if type.shape == shape else self.value("vector.shape_cast", [vector], Type(type.element, shape))

    def _flat(self, vector: Value) -> Value:
        return self._reshape(vector, (type_of(vector).lanes,))

    def _vector(self, elements: list[Value], type: Type) -> Value:
        flat = self.value("vector.from_elements", elements, Type(type.element, (type.lanes,)))
        return self._reshape(flat, type.shape)

    def butterfly(self, part: Value, start: list[Value], cut: Cut, kind: str, attributes: dict[str, str]) -> Value:
        """A reduction in any order, which every lane ends with. `start` holds the accumulator, if there is one."""
        type = Type(type_of(part).element)
        combine = f"arith.{combiner(kind, type.element.is_float)}"
        if shape_of(part) == (1,):
            total = self._extract(part, 0)
        else:
            total = self.value("vector.reduction", [part], type, kind=f"#vector.kind<{kind}>", **attributes)
        for step in range(cut.rounds):
            total = self.value(combine, [total, self.shuffle("xor", total, cut.stride << step)], type, **attributes)
        return self.value(combine, [*start, total], type, **attributes) if start else total

    def chain(self, reduction: Operation, part: Value, start: list[Value], cut: Cut) -> Value:
        """A reduction in order: every lane adds its part to the total, and the lane whose turn it is passes it on."""
        for turn in range(cut.parts):
            total = self.retyped(reduction, [part, *start], [reduction.result.type]).result
            start = [self.shuffle("idx", total, turn * cut.stride)]
        return start[0]

    def shuffle(self, mode: str, scalar: Value, offset: int) -> Value:
        """Goes by way of words, as only those lower on every GPU."""
        element = type_of(scalar).element
        if element in (I32, F32):
            operands = [scalar, self.constant(offset), self.constant(self.lanes)]
            types = [Type(element), Type(I1)]
            return self.create("gpu.shuffle", operands, types, 0, mode=f"#gpu.shuffle_mode<{mode}>").results[0]
        if element.width <= WORD:
            return self._cast(self.shuffle(mode, self._cast(scalar, I32), offset), element)

        def wide(name: str, *operands: Value) -> Value:
            return self.value(f"arith.{name}", operands, Type(I64))

        bits, word = self._cast(scalar, I64), self.constant(WORD, I64)
        halves = [self._cast(half, I32) for half in (bits, wide("shrui", bits, word))]
        low, high = (self._cast(self.shuffle(mode, half, offset), I64) for half in halves)
        return self._cast(wide("ori", low, wide("shli", high, word)), element)

    def _cast(self, scalar: Value, to: Element) -> Value:
        """The same bits, cut short or padded with zeros."""
        start = type_of(scalar).element
        for step in (integer(start.width), integer(to.width), to):
            if (now := type_of(scalar).element) != step:
                resize = "bitcast" if now.width == step.width else "extui" if now.width < step.width else "trunci"
                name = "index_cast" if INDEX in (now, step) else resize
                scalar = self.value(f"arith.{name}", [scalar], Type(step))
        return scalar
