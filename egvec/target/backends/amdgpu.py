"""AMD GPUs, through LLVM's AMDGPU back end."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import partial, reduce
from operator import or_
from typing import TYPE_CHECKING

from egvec.ir import floats
from egvec.ir.bits import Bits, pick
from egvec.ir.definition import Definition as Row
from egvec.ir.intrinsic import Constant, Ignored, Intrinsic, Parameter
from egvec.ir.machine import FUNNEL
from egvec.ir.ops import op_on
from egvec.ir.terms import Op, Term, lanewise
from egvec.ir.types import BF16, F16, F32, I1, I32, WORD, Element, integer, ones
from egvec.ir.warp import Source, across_threads
from egvec.target.isa import (
    Backend,
    BytePermute,
    Family,
    Statement,
    VendorExchange,
    ZeroingExchange,
    bytes_of,
    clamped,
    dot_product,
    intrinsic_call,
    pair_narrowed,
    saturating,
    sum_of_distances,
    ternary_logic,
    widened,
    word_of,
)

if TYPE_CHECKING:
    from egvec.frontend.dialects.parsed import Parsed


def _perm(_: Op, high: Bits, low: Bits, selector: Bits) -> Bits:
    """A selector byte of 0 to 7 picks a byte, 8 to 11 the sign of a half-word, 12 gives 0x00 and more gives 0xff."""
    data = bytes_of(low, high)
    full = data[0].like(0xFF)
    choices = [*data, *(byte.sign.sext(8) for byte in data[1::2]), full.like(0), full, full, full]
    return word_of(code.field(4, 4).eq(0).select(pick(code.field(0, 4), choices), full) for code in bytes_of(selector))


def _lerp(_: Op, a: Bits, b: Bits, rounding: Bits) -> Bits:
    """The average of each two bytes. It rounds up where the lowest bit of that byte of `rounding` is set."""
    columns = zip(bytes_of(a), bytes_of(b), bytes_of(rounding))
    return word_of((x.resize(9) + y.resize(9) + up.bit(0).resize(9)).field(1, 8) for x, y, up in columns)


def _short_product(sign: str) -> Row:
    """Of the low 24 bits of two words."""

    def expand(_: Op, *words: Term) -> Term:
        cut, extend = Op("trunci", (I32,), integer(24)), Op(f"ext{'s' if sign == 'i' else 'u'}i", (integer(24),), I32)
        return lanewise(op_on("muli"), *(lanewise(extend, lanewise(cut, word)) for word in words))

    intrinsic = Intrinsic(f"llvm.amdgcn.mul.{sign}24.i32", (0, 1))
    return Row(f"mul_{sign}24", "ww>w", expand=expand, commutative=True, intrinsic=intrinsic)


def _alignbyte(_: Op, high: Bits, low: Bits, count: Bits) -> Bits:
    return (high.above(low) >> ((count & 3) << 3).resize(64)).resize(WORD)


def _ubfe(_: Op, word: Bits, low: Bits, size: Bits) -> Bits:
    return word >> (low & 31) & (word.like(1) << (size & 31)) - 1


def _ibfe(_: Op, word: Bits, low: Bits, size: Bits) -> Bits:
    spare = size.like(WORD) - (size & 31)
    return (word.ashr(low & 31) << spare).ashr(spare)


def _cvt_pk_i16(_: Op, low: Bits, high: Bits) -> Bits:
    return word_of(clamped(x, "s", 16) for x in (low, high))


def _cvt_pk_u16(_: Op, low: Bits, high: Bits) -> Bits:
    return word_of(x.ult(0xFFFF).select(x, 0xFFFF).resize(16) for x in (low, high))


def _cvt_pk_u8(op: Op, x: Bits, word: Bits) -> Bits:
    """Puts a float in one byte of a word. The manual leaves its rounding open, so only whole bytes are specified."""
    byte, fits = floats.to_integer(x, F32, False, 8)
    is_whole = fits & floats.compare("oeq", F32, x, floats.integral(x, F32, "toward_zero"))
    parts = bytes_of(word)
    parts[op.params[0]] = is_whole.select(byte, x.unspecified("cvt_pk_u8_f32", 8))
    return word_of(parts)


def _sat_pk_u8(_: Op, word: Bits) -> Bits:
    """Two signed half-words become bytes, in the low half. Some chips leave the high half as it was."""
    halves = (clamped(word.field(low, 16), "u", 8) for low in (0, 16))
    return word_of([*halves, word.unspecified("sat_pk_u8", 16)])


def _quiet(_: Op, x: Bits) -> Bits:
    """Any arithmetic makes a NaN quiet on the chip, but LLVM promises that only of this."""
    return floats.is_nan(x, F32).select(floats.nan(F32, "quiet", x), x)


def _fmed3(_: Op, a: Bits, b: Bits, c: Bits) -> Bits:
    """The median of three floats, or the least if one is a quiet NaN. Chips differ on a signalling one."""
    least, most = (partial(floats.extremum, largest, True, F32) for largest in (False, True))
    nans = [floats.is_nan(x, F32) for x in (a, b, c)]
    signals = reduce(or_, (is_nan & ~x.bit(F32.format.mantissa - 1) for is_nan, x in zip(nans, (a, b, c))))
    result = reduce(or_, nans).select(least(least(a, b), c), most(least(a, b), least(most(a, b), c)))
    return signals.select(a.unspecified("fmed3", WORD, b, c), result)


def _cvt_off(_: Op, word: Bits) -> Bits:
    """The lowest nibble, as a signed number of sixteenths."""
    whole = floats.from_integer(word.field(0, 4), True, F32)
    return whole.eq(0).select(whole, whole - (4 << F32.format.mantissa))


def _unscaled(wide: Element, name: str, small: str, selector: Element) -> Row:
    """A conversion of gfx950 with the scale 1. With any other, it is what `arith.scaling_extf` is lowered to."""
    arguments = (0, Constant(0x3F800000, F32), Parameter(0, selector))
    intrinsic = Intrinsic(
        f"llvm.amdgcn.cvt.scalef32.pk.{wide}.{name}", arguments, types=f"i32 vector<2x{wide}>", chips=("gfx950",)
    )
    return widened(f"cvt_pk_{wide}_{name}", intrinsic, small, wide)


def _from_fp8(name: str, small: str) -> Row:
    """One byte of a word becomes an f32. gfx942 takes the byte for a float of its own formats, the FNUZ ones."""
    is_fnuz = small.endswith("FNUZ")
    chips = ("gfx942",) if is_fnuz else ("gfx1201", "gfx1200", "gfx950")
    intrinsic = Intrinsic(f"llvm.amdgcn.cvt.f32.{name}", (0, Parameter(0)), types="i32 f32", chips=chips, varies=True)
    return widened(f"cvt_f32_{name}{'_fnuz' * is_fnuz}", intrinsic, small, F32)


def _dot_products(signs: str, lanes: int) -> list[Row]:
    """Without the clamp bit, which is the last argument, and with it."""
    name, is_mixed = f"{signs}dot{lanes}", signs == "su"
    arguments = (Parameter(0, I1), 0, Parameter(1, I1), 1, 2) if is_mixed else (0, 1, 2)
    wraps, clamps = (Intrinsic(f"llvm.amdgcn.{name}", (*arguments, Constant(bit, I1))) for bit in (0, 1))
    row = dot_product(name, wraps, WORD // lanes, _ANY_SIGNS if is_mixed else {2 * signs: ()})
    return [row, saturating(row, clamps, signs[0])]


# The controls of DPP, the data-parallel primitives. Those below the first permute each quad of threads.
_ROW_LEFT, _ROW_RIGHT, _ROW_ROTATE, _ROW_SHARE, _ROW_XOR = 0x100, 0x110, 0x120, 0x150, 0x160  # Plus an amount.
_ROW_MIRROR, _ROW_HALF_MIRROR = 0x140, 0x141


def _dpp(thread: int, control: int) -> Source:
    """A row has 16 threads."""
    if control < _ROW_LEFT:
        return thread & ~3 | control >> 2 * (thread & 3) & 3
    row, column, amount = thread & ~15, thread & 15, control & 15
    columns = {
        _ROW_LEFT + amount: column + amount,
        _ROW_RIGHT + amount: column - amount,
        _ROW_ROTATE + amount: (column - amount) % 16,
        _ROW_SHARE + amount: amount,
        _ROW_XOR + amount: column ^ amount,
        _ROW_MIRROR: 15 - column,
        _ROW_HALF_MIRROR: column ^ 7,
    }
    found = columns.get(control, -1)
    return row + found if 0 <= found < 16 else None


def _permlanex16(thread: int, low: int, high: int) -> Source:
    """Each thread reads the column of the neighbouring row that its nibble of the two words names."""
    other_row = (thread & ~15) ^ 16
    return other_row | (high << 32 | low) >> 4 * (thread & 15) & 15


def _swizzle(thread: int, pattern: int) -> Source:
    """With the top bit set it permutes quads. Otherwise it holds three masks for the thread's number."""
    if pattern & 0x8000:
        return _dpp(thread, pattern & 0xFF) if pattern < 0xC000 else None
    kept, added, flipped = (pattern >> low & 31 for low in (0, 5, 10))
    return thread & 32 | (thread & kept | added) ^ flipped


