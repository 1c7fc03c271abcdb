"""How the `llvm` dialect spells what the writer asks for. Its vectors have one dimension."""

from collections.abc import Sequence

from egvec.frontend.dialects.llvm_names import (
    COUNTERPARTS,
    FLOATS,
    POISON_SWITCHES,
    REDUCTIONS,
    flag_attributes,
)
from egvec.frontend.dialects.write.builders import Builder, Operand, Unwritable
from egvec.ir.terms import Op
from egvec.ir.types import I32, WORD, Type, flat
from egvec.target.backends import BACKENDS

_OPS = {ours: theirs for theirs, ours in COUNTERPARTS.items()}
_REDUCTIONS = {f"#vector.kind<{kind}>": name for name, kind in REDUCTIONS.items()}


class LlvmBuilder(Builder):
    constant_op = "llvm.mlir.constant"

    def emit_many(
        self, name: str, operands: Sequence[Operand], types: Sequence[Type], **attributes: str
    ) -> list[Operand]:
        if name == "vector.reduction" and len(operands) == 1 and attributes.get("kind") in _REDUCTIONS:
            name, attributes = _REDUCTIONS[attributes["kind"]], {}
        name = _OPS.get(name, name)
        if name in POISON_SWITCHES:
            attributes = {POISON_SWITCHES[name]: "false"}
        has_other_floats = any(type.element.is_float and str(type.element) not in FLOATS.values() for type in types)
        if not name.startswith(("llvm.", "ptx.")) or has_other_floats:
            raise Unwritable(name)
        return super().emit_many(name, operands, types, **attributes)

    def flags(self, op: Op) -> dict[str, str]:
        return flag_attributes(set(op.flags) - {"samesign"})

    def lanewise(self, op: Op, operands: list[Operand], type: Type) -> Operand:
        if op.name in ("fma", "truncf") and op.params:  # Neither a vector's own op nor a rounding mode is here.
            if op.params not in (("vector",), ("to_nearest_even",)):
                raise Unwritable(op.name)
            op = op._replace(params=())
        if call := next(filter(None, (backend.exchange_call(op) for backend in BACKENDS.values())), None):
            if type.bits != WORD:
                raise Unwritable(op.name)
            return self.convert(self._instruction(call, op.params, [self.convert(operands[0], Type(I32))]), type)
        return super().lanewise(op, operands, type)

    def extract(self, vector: Operand, position: Sequence[int], type: Type) -> Operand:
        return self.emit("llvm.extractelement", [vector, self.word(position[0])], type)

    def insert(self, scalar: Operand, vector: Operand, lane: int) -> Operand:
        return self.emit("llvm.insertelement", [vector, scalar, self.word(lane)], vector.type)

    def broadcast(self, value: Operand, type: Type) -> Operand:
        vector = value if value.type.shape else self.insert(value, self.emit("llvm.mlir.poison", [], type), 0)
        return self.shuffle(vector, vector, [0] * type.lanes)

    def from_elements(self, scalars: Sequence[Operand], type: Type) -> Operand:
        vector = self.emit("llvm.mlir.poison", [], type)
        for lane, scalar in enumerate(scalars):
            vector = self.insert(scalar, vector, lane)
        return vector

    def shuffle(self, a: Operand, b: Operand, mask: Sequence[int]) -> Operand:
        if a.type != b.type:  # The shorter one is padded.
            lanes = max(a.type.lanes, b.type.lanes)
            mask = [lane if lane < a.type.lanes else lane - a.type.lanes + lanes for lane in mask]
            a, b = (self._padded(vector, lanes) for vector in (a, b))
        attribute = f"array<i32: {', '.join(map(str, mask))}>"
        return self.emit("llvm.shufflevector", [a, b], flat(a.type.element, len(mask)), mask=attribute)

    def _padded(self, vector: Operand, lanes: int) -> Operand:
        own = vector.type.lanes
        return vector if own == lanes else self.shuffle(vector, vector, [lane % own for lane in range(lanes)])

    def convert(self, value: Operand, type: Type) -> Operand:
        return value if value.type == type else self.emit("llvm.bitcast", [value], type)
