"""From terms to ops. Data movement is written with the plainest op that will do it."""

import math
from collections.abc import Collection, Sequence
from itertools import permutations

import numpy as np

from egvec.frontend.dialects.forms import Form
from egvec.frontend.dialects.write.builders import Builder, Operand, SpirvBuilder
from egvec.frontend.dialects.write.llvm import LlvmBuilder
from egvec.frontend.dialects.write.ptx import write_ptx
from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.moves import Lane, lanes_in, pattern
from egvec.ir.ops import definition, is_op
from egvec.ir.program import Value
from egvec.ir.terms import Op, Term, pieces, walk
from egvec.ir.types import I32, LANE_INDEX, MAX_WIDTH, Element, Type, flat, integer

_BUILDERS = {"vector": Builder, "spirv": SpirvBuilder, "llvm": LlvmBuilder}
_MAX_TRANSPOSE_RANK = 5


def write_form(
    inputs: Sequence[Type], outputs: Sequence[Value], dialect: str = "vector", forbidden: Collection[str] = ()
) -> Form:
    """Raises Unwritable where the dialect has no op for a term."""
    if dialect == "ptx":
        return write_ptx(inputs, outputs)
    writer = _Writer(inputs, dialect, forbidden)
    # Arguments first, so that no recursion follows the depth of the program.
    for term in walk(output.term for output in outputs):
        if term.kind in ("lanewise", "composite"):
            writer.define(term)
    results = tuple(writer.value(*output).number for output in outputs)
    return Form(tuple(inputs), tuple(writer.out.lines), results)


def _position(lane: int, type: Type) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(lane, type.shape or ())))


def _elements(op: Op) -> tuple[Element, ...]:
    """Of the operands and the result, as they are written."""
    if isinstance(intrinsic := definition(op).intrinsic, VectorIntrinsic):
        return tuple(intrinsic.type_of(number).element for number in range(len(op.operands) + 1))
    return *op.operands, op.result


