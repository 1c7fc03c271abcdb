"""Gives the ops of a kernel their meaning as terms, or the reason why they have none."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from egvec.frontend.dialects.constants import read_constant
from egvec.frontend.dialects.parsed import MAX_PRODUCTS, NotModelled, Parsed, numbers_in
from egvec.frontend.dialects.read.lanewise import read_lanewise
from egvec.frontend.dialects.read.llvm import read_llvm
from egvec.frontend.dialects.read.lookups import FROM_MEMORY, LOOKUPS, read_index_cast
from egvec.frontend.dialects.read.moves import MOVES, read_mask, read_move, read_step
from egvec.frontend.dialects.read.ptx import PTX_READERS
from egvec.frontend.dialects.read.reductions import REDUCTIONS, read_outer_product, read_reduction, read_scan
from egvec.frontend.dialects.read.warp import WARP_READERS, lane_id
from egvec.ir.arith import FENCE_INTRINSIC, INDEX_CASTS
from egvec.ir.kernel import Name, Operation
from egvec.ir.ops import Objection, objection_to
from egvec.ir.program import Value
from egvec.ir.terms import Term, const, poison, variable
from egvec.ir.types import I32, LANE_INDEX, MAX_LANES, Type, parse_type

_DIALECTS = ("arith", "math", "vector", "spirv", "ub", "gpu", "llvm", "ptx", "nvvm", "amdgpu", "rocdl")
_UNDEFS = ("spirv.Undef", "llvm.mlir.undef")

Reader = Callable[[Parsed], Sequence[Term | None]]


def _read_constant(op: Parsed) -> list[Term]:
    return [read_constant(op.take("value"), op.result)]


def _read_poison(op: Parsed) -> list[Term]:
    op.take("value")
    return [poison(op.result.bits)]


LITERALS: dict[str, Reader] = {
    "arith.constant": _read_constant,
    "spirv.Constant": _read_constant,
    "llvm.mlir.constant": _read_constant,
    "llvm.mlir.zero": lambda op: [const(0, op.result.bits)],
    **dict.fromkeys(("ub.poison", "llvm.mlir.poison", *_UNDEFS), _read_poison),
    "vector.step": read_step,
    "vector.constant_mask": read_mask,
}
_READERS: dict[str, Reader] = {
    **LITERALS,
    **dict.fromkeys(MOVES, read_move),
    **dict.fromkeys(REDUCTIONS, read_reduction),
    "vector.outerproduct": read_outer_product,
    "vector.create_mask": read_mask,
    "vector.scan": read_scan,
    **dict.fromkeys(INDEX_CASTS, read_index_cast),
    **WARP_READERS,
    **PTX_READERS,
}


class Meanings:
    """`objection` rules out the ops that do not mean what they say where the function runs."""

    most_products = MAX_PRODUCTS

    def __init__(self, threads: int, objection: Objection | None = None) -> None:
        self.threads, self.objection = threads, objection

    def give(self, ops: Sequence[Operation]) -> None:
        """To those that have none yet. Literals come first, as the meaning of an op has their values in it."""
        for op in ops:
            op.is_literal = self.is_literal(op)
        for op in sorted(ops, key=lambda op: not op.is_literal):
            try:
                op.meaning = op.meaning or self.meaning_of(op)
            except NotModelled as reason:
                op.why_opaque = str(reason)
                continue
            op.computes = _looks_up(op.name, op.operands) or not (op.name in MOVES or "bitcast" in op.name.lower())
            for name, term in op.meaning.items() if op.is_literal else ():
                name.literal = name.literal or Value(term, type_of(name))

    def is_literal(self, op: Operation) -> bool:
        """A thread's number counts as one too, once it is an i32."""
        return op.name in LITERALS or op.name == "gpu.lane_id" or _is_lane_number(op)

    def meaning_of(self, op: Operation) -> dict[Name, Term]:
        """Raises NotModelled for an op that must stay as it is."""
        if op.regions or not op.results or (op.name.partition(".")[0] not in _DIALECTS and op.name not in FROM_MEMORY):
            raise NotModelled
        _check_place(op)
        if op.is_literal and _is_lane_number(op):
            return {op.results[0]: lane_id()}
        return self.applied(op, op.operands, op.results)

    def applied(
        self, op: Operation, operands: Sequence[Name], results: Sequence[Name], is_masked: bool = False
    ) -> dict[Name, Term]:
        """The op's meaning on those values. With `is_masked`, the first operand is a mask around it."""
        types, values = tuple(map(type_of, results)), operand_values(operands)
        takes_indices = op.name in LOOKUPS or LANE_INDEX in (type.element for type in types)
        if not takes_indices and not (op.name == "vector.create_mask" and all(name.literal for name in operands)):
            for name in operands:  # Other ops take no table, and no index but one that they cast back.
                type_of(name)
        mask, attributes = values.pop(0) if is_masked else None, tuple(op.attributes.items())
        terms = _terms(op.name, attributes, tuple(values), types, self.threads, self.most_products, mask)
        if any(term is None and name.users for name, term in zip(results, terms)):
            raise NotModelled("its second result is used")
        meaning = {name: term for name, term in zip(results, terms) if term}
        if self.objection and not op.is_literal and (reason := objection_to(meaning.values(), self.objection)):
            raise NotModelled(reason)
        return meaning


