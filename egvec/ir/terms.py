"""Terms: one immutable, hash-consed node type. A value is a flat string of bits, with lane 0 lowest."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from weakref import ref

from egvec.ir.types import Element, Type, ones

if TYPE_CHECKING:
    from egvec.ir.folds import Fold

Kind = Literal["input", "const", "poison", "gather", "concat", "lanewise", "composite"]
_MOVES, _LITERALS = ("gather", "concat"), ("const", "poison")


class Op(NamedTuple):
    """A lanewise op at its types. `name` is its row in the table of ops."""

    name: str
    operands: tuple[Element, ...]
    result: Element
    params: tuple[Any, ...] = ()
    flags: tuple[str, ...] = ()


class Map(NamedTuple):
    """Which bits a gather takes: runs of (first bit, length), with neighbours joined so that equal maps are equal."""

    runs: tuple[tuple[int, int], ...]

    @staticmethod
    def of_runs(runs: Iterable[tuple[int, int]]) -> Map:
        joined: list[tuple[int, int]] = []
        end = -1
        for start, length in runs:
            if start == end:
                joined[-1] = (joined[-1][0], joined[-1][1] + length)
            else:
                joined.append((start, length))
            end = start + length
        return Map(tuple(joined))

    @staticmethod
    def of_lanes(lanes: Iterable[int], width: int) -> Map:
        return Map.of_runs((lane * width, width) for lane in lanes)

    @property
    def bits(self) -> int:
        return sum(length for _, length in self.runs)

    @property
    def width(self) -> int:
        """The widest lanes that this map moves whole."""
        return math.gcd(*(number for run in self.runs for number in run))

    def lanes(self, width: int) -> list[int] | None:
        """The source lane of each result lane, or None if the map cuts lanes of that width."""
        if self.width % width:
            return None
        return [lane for start, length in self.runs for lane in range(start // width, (start + length) // width)]

    def then(self, outer: Map) -> Map:
        """The map of a gather by `outer` from a gather by this one."""
        cuts = _cut(list(accumulate((length for _, length in self.runs), initial=0)), outer.runs)
        return Map.of_runs((self.runs[index][0] + start, length) for index, start, length in cuts)


class Composite(NamedTuple):
    """An MLIR op that mixes lanes, such as a reduction. It is written back as it was; `body` is its meaning."""

    name: str
    attributes: tuple[tuple[str, str], ...]
    operands: tuple[Type, ...]
    result: Type
    body: Term
    fold: Fold


class _Entry(ref["Term"]):
    """The table of terms holds each only as long as something else does."""

    __slots__ = ("key",)
    key: tuple[Any, ...]


_terms: dict[tuple[Any, ...], _Entry] = {}


def _forget(entry: _Entry, terms: dict[tuple[Any, ...], _Entry] = _terms) -> None:
    if terms.get(entry.key) is entry:
        del terms[entry.key]


class Term:
    """Equal terms are one object. Build them with the functions below."""

    __slots__ = ("__weakref__", "args", "bits", "data", "kind", "layout")

    kind: Kind
    data: Any  # An input's number, a constant's value, a Map, an Op or a Composite.
    args: tuple[Term, ...]
    bits: int
    layout: tuple[Sequence[Piece], list[int]] | None  # Of data movement, once asked for: its pieces, and their starts.

    def __new__(cls, kind: Kind, data: Any, args: tuple[Term, ...], bits: int) -> Term:
        key = (kind, data, args, bits)
        entry = _terms.get(key)
        if entry is None or (term := entry()) is None:
            term = object.__new__(cls)
            term.kind, term.data, term.args, term.bits = key
            term.layout = None
            entry = _terms[key] = _Entry(term, _forget)
            entry.key = key
        return term

    def __repr__(self) -> str:
        detail = self.data.name if self.kind in ("lanewise", "composite") else self.data
        return f"<{self.kind} {detail}, {self.bits} bits>"

    @property
    def lanes(self) -> int:
        """How many lanes a lanewise term has."""
        return self.bits // self.data.result.width


Piece = tuple[Term, int, int]  # A source, its first bit, and a length.


def variable(number: int, bits: int) -> Term:
    return Term("input", number, (), bits)


def const(value: int, bits: int) -> Term:
    return Term("const", value & ones(bits), (), bits)


def const_lanes(values: Sequence[int], width: int) -> Term:
    return const(sum((value & ones(width)) << index * width for index, value in enumerate(values)), len(values) * width)


def splat(value: int, width: int, lanes: int) -> Term:
    return const((value & ones(width)) * (ones(width * lanes) // ones(width)), width * lanes)


def lanes_of(constant: Term, width: int) -> list[int]:
    return [constant.data >> low & ones(width) for low in range(0, constant.bits, width)]


def poison(bits: int) -> Term:
    return Term("poison", None, (), bits)


def lanewise(op: Op, *args: Term) -> Term:
    lanes = args[0].bits // op.operands[0].width
    assert [arg.bits for arg in args] == [lanes * element.width for element in op.operands], (op, args)
    return Term("lanewise", op, args, lanes * op.result.width)


def composite(whole: Composite, *args: Term) -> Term:
    return Term("composite", whole, args, whole.result.bits)


def gather(source: Term, moves: Map) -> Term:
    return join(_cut_term(source, moves.runs))


def take(source: Term, lanes: Iterable[int], width: int) -> Term:
    return gather(source, Map.of_lanes(lanes, width))


def part(source: Term, start: int, length: int) -> Term:
    return gather(source, Map(((start, length),)))


def concat(*parts: Term) -> Term:
    return join(piece for term in parts for piece in pieces(term))


def split_bits(term: Term, size: int) -> list[Term]:
    """The term in parts of `size` bits, the lowest first. The last may be shorter."""
    return [term] if term.bits <= size else [join(part) for part in split_pieces(term, size)]


def split_pieces(term: Term, size: int) -> list[list[Piece]]:
    runs = [(low, min(size, term.bits - low)) for low in range(0, term.bits, size)]
    parts: list[list[Piece]] = []
    filled = 0
    for piece in _cut_term(term, runs):
        if filled % size == 0:
            parts.append([])
        parts[-1].append(piece)
        filled += piece[2]
    return parts


def split_lanes(term: Term, lanes: int) -> list[Term]:
    """A lanewise term as ops of at most that many lanes."""
    if term.lanes <= lanes:
        return [term]
    operands = [split_bits(arg, lanes * element.width) for arg, element in zip(term.args, term.data.operands)]
    return [lanewise(term.data, *args) for args in zip(*operands)]


def pieces(term: Term) -> Sequence[Piece]:
    """A term as pieces of terms that are not themselves data movement."""
    return _layout(term)[0] if term.kind in _MOVES else [(term, 0, term.bits)]


def _layout(moved: Term) -> tuple[Sequence[Piece], list[int]]:
    if moved.layout is None:
        if moved.kind == "gather":
            parts = _cut_term(moved.args[0], moved.data.runs)
        else:
            parts = [piece for arg in moved.args for piece in pieces(arg)]
        moved.layout = parts, list(accumulate([length for _, _, length in parts], initial=0))
    return moved.layout


def join(parts: Iterable[Piece]) -> Term:
    """The normal form of data movement: at most one gather, from one concat of distinct sources in order of use."""
    parts = list(parts)
    if len(parts) == 1:
        source, start, length = parts[0]
        if source.kind not in _LITERALS:
            return source if length == source.bits else Term("gather", Map(((start, length),)), (source,), length)
        return const(source.data >> start, length) if source.kind == "const" else poison(length)
    if any(source.kind in _LITERALS for source, _, _ in parts):
        parts = _with_literals_merged(parts)
    offsets: dict[Term, int] = {}
    bits = 0
    for source, _, _ in parts:
        if source not in offsets:
            offsets[source] = bits
            bits += source.bits
    whole = parts[0][0] if len(offsets) == 1 else Term("concat", None, tuple(offsets), bits)
    moves = Map.of_runs([(offsets[source] + start, length) for source, start, length in parts])
    return whole if moves.runs == ((0, bits),) else Term("gather", moves, (whole,), moves.bits)


def _with_literals_merged(parts: Sequence[Piece]) -> list[Piece]:
    """All constant pieces become one source, and so do all poison pieces."""
    sizes, value, placed = {"const": 0, "poison": 0}, 0, []
    for source, start, length in parts:
        if source.kind in sizes:
            if source.kind == "const":
                value |= (source.data >> start & ones(length)) << sizes["const"]
            start = sizes[source.kind]
            sizes[source.kind] += length
        placed.append((source, start, length))
    merged = {"const": const(value, sizes["const"]), "poison": poison(sizes["poison"])}
    return [(merged.get(source.kind, source), start, length) for source, start, length in placed]


def _cut(starts: Sequence[int], runs: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
    """Runs over blocks laid end to end, as (block, first bit within it, length)."""
    for start, length in runs:
        index = bisect_right(starts, start) - 1
        while length:
            taken = min(length, starts[index + 1] - start)
            yield index, start - starts[index], taken
            index, start, length = index + 1, start + taken, length - taken


def _cut_term(term: Term, runs: Iterable[tuple[int, int]]) -> list[Piece]:
    if term.kind not in _MOVES:
        return [(term, start, length) for start, length in runs]
    blocks, starts = _layout(term)
    return [(blocks[index][0], blocks[index][1] + start, length) for index, start, length in _cut(starts, runs)]


def rebuild(term: Term, args: Sequence[Term]) -> Term:
    """The same node over other arguments of the same sizes."""
    if term.kind == "gather":
        return gather(args[0], term.data)
    return concat(*args) if term.kind == "concat" else Term(term.kind, term.data, tuple(args), term.bits)


def walk(roots: Iterable[Term], stop: Callable[[Term], bool] | None = None) -> list[Term]:
    """Every term under the roots, once, with arguments before their users. It does not look under `stop`."""
    order: dict[Term, None] = {}
    stack: list[tuple[Term | None, Iterator[Term]]] = [(None, iter(roots))]
    while stack:
        for term in stack[-1][1]:
            if term not in order:
                if not (stop and stop(term)) and term.args:
                    stack.append((term, iter(term.args)))
                    break
                order[term] = None
        else:
            if user := stack.pop()[0]:
                order[user] = None
    return list(order)


def transform(roots: Sequence[Term], change: Callable[[Term], Term]) -> list[Term]:
    """The roots, with `change` applied to every term after its arguments."""
    done: dict[Term, Term] = {}
    for term in walk(roots):
        args = tuple([done[arg] for arg in term.args])
        done[term] = change(term if args == term.args else rebuild(term, args))
    return [done[root] for root in roots]


def substitute(body: Term, args: Sequence[Term]) -> Term:
    """`body` with its inputs replaced by `args`."""
    if body.kind == "input":
        return args[body.data]
    done: dict[Term, Term] = {}
    for term in walk([body]):
        done[term] = args[term.data] if term.kind == "input" else rebuild(term, [done[arg] for arg in term.args])
    return done[body]


def regrouped(terms: Sequence[Term], types: Sequence[Type]) -> list[Term]:
    """The bits of the terms, end to end, cut into values of those types."""
    whole = concat(*terms)
    starts = accumulate((type.bits for type in types), initial=0)
    return [part(whole, start, type.bits) for start, type in zip(starts, types)]