def _exchanges(listed: Collection[str]) -> list[Op]:
    controls = [_ROW_HALF_MIRROR, _ROW_MIRROR, *range(_ROW_ROTATE + 1, _ROW_ROTATE + 16), *range(_ROW_LEFT)]
    if "permlanex16" in listed:  # These came with the same chips.
        controls = [*range(_ROW_SHARE, _ROW_XOR + 16), *controls]
    # DPP stays within a row, so without this a butterfly's step of 16 would go through LDS.
    same_column = op_on("permlanex16", I32, 0x76543210, 0xFEDCBA98)
    return [same_column, *(op_on("dpp", I32, control) for control in controls)]


def _read_dpp(op: Parsed) -> VendorExchange | str:
    kind, argument = re.findall(r"\w+", op.take("kind"))[-1], op.take_numbers("permArgument")
    op.take("bound_ctrl")
    if any(mask != 15 for mask in op.take_numbers("row_mask") + op.take_numbers("bank_mask")):
        return "it has a mask"
    if kind == "quad_perm":
        return VendorExchange("dpp", 1, (sum(source << 2 * index for index, source in enumerate(argument)),))
    controls = {"row_ror": _ROW_ROTATE, "row_mirror": _ROW_MIRROR, "row_half_mirror": _ROW_HALF_MIRROR}
    return VendorExchange("dpp", 1, (controls[kind] + sum(argument),)) if kind in controls else kind


