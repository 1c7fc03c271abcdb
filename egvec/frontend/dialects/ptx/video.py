"""The meanings of PTX's SIMD video instructions, on two half-words or four bytes.

    vsub4.s32.s32.u32.sat d.b10, a.b0123, b, c

Each side picks its lanes from those of `a` and `b`, and extends them, so that the op is exact. The lanes of the mask,
here 1 and 0, are then put in place of those of `c`, or with `.add` are added to it.
"""

from functools import reduce

from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.ptx.integers import predicate, saturated
from egvec.frontend.dialects.ptx.registers import Operands, Table
from egvec.frontend.dialects.ptx.scalars import apply, compare, resized
from egvec.ir.terms import Term, concat, split_bits, take
from egvec.ir.types import WORD


class _Lanes:
    def __init__(self, operands: Operands, count: int, a_sign: str, b_sign: str) -> None:
        selectors = operands.take_selectors()
        a, b, self.rest = operands.read(WORD, WORD, WORD)
        self.count, self.width, self.wide = count, WORD // count, 2 * WORD // count
        self.mask = self._listed(selectors[0], 0)
        if selectors[3] or self.mask != sorted(set(self.mask)) or self.mask[-1] >= count:
            raise NotModelled
        self.a = self._picked(concat(a, b), self._listed(selectors[1], 0), a_sign)
        self.b = self._picked(concat(a, b), self._listed(selectors[2], count), b_sign)

    def _listed(self, selector: str, first: int) -> list[int]:
        """The lanes that it names, the lowest first. By default, a word's worth from `first`."""
        if selector and selector[0] != ("b" if self.count == 4 else "h"):
            raise NotModelled
        return [int(digit) for digit in selector[:0:-1]] or list(range(first, first + self.count))

    def _picked(self, both: Term, lanes: list[int], sign: str) -> Term:
        if len(lanes) != self.count or max(lanes) >= 2 * self.count:
            raise NotModelled
        return resized(take(both, lanes, self.width), self.wide, sign, self.count)

    def apply(self, name: str, *args: Term | int) -> Term:
        return apply(name, *args, width=self.wide)

    def merged(self, exact: Term) -> Term:
        both = concat(resized(exact, self.width, lanes=self.count), self.rest)
        return take(both, [lane + self.count * (lane not in self.mask) for lane in range(self.count)], self.width)

    def added(self, exact: Term, sign: str) -> Term:
        words = split_bits(resized(exact, WORD, sign, self.count), WORD)
        return reduce(lambda total, lane: apply("addi", total, words[lane]), self.mask, self.rest)


def _arithmetic(operands: Operands, name: str, count: str, sign: str, a_sign: str, b_sign: str, mode: str) -> Term:
    lanes = _Lanes(operands, int(count), a_sign, b_sign)
    if name == "absdiff":
        exact = lanes.apply("absi", lanes.apply("subi", lanes.a, lanes.b))
    elif name == "avrg":  # A half rounds away from zero.
        total = lanes.apply("addi", lanes.a, lanes.b)
        nudge = lanes.apply("addi", lanes.apply("shrsi", total, lanes.wide - 1), 1) if "s" in (a_sign, b_sign) else 1
        exact = lanes.apply("shrsi", lanes.apply("addi", total, nudge), 1)
    else:
        exact = lanes.apply(f"{name}si" if name in ("min", "max") else f"{name}i", lanes.a, lanes.b)
    if mode == ".add":
        return lanes.added(exact, "s")
    return lanes.merged(saturated(exact, lanes.wide, "s", sign, lanes.width) if mode else exact)


def _comparison(operands: Operands, count: str, a_sign: str, b_sign: str, test: str, adds: str) -> Term:
    lanes = _Lanes(operands, int(count), a_sign, b_sign)
    holds = compare(predicate(test, "s"), lanes.a, lanes.b, lanes.wide)
    return lanes.added(holds, "u") if adds else lanes.merged(holds)


TABLE: Table = {
    r"v(add|sub|avrg|absdiff|min|max)([24])\.([su])32\.([su])32\.([su])32(\.sat|\.add)?": _arithmetic,
    r"vset([24])\.([su])32\.([su])32\.(eq|ne|lt|le|gt|ge)(\.add)?": _comparison,
}