def type_of(name: Name) -> Type:
    if name.type:
        return name.type
    if parse_type(name.spelled_type):
        raise NotModelled(f"over {MAX_LANES} lanes")
    raise NotModelled("on index" if name.spelled_type == "index" else "")


def operand_values(operands: Sequence[Name]) -> list[Value]:
    """A literal is its value, and any other operand is the input of its number."""
    return [name.literal or Value(variable(n, type_of(name).bits), type_of(name)) for n, name in enumerate(operands)]


@lru_cache(maxsize=1 << 12)  # Unrolled code has the same op on the same types again and again.
def _terms(
    name: str,
    attributes: tuple[tuple[str, str], ...],
    operands: tuple[Value, ...],
    types: tuple[Type, ...],
    threads: int,
    most_products: int,
    mask: Value | None,
) -> Sequence[Term | None]:
    plain = [Value(term, _as_words(type)) for term, type in operands]
    parsed = Parsed(name, dict(attributes), plain, list(map(_as_words, types)), threads, most_products, mask)
    read = _READERS.get(name, read_llvm if name.startswith("llvm") else read_lanewise)
    read = WARP_READERS.get(parsed.attributes.get("intrin", "").strip('"'), read)
    terms = (LOOKUPS[name] if _looks_up(name, operands) else read)(parsed)
    if parsed.attributes:
        raise NotModelled(f"it has the attribute {min(parsed.attributes)}")
    return terms


def _as_words(type: Type) -> Type:
    return type._replace(element=I32) if type.element == LANE_INDEX else type


def _looks_up(name: str, operands: Sequence[object]) -> bool:
    return name in LOOKUPS and len(operands) > 1


def _is_lane_number(op: Operation) -> bool:
    source = op.operands[0].definer if op.name in INDEX_CASTS else None
    return bool(source and source.name == "gpu.lane_id" and op.results[0].spelled_type == "i32")


def _check_place(op: Operation) -> None:
    """Some ops are modelled or not by what is around them."""
    # Unlike a shuffle, this op is defined for any set of active threads.
    if op.name == "gpu.subgroup_reduce" and "uniform" not in op.attributes and _is_under_a_branch(op):
        raise NotModelled("some threads may be inactive")
    if FENCE_INTRINSIC in op.attributes.get("intrin", "") and op.operands and (guarded := op.operands[0].definer):
        flags = guarded.attributes.get("fastmath", "") + guarded.attributes.get("fastmathFlags", "")
        if re.search("reassoc|contract|arcp|<fast", flags):
            raise NotModelled("a fence that limits a fast-math flag")
    # Unlike poison, it gives zero when it is multiplied by zero. The two are alike only where nothing reads them.
    if op.name in _UNDEFS and not _is_overwritten(op.results[0]):
        raise NotModelled("its value is read")


def _is_under_a_branch(op: Operation) -> bool:
    in_later_block = any(not each.block.is_entry for each in (op, *op.ancestors))
    return in_later_block or any(each.name in ("scf.if", "scf.index_switch", "scf.while") for each in op.ancestors)


def _is_overwritten(vector: Name) -> bool:
    """Whether no lane of it is read: inserts fill them all first, or a shuffle passes over those that are left."""
    pending = [(vector, set(range(type_of(vector).lanes)))]
    while pending:
        name, left = pending.pop()
        uses = [(user, n) for user in name.users for n, operand in enumerate(user.operands) if operand is name]
        for user, position in uses if left else ():
            if (user.name, position) == ("spirv.CompositeInsert", 1):
                pending.append((user.results[0], left - {numbers_in(user.attributes["indices"])[0]}))
            elif (user.name, position) == ("llvm.insertelement", 0):
                pending.append((user.results[0], left - {user.operands[2].number}))
            elif user.name == "llvm.shufflevector":
                if left & {lane - position * type_of(name).lanes for lane in numbers_in(user.attributes["mask"])}:
                    return False
            else:
                return False
    return True