def _read_permlanex16(op: Parsed) -> VendorExchange:
    op.take("fi"), op.take("boundControl")
    return VendorExchange("permlanex16", 1, (op.constant(2), op.constant(3)))


def _counted_below(first: int, thread: int, mask: int, start: int) -> int:
    """Counts on by the bits of the mask that stand for lower threads. Bit 0 stands for the thread `first`."""
    return start + (mask & ones(max(thread - first, 0))).bit_count() & ones(WORD)


def _zeroing_bpermute(thread: int, address: int) -> Source:
    """Some chips cannot read across the halves of a wave of 64."""
    source, odd_bytes = divmod(address, 4)
    return source if not odd_bytes and source // 32 == thread // 32 else None


def _zeroing_dpp(thread: int, control: int, rows: int, banks: int, fills_zero: int) -> Source:
    return _dpp(thread, control) if rows == banks == 15 and fills_zero else None


def _zeroing_permlanex16(thread: int, low: int, high: int, reads_inactive: int, fills_zero: int) -> Source:
    return _permlanex16(thread, low, high) if fills_zero and not reads_inactive else None


_DOT = (0, 1, 2, Constant(0, I1))  # Without clamping.
_HALVES_DOT = "vector<2xi16> vector<2xi16> i32 i32"
_TO_HALVES = "i32 i32 vector<2xi16>"
_SMALL_FLOATS = (("fp4", "f4E2M1FN", I32), ("fp8", "f8E4M3FN", I1), ("bf8", "f8E5M2", I1))
_RDNA_3_ON = (*(f"gfx{chip}{member}" for chip in (110, 115) for member in range(4)), "gfx1200", "gfx1201")
_SAT_PK_U8 = Intrinsic("v_sat_pk_u8_i16 $0, $1;", (0,), "assembly", chips=_RDNA_3_ON, register="v")
_ANY_SIGNS = {"uu": (0, 0), "us": (0, 1), "su": (1, 0), "ss": (1, 1)}
# The old value and the flags matter only where a source is missing or inactive. As written, that gives zero.
_DPP = (Ignored(0), 0, Parameter(0), Constant(15), Constant(15), Ignored(Constant(1, I1)))
_PERMLANE = (Ignored(0), 0, Parameter(0), Parameter(1), Ignored(Constant(0, I1)), Ignored(Constant(1, I1)))
_WITH_PARAMETER = (0, Parameter(0))
_RELEASE = Statement("llvm.fence", {"syncscope": '"wavefront"', "ordering": "5 : i64"})
_ACQUIRE = Statement("llvm.fence", {"syncscope": '"wavefront"', "ordering": "4 : i64"})

