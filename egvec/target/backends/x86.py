"""x86-64, from AVX2 on. The meanings follow Intel's manual, and the tests run each on the host that has it."""

from dataclasses import replace
from functools import partial, reduce

from egvec.ir.bits import Bits
from egvec.ir.definition import Definition as Row
from egvec.ir.intrinsic import Argument, Constant, Intrinsic, VectorIntrinsic
from egvec.ir.ops import op_on
from egvec.ir.scalars import apply, folded, widened
from egvec.ir.terms import Op, Term, concat, const, lanes_of, lanewise, part, splat, split_bits, take
from egvec.ir.types import I1, I8, I32, I64, integer
from egvec.target.isa import Backend, Family
from egvec.target.simd import Dot, Lookup, Pack, Simd, by_chunks, dot_row, lookup_row, pack_row, product_row, row_for

_AVX512 = ("avx512bw+avx512vl",)
_VNNI = ("avx512vnni+avx512vl", "avxvnni")
_VBMI = ("avx512vbmi+avx512vl",)


def _spelled(
    names: str,
    types: str,
    in_c: str,
    features: tuple[str, ...] = (),
    arguments: tuple[Argument, ...] = (0, 1),
    also_read: str = "",
) -> VectorIntrinsic:
    """One name with `{}` in it stands for the three sizes."""

    def listed(text: str) -> str:
        each = [text.format(bits) for bits in (128, 256, 512)] if "{}" in text else text.split()
        return " ".join(name if name == "-" else f"x86.{name}" for name in each)

    in_c = f"_mm{{}}_{in_c}"
    return VectorIntrinsic(
        listed(names), arguments, types=types, in_c=in_c, features=features, also_read=listed(also_read)
    )


_DOTS = {
    Dot("pmaddubsw", "us", 8, 16, saturates=True): _spelled(
        "ssse3.pmadd.ub.sw.128 avx2.pmadd.ub.sw avx512.pmaddubs.w.512", "i8 i8 i16", "maddubs_epi16"
    ),
    Dot("pmaddwd", "ss", 16, 32): _spelled(
        "sse2.pmadd.wd avx2.pmadd.wd avx512.pmaddw.d.512", "i16 i16 i32", "madd_epi16"
    ),
    Dot("vpdpbusd", "us", 8, 32, accumulates=True): _spelled(
        "avx512.vpdpbusd.{}", "i8 i8 i32 i32", "dpbusd_epi32", _VNNI, (2, 0, 1)
    ),
    Dot("vpdpwssd", "ss", 16, 32, accumulates=True): _spelled(
        "avx512.vpdpwssd.{}", "i16 i16 i32 i32", "dpwssd_epi32", _VNNI, (2, 0, 1)
    ),
    Dot("psadbw", "uu", 8, 64, of_distances=True): _spelled(
        "sse2.psad.bw avx2.psad.bw avx512.psad.bw.512", "i8 i8 i64", "sad_epu8"
    ),
}


def _of_one(names: str, width: int, features: tuple[str, ...] = (), also_read: str = "") -> VectorIntrinsic:
    return _spelled(names, f"i{width} " * 3, f"permutexvar_epi{width}", features, also_read=also_read)


def _of_two(kind: str, width: int, features: tuple[str, ...], also_read: str = "") -> VectorIntrinsic:
    names = f"avx512.vpermi2var.{kind}.{{}}"
    return _spelled(names, f"i{width} " * 4, f"permutex2var_epi{width}", features, (0, 2, 1), also_read)


_LOOKUPS = {
    Lookup("pshufb", 8, by_chunks=True, zero_from=128): _spelled(
        "ssse3.pshuf.b.128 avx2.pshuf.b avx512.pshuf.b.512", "i8 i8 i8", "shuffle_epi8"
    ),
    Lookup("vpermb", 8): _of_one("avx512.permvar.qi.{}", 8, _VBMI),
    Lookup("vpermw", 16): _of_one("avx512.permvar.hi.{}", 16, _AVX512),
    Lookup("vpermd", 32): _of_one(
        "- avx2.permd avx512.permvar.si.512", 32, also_read="- avx2.permps avx512.permvar.sf.512"
    ),
    Lookup("vpermt2b", 8, registers=2): _of_two("qi", 8, _VBMI),
    Lookup("vpermt2w", 16, registers=2): _of_two("hi", 16, _AVX512),
    Lookup("vpermt2d", 32, registers=2): _of_two("d", 32, _AVX512, "avx512.vpermi2var.ps.{}"),
}


def _packing(first: str, name: str, wide: int, in_c: str) -> VectorIntrinsic:
    smallest = f"{first}.{name}" + ".128" * (first == "sse2")
    return _spelled(f"{smallest} avx2.{name} avx512.{name}.512", f"i{wide} i{wide} i{wide // 2}", in_c)


