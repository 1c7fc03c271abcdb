"""MLIR's names for ops whose name depends on more than their row in the table."""

_ORDERS = {"gt": "GreaterThan", "ge": "GreaterThanEqual", "lt": "LessThan", "le": "LessThanEqual"}
_FLOAT_ORDERS = {"eq": "Equal", "ne": "NotEqual", **_ORDERS}

SPIRV_COMPARISONS = {
    ("cmpi", "eq"): "IEqual",
    ("cmpi", "ne"): "INotEqual",
    **{("cmpi", sign + order): sign.upper() + name for sign in "su" for order, name in _ORDERS.items()},
    **{("cmpf", "o" + order): "FOrd" + name for order, name in _FLOAT_ORDERS.items()},
    **{("cmpf", "u" + order): "FUnord" + name for order, name in _FLOAT_ORDERS.items()},
}
SPIRV_LOGICAL = {"andi": "LogicalAnd", "ori": "LogicalOr", "xori": "LogicalNotEqual"}
SPIRV_ALIASES = {f"spirv.{spirv}": name for name, spirv in SPIRV_LOGICAL.items()}
SPIRV_UNINTERPRETED = {
    *"IsNan IsInf BitCount BitReverse FMod LogicalEqual".split(),  # noqa: SIM905
    *(
        f"GL.{name}"
        for name in "Acos Asin Atan Ceil Cos Cosh Exp Exp2 FClamp FMax FMin FSign Floor Fract InverseSqrt Log Log2 Pow "  # noqa: SIM905
        "Round RoundEven SAbs SSign Sin Sinh Sqrt Tan Tanh".split()
    ),
}

# The lanewise op of each combining kind; `add` and `mul` take the suffix of their element type.
COMBINERS = {"and": "andi", "or": "ori", "xor": "xori"}

SHUFFLE_OF_ANY_TYPE, REDUCE_IN_CLUSTERS = "gpu.shuffle of any type", "gpu.subgroup_reduce in clusters"
# What egvec may write, with the first version of LLVM that has it.
OPS_SINCE = {
    **dict.fromkeys(("arith.maxnumf", "arith.minnumf"), 18),
    **dict.fromkeys(("vector.interleave", "vector.deinterleave", "vector.from_elements", "vector.step"), 19),
    **dict.fromkeys((SHUFFLE_OF_ANY_TYPE, REDUCE_IN_CLUSTERS), 20),
    "vector.to_elements": 21,
}


def kind_of(name: str) -> str:
    return name[:-1] if name[:-1] in ("add", "mul", *COMBINERS) else name


def combiner(kind: str, is_float: bool) -> str:
    return kind + ("f" if is_float else "i") if kind in ("add", "mul") else COMBINERS.get(kind, kind)
