"""The ops that a rule may name, as in `(extui from to x)`, and the helpers that ask about ops and types."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from egvec.ir import arith, floats, idioms, warp
from egvec.ir.ops import FIXED, OPS, definition, element_for
from egvec.ir.terms import Op
from egvec.ir.types import MAX_WIDTH, WORD, Element, integer
from egvec.search.rewrite.registry import HELPERS, Helper, helper
from egvec.search.rewrite.syntax import FLAG_GUARDS, Kind
from egvec.target.backends import BACKENDS  # It adds the machine instructions to OPS.

_UNNAMED = ("bitcast", "fence", "other", "table", "scaling_extf", "scaling_truncf")
# A CPU's lookups and packs take a whole register as one lane, and mean nothing on the types that rules have.
_ON_REGISTERS = {row.name for each in BACKENDS.values() if each.simd for row in each.instructions if "a" in row.typing}


class NamedOp(NamedTuple):
    row: str
    params: tuple[Any, ...]
    letters: str  # Of the row's typing: one for each operand, and then the result's.

    @property
    def arity(self) -> int:
        return len(self.letters) - 1

    @property
    def given(self) -> list[str]:
        """The letters of `Definition.typing` that a rule gives types for, in order. `d` follows from `a`."""
        return [letter for letter in dict.fromkeys(self.letters) if letter not in (*FIXED, "d")]


# By spelling. An op with variants is spelled as `cmpi-ult` is.
NAMED = {
    f"{row.name}-{suffix}" if suffix else row.name: NamedOp(row.name, params, row.typing.replace(">", ""))
    for row in OPS.values()
    if row.name not in (*_UNNAMED, *_ON_REGISTERS) and not row.crosses_threads
    for suffix, params in row.variants or [("", ())]
}


def _accepts(letter: str, element: Element) -> bool:
    """Upper case is for a float, lower case for an integer, and `*` for either."""
    return letter == "*" or letter.isupper() == element.is_float


@cache
def named_op(spelling: str, *types: Element) -> Op | None:
    """None where MLIR has no such op, as for an extension to a narrower type."""
    name, params, letters = NAMED[spelling]
    given = dict(zip(NAMED[spelling].given, types))
    if not all(_accepts(letter, element) for letter, element in given.items()):
        return None
    growth = types[-1].width - types[0].width if types else 0
    if (name.startswith("ext") and growth <= 0) or (name in ("trunci", "truncf") and growth >= 0):
        return None
    *operands, result = (element_for(letter, given) for letter in letters)
    return Op(name, tuple(operands), result, params)


# The guards that leave so few ops that the prover can try each.
FAMILIES = {
    "is-shift": arith.SHIFTS,
    "is-bitwise": arith.BITWISE,
    "is-additive": ("addi", "subi"),
    "is-arithmetic": ("addi", "subi", "muli"),
    "is-modular": ("addi", "subi", "muli", *arith.BITWISE),  # The low bits of the result need only the operands' own.
    "is-unsigned": ("minui", "maxui", "cmpi-ult", "cmpi-ule", "cmpi-ugt", "cmpi-uge", "cmpi-eq", "cmpi-ne"),
    "is-signed": ("minsi", "maxsi", "cmpi-slt", "cmpi-sle", "cmpi-sgt", "cmpi-sge"),
    "is-extremum": ("minui", "maxui", "minsi", "maxsi"),
    "is-saturating": idioms.SATURATING,
    "is-comparison": tuple(f"cmpi-{predicate}" for predicate in arith.INTEGER_PREDICATES),
}
# If one of these guards holds for an op, it holds for that op on i32. So the prover can filter the op table at i32.
ROW_GUARDS = ("is-shift", "is-bitwise", "total", "is-vector-op", "commutes", "associates")


def _spelling(op: Op) -> str | None:
    spelling = "-".join([op.name, *map(str, op.params)])
    return spelling if spelling in NAMED and not op.flags else None


def _is_among(spellings: tuple[str, ...], op: Op) -> bool:
    return _spelling(op) in spellings and not op.operands[0].is_float


def _define(name: str, parameters: list[Kind], result: Kind, function: Callable[..., Any]) -> None:
    HELPERS[name] = Helper(function, tuple(parameters), result)


for _name, _op in NAMED.items():
    _define(_name, ["type" for _ in _op.given], "op", partial(named_op, _name))
for _name, _members in FAMILIES.items():
    _define(_name, ["op"], "truth", partial(_is_among, _members))
for _name in FLAG_GUARDS:
    _define(_name, [], "truth", lambda: True)  # `instantiate` has checked the flags.

_define("total", ["op"], "truth", lambda op: definition(op).trap is None)
_define("commutes", ["op"], "truth", lambda op: definition(op).commutative)
_define("is-permutation", ["op"], "truth", warp.is_permutation)
_define("lane-of", ["op"], "type", lambda op: op.result)
_define("operand-of", ["op"], "type", lambda op: op.operands[-1])

_define("width", ["type"], "integer", lambda t: t.width)
_define("mantissa", ["type"], "integer", lambda t: t.format.mantissa if t.is_float else None)
_define("bias", ["type"], "integer", lambda t: t.format.bias if t.is_float else None)
_define("fits-word", ["type"], "truth", lambda t: t.width <= WORD)
_define("int", ["integer"], "type", lambda bits: integer(bits) if 1 <= bits <= MAX_WIDTH else None)

_define("+", ["integer", "integer"], "integer", operator.add)
_define("-", ["integer", "integer"], "integer", operator.sub)
_define("*", ["integer", "integer"], "integer", operator.mul)
_define("/", ["integer", "integer"], "integer", lambda a, b: a // b if b and a % b == 0 else None)
_define("<", ["integer", "integer"], "truth", operator.lt)
_define("power", ["integer"], "integer", lambda n: 2**n if 0 <= n <= MAX_WIDTH else None)
_define("same", ["anything", "anything"], "truth", operator.eq)


@helper
def is_vector_op(op: Op) -> bool:
    row = definition(op)
    return not (row.intrinsic or row.crosses_threads)


@helper
def associates(op: Op) -> bool:
    return definition(op).associative and not op.result.is_float and not op.flags


@helper
def named(op: Op, like: Element) -> Op | None:
    """The same op on another element type."""
    spelling = _spelling(op._replace(flags=())) or op.name
    return named_op(spelling, like) if spelling in NAMED and len(NAMED[spelling].given) == 1 else None


@helper
def unsigned(op: Op) -> Op | None:
    """The unsigned twin of a signed minimum, maximum or comparison."""
    spelling = (_spelling(op) or "").replace("si", "ui").replace("-s", "-u")
    return named_op(spelling, op.operands[0]) if spelling in FAMILIES["is-unsigned"] else None


@helper
def is_finite(element: Element) -> bool:
    """Whether it is a float type without infinities."""
    return element.is_float and element.format.nans != "ieee"


@helper
def holds_all(element: Element, x: Element) -> bool:
    """Whether the float type holds every integer of type `x` exactly."""
    if not element.is_float:
        return False
    form = element.format
    return form.signed and x.width <= min(form.mantissa + 1, form.bias)


@helper
def fills_words(element: Element) -> bool:
    """Whether several such lanes make one word."""
    return element.width < WORD and WORD % element.width == 0


@helper
def is_usual(element: Element) -> bool:
    """The types that programs use. It confines a rule that would take too long to prove for every type."""
    return element in floats.NATIVE if element.is_float else element.width <= 8 or element.width.bit_count() == 1


@helper
def is_lane(element: Element) -> bool:
    """The integer types that fill registers: i2, i4, i8, i16, i32 and i64."""
    return not element.is_float and element.width > 1 and element.width.bit_count() == 1
