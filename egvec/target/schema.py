"""The format of a cost model's TOML file."""

import difflib
import re
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from egvec.ir.ops import OPS
from egvec.ir.types import parse_element
from egvec.target.backends import BACKENDS

FORMAT = 1
MOVES = ("unpack", "pack", "permute", "gather", "broadcast")
# What else the vectorizer asks of a CPU's model.
VECTOR_STEPS = ("load", "store", "blend", "align", "insert", "extract", "carried")
_WIDE_LANES = ("i128", "i256", "i512", "i1024")  # Shuffles on wide registers move parts of these sizes.
VARIANTS = ("splat", "const", "const2", "wide", "computed")

Amount = Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False)]
Positive = Annotated[int, Field(ge=1, le=1 << 16)]


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)  # A worker validates none.


class Price(_Table):
    """What one step costs. Without `lanes`, a step does as many lanes as fit in a register."""

    instructions: Amount
    cycles: Amount
    lanes: Positive | None = None
    source: str


class Machine(_Table):
    register_bits: Literal[32, 64, 128, 256, 512, 1024, 2048]
    warp_size: Literal[1, 2, 4, 8, 16, 32, 64]
    registers: Positive = 256  # Vector registers that a thread has before it spills.
    default_trips: Positive = 16  # How often a loop is taken to run where that is unknown.
    access_bytes: Literal[4, 8, 16, 32, 64] = 16  # The most that one load or store moves for a thread.
    backend: str | None = None
    chip: Annotated[str, Field(pattern=r"^\w[\w-]*$")] | None = None
    source: str

    @field_validator("backend")
    @classmethod
    def _known_backend(cls, name: str | None) -> str | None:
        if name is not None and name not in BACKENDS:
            raise ValueError(f"'{name}' is not a back end; they are {', '.join(BACKENDS)}")
        return name


class Legal(_Table):
    max_lanes: Positive | None = None
    elements: list[str] | None = None
    forbidden: list[str] = []
    exact_floats: bool = True
    flushed: list[str] = []  # The float types whose subnormals are flushed to zero.
    exchanges: bool = True  # Whether ops across threads mean what egvec takes them to.

    @field_validator("elements", "flushed")
    @classmethod
    def _known_elements(cls, names: list[str] | None) -> list[str] | None:
        for name in names or ():
            if parse_element(name) is None:
                raise ValueError(f"'{name}' is not an element type")
        return names


Rates = dict[str, Amount]  # Cycles, by a pattern for an opcode's name.


def _rate(rates: Rates, opcode: str, default: float) -> float:
    """A pattern for IMAD covers IMAD.HI, unless another names that."""
    names = (opcode, opcode.partition(".")[0])
    return next((rates[pattern] for name in names for pattern in rates if re.fullmatch(pattern, name)), default)


class Issue(_Table):
    """How long instructions take. Each holds the issue port, and may then keep a pipe busy while others issue."""

    cycles: Rates = {}  # On the issue port. Any other opcode takes 1.
    pipes: dict[str, Rates] = {}
    source: str

    @model_validator(mode="after")
    def _good_patterns(self) -> Self:
        for pattern in chain(self.cycles, *self.pipes.values()):
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
        return self

    def slots(self, opcodes: Mapping[str, float]) -> float:
        return sum(count * _rate(self.cycles, opcode, 1) for opcode, count in opcodes.items())

    def pipe_cycles(self, opcodes: Mapping[str, float]) -> dict[str, float]:
        return {
            pipe: sum(count * _rate(rates, opcode, 0) for opcode, count in opcodes.items())
            for pipe, rates in self.pipes.items()
        }

    def time(self, opcodes: Mapping[str, float]) -> float:
        """Pipes overlap, so a run of instructions takes the larger of its issue slots and its busiest pipe."""
        return max([self.slots(opcodes), *self.pipe_cycles(opcodes).values()])

    def added_time(self, opcodes: Mapping[str, float]) -> float:
        """What they add to code around them, for the search, whose costs must be sums.

        Two pipes are taken to be at work at once, so an instruction adds half of its time in a pipe, or else its slot.
        """
        alone = ({opcode: count} for opcode, count in opcodes.items())
        return sum(max(self.slots(each), self.time(each) / 2) for each in alone)


class Device(_Table):
    """A card with the chip, by whose peak rates a loop is told to be bound by memory."""

    name: str
    gigabytes_per_second: Annotated[float, Field(gt=0, le=1e9)]
    schedulers: Positive  # Each issues for one warp at a time.
    gigacycles_per_second: Annotated[float, Field(gt=0, le=1e3)]  # Of the model's cycles.
    source: str

    @property
    def bytes_per_cycle(self) -> float:
        """What memory can supply to one scheduler, while all are at work."""
        return self.gigabytes_per_second / (self.schedulers * self.gigacycles_per_second)


class Objective(_Table):
    instructions: Amount
    cycles: Amount
    registers: Amount = 0.0  # For each that an island keeps live at once.


def check_key(key: str) -> None:
    """A key is an op, then any element types, then any variants, joined by hyphens."""
    name, *rest = key.split("-")
    known = [*OPS, *MOVES, *VECTOR_STEPS, "spill", "default"]
    if name not in known:
        raise ValueError(f"'{name}' is not an op{suggestion(name, known)}")
    for part in rest:
        if name in (*MOVES, *VECTOR_STEPS) and part in _WIDE_LANES:
            continue
        if part not in VARIANTS and (name != "subgroup_reduce" or part not in OPS) and parse_element(part) is None:
            raise ValueError(f"'{part}' is neither an element type nor a variant{suggestion(part, VARIANTS)}")


class Model(_Table):
    """A model, after it has been merged with those that it extends."""

    format: Literal[1]
    name: str
    description: str = ""
    aliases: list[str] = []
    sources: dict[str, str]
    machine: Machine
    legal: Legal = Field(default_factory=Legal)
    objective: Objective
    issue: Issue | None = None
    device: Device | None = None
    ops: dict[str, Price]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if missing := [key for key in ("default", "spill", *MOVES) if key not in self.ops]:
            raise ValueError(f"ops.{missing[0]} is missing; give it, or extend 'generic'")
        return self
