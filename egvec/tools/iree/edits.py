"""Questions about a kernel's module as it stands before IREE's conversion, and small changes to it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from iree.compiler import ir

from egvec.frontend.mlir.document import Document
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.tree import definer, name_of, named, nested
from egvec.graphs import reachable
from egvec.tools.iree.program import parse, put_in_place, text_of

_EXCHANGES = ("gpu.shuffle", "gpu.subgroup_reduce", "gpu.lane_id", "amdgpu.dpp", "rocdl.", "nvvm.", "llvm.")
_COUNTERS = ("i1", "i32", "i64")
_SUMS = ("arith.addf", "arith.subf", "vector.fma", "math.fma")
_CARRYING = re.compile(r"arith\.(mulf|negf|extf|truncf|select)|vector\.(?!\w*load|gather).*")
_HIDDEN = "egvec.hidden"


def element_types(source: str, context: ir.Context) -> set[str]:
    """The element types of the scalars and vectors that the module's ops make."""
    module = parse(source, context)
    types = (result.type for op in nested(module.operation) for result in op.results)
    return set(map(_element_of, types))


def _element_of(type: ir.Type) -> str:
    return str(type.element_type if isinstance(type, ir.VectorType) else type)


def _addressing(ops: list[ir.Operation]) -> set[ir.Operation]:
    """The scalar arithmetic that leads to an index."""
    casts = [op for op in ops if op.name.startswith("arith.index_cast") and str(op.results[0].type) == "index"]
    return reachable(casts, lambda op: filter(_is_counting, map(definer, op.operands))) - set(casts)


def _is_counting(op: ir.Operation | None) -> bool:
    if op is None or not op.name.startswith("arith.") or not len(op.operands):
        return False
    return all(str(value.type) in _COUNTERS for value in (*op.operands, *op.results))


def _is_float_sum(op: ir.Operation) -> bool:
    """A reduction by products counts too, as its last step may be fused into an add."""
    is_reduction = op.name == "vector.reduction" and bool(re.search("<(add|mul)>", str(op.attributes["kind"])))
    return op.name in _SUMS or (is_reduction and not _element_of(op.results[0].type).startswith("i"))


def _float_sums(ops: list[ir.Operation]) -> set[ir.Operation]:
    """The sums of floats, and the products that reach one, with all that they pass through unchanged."""

    def sources(op: ir.Operation) -> Iterator[ir.Operation]:
        return (each for each in map(definer, op.operands) if each is not None and _CARRYING.fullmatch(each.name))

    def behind(op: ir.Operation) -> Iterator[ir.Operation]:
        return iter(()) if op.name == "arith.mulf" else sources(op)

    sums = {op for op in ops if _is_float_sum(op)}
    before, users = reachable(sums, behind), defaultdict(list)
    for op in before:
        for source in behind(op):
            users[source].append(op)
    return sums | reachable((op for op in before if op.name == "arith.mulf"), users.__getitem__)


def sink_extensions(document: Document) -> None:
    """Repeats an extension before each user in another block, so that an island there knows the value's range.

    IREE takes the extension of a zero point out of its loop. LLVM will do so again.
    """
    for op in _ops_of(document):
        for number, source in enumerate(map(definer, op.operands)):
            if source is None or source.name not in ("arith.extui", "arith.extsi") or source.block == op.block:
                continue
            if op.name.startswith(("arith.", "vector.broadcast")):
                op.operands[number] = source.clone(ip=ir.InsertionPoint(op)).results[0]


def _ops_of(document: Document) -> list[ir.Operation]:
    return [op for chunk in document.chunks for function in chunk.functions() for op in nested(function)]


@contextmanager
def hiding(document: Document, exchanges: bool, float_sums: bool = False) -> Iterator[None]:
    """Keeps some ops from the search, by an attribute that no reader knows.

    Addresses are the back end's own business, and it needs their `nsw` flags, which a rewrite drops. With the exchanges
    between threads hidden too, no proof can rest on the size of a warp. IREE lets LLVM fuse any product into an add.
    With the `float_sums` hidden, it fuses the same ones as in the stock kernel, so that both round alike.
    """
    ops = _ops_of(document)
    hidden = _addressing(ops) | {op for op in ops if exchanges and op.name.startswith(_EXCHANGES)}
    for op in hidden | _float_sums(ops) if float_sums else hidden:
        op.attributes[_HIDDEN] = ir.UnitAttr.get(op.context)
    yield
    for op in (op for op in _ops_of(document) if _HIDDEN in op.attributes):
        del op.attributes[_HIDDEN]


def unrolled(source: str, factors: Mapping[str, int], context: ir.Context) -> str | None:
    """The module, with hints to unroll each named function's innermost loops so often. None if no loop takes one."""
    module, hinted = parse(source, context), False
    for function in named(module.operation, ["func.func"]):
        factor = factors.get(name_of(function))
        innermost = [loop for loop in KernelReader(1).read(function).all_loops if not loop.inner]
        for loop in innermost if factor else ():
            if loop.head.name == "scf.for" and factor == 1:  # Only SPIR-V's kernels have these, and it has no factors.
                op, key, hint = loop.head.source, "spirv.loop_control", "#spirv.loop_control<DontUnroll>"
            elif not loop.is_structured and (edges := loop.edges()):
                request = "disable = true" if factor == 1 else f"count = {factor} : i32"
                op, key, hint = edges[1].op.source, "loop_annotation", f"#llvm.loop_annotation<unroll = <{request}>>"
            else:
                continue
            if key not in op.attributes:
                op.attributes[key] = ir.Attribute.parse(hint, context)
                hinted = True
    return text_of(module.operation) if hinted else None


def assembled(source: str, others: Mapping[str, str], context: ir.Context) -> str:
    """The module, with each named function taken from the module that is given for it."""
    module = parse(source, context)
    for number, function in enumerate(named(module.operation, ["func.func"])):
        if (other := others.get(name_of(function))) is not None:
            donor = parse(other, context)
            put_in_place(named(donor.operation, ["func.func"])[number], function)
    return text_of(module.operation)
