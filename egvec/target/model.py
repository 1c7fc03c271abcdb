"""A cost model, as the rest of egvec asks it: what is legal, and what a step costs."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakValueDictionary

from egvec.ir.arith import FENCE_INTRINSIC, SHIFTS
from egvec.ir.moves import is_splat
from egvec.ir.ops import OPS, definition, op_on
from egvec.ir.program import Program, Step
from egvec.ir.terms import Op, Term
from egvec.ir.types import Element, integer
from egvec.ir.wires import Wires
from egvec.target.backends import BACKENDS
from egvec.target.isa import Backend, BytePermute
from egvec.target.schema import Issue, Model, Price

HIDDEN_SCALE = "hidden scale"  # A parameter that marks a scale which the back end will not see to be a splat.
_TIE = 0.01  # Of an instruction.
_BY_DIGEST: WeakValueDictionary[str, Target] = WeakValueDictionary()


@dataclass(frozen=True)
class Cost:
    instructions: float = 0
    cycles: float = 0

    def __add__(self, other: Cost | Price) -> Cost:
        return Cost(self.instructions + other.instructions, self.cycles + other.cycles)

    def __mul__(self, times: float) -> Cost:
        return Cost(self.instructions * times, self.cycles * times)


def type_key(op: Op) -> tuple[Element, ...]:
    """The element types that a key names: the one that the op works on, and for a conversion its result's."""
    first = op.operands[-1] if op.name == "select" else op.operands[0]
    converts = definition(op).typing[-1] in "bBC" and op.name != "other"
    return (first, op.result) if converts else (first,)


def variants_of(term: Term) -> tuple[str, ...]:
    """The special case that a lanewise term is, if any."""
    op, last = term.data, term.args[-1]
    constants = sum(arg.kind == "const" for arg in term.args)
    if HIDDEN_SCALE in op.params and last.kind != "const":
        return ()
    if op.name in SHIFTS or op.name.startswith("scaling"):
        if is_splat(last, op.operands[-1].width):
            return ("splat",)
        return ("const",) if last.kind == "const" else ()
    if constants > 1 and definition(op).intrinsic:
        return ("const2",)
    return ("const",) if constants else ()


def _rounded_up(element: Element) -> Element:
    return element if element.is_float else integer(max(8, 1 << (element.width - 1).bit_length()))


def _keys_for(op: Op, variants: tuple[str, ...]) -> Iterator[str]:
    """From the most specific to `default`."""
    exact = type_key(op)
    typings = [exact, tuple(map(_rounded_up, exact)), ()]
    stems = [(op.name, *types) for types in typings] + [("default", *types[:1]) for types in typings]
    endings = [variants, *((variant,) for variant in reversed(variants)), ()]
    return ("-".join(map(str, stem + ending)) for stem in stems for ending in endings)


