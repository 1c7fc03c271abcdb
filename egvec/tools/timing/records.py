"""What the child process is asked to time, and what it finds."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from egvec.ir.types import Element, Type

Where = Literal["cache", "memory"]


class Number(NamedTuple):
    """A scalar or a vector argument."""

    name: str
    type: Type
    is_length: bool = False
    given: float | None = None  # By the user, for each lane.


class Buffer(NamedTuple):
    """A pointer argument."""

    name: str
    alignment: int
    loaded: frozenset[Element]
    stored: frozenset[Element]


class Job(NamedTuple):
    modules: tuple[str, str]  # Each has the harness.
    chip: str  # For a function that names none.
    arguments: tuple[Number | Buffer, ...]
    result: Type | None
    has_floats: bool
    needs_ordinary_floats: bool  # Whether a NaN or a huge float may be undefined in the first function.
    where: Where
    timeout: float  # For one call, in seconds.


@dataclass
class Timing:
    values: dict[str, float] = field(default_factory=dict)  # Of the scalar arguments.
    size: int = 0  # Bytes of data for one call.
    seconds: tuple[float, ...] = ()  # For one call of each function. Empty if the second one cannot run.
    rounds: int = 0
    checked: list[str] = field(default_factory=list)  # The kinds of data on which the bits were the same.
    difference: str = ""
    notes: list[str] = field(default_factory=list)
