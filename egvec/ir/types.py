"""Element types, and the shaped types that values have where an island meets MLIR."""

import math
import re
from functools import cache
from typing import Literal, NamedTuple

WORD = 32
MAX_LANES = 4096  # Of a vector that is modelled.
MAX_WIDTH = 64


class FloatFormat(NamedTuple):
    exponent: int
    mantissa: int
    bias: int
    # Where the NaNs are: in the top exponent beside the infinities, at all ones, in place of -0, or nowhere.
    nans: Literal["ieee", "ones", "minus_zero", "none"] = "ieee"
    signed: bool = True


FLOATS = {
    "f64": FloatFormat(11, 52, 1023),
    "f32": FloatFormat(8, 23, 127),
    "f16": FloatFormat(5, 10, 15),
    "bf16": FloatFormat(8, 7, 127),
    "f8E5M2": FloatFormat(5, 2, 15),
    "f8E4M3": FloatFormat(4, 3, 7),
    "f8E3M4": FloatFormat(3, 4, 3),
    "f8E4M3FN": FloatFormat(4, 3, 7, "ones"),
    "f8E5M2FNUZ": FloatFormat(5, 2, 16, "minus_zero"),
    "f8E4M3FNUZ": FloatFormat(4, 3, 8, "minus_zero"),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, 11, "minus_zero"),
    "f8E8M0FNU": FloatFormat(8, 0, 127, "ones", signed=False),
    "f6E3M2FN": FloatFormat(3, 2, 3, "none"),
    "f6E2M3FN": FloatFormat(2, 3, 1, "none"),
    "f4E2M1FN": FloatFormat(2, 1, 1, "none"),
}


class Element(NamedTuple):
    """The type of one lane, under its MLIR name."""

    name: str
    width: int

    def __str__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return self.name in FLOATS

    @property
    def format(self) -> FloatFormat:
        return FLOATS[self.name]


@cache
def integer(width: int) -> Element:
    return Element(f"i{width}", width)


@cache
def parse_element(name: str) -> Element | None:
    """The element type of that name, or None if egvec does not model it."""
    if form := FLOATS.get(name):
        return Element(name, form.signed + form.exponent + form.mantissa)
    if re.fullmatch(r"i[1-9]\d?", name) and int(name[1:]) <= MAX_WIDTH:
        return integer(int(name[1:]))
    return None


I1, I8, I16, I32, I64 = map(integer, (1, 8, 16, 32, 64))
F16, BF16, F32, F64 = Element("f16", 16), Element("bf16", 16), Element("f32", 32), Element("f64", 64)
LANE_INDEX = Element("index", WORD)  # An index that is taken to be a word: see `frontend.mlir.indices`.
INDEX = Element("index", 64)  # Any other, where only its range or its shape is asked for.


class Type(NamedTuple):
    """A scalar (`shape` is None) or a vector of fixed size."""

    element: Element
    shape: tuple[int, ...] | None = None

    def __str__(self) -> str:
        if self.shape is None:
            return self.element.name
        return f"vector<{''.join(f'{size}x' for size in self.shape)}{self.element}>"

    @property
    def lanes(self) -> int:
        return math.prod(self.shape or ())

    @property
    def bits(self) -> int:
        return self.lanes * self.element.width


def flat(element: Element, lanes: int) -> Type:
    """The plainest type with that many lanes: a scalar for one, else a 1-D vector."""
    return Type(element, None if lanes == 1 else (lanes,))


@cache
def parse_type(text: str) -> Type | None:
    """The type that MLIR prints as `text`, or None if egvec does not model it."""
    vector = re.fullmatch(r"vector<((?:\d+x)*)(\w+)>", text)
    element = parse_element(vector[2] if vector else text)
    if element is None:
        return None
    return Type(element, tuple(map(int, vector[1].split("x")[:-1])) if vector else None)


def ones(width: int) -> int:
    return (1 << width) - 1


def parse_with_index(text: str) -> Type | None:
    """As `parse_type`, where an index counts as a number."""
    type = parse_type(text.replace("index", "i64"))
    return type._replace(element=INDEX) if type and "index" in text else type
