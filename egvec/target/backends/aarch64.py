"""AArch64 with NEON. The meanings follow Arm's manual, and the tests run each under QEMU or on the host."""

from dataclasses import replace

from egvec.ir.definition import Definition as Row
from egvec.ir.intrinsic import VectorIntrinsic
from egvec.target.isa import Backend, Family
from egvec.target.simd import Dot, Lookup, Pack, Simd, dot_row, lookup_row, pack_row, row_for


def _spelled(name: str, types: str, in_c: str, feature: str = "neon") -> VectorIntrinsic:
    """`types` has the signs too, as C wants them: "u8 s8 s32"."""
    elements = " ".join(f"i{type[1:]}" for type in types.split())
    arguments = tuple(range(len(types.split()) - 1))
    spelled = VectorIntrinsic(f"aarch64.neon.{name}", arguments, types=elements, in_c=in_c, features=(feature,))
    return replace(spelled, signs="".join(type[0] for type in types.split()))


def _dot(name: str, signs: str, feature: str) -> tuple[Dot, VectorIntrinsic]:
    total = "u32" if signs == "uu" else "s32"
    in_c = f"v{'us' * (signs == 'us')}dotq_{total}"
    spelled = _spelled(f"{name}.v4i32.v16i8", f"{signs[0]}8 {signs[1]}8 {total} {total}", in_c, feature)
    return Dot(name, signs, 8, 32, accumulates=True), replace(spelled, arguments=(2, 0, 1))


def _pair_sum(sign: str, width: int) -> tuple[Dot, VectorIntrinsic]:
    name = f"{sign}addlp.v{64 // width}i{2 * width}.v{128 // width}i{width}"
    spelled = _spelled(name, f"{sign}{width} {sign}{2 * width}", f"vpaddlq_{sign}{width}")
    return Dot(f"{sign}addlp{width}", sign, width, 2 * width), spelled


_DOTS = dict(
    [
        _dot("sdot", "ss", "dotprod"),
        _dot("udot", "uu", "dotprod"),
        _dot("usdot", "us", "i8mm"),
        *(_pair_sum(sign, width) for sign in "su" for width in (8, 16)),
    ]
)
_LOOKUPS = {
    Lookup(f"tbl{count}", 8, count, zero_from=16 * count): _spelled(
        f"tbl{count}.v16i8", "u8 " * (count + 2), f"vqtbl{count}q_u8"
    )
    for count in (1, 2, 4)
}
# LLVM makes sqxtn and sqxtun of the plain ops.
_PACKS = [
    Pack(f"sqxt{'' if is_signed else 'u'}n{wide}", wide, is_signed) for wide in (16, 32) for is_signed in (True, False)
]


def _on_lanes(name: str, portable: str, sign: str, width: int, in_c: str) -> Row:
    spelled = _spelled(f"{name}.v{128 // width}i{width}", f"{sign}{width} " * 3, f"{in_c}q_{sign}{width}")
    return row_for(portable, width, f"{name}{width}", spelled)


_LANEWISE = [
    ("urhadd", "avgceilu", "u", "vrhadd"),
    ("uhadd", "avgflooru", "u", "vhadd"),
    ("srhadd", "avgceils", "s", "vrhadd"),
    ("shadd", "avgfloors", "s", "vhadd"),
]

_FAMILIES = [
    Family("cortex-a(53|57|72|73)", "neoverse-n1", ("sdot", "udot", "usdot")),
    Family("neoverse-n1|cortex-(a55|a7[5-8]|x1)|apple-(m1|a1[34])", "neoverse-n1", ("usdot",)),
    Family("neoverse-(n[23]|v[123])|grace|cortex-(a7[12][05]|x[2-4])|apple-(m[2-5]|a1[5-9])", "neoverse-v2"),
]

BACKEND = Backend(
    chip_names="|".join(family.chips for family in _FAMILIES),
    families=_FAMILIES,
    instructions=[
        *(dot_row(*each) for each in _DOTS.items()),
        *(lookup_row(*each) for each in _LOOKUPS.items()),
        *(pack_row(pack, None) for pack in _PACKS),
        *(
            _on_lanes(name, portable, sign, width, in_c)
            for name, portable, sign, in_c in _LANEWISE
            for width in (8, 16)
        ),
    ],
    is_llvm=True,
    simd=Simd(
        triple="aarch64-unknown-linux-gnu",
        triples="aarch64-|arm64e?-",
        header="arm_neon.h",
        needs={"neoverse-v2": ("neon", "i8mm"), "neoverse-n1": ("neon",)},
        dots=list(_DOTS),
        lookups=list(_LOOKUPS),
        packs=_PACKS,
    ),
)
