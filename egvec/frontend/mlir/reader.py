"""From a function of MLIR to a `Kernel`."""

import math
import re
from collections.abc import Sequence

from iree.compiler import ir

from egvec.analysis.assumptions import DECLARATION, Range
from egvec.analysis.islands import is_closed
from egvec.frontend.dialects.llvm_names import COUNTERPARTS, SHARED
from egvec.frontend.dialects.meanings import Meanings, type_of
from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.read.lookups import FROM_MEMORY
from egvec.frontend.mlir.indices import constant_index, constant_table, index_type, lane_indices
from egvec.frontend.mlir.masks import masked_arithmetic
from egvec.frontend.mlir.tree import attribute_texts, attributes_of, line_of, name_of, operations
from egvec.ir.kernel import Block, Kernel, Name, Operation
from egvec.ir.ops import Objection
from egvec.ir.terms import Term
from egvec.ir.types import MAX_LANES, Type, parse_type, parse_with_index

_CONSTANTS = ("arith.constant", "llvm.mlir.constant")


class KernelReader(Meanings):
    """With `loads_tables`, a load from a constant table is a lookup. `is_island` is for a function that egvec wrote."""

    # To rewrite a masked sum of floats is to choose its rounding, and a masked contraction cannot be measured.
    reads_every_mask = False

    def __init__(
        self, threads: int, objection: Objection | None = None, loads_tables: bool = True, is_island: bool = False
    ) -> None:
        super().__init__(threads, objection)
        self.loads_tables, self.is_island = loads_tables, is_island
        self._spellings: dict[ir.Type, str] = {}
        self._lane_indices: dict[ir.Value, bool] = {}

    def read(self, function: ir.Operation, first_line: int = 1) -> Kernel:
        """`first_line` is where the text that was parsed starts in its file."""
        self._names, self._blocks = dict[ir.Value, Name](), dict[ir.Block, Block]()
        self._first_line = first_line
        body = [block for region in function.regions for block in self._region(region)]
        kernel = Kernel(name_of(function), body, self.threads, line=self._line(function), source=function)
        ops = kernel.ops
        kernel.dialect = "llvm" if function.name == "llvm.func" or _is_lowered(ops) else "vector"
        kernel.closed_by = function.name if is_closed(function.name) else ""
        kernel.trusts_inputs = function.name != "llvm.func"
        for name, own in zip(kernel.arguments, attributes_of(function).get("arg_attrs", ())):
            name.is_defined = "llvm.noundef" in own
        for op in ops:
            self._note_constant(op)
            if op.name == DECLARATION:
                kernel.declared |= _declared_ranges(op)
        self.give(ops)
        return kernel

    def _region(self, region: ir.Region) -> list[Block]:
        blocks = [self._block(source) for source in region.blocks]
        for number, block in enumerate(blocks):
            block.is_entry = not number
            for source in operations(block.source):
                block.append(self._operation(source))
        return blocks

    def _block(self, source: ir.Block) -> Block:
        if source not in self._blocks:
            self._blocks[source] = Block([self._name(value) for value in source.arguments], source=source)
        return self._blocks[source]

    def _operation(self, source: ir.Operation) -> Operation:
        op = Operation(
            source.name,
            [self._name(value) for value in source.operands],
            [self._name(value) for value in source.results],
            attribute_texts(source),
            [self._region(region) for region in source.regions],
            [self._block(block) for block in source.successors],
            self._line(source),
            source,
        )
        op.is_pinned = op.name in FROM_MEMORY
        if op.name == "llvm.freeze" or "noundef" in op.attributes:
            op.results[0].is_defined = True
        return op

    def _line(self, source: ir.Operation) -> int | None:
        line = line_of(source)
        return line and self._first_line + line - 1

    def _name(self, value: ir.Value) -> Name:
        if (name := self._names.get(value)) is None:
            if (spelled := self._spellings.get(type := value.type)) is None:
                spelled = self._spellings[type] = str(type)
            name = self._names[value] = Name(spelled, self.type_of(value, spelled), value)
            name.owner = _OUTSIDE  # Unless its definition is met.
        return name

    def type_of(self, value: ir.Value, spelled: str) -> Type | None:
        if type := parse_type(spelled):
            return type if type.lanes <= MAX_LANES else None
        if not (type := index_type(value)):
            return None
        if value not in self._lane_indices:
            self._lane_indices |= lane_indices(value, self.is_island)
        return type if self._lane_indices[value] else None

    def _note_constant(self, op: Operation) -> None:
        if op.name in _CONSTANTS and isinstance(value := op.source.attributes["value"], ir.IntegerAttr):
            op.results[0].number = value.value
        if op.name in ("arith.constant", "memref.get_global") and not op.results[0].type:
            self.note_lookup_operand(op, op.results[0])

    def note_lookup_operand(self, op: Operation, name: Name) -> None:
        """A constant index and a constant table are literals, though only a lookup may read them."""
        if op.name == "arith.constant" or self.loads_tables:
            table = constant_table(name.source)
            name.literal = table or constant_index(name.source)
            op.meaning = {name: table.term} if table else None

    def is_literal(self, op: Operation) -> bool:
        return super().is_literal(op) or (op.name == "memref.get_global" and bool(op.meaning))

    def meaning_of(self, op: Operation) -> dict[Name, Term]:
        if op.name in FROM_MEMORY and not (self.loads_tables and op.operands[0].literal):
            raise NotModelled
        return self._masked(op) if op.regions and masked_arithmetic(op.source) else super().meaning_of(op)

    def _masked(self, mask: Operation) -> dict[Name, Term]:
        """The mask and the op inside become one op, whose first operand is the mask."""
        inner, end = mask.blocks[0].ops
        is_on_floats = type_of(mask.results[0]).element.is_float
        if not self.reads_every_mask and (is_on_floats or inner.name == "vector.contract"):
            raise NotModelled("of floats or a contraction")
        operands = [*mask.operands, *inner.operands]
        meaning = self.applied(inner, operands, mask.results, is_masked=True)
        mask.regions, mask.attributes = [], inner.attributes
        mask.set_operands(operands)
        for hidden in (inner, end):
            hidden.set_operands([])
            hidden.name = ""
        return meaning