class Target:
    def __init__(self, model: Model, portable: bool = False, hypothetical: bool = False) -> None:
        self.model, self.portable = model, portable
        self.hypothetical = hypothetical  # Its numbers were changed, so no real compiler speaks for it.
        self.name, self.legal = model.name, model.legal
        self.backend = BACKENDS[model.machine.backend] if model.machine.backend else Backend()
        if portable or not self.backend.is_llvm:  # Only LLVM is known to have a fence.
            self.legal = self.legal.model_copy(update={"forbidden": [*self.legal.forbidden, FENCE_INTRINSIC]})
        self.register_bits, self.warp_size = model.machine.register_bits, model.machine.warp_size
        self.issue = model.issue or Issue(source="")
        self._prices: dict[tuple[Op, tuple[str, ...]], Price] = {}

    def __repr__(self) -> str:
        return f"<Target {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _revived, (self.json, self.portable, self.hypothetical)

    @cached_property
    def json(self) -> str:
        return self.model.model_dump_json(exclude_none=True)

    @cached_property
    def digest(self) -> str:
        """Of all that the choice of an island's form depends on. Models that differ only in the rest share results."""
        rest: Any = dict.fromkeys(("name", "description", "aliases", "sources"), True)
        rest |= {"machine": {"registers", "default_trips", "access_bytes", "source"}}
        return hashlib.sha256(f"{self.portable} {self.model.model_dump_json(exclude=rest)}".encode()).hexdigest()

    @cached_property
    def for_islands(self) -> Target:
        """One object for all targets with this digest, so that they share what is remembered of prices."""
        return _BY_DIGEST.setdefault(self.digest, self)

    def without_intrinsics(self) -> Target:
        return self if self.portable else self._plain

    @cached_property
    def _plain(self) -> Target:
        return Target(self.model, True, self.hypothetical)

    @cached_property
    def for_llvm(self) -> Target:
        """For whole kernels of LLVM IR, which differ from the probes in two ways.

        MLIR expands a minimum of floats into selects, but LLVM's own costs what an add does. And amid a kernel's other
        work, a permute's second constant may be loaded again for each use, so such a permute loses a tie.
        """
        ops, names = self.model.ops, ("minnumf", "maxnumf")
        kept = {key: entry for key, entry in ops.items() if not key.startswith(names)}
        adds = {key.removeprefix("addf"): entry for key, entry in ops.items() if key.startswith("addf")}
        extrema = {name + ending: entry for name in names for ending, entry in adds.items()}
        if (permute := self.byte_permute) and permute.pin and (entry := ops.get(key := f"{permute.name}-const2")):
            kept[key] = entry.model_copy(update={"instructions": entry.instructions + _TIE})
        return Target(self.model.model_copy(update={"ops": kept | extrema}), self.portable, self.hypothetical)

    def with_legal(self, **changes: object) -> Target:
        model = self.model.model_copy(update={"legal": self.legal.model_copy(update=changes)})
        return Target(model, self.portable, self.hypothetical)

    def score(self, cost: Cost | Price) -> float:
        weights = self.model.objective
        return round(weights.instructions * cost.instructions + weights.cycles * cost.cycles, 6)

    def has(self, name: str) -> bool:
        """Whether egvec may write that machine instruction."""
        return name in self.model.ops and not (self.portable and OPS[name].intrinsic)

    def writes(self, op: Op) -> bool:
        """Whether the op can stand in a result. An idiom can where it is an op of LLVM that the model has priced."""
        if not (row := definition(op)).is_idiom:
            return True
        is_priced = "-".join(map(str, (op.name, *type_key(op)))) in self.model.ops
        return is_priced and bool(row.mlir) and self.backend.is_llvm and not self.portable

    def short_product(self, a: Wires, b: Wires) -> str | None:
        """The instruction that multiplies these words sooner than `muli` does, as their top bits add nothing."""
        for name, (bits, is_signed) in self.backend.short_products.items():
            tops = [set(x[bits - 1 :]) if is_signed else {0, *x[bits:]} for x in (a, b)]
            if name in self.model.ops and all(len(top) == 1 for top in tops):
                return name
        return None

    # A model may list an instruction without naming its back end, so these ask them all.

    @cached_property
    def byte_permute(self) -> BytePermute | None:
        permutes = (backend.byte_permute for backend in BACKENDS.values())
        return next((permute for permute in permutes if permute and self.has(permute.name)), None)

    @cached_property
    def ternary_logic(self) -> str | None:
        names = (backend.ternary_logic for backend in BACKENDS.values())
        return next((name for name in names if name and self.has(name)), None)

    @cached_property
    def byte_dots(self) -> list[tuple[str, tuple[str, tuple[Any, ...]]]]:
        """For each way to read the bytes of two words, such as "us", an instruction with its parameters."""
        return [
            (signs, (row.name, params))
            for row in OPS.values()
            for signs, params in row.byte_signs
            if self.has(row.name)
        ]

    @cached_property
    def exchanges(self) -> tuple[Op, ...]:
        """Those that may stand in for a shuffle."""
        return tuple(
            op for backend in BACKENDS.values() for op in backend.exchanges(self.model.ops) if self.has(op.name)
        )

    def warp_reductions(self, combiner: str) -> list[str]:
        """The instructions that combine an i32 of each thread by that op."""
        offered = (pair for backend in BACKENDS.values() for pair in backend.reductions.items())
        return [name for name, combiners in offered if combiner in combiners and self.has(name)]

    def fused(self, name: str, constants: int) -> Price | None:
        """The price of a pattern that the back end makes one instruction of, with that many constant operands."""
        return self.model.ops.get(name + ("", "-const", "-const2")[min(constants, 2)])

    def price(self, op: Op, variants: tuple[str, ...] = ()) -> Price:
        """The most specific entry for the op."""
        if op.name == "subgroup_reduce":
            return self.reduction(op)
        if (op, variants) not in self._prices:
            listed = (key for key in _keys_for(op, variants) if key in self.model.ops)
            self._prices[op, variants] = self.model.ops[next(listed)]
        return self._prices[op, variants]

    def reduction(self, op: Op) -> Price:
        """A reduction over a cluster: its own entry for a whole warp, or else a shuffle and an op for each step."""
        first, *rest = self.reduction_entries(op)
        if not rest:
            return first
        return Price(**asdict((Cost() + first + rest[0]) * (op.params[1].bit_length() - 1)), lanes=1, source="")

    def reduction_entries(self, op: Op) -> list[Price]:
        name, size, _ = op.params
        if size == self.warp_size and (own := self.model.ops.get(f"{op.name}-{name}-{op.result}")):
            return [own]
        return [self.price(op._replace(name="shuffle")), self.price(op_on(name, op.result))]

    @cached_property
    def keys(self) -> dict[int, str]:
        """The key of each entry, by the entry's `id`, as two entries may be equal."""
        return {id(entry): key for key, entry in self.model.ops.items()}

    def move(self, name: str, width: int, variant: str = "") -> Price:
        """The price of moving lanes of that width within registers."""
        ops, key = self.model.ops, f"{name}-i{width & -width}"
        return ops.get(f"{key}-{variant}") or ops.get(key) or ops[name]

    def lanes(self, op: Op, price: Price) -> int:
        """How many lanes one step does. For a CPU, LLVM takes lanes of less than a byte one by one."""
        if self.backend.simd and any(1 < element.width < 8 for element in (*op.operands, op.result)):
            return 1
        return price.lanes or max(1, self.register_bits // max(element.width for element in (*op.operands, op.result)))

    @property
    def may_misread(self) -> bool:
        """Whether it `misreads` any op."""
        return not self.legal.exchanges

    def misreads(self, op: Op) -> str:
        """Why the op may mean something else here than in a proof, if it may. It is then neither rewritten nor made."""
        if not self.legal.exchanges and definition(op).crosses_threads:
            return "the waves are not of the chip's usual size"
        return ""

    def allows(self, op: Op) -> bool:
        row, elements = definition(op), self.legal.elements
        if self.misreads(op):
            return False
        if (row.intrinsic and op.name not in self.model.ops) or row.mlir in self.legal.forbidden:
            return False
        return elements is None or all(element.name in elements for element in (*op.operands, op.result))

    def allows_program(self, program: Program) -> bool:
        limit = self.legal.max_lanes or float("inf")
        # What comes in or goes out too wide has to be cut up and put together by some op.
        wide_edges = any(type.lanes > limit for type in (*program.inputs, *(type for _, type in program.outputs)))

        def allowed(step: Step) -> bool:
            too_wide = any(type.lanes > limit for _, type in (*step.operands, *step.results))
            if step.name in self.legal.forbidden or (too_wide and (step.computes or not wide_edges)):
                return False
            ops = (term.data for term, _ in step.results if term.kind == "lanewise")
            return not step.computes or all(map(self.allows, ops))

        return all(map(allowed, program.steps))


@lru_cache(maxsize=16)
def _revived(json: str, portable: bool, hypothetical: bool) -> Target:
    """A worker keeps one object for each target, as what it remembers of prices is keyed by that."""
    return Target(Model.model_validate_json(json), portable, hypothetical)
