"""Writes, just before a region, the code by which all lanes do its work together."""

import math
import re
from collections import ChainMap
from collections.abc import Sequence

from iree.compiler import ir

from egvec.frontend.mlir.building import plain_type, shape_of, splat_of
from egvec.frontend.mlir.distribute import kinds
from egvec.frontend.mlir.distribute.kinds import type_of
from egvec.frontend.mlir.distribute.layout import Layout, at_boundary, is_split, own_type, parts, row_major, whole
from egvec.frontend.mlir.distribute.plan import LayoutPlan, link_of_move
from egvec.frontend.mlir.distribute.warp import Warp
from egvec.frontend.mlir.tree import attribute, blocks, definer, free_values, integers, nested, terminator
from egvec.ir.types import INDEX, WORD


class Emitter:
    """Leaves the region itself untouched."""

    def __init__(
        self, region: ir.Operation, plan: LayoutPlan, varying: set[ir.Value], fast_math: frozenset[str]
    ) -> None:
        self.region, self.plan, self.varying, self.fast_math = region, plan, varying, fast_math
        self.warp = Warp(region, plan.lanes)
        self.notes: list[str] = []
        self.guards: dict[ir.Operation, Layout] = {}  # The ifs that only the first holders of a layout enter.
        self._kept: set[ir.Operation] = set()  # On lane 0.
        self._made_in: dict[ir.Value, Layout] = {}
        self._forms: ChainMap[tuple[ir.Value, Layout], ir.Value] = ChainMap()  # A map for each block that is open.

    def results(self) -> list[ir.Value]:
        (body,) = blocks(self.region)
        for value in free_values([self.region]):
            if plain_type(value):
                self._get(value)  # Here, rather than in every round of a loop.
        for argument, operand in zip(body.arguments, self.region.operands[1:]):
            layout = at_boundary(shape_of(argument), shape_of(operand))
            self._define(argument, operand if is_split(layout) else self._get(operand), layout)
        pairs = zip(terminator(body).operands, self.region.results)
        return self._block(body, [at_boundary(shape_of(inner), shape_of(outer)) for inner, outer in pairs])

    def _define(self, value: ir.Value, form: ir.Value, layout: Layout) -> None:
        self._made_in[value], self._forms[value, layout] = layout, form

    def _get(self, value: ir.Value, layout: Layout | None = None) -> ir.Value:
        """This lane's part of a value of the region, or all of it."""
        key = value, layout or whole(shape_of(value))
        if key not in self._forms:
            self._forms[key] = self._convert(*key)
        return self._forms[key]

    def _convert(self, value: ir.Value, layout: Layout) -> ir.Value:
        if is_split(layout):
            if kinds.is_formula(value) and definer(value) not in self._kept:
                return self._formula(definer(value), layout)
            return self.warp.own_part(self._get(value), layout)
        if made_in := self._made_in.get(value):
            return self.warp.gather(self._forms[value, made_in], type_of(value), made_in)
        return self.warp.of_lane_0(value) if value in self.varying else value

    def _formula(self, op: ir.Operation, layout: Layout) -> ir.Value:
        shape, own = shape_of(op.results[0]), own_type(type_of(op.results[0]), layout)
        if splat := splat_of(op):
            return self.warp.value(op.name, [], own, value=f"{splat} : {own}")
        operands = [self._get(value) for value in op.operands]
        if op.name == "vector.create_mask":
            # A bound below zero means zero, and so it must not wrap around.
            bounds = [self.warp.index_op("maxsi", bound, 0) for bound in operands]
            starts = map(self.warp.start, shape, layout)
            operands = [self.warp.index_op("subi", bound, start) for bound, start in zip(bounds, starts)]
        part = self.warp.retyped(op, operands, [own]).results[0]
        if op.name == "vector.step":
            start = self.warp.start(shape[0], layout[0])
            if own.element != INDEX:
                start = self.warp.value("arith.index_cast", [start], own._replace(shape=None))
            return self.warp.value("arith.addi", [part, self.warp.value("vector.broadcast", [start], own)], own)
        return part

    def _block(self, block: ir.Block, layouts: Sequence[Layout]) -> list[ir.Value]:
        """Gives what the block yields, in those layouts."""
        for stays, ops in self.plan.runs(block):
            self.warp.location = ops[0].location
            if stays:
                self._on_lane_0(ops)
                continue
            for op in ops:
                self.warp.location = op.location
                self._op(op)
        end = terminator(block)
        self.warp.location = end.location
        return [self._get(value, layout) for value, layout in zip(end.operands, layouts)]

    def _op(self, op: ir.Operation) -> None:
        source = self._made_in.get(op.operands[0], ()) if len(op.operands) else ()
        if op.name in kinds.CONTROL:
            self._control(op)
        elif op.name in kinds.ACCESSES:
            self._access(op)
        elif op.name == "vector.reduction" and is_split(self.plan.layout(op.operands[0])):
            self._define(op.result, self._reduction(op), ())
        elif op.name == "vector.extract" and is_split(source) and _takes_one_known_element(op):
            vector, position = op.operands[0], tuple(integers(op, "static_position"))
            element = self.warp.element(self._get(vector, source), position, type_of(vector), source)
            self._define(op.results[0], element, ())
        elif link := link_of_move(op, self.plan.lanes):
            layout = self.plan.layout(link.result)
            operands = [self._get(link.source, link.of_source(layout)), *map(self._get, op.operands[1:])]
            self._copy(op, operands, layout)
        elif kinds.is_lanewise(op) and any(map(shape_of, op.operands)):
            layout = self.plan.layout(op.results[0])
            self._copy(op, self._operands(op, layout), layout)
        else:
            copy = self.warp.clone(op, {value: self._get(value) for value in op.operands})
            for result, form in zip(op.results, copy.results):
                self._define(result, form, whole(shape_of(result)))

    def _operands(self, op: ir.Operation, layout: Layout) -> list[ir.Value]:
        return [self._get(value, layout if is_split(layout) and shape_of(value) else None) for value in op.operands]

    def _copy(self, op: ir.Operation, operands: Sequence[ir.Value], layout: Layout) -> ir.Operation:
        copy = self.warp.retyped(op, operands, [own_type(type_of(result), layout) for result in op.results])
        for result, form in zip(op.results, copy.results):
            self._define(result, form, layout)
        return copy

    def _reduction(self, op: ir.Operation) -> ir.Value:
        layout = self.plan.layout(op.operands[0])
        part, *start = self._operands(op, layout)
        cut, element = layout[0], type_of(part).element
        kind = re.findall(r"\w+", attribute(op, "kind"))[-1]
        flags = set(re.findall(r"\w+", attribute(op, "fastmath").partition("<")[2])) - {"none"}
        if element.is_float and kind in ("add", "mul") and flags.isdisjoint({"reassoc", "fast"}):
            subject = f"the reduction of {op.operands[0].type}"
            if "reassoc" not in self.fast_math:
                words = math.ceil(element.width / WORD)
                self.notes.append(
                    f"{subject} keeps its order, in {cut.parts * words} shuffles; reassoc would allow a butterfly of"
                    f" {cut.rounds * words} and save {(cut.parts - cut.rounds) * words}"
                )
                return self.warp.chain(op, part, start, cut)
            flags.add("reassoc")
            self.notes.append(f"{subject} is reordered, as --fast-math=reassoc allows")
        fast = {"fastmath": f"#arith.fastmath<{','.join(sorted(flags))}>"} if flags and element.is_float else {}
        return self.warp.butterfly(part, start, cut, kind, fast)

    def _access(self, op: ir.Operation) -> None:
        data = kinds.data_of(op)
        layout = self.plan.layout(data)
        operands = self._operands(op, layout)
        if is_split(layout):
            for dimension, size, cut in zip(kinds.indexed_dimensions(op), shape_of(data), layout):
                if dimension is not None and cut.parts > 1:
                    at = kinds.memory_of(op) + 1 + dimension
                    operands[at] = self.warp.index_op("addi", operands[at], self.warp.start(size, cut))
        if op.name in kinds.READS or parts(layout) == self.plan.lanes:
            copy = self._copy(op, operands, layout)
        else:
            guard = self.warp.create("scf.if", [self.warp.is_first_holder(layout)], regions=2)
            self.guards[guard] = layout
            with self.warp.inside(guard):
                copy = self._copy(op, operands, layout)
                self.warp.create("scf.yield", [])
        if is_split(layout) and "alignment" in op.attributes:
            # The lanes' addresses are whole blocks apart in a row, but rows may lie anywhere.
            apart = 1 if is_split(layout[:-1]) else shape_of(data)[-1] // layout[-1].parts
            alignment = math.gcd(integers(op, "alignment")[0], max(1, apart * type_of(data).element.width // 8))
            copy.attributes["alignment"] = ir.Attribute.parse(f"{alignment} : i64", op.context)

    def _control(self, op: ir.Operation) -> None:
        """Copies an `scf.for` or an `scf.if`. Its bounds or its condition are uniform, so all lanes go the same way."""
        layouts = [self.plan.layout(result) for result in op.results]
        scalars: list[Layout] = [()] * (3 if op.name == "scf.for" else 1)
        operands = [self._get(value, layout) for value, layout in zip(op.operands, scalars + layouts)]
        types = [own_type(type_of(result), layout) for result, layout in zip(op.results, layouts)]
        copy = self.warp.retyped(op, operands, types)
        for number, block in enumerate(blocks(op)):
            arguments = list(zip(block.arguments, [(), *layouts]))
            self._forms = self._forms.new_child()
            own = [own_type(type_of(argument), layout) for argument, layout in arguments]
            with self.warp.inside(copy, number, own) as forms:
                for (argument, layout), form in zip(arguments, forms):
                    self._define(argument, form, layout)
                self.warp.create("scf.yield", self._block(block, layouts))
            self._forms = self._forms.parents
        for result, form, layout in zip(op.results, copy.results, layouts):
            self._define(result, form, layout)

    def _on_lane_0(self, ops: list[ir.Operation]) -> None:
        """Keeps the ops in a region of their own, which also moves vectors to and from lane 0."""

        def crossing(value: ir.Value, layout: Layout) -> Layout:
            can_cross = parts(layout) == self.plan.lanes and layout == row_major([cut.parts for cut in layout])
            return layout if can_cross else whole(shape_of(value))

        inputs = {value: crossing(value, self._made_in[value]) for value in free_values(ops) if value in self._made_in}
        forms = {value: self._get(value, layout) for value, layout in inputs.items()}
        arguments = [value for value, layout in inputs.items() if is_split(layout)]
        self._kept.update(child for op in ops for child in nested(op))
        outputs = {
            value: crossing(value, self.plan.layout(value))
            for op in ops
            for value in op.results
            if any(use.owner.operation not in self._kept for use in value.uses)
        }
        types = [own_type(type_of(value), layout) for value, layout in outputs.items()]
        operands = [self.warp.lane, *(forms[value] for value in arguments)]
        region = self.warp.retyped(self.region, operands, types)
        with self.warp.inside(region, 0, [type_of(value) for value in arguments]) as gathered:
            forms.update(zip(arguments, gathered))
            for op in ops:
                forms.update(zip(op.results, self.warp.clone(op, forms).results))
            self.warp.create("gpu.yield", [forms[value] for value in outputs])
        for (value, layout), form in zip(outputs.items(), region.results):
            self._define(value, form, layout)
        self.notes += self.plan.reasons(ops)


def _takes_one_known_element(extract: ir.Operation) -> bool:
    position = integers(extract, "static_position")
    is_scalar = type_of(extract.result).shape is None
    return is_scalar and min(position) >= 0
