"""Decides the layout of each vector in a region, and which ops must stay on lane 0."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from iree.compiler import ir

from egvec.frontend.mlir.building import plain_type, shape_of
from egvec.frontend.mlir.distribute import kinds
from egvec.frontend.mlir.distribute.layout import Cut, Layout, at_boundary, is_split, natural, whole
from egvec.frontend.mlir.tree import blocks, definer, free_values, integers, nested, operations, terminator, values_of


class Link(NamedTuple):
    """No element changes lanes if dimension n of `source` is cut as dimension `dimensions[n]` of `result` is."""

    source: ir.Value
    result: ir.Value
    dimensions: Sequence[int | None]

    def of_source(self, layout: Layout) -> Layout:
        return tuple(Cut() if at is None else layout[at] for at in self.dimensions)

    def of_result(self, layout: Layout) -> Layout:
        cuts = dict(zip(self.dimensions, layout))
        return tuple(cuts.get(at, Cut()) for at in range(len(shape_of(self.result))))


def _alike(values: Sequence[ir.Value], result: ir.Value) -> list[Link]:
    shape = shape_of(result)
    return [Link(value, result, range(len(shape))) for value in values if shape and shape_of(value) == shape]


def link_of_move(op: ir.Operation, lanes: int) -> Link | None:
    """The link of an op that rearranges a vector and does the same to each lane's part. None for any other op."""
    if not (op.name.startswith("vector.") and len(op.operands) and len(op.results) == 1):
        return None
    source, result = op.operands[0], op.results[0]
    before, after = shape_of(source), shape_of(result)
    added = len(after) - len(before)
    match op.name.removeprefix("vector."):
        case "broadcast" | "extract" if before:
            kept = [at + added >= 0 and size == after[at + added] for at, size in enumerate(before)]
            return Link(source, result, [at + added if keeps else None for at, keeps in enumerate(kept)])
        case "transpose":
            order = integers(op, "permutation")
            return Link(source, result, [order.index(at) for at in range(len(order))])
        case "shape_cast" if [size for size in before if size > 1] == [size for size in after if size > 1]:
            wide = (at for at, size in enumerate(after) if size > 1)
            return Link(source, result, [next(wide) if size > 1 else None for size in before])
        case "bitcast" if before and before[-1] % lanes == after[-1] % lanes == 0:
            return Link(source, result, range(len(before)))
    return None


def _links(op: ir.Operation, lanes: int) -> Iterator[Link]:
    if link := link_of_move(op, lanes):
        yield link
    elif kinds.is_lanewise(op):
        yield from _alike([*op.operands, *op.results[1:]], op.results[0])
    elif op.name in kinds.ACCESSES:
        yield from _alike(list(op.operands), kinds.data_of(op))
    elif op.name in kinds.CONTROL:
        flows = [terminator(block).operands for block in blocks(op)]
        if op.name == "scf.for":
            flows += [op.operands[3:], list(blocks(op)[0].arguments)[1:]]
        for result, *values in zip(op.results, *flows):
            yield from _alike(values, result)


