"""Builds ops in place, for the transforms that change a function's structure."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from iree.compiler import ir

from egvec.frontend.mlir.tree import attributes_of, nested
from egvec.ir.types import I32, Element, Type, parse_with_index

DYNAMIC = ir.ShapedType.get_dynamic_size()  # In a static position, where an operand gives it.


def plain_type(value: ir.Value) -> Type | None:
    return parse_with_index(str(value.type))


def shape_of(value: ir.Value) -> tuple[int, ...]:
    type = plain_type(value)
    return (type and type.shape) or ()


def splat_of(op: ir.Operation) -> str | None:
    """The attribute of a constant vector whose lanes are all the same, without its type."""
    value = op.attributes["value"] if op.name == "arith.constant" else None
    return str(value).rpartition(" : ")[0] if isinstance(value, ir.DenseElementsAttr) and value.is_splat else None


class Builder:
    """Puts ops just before a given one, or inside one that it made. They take `location`."""

    def __init__(self, before: ir.Operation, location: ir.Location | None = None) -> None:
        self.context, self.location = before.context, location or before.location
        self._point = ir.InsertionPoint(before)

    def _types(self, types: Sequence[Type | ir.Type]) -> list[ir.Type]:
        return [ir.Type.parse(str(type), self.context) if isinstance(type, Type) else type for type in types]

    def create(
        self,
        name: str,
        operands: Sequence[ir.Value],
        types: Sequence[Type | ir.Type] = (),
        regions: int = 0,
        **attributes: str,
    ) -> ir.Operation:
        parsed = {key: ir.Attribute.parse(text, self.context) for key, text in attributes.items()}
        with self.location, self._point:
            return ir.Operation.create(name, self._types(types), list(operands), parsed, regions=regions).operation

    def value(self, name: str, operands: Sequence[ir.Value], type: Type, **attributes: str) -> ir.Value:
        return self.create(name, operands, [type], 0, **attributes).result

    def constant(self, number: int, element: Element = I32) -> ir.Value:
        return self.value("arith.constant", [], Type(element), value=f"{number} : {element}")

    def clone(self, op: ir.Operation, replacements: Mapping[ir.Value, ir.Value]) -> ir.Operation:
        """A deep copy that uses the replacements in place of their keys."""
        copy = op.clone(ip=self._point).operation
        for child in nested(copy):
            for number, value in enumerate(child.operands):
                child.operands[number] = replacements.get(value, value)
        return copy

    def retyped(self, op: ir.Operation, operands: Sequence[ir.Value], types: Sequence[Type | ir.Type]) -> ir.Operation:
        """A copy with other operands and result types, whose regions are left to be filled."""
        with op.location, self._point:
            return ir.Operation.create(
                op.name, self._types(types), list(operands), attributes_of(op), list(op.successors), len(op.regions)
            ).operation

    @contextmanager
    def inside(self, op: ir.Operation, region: int = 0, arguments: Sequence[Type] = ()) -> Iterator[list[ir.Value]]:
        """Gives the region a block and builds in it. Yields the block's arguments."""
        block = ir.Block.create_at_start(op.regions[region], self._types(arguments), [op.location] * len(arguments))
        outer, self._point = self._point, ir.InsertionPoint(block)
        try:
            yield list(block.arguments)
        finally:
            self._point = outer
