"""The instructions that the packer has thought of, each with its price. Equal ones are one object."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, final

from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.ops import OPS, expanded, op_on, regroup
from egvec.ir.terms import Op, Term, concat, const, join, lanewise, part, pieces, variable
from egvec.ir.types import MAX_WIDTH, Type, integer, ones
from egvec.target.model import Target
from egvec.target.simd import on_registers

_LINE = 64
_HELD = 0.03  # What a value costs that the loop does not change: a register, which may be short.


class GivenUp(Exception):
    """The search has passed its limit, or the target lacks what any form would need."""


@final
class Register:
    __slots__ = ("args", "bits", "cost", "data", "kind", "varies")

    kind: Literal["const", "load", "move", "op"]
    data: Any  # A value; an input and its first byte; the width of the lanes that move, and where from; or an op.
    args: tuple[Register, ...]
    bits: int
    cost: float
    varies: bool


Vector = tuple[Register, ...]


def cost_of(registers: Iterable[Register]) -> float:
    """What they share is counted once."""
    seen, total = set(registers), 0.0
    pending = list(seen)
    while pending:
        register = pending.pop()
        total += register.cost
        for arg in register.args:
            if arg not in seen:
                seen.add(arg)
                pending.append(arg)
    return round(total, 4)


def cheapest(options: Iterable[Vector | None]) -> Vector | None:
    found = [each for each in options if each]
    return min(found, key=cost_of) if found[1:] else next(iter(found), None)


class Registers:
    def __init__(self, target: Target, inputs: Sequence[Type], steady: Collection[int]) -> None:
        """The `steady` inputs are the same in each trip."""
        assert target.backend.simd
        self.target, self.simd, self.steady = target, target.backend.simd, steady
        self.bits, self.size = target.register_bits, target.register_bits // 8
        self.inputs, self.sizes = inputs, [-(-type.bits // 8) for type in inputs]
        self._made: dict[tuple[Any, ...], Register] = {}
        self._terms: dict[Register, Term] = {}

    def has(self, name: str) -> bool:
        intrinsic = OPS[name].intrinsic if name and self.target.has(name) else False
        return intrinsic is None or (isinstance(intrinsic, VectorIntrinsic) and self.bits in intrinsic.names)

    def price(self, key: str) -> float:
        return self.target.score(self.target.model.ops[key])

    def price_of(self, op: Op, *variants: str) -> float:
        return self.target.score(self.target.price(op, variants))

    def _make(self, kind: Any, data: Any, args: Vector, bits: int, cost: float) -> Register:
        if (new := self._made.get(key := (kind, data, args, bits))) is None:
            new = self._made[key] = Register()
            new.kind, new.data, new.args, new.bits = key
            new.varies = data[0] not in self.steady if kind == "load" else any(arg.varies for arg in args)
            new.cost = cost if new.varies else _HELD
        return new

    def constant(self, value: int) -> Register:
        return self._make("const", value, (), self.bits, 0)

    def of_lanes(self, values: Iterable[int], width: int) -> Register:
        return self.constant(sum((value & ones(width)) << lane * width for lane, value in enumerate(values)))

    def splat(self, value: int, width: int) -> Register:
        return self.of_lanes([value] * (self.bits // width), width)

    def load(self, input: int, start: int, size: int) -> Register:
        """One that straddles two cache lines takes twice as long."""
        return self._make(
            "load", (input, start), (), 8 * size, self.price("load") * (1 + bool(start % size) * size / _LINE)
        )

    def moved(self, args: Sequence[Register], picks: Sequence[int], unit: int, cost: float) -> Register:
        """`picks` numbers the bytes of the args, end to end. They move in lanes of `unit` bytes."""
        return self._make("move", (unit, tuple(picks)), tuple(args), 8 * len(picks), cost)

    def part(self, whole: Register, start: int, size: int) -> Register:
        if 8 * size == whole.bits:
            return whole
        if whole.kind == "load":
            return self.load(whole.data[0], whole.data[1] + start, size)
        return self.moved([whole], range(start, start + size), size, self.price("extract") if start else 0)

    def joined(self, parts: Sequence[Register]) -> Register:
        if len(parts) == 1:
            return parts[0]
        size = parts[0].bits // 8
        distinct = list(dict.fromkeys(parts))
        picks = [distinct.index(each) * size + byte for each in parts for byte in range(size)]
        return self.moved(distinct, picks, size, (len(distinct) - 1) * self.price("insert"))

    def applied(self, op: Op, *args: Register, cost: float | None = None) -> Register:
        bits = args[0].bits // op.operands[0].width * op.result.width
        return self._make("op", op, args, bits, self.price_of(op) if cost is None else cost)

    def plain(self, name: str, width: int, *args: Register) -> Register:
        return self.applied(op_on(name, integer(width)), *args)

    def instruction(self, name: str, *args: Register) -> Register:
        return self.applied(on_registers(name, self.bits), *args, cost=self.price(name))

    def shifted(self, name: str, width: int, x: Register, amounts: Sequence[int]) -> Register:
        if not any(amounts):
            return x
        op = op_on(name, integer(width))
        cost = self.price_of(op, "splat" if len(set(amounts)) == 1 else "const")
        return self.applied(op, x, self.of_lanes(amounts, width), cost=cost)

    def negated(self, condition: Register) -> Register:
        everything = self._make("const", ones(condition.bits), (), condition.bits, 0)
        return self.plain("xori", 1, condition, everything)

    def logic(self, name: str, a: Register, b: Register | int) -> Register:
        return self.plain(name, 8, a, self.constant(b) if isinstance(b, int) else b)

    def term(self, register: Register) -> Term:
        """A `bitcast` keeps each load and each move an op of its own."""
        pending = [register]
        while pending:
            if missing := [arg for arg in pending[-1].args if arg not in self._terms]:
                pending += missing
            else:
                top = pending.pop()
                self._terms[top] = self._terms.get(top) or self._term(top, [self._terms[arg] for arg in top.args])
        return self._terms[register]

    def _term(self, register: Register, args: list[Term]) -> Term:
        kind, data, bits = register.kind, register.data, register.bits
        if kind == "const":
            return const(data, bits)
        if kind == "op":
            term, row = lanewise(data, *args), OPS[data.name]
            return regroup(expanded([term])[0], integer(8)) if row.expand and not row.intrinsic else term
        if kind == "load":
            whole = variable(data[0], self.inputs[data[0]].bits)
            padded = concat(whole, const(0, -whole.bits % 8)) if whole.bits % 8 else whole
            return regroup(part(padded, 8 * data[1], bits), integer(min(bits, MAX_WIDTH)))
        unit, picks = data
        sources = [
            (source, start + bit, 8) for arg in args for source, start, size in pieces(arg) for bit in range(0, size, 8)
        ]
        return regroup(join(sources[pick] for pick in picks), integer(min(8 * unit, MAX_WIDTH)))