BACKEND = Backend(
    chip_names=r"gfx[\w-]+",
    families=[
        Family(r"gfx103[0-6]", "gfx1030"),
        Family(r"gfx11[05][0-3]", "gfx1100"),  # RDNA 3 and 3.5
        Family(r"gfx120[01]", "gfx1201"),
        Family(r"gfx9(06|08|0a)", "gfx90a"),  # Vega 20, and CDNA 1 and 2
        Family(r"gfx942", "gfx942"),
        Family(r"gfx950", "gfx950"),
    ],
    instructions=[
        FUNNEL,
        Row("perm", "www>w", _perm, intrinsic=Intrinsic("llvm.amdgcn.perm")),
        Row("lerp", "www>w", _lerp, intrinsic=Intrinsic("llvm.amdgcn.lerp")),
        sum_of_distances("sad_u8", Intrinsic("llvm.amdgcn.sad.u8")),
        *(row for lanes in (4, 8) for signs in ("u", "s", "su") for row in _dot_products(signs, lanes)),
        dot_product("udot2", Intrinsic("llvm.amdgcn.udot2", _DOT, types=_HALVES_DOT), 16, {"uu": ()}),
        dot_product("sdot2", Intrinsic("llvm.amdgcn.sdot2", _DOT, types=_HALVES_DOT), 16, {"ss": ()}),
        Row("alignbyte", "www>w", _alignbyte, intrinsic=Intrinsic("llvm.amdgcn.alignbyte")),
        Row("ubfe", "www>w", _ubfe, intrinsic=Intrinsic("llvm.amdgcn.ubfe.i32")),
        Row("ibfe", "www>w", _ibfe, intrinsic=Intrinsic("llvm.amdgcn.sbfe.i32")),
        _short_product("u"),
        _short_product("i"),
        ternary_logic("bitop3", Intrinsic("llvm.amdgcn.bitop3.i32", (0, 1, 2, Parameter(0)))),
        Row("cvt_pk_i16", "ww>w", _cvt_pk_i16, intrinsic=Intrinsic("llvm.amdgcn.cvt.pk.i16", (0, 1), types=_TO_HALVES)),
        Row("cvt_pk_u16", "ww>w", _cvt_pk_u16, intrinsic=Intrinsic("llvm.amdgcn.cvt.pk.u16", (0, 1), types=_TO_HALVES)),
        Row(
            "cvt_pk_u8",
            "ww>w",
            _cvt_pk_u8,
            intrinsic=Intrinsic("llvm.amdgcn.cvt.pk.u8.f32", (0, Parameter(0), 1), types="f32 i32 i32"),
            variants=tuple((str(byte), (byte,)) for byte in range(4)),
        ),
        # LLVM has no intrinsic for it. It does not space assembly from a matrix or dot op, as CDNA needs.
        Row("sat_pk_u8", "w>w", _sat_pk_u8, intrinsic=_SAT_PK_U8),
        Row("quiet", "w>w", _quiet, intrinsic=Intrinsic("llvm.canonicalize.f32", (0,), types="f32 f32")),
        Row("fmed3", "www>w", _fmed3, intrinsic=Intrinsic("llvm.amdgcn.fmed3.f32", types="f32 f32 f32 f32")),
        Row("cvt_off", "w>w", _cvt_off, intrinsic=Intrinsic("llvm.amdgcn.cvt.off.f32.i4", (0,), types="i32 f32")),
        pair_narrowed(
            "cvt_pkrtz", Intrinsic("llvm.amdgcn.cvt.pkrtz", (0, 1), types="f32 f32 vector<2xf16>"), F16, "toward_zero"
        ),
        *(_unscaled(wide, *small) for wide in (F16, BF16) for small in _SMALL_FLOATS),
        *(_from_fp8(name, small) for name, small in (("fp8", "f8E4M3FN"), ("bf8", "f8E5M2"))),
        *(_from_fp8(name, small) for name, small in (("fp8", "f8E4M3FNUZ"), ("bf8", "f8E5M2FNUZ"))),
        across_threads("dpp", source=_dpp, intrinsic=Intrinsic("llvm.amdgcn.update.dpp.i32", _DPP), example=(0xB1,)),
        across_threads(
            "permlanex16",
            source=_permlanex16,
            intrinsic=Intrinsic("llvm.amdgcn.permlanex16.i32", _PERMLANE),
            example=(0xFFFFFFFF, 0xFFFFFFFF),
        ),
        across_threads(
            "swizzle",
            source=_swizzle,
            intrinsic=Intrinsic("llvm.amdgcn.ds.swizzle", _WITH_PARAMETER),
            example=(0x101F,),
        ),
        across_threads(
            "readlane",
            source=lambda _, source: source,
            intrinsic=Intrinsic("llvm.amdgcn.readlane.i32", _WITH_PARAMETER),
            example=(3,),
        ),
    ],
    fused=[Row(f"mad_{sign}24", "www>w", pattern=("addi", (f"mul_{sign}24", 0, 1), 2)) for sign in "ui"],
    is_llvm=True,
    ternary_logic="bitop3",
    short_products={"mul_u24": (24, False), "mul_i24": (24, True)},
    byte_permute=BytePermute(
        "perm",
        code_bits=8,
        high_first=True,
        constant_codes={0x00: 12, 0xFF: 13},
        sign_codes={1: 8, 3: 9, 5: 10, 7: 11},
        has_ones_above=True,
    ),
    exchanges=_exchanges,
    warp_barrier=lambda _: [_RELEASE, intrinsic_call("llvm.amdgcn.wave.barrier"), _ACQUIRE],
    zeroing_exchanges={
        "llvm.amdgcn.ds.bpermute": ZeroingExchange(1, (0,), _zeroing_bpermute),
        "llvm.amdgcn.update.dpp.i32": ZeroingExchange(1, (2, 3, 4, 5), _zeroing_dpp),
        "llvm.amdgcn.permlanex16.i32": ZeroingExchange(1, (2, 3, 4, 5), _zeroing_permlanex16),
    },
    thread_counters={
        "llvm.amdgcn.mbcnt.lo": partial(_counted_below, 0),
        "llvm.amdgcn.mbcnt.hi": partial(_counted_below, 32),
    },
    readers={
        "amdgpu.dpp": _read_dpp,
        "rocdl.permlanex16": _read_permlanex16,
        "rocdl.ds_swizzle": lambda op: VendorExchange("swizzle", 0, (op.constant(1),)),
        "rocdl.readlane": lambda op: VendorExchange("readlane", 0, (op.constant(1),)),
    },
)
