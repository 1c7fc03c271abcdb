"""Finds a clamp however it is spelled, so that a saturating pack can do it.

    x & ~0xFFFF ? ~x >> 31 : x >> 8       has the low byte of       min(max(x >> 8, 0), 255)

The expression is run as a function of one number, and a clamp is fitted to its values, piece by piece.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from egvec.ir.types import ones
from egvec.search.slp import scalars
from egvec.search.slp.scalars import Scalar, addends

Tree = tuple[Any, ...]  # A scalar's kind and data, with the trees under it.
_VARIABLE: Tree = ("variable", None)
_WIDEST, _DEEPEST, _MOST_PIECES, _SAMPLES = 60, 8, 8, 13


def as_clamp(x: Scalar, width: int) -> Scalar | None:
    """One with the same low bits."""
    chosen = x.args[0] if x.kind == "shift" else x
    if x.truth or x.kind not in ("select", "shift") or chosen.kind not in ("select", "min", "max"):
        return None
    variable = _compared(chosen)
    tree = _tree(x, variable, width, _DEEPEST) if variable.width <= _WIDEST else None
    if not (fit := tree and _fitted(tree, range(variable.low, variable.high + 1), width)):
        return None
    bias, amount, low, high = fit
    return scalars.clamp(scalars.shift(scalars.plus(variable, bias), amount), low, high)


def _is_simple(x: Scalar) -> bool:
    """Whether it is monotonic in its operands, once its own decision is known."""
    if x.kind == "op":
        return bool(x.data.name == "usubsat")
    if x.kind in ("sum", "less"):
        return sum(arg.kind != "const" for arg in x.args) == 1
    return x.kind in ("const", "wrap", "shift", "min", "max", "select")


def _compared(x: Scalar) -> Scalar:
    """The number that decides, from under all that is done to it alone."""
    varying = [arg for arg in x.args if arg.kind != "const"]
    if x.kind == "wrap" and x.args[0].high - x.args[0].low > ones(x.data[0]):
        [inner] = x.args
        whole, amount = (inner.args[0], inner.data) if inner.kind == "shift" else (inner, 0)
        return scalars.wrap(whole, x.data[0] + amount, True)
    return _compared(varying[0]) if _is_simple(x) and (x.kind == "select" or len(varying) == 1) else x


def _tree(x: Scalar, variable: Scalar, bits: int | None, depth: int) -> Tree | None:
    """None if it reads anything else. Only so many of its low bits count, or else the whole number does."""
    terms, rest = addends(x)
    is_wrap_idle = variable.kind == "wrap" and bits is not None and bits <= variable.data[0]
    for same in (variable, *variable.args[:is_wrap_idle]):
        if terms == addends(same)[0]:
            return "sum", ((1,), rest - addends(same)[1]), _VARIABLE
    if x.kind == variable.kind == "field":
        (wires, is_signed), whole = x.data, variable.data[0]
        start = whole.index(wires[0]) if wires[0] in whole else 0
        is_part = whole[start : start + len(wires)] == wires
        return ("wrap", (len(wires), is_signed), ("shift", start, _VARIABLE)) if is_part else None
    if not depth or not _is_simple(x):
        return None
    below = [_tree(arg, variable, _needed_by(x, bits), depth - 1) for arg in x.args]
    return (x.kind, x.data, *below) if all(below) else None


def _needed_by(x: Scalar, bits: int | None) -> int | None:
    """The low bits of its operands that so many of its own depend on."""
    if x.kind == "wrap":
        return min(x.data[0], bits or x.data[0])
    if x.kind == "shift" and bits:
        return bits + x.data
    return bits if x.kind in ("sum", "select") else None


def _run(tree: Tree, at: int) -> tuple[int, list[int]]:
    """Its value, and the decisions that led to that."""
    kind, data, *below = tree
    if kind == "variable":
        return at, []
    if kind == "select":
        holds, earlier = _run(below[0], at)
        value, later = _run(below[1 if holds else 2], at)
        return value, [*earlier, holds, *later]
    runs = [_run(each, at) for each in below]
    args, decisions = [value for value, _ in runs], [each for _, own in runs for each in own]
    [value] = scalars.values((kind, data), [[arg] for arg in args]) or [0]
    own = [args[0] - value] if kind == "wrap" else [args[0] < args[1]] if args[1:] else []
    return value, decisions + own


def _pieces(tree: Tree, domain: range) -> Iterator[range]:
    """In each, all decisions are the same."""
    while domain:
        size = _size_of_first_piece(tree, domain)
        yield domain[:size]
        domain = domain[size:]


def _size_of_first_piece(tree: Tree, domain: range) -> int:
    decisions = _run(tree, domain[0])[1]
    return bisect_left(domain, True, key=lambda at: _run(tree, at)[1] != decisions)


@lru_cache(maxsize=256)
def _fitted(tree: Tree, domain: range, width: int) -> tuple[int, int, int, int] | None:
    """The bias, the shift and the two limits. The first two steps of the staircase tell all but the last."""
    low = (_run(tree, domain[0])[0] + (1 << width - 1) & ones(width)) - (1 << width - 1)

    def height(at: int) -> int:
        return _run(tree, at)[0] - low & ones(width)

    first, second = (domain[0] + bisect_left(domain, level, key=height) for level in (1, 2))
    pieces = list(islice(_pieces(tree, domain), _MOST_PIECES))
    if not (first < second and second in domain and pieces[-1].stop == domain.stop):
        return None
    amount, high = (second - first).bit_length() - 1, low + height(domain[-1])
    bias = (low + 1 << amount) - first
    samples = (at for own in pieces for at in (*own[:2], *own[:: len(own) // _SAMPLES | 1], *own[-2:]))
    fits = all(low + height(at) == min(max(at + bias >> amount, low), high) for at in samples)
    return (bias, amount, low, high) if fits else None
