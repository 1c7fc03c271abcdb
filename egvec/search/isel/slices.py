"""Cuts wide values into slices: groups of words that have work in common, each as a small program of its own.

Inputs are numbered in order of use, so slices that differ only in the registers that they read are equal terms.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from egvec.ir.arith import BITWISE, SHIFTS
from egvec.ir.terms import Piece, Term, join, lanewise, pieces, split_pieces, variable, walk
from egvec.ir.types import WORD

_MAX_WORDS, _SHARE = 32, 8  # A larger group is only loosely tied, and is dealt out this many words at a time.
_BROADCAST = 4  # Bits that one kind of op reads this often are shared by many slices, and do not tie them together.

Atom = tuple[Term, int]  # A lane of an op, or a word of an input or of a result.


class Slice(NamedTuple):
    roots: tuple[Term, ...]
    inputs: list[tuple[Term, list[int]]]  # Input n of the roots is these words of the nth term.
    outputs: dict[Term, list[int]]  # Root n is these words of the nth value.
    work: int  # How many atoms it has.


def slices(values: Sequence[Term], stages: Mapping[Term, int]) -> list[Slice]:
    """The values hold only lanewise ops and data movement. Those of different stages are never in one slice."""
    slicer = _Slicer(values)
    by_stage = defaultdict(list)
    for value in values:
        by_stage[stages[value]].append(value)
    groups = [group for own in by_stage.values() for group in slicer.groups(own)]
    sizes = [len(group) if len(group) <= _MAX_WORDS else _SHARE for group in groups]
    return [slicer.slice(own[at : at + size]) for own, size in zip(groups, sizes) for at in range(0, len(own), size)]


def word_pieces(term: Term, words: Iterable[int]) -> list[Piece]:
    return [(term, word * WORD, min(WORD, term.bits - word * WORD)) for word in words]


def _size(source: Term) -> int:
    return source.data.result.width if source.kind == "lanewise" else WORD


def _atoms(parts: Iterable[Piece]) -> Iterator[Atom]:
    for source, start, length in parts:
        if source.kind in ("lanewise", "input"):
            size = _size(source)
            yield from ((source, index) for index in range(start // size, (start + length - 1) // size + 1))


def _variable_pieces(term: Term) -> list[Piece]:
    return [piece for piece in pieces(term) if piece[0].kind != "const"]


def _lanes_in_a_register(source: Term) -> int:
    elements = (*source.data.operands, source.data.result) if source.kind == "lanewise" else ()
    return max(1, WORD >> (min((e.width for e in elements if e.width > 1), default=WORD) - 1).bit_length())


class _Slicer:
    def __init__(self, values: Sequence[Term]) -> None:
        terms = [term for term in walk(values) if term.kind in ("lanewise", "input")]
        self.order = {term: position for position, term in enumerate(terms)}
        self.packing = {term: _lanes_in_a_register(term) for term in terms}
        self.words = {value: split_pieces(value, WORD) for value in values}
        self.operands: dict[Term, list[list[list[Piece]]]] = {}  # Of each op: by operand, and then by lane.
        self.ties: dict[Term, list[list[list[Piece]]]] = {}  # Those operands that are not broadcasts.
        reads = Counter((term.data, piece) for term in terms for arg in term.args for piece in _variable_pieces(arg))
        for term in (term for term in terms if term.args):
            own = self.operands[term] = [split_pieces(arg, e.width) for arg, e in zip(term.args, term.data.operands)]
            # A word that is repeated to be shifted or masked is being unpacked, which is work in common.
            unpacked = term.args[:1] if term.data.name in SHIFTS else term.args * (term.data.name in BITWISE)
            self.ties[term] = [
                lanes
                for arg, lanes in zip(term.args, own)
                if all(
                    reads[term.data, piece] < (WORD + 1 if arg in unpacked else _BROADCAST)
                    for piece in _variable_pieces(arg)
                )
            ]

    def groups(self, values: Sequence[Term]) -> list[list[Atom]]:
        """The words of the values, joined wherever two of them need lanes that would share a register."""
        words = [(value, word) for value in values for word in range(len(self.words[value]))]
        leader, seen = list(range(len(words))), set()
        first_user: dict[object, int] = {}

        def lead(number: int) -> int:
            while leader[number] != number:
                leader[number] = leader[leader[number]]
                number = leader[number]
            return number

        def share(number: int, register: object) -> None:
            leader[lead(first_user.setdefault(register, number))] = lead(number)

        narrow: Counter[int] = Counter()
        for number, (value, word) in enumerate(words):
            if value.bits < WORD:  # Such results may be computed side by side.
                share(number, (value.bits, narrow[value.bits] // (WORD // value.bits)))
                narrow[value.bits] += 1
            pending = list(_atoms(self.words[value][word]))
            while pending:
                source, index = atom = pending.pop()
                share(number, (source, index // self.packing[source]))
                if atom not in seen:
                    seen.add(atom)
                    for lanes in self.ties.get(source, ()):
                        pending += _atoms(lanes[index])
        groups = defaultdict(list)
        for number, atom in enumerate(words):
            groups[lead(number)].append(atom)
        return list(groups.values())

    def slice(self, words: Sequence[Atom]) -> Slice:
        outputs, needed = defaultdict(list), defaultdict[Term, set[int]](set)
        pending: list[Atom] = []
        for value, word in words:
            outputs[value].append(word)
            pending += _atoms(self.words[value][word])
        while pending:
            source, index = pending.pop()
            if index not in needed[source]:
                needed[source].add(index)
                for lanes in self.operands.get(source, ()):
                    pending += _atoms(lanes[index])

        places = {source: {index: at for at, index in enumerate(sorted(own))} for source, own in needed.items()}
        inputs = {source: list(own) for source, own in places.items() if source.kind == "input"}
        built = {
            source: variable(number, sum(length for _, _, length in word_pieces(source, own)))
            for number, (source, own) in enumerate(inputs.items())
        }

        def moved(source: Term, start: int, length: int) -> Piece:
            if source not in built:
                return source, start, length
            index, offset = divmod(start, _size(source))
            return built[source], places[source][index] * _size(source) + offset, length

        def joined(parts: list[list[Piece]], wanted: Iterable[int]) -> Term:
            return join(moved(*piece) for index in wanted for piece in parts[index])

        for source in sorted(needed.keys() - inputs.keys(), key=self.order.__getitem__):
            built[source] = lanewise(source.data, *(joined(lanes, places[source]) for lanes in self.operands[source]))
        roots = tuple(joined(self.words[value], own) for value, own in outputs.items())
        return Slice(roots, list(inputs.items()), dict(outputs), sum(map(len, needed.values())))
