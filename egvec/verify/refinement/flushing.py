"""Float ops where subnormals may be flushed: each may take a tiny operand for a zero, and give one for a tiny result.

Whether it does, and the zero's sign, are unspecified but for the kind of op and the value. So a form is proved only if
it meets subnormals just where the old one does. Most values cannot be tiny at all: an f16 times an integer is a
multiple of 2**-24, which is normal in f32. Such a value is passed on as it is, so that z3 need not find that out.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np

from egvec.ir.circuit import Circuit
from egvec.ir.numbers import to_reals
from egvec.ir.ops import op_on
from egvec.ir.subnormals import may_meet_subnormal
from egvec.ir.terms import Op
from egvec.ir.types import I1, Element, integer
from egvec.ir.wires import Wires, constant_value, constant_wires

_COPIES = ("select", "negf", "absf", "fence", "extf", "truncf", "minnumf", "maxnumf", "minimumf", "maximumf")


class Flushing:
    def __init__(self, circuit: Circuit, types: Collection[str]) -> None:
        self.circuit, self.types = circuit, types
        self._units: dict[tuple[Wires, Element], float] = {}  # Each finite value is a multiple of 2 to this power.

    def apply(self, op: Op, *operands: Wires) -> Wires:
        if not self.types or not (op.result.is_float or op.operands[0].is_float):
            return self.circuit.apply(op, *operands)
        flushes = may_meet_subnormal(op, self.types)
        read = [self._flushed(op, *each) for each in zip(operands, op.operands)] if flushes else operands
        result = self.circuit.apply(op, *read)
        if op.result.is_float:
            self._units[result, op.result] = max(self._unit(result, op.result), self._unit_of(op, operands))
        return self._flushed(op, result, op.result) if flushes else result

    def _flushed(self, op: Op, x: Wires, element: Element) -> Wires:
        """The least normal number counts as tiny, as a chip may flush a result before it rounds it up to that."""
        if element.name not in self.types or self._unit(x, element) > 1 - element.format.bias:
            return x
        apply, bits, size = self.circuit.apply, integer(element.width), (*x[:-1], 0)
        below = apply(op_on("subi", bits), size, constant_wires(1, bits.width))
        is_tiny = apply(op_on("cmpi", bits, "ult"), below, constant_wires(1 << element.format.mantissa, bits.width))
        does, sign = apply(Op("other", (element,), integer(2), ("flush", op.name)), x)
        zero = (0,) * (bits.width - 1) + (sign,)
        return apply(op_on("select", bits), apply(op_on("andi", I1), is_tiny, (does,)), zero, x)

    def _unit(self, x: Wires, element: Element) -> float:
        if (number := _constant(x, element)) is None:
            return self._units.get((x, element), -element.format.bias - element.format.mantissa)
        if not number or not math.isfinite(number):
            return math.inf
        numerator, denominator = number.as_integer_ratio()
        return (numerator & -numerator).bit_length() - denominator.bit_length()

    def _unit_of(self, op: Op, operands: Sequence[Wires]) -> float:
        """Rounding a multiple of a power of two gives another."""
        if op.name in ("sitofp", "uitofp"):
            return 0
        units = [self._unit(x, element) for x, element in zip(operands, op.operands) if element.is_float]
        if op.name in ("addf", "subf"):
            # To come near zero, the other operand must be over half of a constant, and so have at least half its ulp.
            constants = (number for x in operands if (number := _constant(x, op.result)) and math.isfinite(number))
            return max([min(units), *(math.frexp(number)[1] - op.result.format.mantissa - 2 for number in constants)])
        if op.name in ("mulf", "fma"):
            return min([units[0] + units[1], *units[2:]])
        return min(units) if op.name in _COPIES else -math.inf


def _constant(x: Wires, element: Element) -> float | None:
    bits = constant_value(x)
    return None if bits is None else float(to_reals(np.array([bits], np.uint64), element)[0])
