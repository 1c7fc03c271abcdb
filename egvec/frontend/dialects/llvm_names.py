"""The ops of the `llvm` dialect that mean what an op of `arith`, `math` or `vector` does. Read and written by this."""

from collections.abc import Collection

from egvec.flags import FAST_MATH
from egvec.ir.types import Type


def _renamed(pairs: str, theirs: str, ours: str) -> dict[str, str]:
    return {theirs + old: ours + new for old, _, new in (pair.partition("=") for pair in pairs.split())}


COUNTERPARTS = {
    **_renamed("add=addi sub=subi mul=muli udiv=divui sdiv=divsi urem=remui srem=remsi", "llvm.", "arith."),
    **_renamed("and=andi or=ori xor=xori shl=shli lshr=shrui ashr=shrsi", "llvm.", "arith."),
    **_renamed("fadd=addf fsub=subf fmul=mulf fdiv=divf frem=remf fneg=negf", "llvm.", "arith."),
    **_renamed("icmp=cmpi fcmp=cmpf select=select", "llvm.", "arith."),
    **_renamed("zext=extui sext=extsi trunc=trunci fpext=extf fptrunc=truncf", "llvm.", "arith."),
    **_renamed("uitofp=uitofp sitofp=sitofp fptoui=fptoui fptosi=fptosi", "llvm.", "arith."),
    **_renamed("umin=minui umax=maxui smin=minsi smax=maxsi", "llvm.intr.", "arith."),
    **_renamed("minnum=minnumf maxnum=maxnumf minimum=minimumf maximum=maximumf", "llvm.intr.", "arith."),
    **_renamed("abs=absi ctpop=ctpop ctlz=ctlz cttz=cttz fabs=absf copysign=copysign fma=fma", "llvm.intr.", "math."),
    **_renamed("floor=floor ceil=ceil trunc=trunc round=round roundeven=roundeven", "llvm.intr.", "math."),
}
# The kinds of `vector.reduction`.
REDUCTIONS = _renamed(
    "add=add mul=mul and=and or=or xor=xor umin=minui umax=maxui smin=minsi smax=maxsi", "llvm.intr.vector.reduce.", ""
)
# These have an attribute that makes one operand give poison.
POISON_SWITCHES = {
    "llvm.intr.abs": "is_int_min_poison",
    "llvm.intr.ctlz": "is_zero_poison",
    "llvm.intr.cttz": "is_zero_poison",
}
# In these, `overflowFlags` is a number with a bit for each flag, and is no attribute.
WRAPPING = ("llvm.add", "llvm.sub", "llvm.mul", "llvm.shl", "llvm.trunc")
UNIT_FLAGS = {
    "exact": "isExact",
    "nneg": "nonNeg",
    "disjoint": "isDisjoint",
    "samesign": "samesign",
}  # MLIR lacks the last.
WRAP_BITS = {"nsw": 1, "nuw": 2}
# What code in `arith` and `vector` may hold too, as egvec writes machine instructions so.
SHARED = ("llvm.call_intrinsic", "llvm.inline_asm", "llvm.bitcast", "llvm.intr.")
FLOATS = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}  # By their names in LLVM IR.
CHIP = "egvec.chip"  # The attribute that settles the meaning of an intrinsic which has one for each kind of chip.


def overload(type: Type) -> str:
    """As the name of an intrinsic has it."""
    return f"{f'v{type.lanes}' if type.shape else ''}{type.element}"


def flag_attributes(flags: Collection[str]) -> dict[str, str]:
    """The attributes in which an op of the dialect has those flags of LLVM IR."""
    attributes = {key: "unit" for flag, key in UNIT_FLAGS.items() if flag in flags}
    if wraps := [flag for flag in WRAP_BITS if flag in flags]:
        attributes["overflowFlags"] = f"#llvm.overflow<{', '.join(wraps)}>"
    if fast := [flag for flag in (*FAST_MATH, "fast") if flag in flags]:
        attributes["fastmathFlags"] = f"#llvm.fastmath<{','.join(fast)}>"
    return attributes
