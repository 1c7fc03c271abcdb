"""NVIDIA GPUs, through LLVM's NVPTX back end and ptxas."""

from __future__ import annotations

from functools import partial
from itertools import product
from typing import TYPE_CHECKING

from egvec.ir.bits import Bits, pick
from egvec.ir.definition import Definition as Row
from egvec.ir.intrinsic import Constant, Ignored, Intrinsic, Parameter
from egvec.ir.machine import FUNNEL
from egvec.ir.ops import op_on
from egvec.ir.terms import Op, Term, lanewise
from egvec.ir.types import BF16, F16, F32, I1, I32, WORD, Element, ones
from egvec.ir.warp import across_threads
from egvec.target.isa import (
    Backend,
    BytePermute,
    Family,
    VendorExchange,
    bytes_of,
    clamped,
    dot_product,
    fields_of,
    intrinsic_call,
    pair_narrowed,
    plus_products,
    sum_of_distances,
    ternary_logic,
    widened,
    word_of,
)

if TYPE_CHECKING:
    from egvec.frontend.dialects.parsed import Parsed

INTEGER_ROUNDINGS = {"rzi": "trunc", "rni": "roundeven", "rmi": "floor", "rpi": "ceil"}
_WARP = 32
_REDUX_KINDS = {
    "addi": "add",
    "andi": "and",
    "ori": "or",
    "xori": "xor",
    "minsi": "min",
    "maxsi": "max",
    "minui": "umin",
    "maxui": "umax",
}


def _prmt(_: Op, low: Bits, high: Bits, selector: Bits) -> Bits:
    """A selector nibble picks a byte, and its top bit asks for that byte's sign instead."""
    data = bytes_of(low, high)
    choices = [*data, *(byte.sign.sext(8) for byte in data)]
    return word_of(pick(selector.field(4 * index, 4), choices) for index in range(4))


def _dp2a(op: Op, a: Term, b: Term, total: Term) -> Term:
    """The two halves of one word, times the two low or the two high bytes of another."""
    a_sign, b_sign, is_high = op.params
    return plus_products(total, fields_of(a, 16, a_sign), fields_of(b, 8, b_sign)[2 * is_high :])


def _pack(op: Op, a: Bits, b: Bits, *rest: Bits) -> Bits:
    """From the bottom: b and then a, each clamped, and what fits of a third operand."""
    return word_of([clamped(b, *op.params), clamped(a, *op.params), *rest]).resize(WORD)


def _from_fp8(name: str, small: str) -> Row:
    intrinsic = Intrinsic(f"llvm.nvvm.{name}x2.to.f16x2.rn", (0,), types="i16 vector<2xf16>")
    return widened(f"{name}x2", intrinsic, small, F16)


def _from_f32(narrow: Element) -> Row:
    """It is only read: LLVM makes it of a plain `arith.truncf`, and its newer versions give it a third argument."""
    intrinsic = Intrinsic(f"llvm.nvvm.ff2{narrow}x2.rn", (1, 0), types=f"f32 f32 vector<2x{narrow}>")
    return pair_narrowed(f"ff2{narrow}x2", intrinsic, narrow)


def _f2i(op: Op, x: Term) -> Term:
    """The conversion itself rounds toward zero."""
    rounding, sign = op.params
    whole = x if rounding == "rzi" else lanewise(op_on(INTEGER_ROUNDINGS[rounding], F32), x)
    return lanewise(Op(f"fpto{sign}isat", (F32,), I32), whole)


def _vabsdiff4(_: Op, a: Bits, b: Bits) -> Bits:
    return word_of(x.ult(y).select(y - x, x - y) for x, y in zip(bytes_of(a), bytes_of(b)))


def _redux_attributes(combiner: str, *_: int) -> dict[str, str]:
    return {"kind": f"#nvvm.reduction_kind<{_REDUX_KINDS[combiner]}>"}


def _is_for_whole_warp(op: Parsed, mask: int) -> bool:
    return op.constant(mask) == ones(_WARP) and op.warp_size == _WARP


def _read_redux(op: Parsed, kind: str = "") -> VendorExchange | str:
    """An intrinsic has its kind in its name, and an op in an attribute."""
    if not _is_for_whole_warp(op, 1):
        return "not for the whole warp"
    op.take("abs"), op.take("nan")  # They bear on the kinds for floats alone.
    kind, combiners = kind or op.take_enum("kind"), {kind: name for name, kind in _REDUX_KINDS.items()}
    return VendorExchange("redux", 0, (combiners[kind], _WARP, 1)) if kind in combiners else kind


def _read_shfl(op: Parsed, kind: str = "") -> VendorExchange | str:
    if not _is_for_whole_warp(op, 0):
        return "not for the whole warp"
    mode, offset = (kind or op.take_enum("kind")).replace("bfly", "xor"), op.constant(2) % _WARP
    segment_bits, last = divmod(op.constant(3), 1 << 8)
    # A butterfly step that flips none of the bits which number the segments is the same without them.
    if last != _WARP - 1 or segment_bits & (offset if mode == "xor" else -1):
        return "in segments"
    return VendorExchange("shuffle", 1, (mode, offset, _WARP))