class LayoutPlan:
    """Layouts spread from the region's boundary. They are only advice: any value can be moved to any layout."""

    def __init__(self, region: ir.Operation, lanes: int, varying: set[ir.Value]) -> None:
        self.lanes, self._varying = lanes, varying
        self._layouts: dict[ir.Value, Layout] = {}
        self._links: dict[ir.Value, list[Link]] = defaultdict(list)
        self._inner = set(values_of(region)) - set(region.results)
        for op in nested(region):
            for link in _links(op, lanes):
                self._links[link.source].append(link)
                self._links[link.result].append(link)

        (body,) = blocks(region)
        boundary = [*zip(body.arguments, region.operands[1:]), *zip(terminator(body).operands, region.results)]
        for inner, outer in boundary:
            self._spread(inner, at_boundary(shape_of(inner), shape_of(outer)))
        for value in values_of(region):
            self._spread(value, natural(shape_of(value), lanes))

    def layout(self, value: ir.Value) -> Layout:
        shape = shape_of(value)
        return natural(shape, self.lanes) if kinds.is_formula(value) else self._layouts.get(value, whole(shape))

    def _is_given_whole(self, value: ir.Value) -> bool:
        """Constants and captured values take their layout from each use, so they tie no two uses together."""
        op = definer(value)
        return value not in self._inner or bool(op and kinds.is_pure(op) and not any(map(shape_of, op.operands)))

    def _spread(self, start: ir.Value, first: Layout) -> None:
        pending = deque([(start, first)])
        while pending:
            value, layout = pending.popleft()
            if is_split(layout) and value not in self._layouts and not self._is_given_whole(value):
                self._layouts[value] = layout
                for link in self._links[value]:
                    if link.source == value:
                        pending.append((link.result, link.of_result(layout)))
                    else:
                        pending.append((link.source, link.of_source(layout)))

    def obstacle(self, op: ir.Operation) -> str | None:
        """Why the op must stay on lane 0, if it must."""
        is_access = op.name in kinds.ACCESSES
        if not (kinds.is_pure(op) or is_access or op.name in kinds.CONTROL):
            return "its effects are unknown"
        for value in [*op.operands, *op.results]:
            if not plain_type(value) and (op.name in kinds.CONTROL or not kinds.is_memory(value)):
                return f"it works on {value.type}"
            if kinds.is_memory(value) and value in self._varying and value not in self._inner:
                return "its memref may differ between lanes"
        if is_access:
            return self._obstacle_of_access(op)
        has_rule = kinds.is_lanewise(op) or op.name in (*kinds.CONTROL, "vector.reduction")
        if has_rule or link_of_move(op, self.lanes) or self._layouts.keys().isdisjoint([*op.operands, *op.results]):
            return None
        return "it may move elements between lanes"

    def _obstacle_of_access(self, op: ir.Operation) -> str | None:
        data = kinds.data_of(op)
        if not is_split(self.layout(data)):
            return None
        width, memory = kinds.type_of(data).element.width, op.operands[kinds.memory_of(op)]
        if "vector<" in str(memory.type):
            return "its memref holds vectors"
        if width == 1 or (width % 8 and op.name in kinds.WRITES):
            return "lanes would share bytes of memory"
        dimensions = kinds.indexed_dimensions(op)
        in_order = dimensions == [at for at in range(memory.type.rank) if at in dimensions]
        if not in_order and any(shape_of(value) for value in op.operands if value != data):
            return "its mask is permuted"
        return None

    def runs(self, block: ir.Block) -> list[tuple[bool, list[ir.Operation]]]:
        """The ops before the terminator, in runs that all stay on lane 0 or all do not."""
        ops = sorted(operations(block)[:-1], key=lambda op: op.name != "arith.constant")  # All lanes can have those.
        staying: set[ir.Operation] = set()
        last_use = {value: at for at, op in enumerate(ops) for value in free_values([op])}
        gap: list[ir.Operation] | None = None  # The ops since the last that stays, while all are uniform.
        until = -1
        for at, op in enumerate(ops):
            if at <= until or self.obstacle(op):
                staying.update([op, *(gap or ())])
                # Only numbers can leave a region, so it lasts while anything else is in use.
                held = [value for kept in (op, *(gap or ())) for value in kept.results if not plain_type(value)]
                until, gap = max([until, *(last_use.get(value, -1) for value in held)]), []
            elif gap is not None:
                # A second region costs a trip through memory, which uniform arithmetic alone does not repay.
                is_uniform = kinds.is_pure(op) and self._layouts.keys().isdisjoint([*op.operands, *op.results])
                gap = [*gap, op] if is_uniform else None
        return [(stays, list(run)) for stays, run in groupby(ops, staying.__contains__)]

    def reasons(self, staying: Sequence[ir.Operation]) -> list[str]:
        return [f"{op.name} stays on lane 0, as {reason}" for op in staying if (reason := self.obstacle(op))]
