"""Turns what `extractelement` and `insertelement` were respelled as into `vector.extract` and `vector.insert`."""

from iree.compiler import ir

from egvec.frontend.mlir.building import DYNAMIC, Builder
from egvec.frontend.mlir.tree import definer, is_used, named, replace
from egvec.ir.types import INDEX, Type

_VECTOR_OPERAND = {"egvec.extract": 0, "egvec.insert": 1}


def replace_elements(parent: ir.Operation) -> None:
    for op in named(parent, _VECTOR_OPERAND):
        at = _VECTOR_OPERAND[op.name]
        if len(op.results) != 1 or not at < len(op.operands) <= at + 2:
            continue
        build, operands, position = Builder(op), list(op.operands), None
        if len(operands) == at + 1:
            static = "array<i64>"
        elif (lane := _constant_lane(operands[at], operands[-1])) is not None:
            static, position = f"array<i64: {lane}>", operands.pop()
        else:
            static = f"array<i64: {DYNAMIC}>"
            if not isinstance(operands[-1].type, ir.IndexType):
                operands[-1] = build.value("arith.index_castui", [operands[-1]], Type(INDEX))
        name = op.name.replace("egvec", "vector")
        replace(op, build.create(name, operands, [op.result.type], static_position=static))
        if position is not None and not is_used(position):
            position.owner.erase()


def _constant_lane(vector: ir.Value, position: ir.Value) -> int | None:
    if (op := definer(position)) and op.name == "arith.constant" and isinstance(vector.type, ir.VectorType):
        value = op.attributes["value"]
        if isinstance(value, ir.IntegerAttr) and 0 <= value.value < max(vector.type.shape, default=0):
            return value.value
    return None
