"""Puts bits into PTX's registers: predicates, and words of 16, 32 and 64 bits.

A register is an input of a term, so a value that lies in parts of several is plain wiring on them. No instruction is
made for that until an op needs the value in a register of its own.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from egvec.frontend.dialects.ptx.scalars import resized
from egvec.ir.terms import Term, concat, const, part, pieces, split_bits
from egvec.ir.types import WORD, ones

# Given an instruction's text, its operands and the sizes of its results, it gives the registers of those.
Emit = Callable[[str, Sequence[Term], Sequence[int]], list[Term]]
_HALF = WORD // 2


class Registers:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self.made: dict[object, list[Term]] = {}  # So that no instruction is written twice.
        self._filled: dict[Term, int] = {}  # Of a word whose other bits are 0.

    def instruction(self, mnemonic: str, bits: int, *operands: Term) -> Term:
        holes = ", ".join(f"${number}" for number in range(len(operands) + 1))
        return self.assembly(f"{mnemonic} {holes}", operands, [bits])[0]

    def assembly(self, text: str, operands: Sequence[Term], sizes: Sequence[int]) -> list[Term]:
        if (key := (text, *operands, *sizes)) not in self.made:
            self.made[key] = self._emit(text, operands, sizes)
        return self.made[key]

    def register(self, x: Term) -> Term:
        """A register of just that size, or a constant."""
        if x.kind in ("input", "const"):
            return x
        if x.bits == 1:
            return self.instruction("setp.ne.b32", 1, self.word(x, "u"), const(0, WORD))
        if x.bits == _HALF:
            [(source, start, _), *others] = pieces(x)
            if not others and source.bits == WORD and start % _HALF == 0:
                return self.assembly("mov.b32 {$0, $1}, $2", [source], [_HALF] * 2)[start // _HALF]
            return self.instruction("cvt.u16.u32", _HALF, self.word(x))
        if x.bits == WORD:
            return self.word(x)
        low, high = split_bits(x, WORD)
        if high is const(0, WORD):
            return self.instruction("cvt.u64.u32", x.bits, self.word(low))
        return self.assembly("mov.b64 $0, {$1, $2}", [self.word(low), self.word(high)], [x.bits])[0]

    def word(self, x: Term, sign: str = "") -> Term:
        """With those bits at its bottom. Above them is their sign, "s", or zeros, "u", or anything."""
        if x.kind == "const":
            return resized(x, WORD, sign)
        if sign == "s" and x.bits < WORD:
            return self._sign_extended(x)
        if x.bits == WORD and all(half.kind == "input" for half in split_bits(x, _HALF)):
            return self.assembly("mov.b32 $0, {$1, $2}", split_bits(x, _HALF), [WORD])[0]
        x = self._in_words(concat(x, const(0, WORD - x.bits)) if sign and x.bits < WORD else x)
        masks, constant, at = defaultdict[tuple[Term, int], int](int), 0, 0  # A mask for each word and distance.
        for source, start, length in pieces(x):
            if source.kind == "const":
                constant |= (source.data >> start & ones(length)) << at
            else:
                masks[source, at - start] |= ones(length) << at
            at += length
        if len(masks) + bool(constant) > 1 and all(start % 8 == length % 8 == 0 for _, start, length in pieces(x)):
            return self._permuted(x, constant)
        first, *others = [self._moved(*key, mask, ones(x.bits)) for key, mask in masks.items()]
        for other in others + [const(constant, WORD)] * bool(constant):
            first = self.instruction("or.b32", WORD, first, other)
        return first

    def _sign_extended(self, x: Term) -> Term:
        [(source, start, _), *others] = pieces(self._in_words(x))
        source, start = (self.word(x), 0) if others else (source, start)
        if start + x.bits == WORD:
            return self.instruction("shr.s32", WORD, source, const(start, WORD))
        if x.bits in (8, _HALF):
            moved = self.instruction("shr.u32", WORD, source, const(start, WORD)) if start else source
            return self.instruction(f"cvt.s32.s{x.bits}", WORD, moved)
        return self.instruction("bfe.s32", WORD, source, const(start, WORD), const(x.bits, WORD))

    def _in_words(self, x: Term) -> Term:
        """The same bits, from words and constants alone."""
        return concat(*(part(self._as_words(source), start, length) for source, start, length in pieces(x)))

    def _as_words(self, source: Term) -> Term:
        if source.kind == "const" or source.bits == WORD:
            return source
        if source.bits > WORD:
            return concat(*self.assembly("mov.b64 {$0, $1}, $2", [source], [WORD] * 2))
        if source.bits == 1:
            word = self.instruction("selp.b32", WORD, const(1, WORD), const(0, WORD), source)
        else:
            word = self.instruction("cvt.u32.u16", WORD, source)
        self._filled[word] = source.bits
        return part(word, 0, source.bits)

    def _moved(self, word: Term, distance: int, mask: int, wanted: int) -> Term:
        """Shifted left by that distance. Of the wanted bits, only those of the mask are left."""
        filled = ones(self._filled.get(word, WORD))
        filled = filled << distance if distance > 0 else filled >> -distance
        if distance:
            word = self.instruction("shl.b32" if distance > 0 else "shr.u32", WORD, word, const(abs(distance), WORD))
        return self.instruction("and.b32", WORD, word, const(mask, WORD)) if filled & wanted & ~mask else word

    def _permuted(self, x: Term, constant: int) -> Term:
        """One `prmt` for each word after the first."""
        places = defaultdict[Term, dict[int, int]](dict)  # For each word, which of its bytes goes where.
        for at, [(source, start, _)] in enumerate(map(pieces, split_bits(x, 8))):
            source, start = (const(constant, WORD), 8 * at) if source.kind == "const" else (source, start)
            places[source][at] = start // 8
        (result, codes), *others = places.items()
        for word, own in others or [(const(0, WORD), {})]:
            codes |= {at: 4 + byte for at, byte in own.items()}
            selector = sum(code << 4 * at for at, code in codes.items())
            result = self.instruction("prmt.b32", WORD, result, word, const(selector, WORD))
            codes = {at: at for at in codes}
        return result
