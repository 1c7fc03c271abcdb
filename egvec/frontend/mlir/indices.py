"""The values that are modelled for the sake of lookups alone: indices made from lanes, and constant tables.

An `index` has 32 or 64 bits, as the target has it. One that is cast from at most 32 bits, is only moved or masked, and
is then looked up or cast back, means the same at either width. So does one that wraps around, if it is only cast back,
since the low bits of a sum or a product depend on low bits alone. Such a lane index is read as an i32.
"""

import re
from collections.abc import Iterator

from iree.compiler import ir

from egvec.frontend.dialects.constants import read_constant
from egvec.frontend.dialects.read.lookups import FROM_MEMORY, LOOKUPS, MAX_IN_MEMORY
from egvec.frontend.dialects.read.moves import MOVES
from egvec.frontend.mlir.tree import ancestors, attribute, attribute_texts, definer, symbols_beside, users_of
from egvec.graphs import reachable
from egvec.ir.arith import INDEX_CASTS
from egvec.ir.program import Value
from egvec.ir.terms import lanes_of
from egvec.ir.types import LANE_INDEX, WORD, Type, parse_type

_WRAPPING = ("arith.addi", "arith.subi", "arith.muli", "arith.ori", "arith.xori")


def index_type(value: ir.Value) -> Type | None:
    """Of a scalar or a vector of `index`."""
    text = str(value.type)
    type = parse_type(text.replace("index", "i32")) if "index" in text else None
    return type and type._replace(element=LANE_INDEX)


def _is_index(value: ir.Value) -> bool:
    return index_type(value) is not None


def _is_narrow_cast(op: ir.Operation) -> bool:
    types = (parse_type(str(value.type)) for value in (*op.operands, *op.results))
    return op.name in INDEX_CASTS and any(type and type.element.width <= WORD for type in types)


def _wraps(op: ir.Operation) -> bool:
    return op.name in _WRAPPING and not re.search("n[su]w", attribute_texts(op).get("overflowFlags", ""))


def _has_position(op: ir.Operation) -> bool:
    return len(op.operands) > 2 if op.name == "vector.insert" else op.name in LOOKUPS and len(op.operands) > 1


def _carries_indices(op: ir.Operation) -> bool:
    return (op.name in MOVES or op.name == "arith.andi" or _wraps(op)) and all(map(_is_index, op.results))


def lane_indices(value: ir.Value, is_island: bool) -> dict[ir.Value, bool]:
    """For the index and all that it is moved to or from, whether they are lane indices. An island's edges are."""

    def neighbours(index: ir.Value) -> Iterator[ir.Value]:
        for op in filter(None, (definer(index), *users_of(index))):
            if _carries_indices(op):
                yield from (each for each in (*op.operands, *op.results) if not constant_index(each))

    def is_made_well(index: ir.Value) -> bool:
        op = definer(index)
        return is_island if op is None else _carries_indices(op) or _is_narrow_cast(op)

    def is_used_well(op: ir.Operation) -> bool:
        looks_up = op.name in LOOKUPS and (op.name not in FROM_MEMORY or constant_table(op.operands[0]) is not None)
        casts_back = _is_narrow_cast(op) and "nonNeg" not in op.attributes
        return looks_up or _carries_indices(op) or casts_back or (is_island and op.name == "func.return")

    if not is_made_well(value):
        return {value: False}
    group = reachable([value], neighbours)
    is_from_lanes = any(not (op := definer(index)) or op.name in INDEX_CASTS for index in group)
    holds = is_from_lanes and all(is_made_well(index) and all(map(is_used_well, users_of(index))) for index in group)
    users = [op for index in group for op in users_of(index)]
    looks_up_a_sum = any(map(_wraps, users)) and any(map(_has_position, users))
    return dict.fromkeys(group, holds and not looks_up_a_sum)


def constant_index(value: ir.Value) -> Value | None:
    """One that is the same number at either width."""
    op = definer(value)
    if not op or op.name != "arith.constant" or not (type := index_type(value)):
        return None
    text = attribute(op, "value")
    if not re.fullmatch(r"(dense<[\d\[\], ]+>|\d+) : .*", text):
        return None
    wide = read_constant(text, type._replace(element=type.element._replace(width=64)))
    return Value(read_constant(text, type), type) if max(lanes_of(wide, 64)) < 1 << WORD - 1 else None


def global_of(op: ir.Operation) -> ir.Operation | None:
    """The `memref.global` that a `memref.get_global` names."""
    function = [op, *ancestors(op)][-1].parent
    symbol = function and symbols_beside(function.operation).get(ir.FlatSymbolRefAttr(op.attributes["name"]).value)
    return symbol if symbol and symbol.name == "memref.global" else None


def constant_table(value: ir.Value) -> Value | None:
    """A small constant tensor or global, as the vector with the same entries."""
    op, text = definer(value), ""
    if op and op.name == "arith.constant":
        text = attribute(op, "value")
    elif op and op.name == "memref.get_global" and (symbol := global_of(op)) and "constant" in symbol.attributes:
        text = attribute(symbol, "initial_value")
    shape = re.fullmatch(r"(?:tensor|memref)<(\w+)(?:, (?:\d+|#gpu\.address_space<\w+>))?>", str(value.type))
    type = parse_type(f"vector<{shape[1]}>") if shape else None
    if type and 0 < type.lanes <= MAX_IN_MEMORY and text.startswith("dense<"):
        return Value(read_constant(text, type), type)
    return None