# What a function reads from around it, if it is not isolated, is taken for an argument of this block.
_OUTSIDE = Block([])


def _is_lowered(ops: Sequence[Operation]) -> bool:
    """Whether its arithmetic is in the `llvm` dialect, where no pass may be left to lower another."""
    names = {op.name for op in ops}
    has_its_own = any(name in COUNTERPARTS and not name.startswith(SHARED) for name in names)
    return has_its_own and not any(name.startswith(("arith.", "math.", "vector.")) for name in names)


def _declared_ranges(op: Operation) -> dict[Name, Range]:
    found = {}
    for name, rows in zip(op.results, op.source.attributes["assumptions"]):
        type = parse_with_index(name.spelled_type)
        if type and (union := _union(list(map(str, rows)), type.element.width)):
            found[name] = union
    return found


def _union(rows: Sequence[str], width: int) -> Range | None:
    """Each row is one call site. None where they say nothing, or contradict themselves."""
    whole = Range(0, (1 << width) - 1)
    fields = [{key: int(number) % (1 << 64) for key, number in re.findall(r"(\w+) = (-?\d+)", row)} for row in rows]
    divisor = math.gcd(*(row.get("udiv") or 1 for row in fields))
    step = divisor & -divisor or 1
    low = min((row.get("umin", 0) for row in fields), default=0)
    high = min(max((row.get("umax", whole.high) for row in fields), default=whole.high), whole.high)
    union = Range(-(-low // step) * step, high // step * step, step)
    return union if union != whole and union.low <= union.high else None
