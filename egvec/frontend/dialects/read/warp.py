"""Readers for the ops that exchange values between threads. All threads of the warp are taken to be active."""

from collections.abc import Callable, Sequence
from functools import partial

from egvec.frontend.dialects import names
from egvec.frontend.dialects.parsed import NotModelled, Parsed
from egvec.ir import warp
from egvec.ir.ops import op_on
from egvec.ir.terms import Term, const, lanewise
from egvec.ir.types import WORD
from egvec.target.backends import BACKENDS
from egvec.target.isa import VendorExchange


def lane_id() -> Term:
    return lanewise(op_on("lane_id"), const(0, WORD))


def across_threads(op: Parsed, name: str, value: Term, params: Sequence[object]) -> Term:
    if op.result.shape is not None:
        raise NotModelled("on a vector")
    across = op_on(name, op.result.element, *params)
    # A target's own op has a defined result for a source out of range, which is not modelled.
    if op.name != "gpu.shuffle" and warp.is_exchange(across) and None in warp.sources(across, op.warp_size):
        raise NotModelled("some threads have no source")
    return lanewise(across, value)


def _check_width(op: Parsed, threads: int) -> None:
    if threads > op.warp_size:
        raise NotModelled(f"{threads} lanes wide, but the warp has {op.warp_size}")


def _shuffle(op: Parsed) -> list[Term | None]:
    params = op.take_enum("mode"), op.constant(1), (width := op.constant(2))
    _check_width(op, width)
    value, valid = (across_threads(op, name, op.terms[0], params) for name in ("shuffle", "shuffle_valid"))
    return [value, valid if width == op.warp_size else None]  # Past the width, lowerings disagree on the flag.


def _subgroup_reduce(op: Parsed) -> list[Term]:
    op.take("uniform")
    [size], [stride] = op.take_numbers("cluster_size") or [op.warp_size], op.take_numbers("cluster_stride") or [1]
    _check_width(op, size * stride)
    combiner = names.combiner(op.take_enum("op"), op.result.element.is_float)
    return [across_threads(op, "subgroup_reduce", op.terms[0], (combiner, size, stride))]


def _vendor_op(read: Callable[[Parsed], VendorExchange | str], op: Parsed) -> list[Term]:
    op.take("intrin"), op.take("operandSegmentSizes"), op.take("op_bundle_sizes"), op.take("promises")
    if {"nnan", "ninf", "nsz"} & set(op.take_flags()):  # The others bear only on arithmetic.
        raise NotModelled("it has fast-math flags")
    if isinstance(reading := read(op), str):
        raise NotModelled(reading)
    return [across_threads(op, reading.name, op.terms[reading.operand], reading.params)]


WARP_READERS: dict[str, Callable[[Parsed], Sequence[Term | None]]] = {
    "gpu.shuffle": _shuffle,
    "gpu.subgroup_reduce": _subgroup_reduce,
    **{name: partial(_vendor_op, read) for backend in BACKENDS.values() for name, read in backend.readers.items()},
}
