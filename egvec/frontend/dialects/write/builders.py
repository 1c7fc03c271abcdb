"""How each dialect spells the few things that the writer asks for."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from egvec.flags import FAST_MATH
from egvec.frontend.dialects import names
from egvec.frontend.dialects.constants import write_constant
from egvec.frontend.dialects.forms import Line
from egvec.frontend.dialects.llvm_names import CHIP, overload
from egvec.ir import floats
from egvec.ir.arith import FENCE_INTRINSIC, FIRST_RESULTS, FLOAT_PREDICATES, INTEGER_PREDICATES
from egvec.ir.idioms import SATURATING_CASTS
from egvec.ir.intrinsic import Argument, Constant, Ignored, Intrinsic, Parameter, VectorIntrinsic
from egvec.ir.ops import definition
from egvec.ir.terms import Op, Term, const
from egvec.ir.types import I1, I32, LANE_INDEX, WORD, Element, Type, flat, integer

_WORD = Type(I32)


class Unwritable(Exception):
    """The dialect has no op for this."""


class Operand(NamedTuple):
    """A value of the form that is being written."""

    number: int
    type: Type


def _array(numbers: Sequence[int]) -> str:
    return f"array<i64: {', '.join(map(str, numbers))}>" if numbers else "array<i64>"


class Builder:
    """Collects ops, each once. As it stands it writes `arith` and `vector`."""

    constant_op = "arith.constant"

    def __init__(self, inputs: int, forbidden: Collection[str] = ()) -> None:
        self.lines: dict[Line, int] = {}  # Each with the number of its first result.
        self.values, self.forbidden = inputs, forbidden

    def emit_many(
        self, name: str, operands: Sequence[Operand], types: Sequence[Type], **attributes: str
    ) -> list[Operand]:
        line = Line(name, tuple(value.number for value in operands), tuple(types), tuple(attributes.items()))
        if line not in self.lines:
            self.lines[line] = self.values
            self.values += len(types)
        return [Operand(number, type) for number, type in enumerate(types, self.lines[line])]

    def emit(self, name: str, operands: Sequence[Operand], type: Type, **attributes: str) -> Operand:
        return self.emit_many(name, operands, [type], **attributes)[0]

    def constant(self, term: Term, type: Type) -> Operand:
        return self.emit(self.constant_op, [], type, value=write_constant(term, type))

    def word(self, value: int, element: Element = I32) -> Operand:
        return self.constant(const(value, element.width), Type(element))

    def extract(self, vector: Operand, position: Sequence[int], type: Type) -> Operand:
        return self.emit("vector.extract", [vector], type, static_position=_array(position))

    def insert(self, scalar: Operand, vector: Operand, lane: int) -> Operand:
        return self.emit("vector.insert", [scalar, vector], vector.type, static_position=_array([lane]))

    def broadcast(self, value: Operand, type: Type) -> Operand:
        return self.emit("vector.broadcast", [value], type)

    def transpose(self, vector: Operand, order: Sequence[int], type: Type) -> Operand:
        return self.emit("vector.transpose", [vector], type, permutation=_array(order))

    def from_elements(self, scalars: Sequence[Operand], type: Type) -> Operand:
        if "vector.from_elements" not in self.forbidden:
            return self.emit("vector.from_elements", scalars, type)
        vector = self.broadcast(scalars[0], type)
        for lane, scalar in enumerate(scalars):
            vector = vector if scalar == scalars[0] else self.insert(scalar, vector, lane)
        return vector

    def shuffle(self, a: Operand, b: Operand, mask: Sequence[int]) -> Operand:
        return self.emit("vector.shuffle", [a, b], Type(a.type.element, (len(mask),)), mask=_array(mask))

    def reshape(self, value: Operand, shape: tuple[int, ...] | None) -> Operand:
        type = value.type._replace(shape=shape)
        if value.type == type:
            return value
        if shape is None:
            return self.extract(value, [0] * len(value.type.shape or ()), type)
        if value.type.shape is None:
            return self.broadcast(value, type)
        return self.emit("vector.shape_cast", [value], type)

    def as_words(self, value: Operand) -> Operand:
        is_index = value.type.element == LANE_INDEX
        return self.emit("arith.index_castui", [value], value.type._replace(element=I32)) if is_index else value

    def convert(self, value: Operand, type: Type) -> Operand:
        """The same bits as another type."""
        if value.type.element.width == type.element.width:
            value = self.reshape(value, type.shape)
            return value if value.type == type else self.emit("arith.bitcast", [value], type)
        value = self.reshape(value, (value.type.lanes,))
        return self.reshape(self.emit("vector.bitcast", [value], Type(type.element, (type.lanes,))), type.shape)

    def lanewise(self, op: Op, operands: list[Operand], type: Type) -> Operand:
        row, attributes = definition(op), self.flags(op)
        if row.mlir in self.forbidden and row.mlir in names.OPS_SINCE:
            raise Unwritable(row.mlir)
        if op.name == "fence":
            if FENCE_INTRINSIC in self.forbidden:
                raise Unwritable(FENCE_INTRINSIC)
            return self._call(FENCE_INTRINSIC, operands, type)
        if op.name in SATURATING_CASTS:
            return self._call(f"{row.mlir}.{overload(type)}.{overload(operands[0].type)}", operands, type)
        if intrinsic := row.intrinsic:
            if isinstance(intrinsic, VectorIntrinsic):
                if type.bits not in intrinsic.names:
                    raise Unwritable(op.name)
                intrinsic = intrinsic.at(type.bits)
            if any(operand.type.bits != intrinsic.type_of(n).bits for n, operand in enumerate(operands)):
                raise Unwritable(op.name)  # As for an exchange of 64 bits.
            words = [self.convert(operand, intrinsic.type_of(number)) for number, operand in enumerate(operands)]
            return self.convert(self._instruction(intrinsic, op.params, words), type)
        if row.crosses_threads:
            return self._warp_op(op, operands[0], type)
        if op.name == "table":
            raise Unwritable("a lookup needs an instruction of the target")
        if op.name in FIRST_RESULTS:
            return self.emit_many(row.mlir, operands, [operands[0].type, type])[1]
        if op.params == ("vector",):
            vectors = [self.reshape(value, (type.lanes,)) for value in operands]
            return self.reshape(self.emit("vector.fma", vectors, vectors[0].type, **attributes), type.shape)
        if op.name == "other":
            return self.emit(op.params[0], operands, type, **dict(op.params[1]), **attributes)
        if op.name in ("cmpi", "cmpf"):
            predicates = INTEGER_PREDICATES if op.name == "cmpi" else FLOAT_PREDICATES
            attributes["predicate"] = str(predicates.index(op.params[0]))
        elif op.params:
            attributes["roundingmode"] = f"{floats.ROUNDINGS.index(op.params[0])} : i32"
        return self.emit(row.mlir, operands, type, **attributes)

    def _warp_op(self, op: Op, value: Operand, type: Type) -> Operand:
        if op.name == "lane_id":
            return self.emit("arith.index_castui", [self.emit("gpu.lane_id", [], Type(LANE_INDEX))], type)
        if op.name == "shuffle" and names.SHUFFLE_OF_ANY_TYPE in self.forbidden and type.element.width < WORD:
            bits = Type(integer(type.element.width))
            word = self._warp_op(op, self.emit("arith.extui", [self.convert(value, bits)], _WORD), _WORD)
            return self.convert(self.emit("arith.trunci", [word], bits), type)
        if op.name in ("shuffle", "shuffle_valid"):
            mode, *numbers = op.params
            operands, attribute = [value, *map(self.word, numbers)], f"#gpu.shuffle_mode<{mode}>"
            return self.emit_many("gpu.shuffle", operands, [value.type, Type(I1)], mode=attribute)[op.name != "shuffle"]
        if names.REDUCE_IN_CLUSTERS in self.forbidden:  # Without a cluster, it would depend on the warp's size.
            raise Unwritable(names.REDUCE_IN_CLUSTERS)
        combiner, size, stride = op.params
        kind = f"#gpu.all_reduce_op<{names.kind_of(combiner)}>"
        cluster = {"cluster_size": f"{size} : i32", "cluster_stride": f"{stride} : i32"}
        return self.emit("gpu.subgroup_reduce", [value], type, op=kind, **cluster)

    def _instruction(self, intrinsic: Intrinsic, params: Sequence[Any], operands: list[Operand]) -> Operand:
        def written(argument: Argument) -> Operand:
            match argument:
                case Constant(value, element):
                    return self.word(value, element)
                case Parameter(number, element):
                    return self.word(params[number], element)
                case Ignored(anything):
                    return written(anything)
            return operands[argument]

        name, arguments = intrinsic.name.format(*params), list(map(written, intrinsic.arguments))
        type = intrinsic.type_of(-1)
        if intrinsic.kind == "assembly":
            constraints = f'"{intrinsic.constraints}"'
            return self.emit("llvm.inline_asm", arguments, type, asm_string=f'"{name}"', constraints=constraints)
        if intrinsic.kind == "op":
            return self.emit(name, arguments, type, **intrinsic.attributes(*params) if intrinsic.attributes else {})
        return self._call(name, arguments, type, **{CHIP: f'"{intrinsic.chips[0]}"'} if intrinsic.varies else {})

    def _call(self, name: str, operands: list[Operand], type: Type, **attributes: str) -> Operand:
        sizes = {"op_bundle_sizes": "array<i32>", "operandSegmentSizes": f"array<i32: {len(operands)}, 0>"}
        return self.emit("llvm.call_intrinsic", operands, type, intrin=f'"{name}"', **sizes, **attributes)

    def flags(self, op: Op) -> dict[str, str]:
        attributes = {key: "unit" for flag, key in (("exact", "isExact"), ("nneg", "nonNeg")) if flag in op.flags}
        if wraps := [flag for flag in op.flags if flag in ("nsw", "nuw")]:
            attributes["overflowFlags"] = f"#arith.overflow<{', '.join(wraps)}>"
        if fast := [flag for flag in op.flags if flag in FAST_MATH]:
            attributes["fastmath"] = f"#arith.fastmath<{','.join(fast)}>"
        return attributes


class SpirvBuilder(Builder):
    constant_op = "spirv.Constant"

    def extract(self, vector: Operand, position: Sequence[int], type: Type) -> Operand:
        return self.emit("spirv.CompositeExtract", [vector], type, indices=f"[{position[0]} : i32]")

    def insert(self, scalar: Operand, vector: Operand, lane: int) -> Operand:
        return self.emit("spirv.CompositeInsert", [scalar, vector], vector.type, indices=f"[{lane} : i32]")

    def broadcast(self, value: Operand, type: Type) -> Operand:
        return self.from_elements([value] * type.lanes, type)

    def from_elements(self, scalars: Sequence[Operand], type: Type) -> Operand:
        return self.emit("spirv.CompositeConstruct", scalars, type)

    def shuffle(self, a: Operand, b: Operand, mask: Sequence[int]) -> Operand:
        components = f"[{', '.join(f'{lane} : i32' for lane in mask)}]"
        return self.emit("spirv.VectorShuffle", [a, b], flat(a.type.element, len(mask)), components=components)

    def convert(self, value: Operand, type: Type) -> Operand:
        return value if value.type == type else self.emit("spirv.Bitcast", [value], type)

    def lanewise(self, op: Op, operands: list[Operand], type: Type) -> Operand:
        if op.name == "other":
            return self.emit(op.params[0], operands, type, **dict(op.params[1]))
        name = names.SPIRV_COMPARISONS.get((op.name, *op.params[:1]), definition(op).spirv)  # type: ignore[arg-type]
        if op.result == I1:
            name = names.SPIRV_LOGICAL.get(op.name, name)
        if not name:
            raise Unwritable(op.name)
        return self.emit(f"spirv.{name}", operands, type)