class _Writer:
    def __init__(self, inputs: Sequence[Type], dialect: str, forbidden: Collection[str]) -> None:
        self.inputs = inputs
        self.out = _BUILDERS[dialect](len(inputs), forbidden)
        self.forbidden = {*forbidden, *(("vector.interleave", "vector.deinterleave") if dialect != "vector" else ())}
        self.names: dict[Term, Operand] = {}

    def define(self, term: Term) -> None:
        if term.kind == "composite":
            whole = term.data
            operands = [self.value(arg, type) for arg, type in zip(term.args, whole.operands)]
            self.names[term] = self.out.emit(whole.name, operands, whole.result, **dict(whole.attributes))
        elif not is_op(term, "bitcast"):
            *elements, result = _elements(term.data)
            operands = [self.value(arg, flat(each, arg.bits // each.width)) for arg, each in zip(term.args, elements)]
            self.names[term] = self.out.lanewise(term.data, operands, flat(result, term.bits // result.width))

    def own(self, term: Term) -> Operand:
        """An input or a computed term, in the type in which it is made."""
        if term.kind == "input":
            return self.out.as_words(Operand(term.data, self.inputs[term.data]))
        if is_op(term, "bitcast"):
            return self.value(term.args[0], flat(term.data.result, term.lanes))
        return self.names[term]

    def element_of(self, term: Term) -> Element:
        if term.kind == "input":
            return self.own(term).type.element
        return _elements(term.data)[-1] if term.kind == "lanewise" else term.data.result.element

    def value(self, term: Term, type: Type) -> Operand:
        if type.element == LANE_INDEX:
            return self.out.emit("arith.index_castui", [self.value(term, type._replace(element=I32))], type)
        if term.kind == "const":
            return self.out.constant(term, type)
        if is_op(term, "bitcast") and term.data.result.width >= type.element.width and term.args[0].kind != "gather":
            return self.value(term.args[0], type)
        if term.kind not in ("gather", "concat"):
            return self.out.convert(self.own(term), type)
        # Move the widest lanes at hand, since they are the fewest.
        parts = pieces(term)
        elements = [type.element, *(self.element_of(source) for source, _, _ in parts if source.kind != "const")]
        finest = math.gcd(*(number for source, start, length in parts for number in (source.bits, start, length)))
        fallback = integer(max(width for width in range(1, MAX_WIDTH + 1) if finest % width == 0))
        element = max((e for e in elements if finest % e.width == 0), key=lambda e: e.width, default=fallback)
        if element.width < 8 <= fallback.width and element != type.element:  # Back ends move nibbles one by one.
            element = fallback
        lanes = lanes_in(term, element.width)
        assert lanes
        return self.out.convert(self.move(lanes, type if element == type.element else flat(element, len(lanes))), type)

    def vector(self, source: Term, element: Element) -> Operand:
        return self.value(source, flat(element, source.bits // element.width))

    def scalar(self, lane: Lane, element: Element) -> Operand:
        source, index = lane
        if source.bits == element.width:
            return self.value(source, Type(element))
        if source.kind == "const":
            return self.out.word(source.data >> index * element.width, element)
        vector = self.own(source) if self.element_of(source) == element else self.vector(source, element)
        return self.out.extract(vector, _position(index, vector.type), Type(element))

    def move(self, lanes: list[Lane], type: Type) -> Operand:
        """The lanes, as `type` or as a flat vector."""
        element, out = type.element, self.out
        if len(lanes) == 1:
            return self.scalar(lanes[0], element)
        sources = list(dict.fromkeys(source for source, _ in lanes))
        kind, result = pattern(lanes, element.width), flat(element, len(lanes))
        if kind == "identity":
            return self.vector(sources[0], element)
        if kind == "broadcast":
            return out.broadcast(self.scalar(lanes[0], element), type)
        if len(sources) == 1 and (shaped := self.shaped_move(sources[0], [index for _, index in lanes], type)):
            return shaped
        if kind == "interleave" and "vector.interleave" not in self.forbidden:
            return out.emit("vector.interleave", [self.vector(source, element) for source, _ in lanes[:2]], result)
        if kind == "deinterleave" and "vector.deinterleave" not in self.forbidden:
            return out.emit_many("vector.deinterleave", [self.vector(sources[0], element)], [result] * 2)[lanes[0][1]]
        scalars = [source for source in sources if source.bits == element.width]
        if kind == "insert":
            (scalar,), (vector,) = scalars, set(sources) - set(scalars)
            return out.insert(self.vector(scalar, element), self.vector(vector, element), lanes.index((scalar, 0)))
        is_scattered = 2 * len(sources) > len(lanes) + 1 and (scalars or len(sources) > 2)
        has_no_vector = scalars and all(source in scalars or source.kind == "const" for source in sources)
        if is_scattered or has_no_vector:
            return out.from_elements([self.scalar(lane, element) for lane in lanes], result)
        return self.merge(lanes, element, set(scalars or sources[: (len(sources) + 1) // 2]))

    def merge(self, lanes: list[Lane], element: Element, first: set[Term]) -> Operand:
        """One shuffle of two vectors: one with the lanes from the `first` sources, and one with the rest."""
        vectors: list[Operand] = []
        places: dict[Lane, int] = {}
        for side in (True, False):
            needed = list(dict.fromkeys(lane for lane in lanes if (lane[0] in first) == side))
            if not needed:
                continue
            source, taken = needed[0][0], sum(vector.type.lanes for vector in vectors)
            if source.bits > element.width and all(lane[0] is source for lane in needed):
                vectors.append(self.vector(source, element))
                places.update({lane: taken + lane[1] for lane in needed})
                continue
            if len(needed) == 1:  # A shuffle takes no scalar.
                needed *= 2
            vectors.append(self.move(needed, flat(element, len(needed))))
            places.update({lane: taken + index for index, lane in enumerate(needed)})
        return self.out.shuffle(vectors[0], vectors[-1], [places[lane] for lane in lanes])

    def shaped_move(self, source: Term, lanes: list[int], type: Type) -> Operand | None:
        """One op that goes straight from the shape of the source to that of the result, if there is one."""
        if source.kind == "const" or self.element_of(source) != type.element:
            return None
        vector = self.own(source)
        shape, wanted = vector.type.shape or (), type.shape or ()
        numbered, goal = np.arange(vector.type.lanes).reshape(shape), np.reshape(lanes, wanted)
        if len(shape) > len(wanted):
            position = _position(lanes[0], vector.type)[: len(shape) - len(wanted)]
            return self.out.extract(vector, position, type) if np.array_equal(numbered[position], goal) else None
        stretches = all(size in (1, full) for size, full in zip(shape[::-1], wanted[::-1]))
        if stretches and np.array_equal(np.broadcast_to(numbered, wanted), goal):
            return self.out.broadcast(vector, type)
        if sorted(shape) == sorted(wanted) and len(shape) <= _MAX_TRANSPOSE_RANK:
            for order in permutations(range(len(shape))):
                if np.array_equal(numbered.transpose(order), goal):
                    return self.out.transpose(vector, order, type)
        return None