_PACKS = {
    Pack("packsswb", 16, True): _packing("sse2", "packsswb", 16, "packs_epi16"),
    Pack("packuswb", 16, False): _packing("sse2", "packuswb", 16, "packus_epi16"),
    Pack("packssdw", 32, True): _packing("sse2", "packssdw", 32, "packs_epi32"),
    Pack("packusdw", 32, False): _packing("sse41", "packusdw", 32, "packus_epi32"),
}


def _on_lanes(first: str, name: str, width: int, in_c: str) -> VectorIntrinsic:
    smallest = f"{first}.{name}" + ".128" * (first == "ssse3")
    return _spelled(f"{smallest} avx2.{name} avx512.{name}.512", f"i{width} " * 3, in_c)


def _before_avx512(name: str, width: int, in_c: str) -> VectorIntrinsic:
    return _spelled(f"ssse3.{name}.128 avx2.{name}", f"i{width} " * 3, in_c)


def _sign(_: Op, a: Bits, b: Bits) -> Bits:
    return b.sign.select(-a, b.eq(0).select(0, a))


def _horizontal_sum(width: int, _: Op, a: Term, b: Term) -> Term:
    both = by_chunks(a, b)
    halves = (take(both, range(first, both.bits // width, 2), width) for first in (0, 1))
    return lanewise(op_on("addi", integer(width)), *halves)


def _byte_matrix(_: Op, x: Term, matrices: Term) -> Term:
    """Bit i of a byte is the parity of its bits under byte 7 - i of the matrix."""

    def bit(byte: Term, row: Term) -> Term:
        if row.kind == "const":
            chosen = [part(byte, index, 1) for index in range(8) if row.data >> index & 1]
        else:
            chosen = split_bits(lanewise(op_on("andi", I8), byte, row), 1)
        return reduce(partial(lanewise, op_on("xori", I1)), chosen) if chosen else const(0, 1)

    rows = [split_bits(matrix, 8)[::-1] for matrix in split_bits(matrices, 64)]
    return concat(*(bit(byte, row) for index, byte in enumerate(split_bits(x, 8)) for row in rows[index // 8]))


def _byte_windows(_: Op, starts: Term, x: Term) -> Term:
    """A window that runs past the top of its 64 bits goes on at the bottom."""
    lanes = x.bits // 8
    if starts.kind == "const":
        places = enumerate(lanes_of(starts, 8))
        return take(x, (lane // 8 * 64 + (start + bit) % 64 for lane, start in places for bit in range(8)), 1)

    def on_words(name: str, a: Term, b: Term | int) -> Term:
        return lanewise(op_on(name, I64), a, splat(b, 64, lanes) if isinstance(b, int) else b)

    words = take(x, (lane // 8 for lane in range(lanes)), 64)
    amounts = on_words("andi", lanewise(Op("extui", (I8,), I64), starts), 63)
    wrapped = on_words("shli", on_words("shli", words, 1), on_words("xori", amounts, 63))
    return lanewise(Op("trunci", (I64,), I8), on_words("ori", on_words("shrui", words, amounts), wrapped))


class _WithCount(VectorIntrinsic):
    """Its second operand is one i32, and no vector."""

    def at(self, bits: int) -> Intrinsic:
        vector = (own := super().at(bits)).type_of(0)
        return replace(own, types=f"{vector} i32 {vector}")


def _shifted(shift: str, width: int, _: Op, x: Term, counts: Term) -> Term:
    """Unlike a plain shift, it takes any count, and shifts all the bits out."""
    element, most = integer(width), splat(width - 1, width, x.bits // width)
    shifted = lanewise(op_on(shift, element), x, folded(lanewise(op_on("minui", element), counts, most)))
    is_small = folded(lanewise(op_on("cmpi", element, "ule"), counts, most))
    if shift == "shrsi" or is_small is const(-1, is_small.bits):
        return shifted
    return lanewise(op_on("select", element), is_small, shifted, const(0, x.bits))


def _shifted_alike(shift: str, width: int, op: Op, x: Term, count: Term) -> Term:
    count = widened(apply("minui", count, const(width, I32.width)), width)
    return _shifted(shift, width, op, x, take(count, [0] * (x.bits // width), width))


def _shift_rows(name: str, shift: str, letter: str, width: int) -> list[Row]:
    """LLVM makes plain shifts of those whose counts are constant, and egvec writes those."""
    alike = replace(_on_lanes("sse2", f"p{name}i.{letter}", width, f"{name}i_epi{width}"), is_for_proofs=True)
    expand = partial(_shifted_alike, shift, width)
    rows = [Row(f"p{name}i{letter}", "aw>a", expand=expand, intrinsic=_WithCount(**vars(alike)))]
    if width > 16:
        stem = f"p{name}v.{letter}"
        each = _spelled(f"avx2.{stem} avx2.{stem}.256 avx512.{stem}.512", f"i{width} " * 3, f"{name}v_epi{width}")
        each = replace(each, is_for_proofs=True)
        rows.append(Row(f"vp{name}v{letter}", "aa>a", expand=partial(_shifted, shift, width), intrinsic=each))
    return rows


_INSTRUCTIONS = [
    *(dot_row(*each) for each in _DOTS.items()),
    *(lookup_row(*each) for each in _LOOKUPS.items()),
    *(pack_row(*each) for each in _PACKS.items()),
    product_row("pmulhw", _on_lanes("sse2", "pmulh.w", 16, "mulhi_epi16"), 16, "s", 16),
    product_row("pmulhuw", _on_lanes("sse2", "pmulhu.w", 16, "mulhi_epu16"), 16, "u", 16),
    product_row("pmulhrsw", _on_lanes("ssse3", "pmul.hr.sw", 16, "mulhrs_epi16"), 16, "s", 15, 1 << 14),
    row_for("avgceilu", 8, "pavgb", _on_lanes("sse2", "pavg.b", 8, "avg_epu8")),
    row_for("avgceilu", 16, "pavgw", _on_lanes("sse2", "pavg.w", 16, "avg_epu16")),
    Row("psignb", "oo>o", _sign, intrinsic=_before_avx512("psign.b", 8, "sign_epi8")),
    Row("psignw", "hh>h", _sign, intrinsic=_before_avx512("psign.w", 16, "sign_epi16")),
    Row("phaddw", "aa>a", expand=partial(_horizontal_sum, 16), intrinsic=_before_avx512("phadd.w", 16, "hadd_epi16")),
    Row("phaddd", "aa>a", expand=partial(_horizontal_sum, 32), intrinsic=_before_avx512("phadd.d", 32, "hadd_epi32")),
    Row(
        "pblendvb",
        "ooo>o",
        lambda _, a, b, mask: mask.sign.select(b, a),
        intrinsic=_spelled("sse41.pblendvb avx2.pblendvb", "i8 " * 4, "blendv_epi8", arguments=(0, 1, 2)),
    ),
    Row(
        "gf2p8affineqb",
        "qq>q",
        expand=_byte_matrix,
        intrinsic=_spelled(
            "vgf2p8affineqb.{}", "i8 i8 i8", "gf2p8affine_epi64_epi8", ("gfni",), (0, 1, Constant(0, I8))
        ),
    ),
    Row(
        "vpmultishiftqb",
        "qq>q",
        expand=_byte_windows,
        intrinsic=_spelled("avx512.pmultishift.qb.{}", "i8 i8 i8", "multishift_epi64_epi8", _VBMI),
    ),
    *(
        row
        for name, shift, letters in (("sll", "shli", "wdq"), ("srl", "shrui", "wdq"), ("sra", "shrsi", "wd"))
        for letter, width in zip(letters, (16, 32, 64))
        for row in _shift_rows(name, shift, letter, width)
    ),
]

_WITH_VNNI, _WITH_GFNI = ("vpdpbusd", "vpdpwssd"), ("gf2p8affineqb",)
_WITH_AVX512, _WITH_VBMI = ("vpermw", "vpermt2w", "vpermt2d"), ("vpermb", "vpermt2b", "vpmultishiftqb")
_ONLY_AVX2 = _WITH_VNNI + _WITH_GFNI + _WITH_AVX512 + _WITH_VBMI
_FAMILIES = [
    Family("x86-64-v3", "x86-64-v3", _ONLY_AVX2),
    Family(
        "(alder|raptor|meteor|arrow|lunar|panther)lake(-s)?|gracemont|sierraforest|grandridge|clearwaterforest",
        "x86-64-v3",
        _WITH_AVX512 + _WITH_VBMI,
    ),
    Family("haswell|broadwell|skylake|core-avx2", "haswell", _ONLY_AVX2),
    # These slow down under 512-bit instructions, so they get none.
    Family("x86-64-v4|skylake-avx512|skx", "haswell", _WITH_VNNI + _WITH_GFNI + _WITH_VBMI),
    Family("cascadelake|cooperlake", "haswell", _WITH_GFNI + _WITH_VBMI),
    Family(
        "icelake-(client|server)|(tiger|rocket)lake|(sapphire|emerald|granite|diamond)rapids(-d)?", "icelake-server"
    ),
    Family("znver[123]", "znver3", _ONLY_AVX2),
    Family("znver[456]", "znver4"),
]

BACKEND = Backend(
    chip_names="|".join(family.chips for family in _FAMILIES),
    families=_FAMILIES,
    instructions=_INSTRUCTIONS,
    is_llvm=True,
    simd=Simd(
        triple="x86_64-unknown-linux-gnu",
        triples="x86_64|amd64",
        header="immintrin.h",
        needs={
            "icelake-server": ("avx512bw", "avx512vl", "avx512dq", "avx512vbmi"),
            "znver4": ("avx512bw", "avx512vl", "avx512dq"),
            **dict.fromkeys(("x86-64-v3", "haswell", "znver3"), ("avx2",)),
        },
        dots=list(_DOTS),
        lookups=list(_LOOKUPS),
        packs=list(_PACKS),
        high_products={(16, True): "pmulhw", (16, False): "pmulhuw"},
        low_products=True,
        sign="psignb",
        byte_matrix="gf2p8affineqb",
        byte_windows="vpmultishiftqb",
    ),
)