def _exchange_call(op: Op) -> Intrinsic | None:
    whole_warp = Constant(ones(_WARP))
    if op.name == "redux":
        return Intrinsic(f"llvm.nvvm.redux.sync.{_REDUX_KINDS[op.params[0]]}", (0, whole_warp))
    if op.name == "shuffle" and op.params[0] in ("xor", "idx") and op.params[2] == _WARP:
        name = f"llvm.nvvm.shfl.sync.{op.params[0].replace('xor', 'bfly')}.i32"
        return Intrinsic(name, (whole_warp, 0, Parameter(1), Constant(_WARP - 1)))
    return None


BACKEND = Backend(
    chip_names=r"sm_\d{2,3}[af]?",
    families=[
        Family(r"sm_60", "sm_75", lacks=("dp4a", "dp2a")),
        Family(r"sm_61", "sm_61"),
        Family(r"sm_(62|7[025])", "sm_75"),
        Family(r"sm_80", "sm_80"),
        Family(r"sm_8[6-8]", "sm_86"),
        Family(r"sm_89", "sm_89"),
        Family(r"sm_90a?", "sm_90"),
        Family(r"sm_1(00|01|03|10)[af]?", "sm_100"),
        Family(r"sm_12[01][af]?", "sm_120"),
    ],
    instructions=[
        FUNNEL,
        Row("prmt", "www>w", _prmt, intrinsic=Intrinsic("llvm.nvvm.prmt")),
        ternary_logic("lop3", Intrinsic("lop3.b32 $0, $1, $2, $3, {};", kind="assembly")),
        Row(
            "vabsdiff4",
            "ww>w",
            _vabsdiff4,
            # The last argument would fill the bytes that a mask leaves out.
            intrinsic=Intrinsic("vabsdiff4.u32.u32.u32 $0, $1, $2, $3;", (0, 1, Ignored(Constant(0))), "assembly"),
        ),
        sum_of_distances("vabsdiff4_add", Intrinsic("vabsdiff4.u32.u32.u32.add $0, $1, $2, $3;", kind="assembly")),
        dot_product("dp4a", Intrinsic("llvm.nvvm.idp4a.{}.{}"), 8, {a + b: (a, b) for a in "us" for b in "us"}),
        Row(
            "dp2a",
            "www>w",
            expand=_dp2a,
            intrinsic=Intrinsic("llvm.nvvm.idp2a.{}.{}", (0, 1, Parameter(2, I1), 2)),
            accumulates=True,
            variants=tuple((f"{a}{b}-{half}", (a, b, half)) for a, b, half in product("us", "us", (0, 1))),
        ),
        Row(
            "cvt_pack",
            "www>w",
            _pack,
            intrinsic=Intrinsic("cvt.pack.sat.{}{}.s32.b32 $0, $1, $2, $3;", kind="assembly"),
            variants=tuple((f"{sign}{width}", (sign, width)) for sign, width in product("su", (8, 4, 2))),
        ),
        Row(
            "cvt_pack16",
            "ww>w",
            _pack,
            intrinsic=Intrinsic("cvt.pack.sat.{}{}.s32 $0, $1, $2;", (0, 1), "assembly"),
            variants=tuple((sign, (sign, 16)) for sign in "su"),
        ),
        Row(
            "f2i",
            "w>w",
            expand=_f2i,
            intrinsic=Intrinsic("cvt.{}.{}32.f32 $0, $1;", (0,), "assembly"),
            variants=tuple((f"{rounding}-{sign}", (rounding, sign)) for rounding in INTEGER_ROUNDINGS for sign in "su"),
        ),
        _from_f32(F16),
        _from_f32(BF16),
        _from_fp8("e4m3", "f8E4M3FN"),
        _from_fp8("e5m2", "f8E5M2"),
        across_threads(
            "redux",
            reduces=True,
            intrinsic=Intrinsic("nvvm.redux.sync", (0, Constant(ones(_WARP))), "op", _redux_attributes),
            example=("addi", _WARP, 1),
        ),
    ],
    is_llvm=True,
    needs_alignment=True,
    byte_permute=BytePermute("prmt", code_bits=4, sign_codes={byte: 8 + byte for byte in range(8)}, pin="vabsdiff4"),
    ternary_logic="lop3",
    reductions={"redux": _REDUX_KINDS},
    warp_barrier=lambda lanes: [intrinsic_call("llvm.nvvm.bar.warp.sync", ones(lanes))],
    exchange_call=_exchange_call,
    readers={
        "nvvm.redux.sync": _read_redux,
        "nvvm.shfl.sync": _read_shfl,
        **{f"llvm.nvvm.redux.sync.{kind}": partial(_read_redux, kind=kind) for kind in _REDUX_KINDS.values()},
        **{
            f"llvm.nvvm.shfl.sync.{kind}.{type}": partial(_read_shfl, kind=kind)
            for kind, type in product(("bfly", "idx"), ("i32", "f32"))
        },
    },
)
