"""An instruction as C. One on vectors works on whole registers where that compiles well, or else by lanes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.ops import OPS
from egvec.ir.types import F16, F32, I1, I64, Type, integer, ones
from egvec.target.simd import CHUNK
from egvec.tools.cpp.cpu import moves, scalars
from egvec.tools.cpp.cpu.isa import Isa
from egvec.tools.cpp.cpu.values import Instruction, Layout, Value, c_type, frozen
from egvec.tools.cpp.pure import LeftOut

ROWS = {
    name: (row.intrinsic, bits)
    for row in OPS.values()
    if isinstance(row.intrinsic, VectorIntrinsic)
    for each in (row.intrinsic, replace(row.intrinsic, name=row.intrinsic.also_read))
    for bits, name in each.names.items()
}
_REDUCTION = "llvm.vector.reduce."


def _each(operation: Callable[..., str], kind: str, *operands: Value) -> Iterable[str]:
    return map(operation, *(operand.viewed(kind) for operand in operands))


def _infix(symbol: str, kind: str, a: Value, b: Value) -> Iterable[str]:
    return _each(f"({{}} {symbol} {{}})".format, kind, a, b)


def _splat(like: Value, bits: int) -> Value:
    return like.layout.constant([bits] * like.type.lanes)


@dataclass(frozen=True)
class Lowering:
    isa: Isa
    # The instruction that made a value, if it has one of those opcodes. It is then taken as a part of its user.
    made_by: Callable[[Value, Sequence[str]], Instruction | None]

    def lowered(self, instruction: Instruction) -> Value:
        opcode, operands, result, predicate, _ = instruction
        if opcode == "llvm.fma":
            self.isa.needs(self.isa.fused)
        if found := self._moved(instruction) or (result.bits and self._on_registers(instruction)):
            return found
        rows = (each.lanes if each.layout.bits else each.lanes * result.type.lanes for each in operands)
        source, element = operands[0].type.element, result.type.element
        return result.of_lanes([scalars.scalar(opcode, lanes, source, element, predicate) for lanes in zip(*rows)])

    def _moved(self, instruction: Instruction) -> Value | None:
        opcode, operands, result, _, mask = instruction
        first = operands[0]
        if opcode == "bitcast":
            return moves.bitcast(first, result)
        if opcode == "shufflevector":
            made = self.made_by(first, ["insertelement"]) if set(mask) <= {0, -1} else None
            if made and made.operands[2].constant == (0,):
                return result.of_lanes(made.operands[1].lanes * len(mask))
            return moves.shuffled(self.isa, list(map(self._if_zero, operands)), mask, result)
        if opcode == "insertelement":
            return self._inserted(instruction)
        if opcode == "extractelement":
            index, lanes = operands[1], first.lanes
            if index.constant:
                return result.of_lanes([lanes[index.constant[0] % len(lanes)]])
            choices = "".join(f"{index.lane(0)} == {at} ? {lane} : " for at, lane in enumerate(lanes[:-1]))
            return result.of_lanes([f"({choices}{lanes[-1]})"])
        return self._reduced(opcode.removeprefix(_REDUCTION), first, result) if opcode.startswith(_REDUCTION) else None

    def _if_zero(self, value: Value) -> Value:
        """Zeros may come as a shuffle of fewer zeros."""
        made = self.made_by(value, ["shufflevector"])
        return _splat(value, 0) if made and all(each.splat == 0 for each in made.operands) else value

    def _inserted(self, instruction: Instruction) -> Value:
        """A chain of inserts into a constant is written as one list of lanes."""
        (whole, scalar, index), result = instruction.operands, instruction.result
        if not index.constant:
            choices = (f"({index.lane(0)} == {at} ? {scalar.lane(0)} : {old})" for at, old in enumerate(whole.lanes))
            return result.of_lanes(list(choices))
        new, base = {index.constant[0]: scalar.lane(0)}, whole
        while (made := self.made_by(base, ["insertelement"])) and made.operands[2].constant:
            base, new = made.operands[0], {made.operands[2].constant[0]: made.operands[1].lane(0)} | new
        count = whole.type.lanes
        if base.constant:  # GCC may put a list of more than 128 bits together in memory.
            chunks = result._replace(widest=CHUNK).of_lanes([new.get(at, old) for at, old in enumerate(base.lanes)])
            return moves.shuffled(self.isa, [chunks], range(count), result)
        mask = [at + count * (at == index.constant[0]) for at in range(count)]
        return moves.shuffled(self.isa, [whole, result.of_lanes(scalar.lanes * count)], mask, result)

    def _reduced(self, kind: str, value: Value, result: Layout) -> Value:
        opcode, element = f"llvm.{kind}" if f"llvm.{kind}" in scalars.EXTREMES else kind, result.type.element
        if element.is_float:
            raise LeftOut(f"it has {_REDUCTION}{kind}")
        while value.layout.is_exact and value.type.lanes % 4 == 0:
            count = value.type.lanes // 2
            half = value.layout._replace(type=Type(element, (count,)))
            halves = [moves.shuffled(self.isa, [value], range(at, at + count), half) for at in (0, count)]
            value = self.lowered(Instruction(opcode, halves, half))
        return result.of_lanes([reduce(lambda a, b: scalars.scalar(opcode, [a, b], element, element), value.lanes)])

    def _on_registers(self, instruction: Instruction) -> Value | None:
        opcode, operands, result, *_ = instruction
        if opcode in ROWS:
            if any(len(each.parts) > 1 for each in operands):
                raise LeftOut(f"it has {opcode}, whose registers are wider than the target's")
            return result.holding([self.isa.row(*ROWS[opcode], [each.parts[0] for each in operands])])
        if opcode == "freeze":
            return moves.resized(self.isa, operands[0], result.width)
        if opcode in scalars.BITWISE:
            a, b = (moves.resized(self.isa, each, result.width) for each in operands)
            return result.holding(_infix(scalars.BITWISE[opcode], "u", a, b))
        if opcode == "select":
            return self._selected(operands[0], *(moves.resized(self.isa, each, result.width) for each in operands[1:]))
        first = operands[0]
        if first.layout.is_mask and opcode in ("sext", "zext") and result.is_exact:
            mask = moves.resized(self.isa, first, result.width)
            return result.holding(mask.parts if opcode == "sext" else (f"(-{part})" for part in mask.parts))
        if not first.layout.is_exact or not (result.is_exact or opcode in ("icmp", "fcmp")):
            return None
        if first.type.element != result.type.element and not result.is_mask:
            return self._converted(opcode, first, result)
        if first.type.element == F16:
            return None
        parts = self._on_floats(instruction) if first.type.element.is_float else self._on_integers(instruction)
        return result.holding(parts) if parts else self._by_intrinsic(instruction)

    def _selected(self, condition: Value, a: Value, b: Value) -> Value:
        if not condition.layout.bits:
            everywhere = a.layout._replace(type=Type(I1, a.type.shape))
            condition = everywhere.of_lanes(condition.lanes * a.type.lanes)
        mask = moves.resized(self.isa, condition, a.layout.width)
        return a.layout.holding(_each("(({0} & {1}) | (~{0} & {2}))".format, "u", mask, a, b))

    def _converted(self, opcode: str, value: Value, result: Layout) -> Value | None:
        def converted(x: Value, old: str, new: str) -> Value:
            type = c_type(new, x.layout.width, x.layout.bits)
            parts = (f"__builtin_convertvector({part}, {type})" for part in x.viewed(old))
            if new == "f":
                return result.holding(parts)
            whole = x.layout._replace(type=Type(integer(x.layout.width), x.type.shape))
            return whole.holding(frozen(type, self.isa.constraint, part) for part in parts)

        source, element = value.type.element, result.type.element
        if opcode in ("zext", "sext", "trunc") or (opcode, source, element) == ("fpext", F16, F32):
            return result.holding(moves.resized(self.isa, value, result.width, opcode[0].replace("z", "u")).parts)
        if opcode in ("sitofp", "uitofp") and element != F16 and source.width <= element.width:
            sign = opcode[0] if source.width == element.width else "s"
            return converted(moves.resized(self.isa, value, result.width, opcode[0]), sign, "f")
        if opcode in ("fptosi", "fptoui") and source != F16 and source.width >= element.width:
            sign = opcode[4] if source.width == element.width else "s"
            return result.holding(moves.resized(self.isa, converted(value, "f", sign), result.width).parts)
        return None

    def _on_floats(self, instruction: Instruction) -> Iterable[str] | None:
        opcode, operands, _, predicate, _ = instruction
        first, top = operands[0], 1 << operands[0].layout.width - 1
        if opcode in scalars.ON_FLOATS:
            return _infix(scalars.ON_FLOATS[opcode], "f", *operands)
        if opcode == "fcmp":
            return _each(lambda a, b: scalars.float_comparison(predicate, a, b, "~"), "f", *operands)
        if opcode == "fneg":
            return _each("(-{})".format, "f", first)
        if opcode == "llvm.fabs":
            return _infix("&", "u", first, _splat(first, top - 1))
        if opcode == "llvm.copysign":
            return _each("(({0} & ~{2}) | ({1} & {2}))".format, "u", *operands, _splat(first, top))
        return None

    def _on_integers(self, instruction: Instruction) -> Iterable[str] | None:
        opcode, operands, result, predicate, _ = instruction
        if opcode == "mul" and result.type.element == I64:
            for sign in "su":
                if (a := self._low_half(operands[0], sign)) and (b := self._low_half(operands[1], sign)):
                    return _each(lambda x, y: self.isa.low_product(x, y, sign, result.bits), "u", a, b)  # noqa: B023
        if opcode in scalars.WRAPPING:
            return _infix(scalars.WRAPPING[opcode], "u", *operands)
        if opcode == "icmp":
            return _infix(scalars.RELATIONS[predicate[-2:]], "s" if predicate[0] == "s" else "u", *operands)
        if opcode not in scalars.SHIFTS:
            return None
        (kind, symbol), (x, amount), most = scalars.SHIFTS[opcode], operands, result.width - 1
        if amount.splat is not None and result.width == 8 and kind == "u" and not self.isa.shifts_bytes:
            count, pairs = amount.splat & most, c_type("u", 16, result.bits)
            shifted = result.holding(f"(({pairs}){part} {symbol} {count})" for part in x.parts)
            return _infix("&", "u", shifted, _splat(x, 255 << count & 255 if opcode == "shl" else 255 >> count))
        if amount.splat is not None:
            return _each(f"({{}} {symbol} {amount.splat & most})".format, kind, x)
        if amount.constant and opcode == "shl" and result.width == 16:  # AVX2 has no such shift.
            return _infix("*", "u", x, result.constant([1 << (each & most) for each in amount.constant]))
        return _infix(symbol, kind, x, result.holding(_each(f"({{}} & {most})".format, "u", amount)))

    def _low_half(self, value: Value, sign: str) -> Value | None:
        """If its lanes are 32-bit numbers of that sign, a value with those in its low halves."""
        least = -(1 << 31) if sign == "s" else 0
        if value.constant:
            return value if all((lane - least) % (1 << 64) < 1 << 32 for lane in value.constant) else None
        if not (made := self.made_by(value, ["sext", "ashr"] if sign == "s" else ["zext", "lshr", "and"])):
            return None
        x, last = made.operands[0], made.operands[-1]
        if made.opcode in ("sext", "zext"):
            return value if x.layout.width <= 32 else None
        if made.opcode == "and":
            return x if last.splat == ones(32) else value if last.constant and max(last.constant) <= ones(32) else None
        if last.splat != 32:
            return value if last.splat and last.splat > 32 else None
        if (inner := self.made_by(x, ["shl"])) and inner.operands[1].splat == 32:
            return inner.operands[0]
        return x.layout.holding(_each("({} >> 32)".format, "u", x))

    def _by_intrinsic(self, instruction: Instruction) -> Value | None:
        opcode, operands, result, *_ = instruction
        rows = zip(*(each.parts for each in operands if each.layout.bits))
        parts = [self.isa.lanewise(opcode, result.type.element, result.bits, row) for row in rows]
        if all(parts):
            return result.holding(filter(None, parts))
        if opcode not in scalars.EXTREMES:
            return None
        mask = result._replace(type=Type(I1, result.type.shape))
        return self._selected(self.lowered(Instruction("icmp", operands, mask, scalars.EXTREMES[opcode])), *operands)
