"""What egglog holds of an e-graph, and the rows in which it is told.

A node has its op's spelling and types, so a pattern matches only at the types that it names. The analyses are
functions with a merge, so a guard on them is part of a rule's query, which egglog tries again when more is known. Rows
go in through the relation `edit`, which loads 25 times faster than commands parse.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

from egvec.analysis.facts import Facts
from egvec.ir.terms import Map, Op, Term, lanes_of
from egvec.ir.types import FLOATS, MAX_WIDTH, Element, integer, ones, parse_element
from egvec.search.rewrite.helpers import HELPERS, NAMED

MAX_ARITY = 4
LARGEST = 1 << 62  # egglog's numbers are i64, so an unsigned bound goes no higher.
COLUMNS = 10  # The numbers of an `edit`.
TYPE_STEP = 128  # A type is its width, and for a float so many times its place among the floats.
_ELEMENTS = [*map(integer, range(1, MAX_WIDTH + 1)), *filter(None, map(parse_element, FLOATS))]
_SPELLINGS = {(named.row, named.params): spelling for spelling, named in NAMED.items()}

Row = tuple[object, ...]  # The name of an edit, a word, and up to `COLUMNS` numbers.

# Of each class, with how two values merge.
_OF_A_CLASS = {"size": "min", "is-constant": "max", "poison": "min", "frequency": "min"}
# Of each class at each lane width at which it is made or read. `may-be-set` has the bits that are not known to be 0.
_OF_LANES = {"unsigned-low": "max", "unsigned-high": "min", "signed-low": "max", "signed-high": "min"}
_OF_LANES |= {"unsigned-bits": "min", "signed-bits": "min", "may-be-set": "&", "repeats": "max"}


@cache
def predicates(kind: str) -> list[str]:
    """The helpers that only say yes or no of one op, or of one type."""
    return [name for name, helper in HELPERS.items() if helper.parameters == (kind,) and helper.result == "truth"]


def type_code(element: Element) -> int:
    return element.width + (TYPE_STEP * (1 + list(FLOATS).index(element.name)) if element.is_float else 0)


def declarations() -> Iterator[str]:
    ops = " ".join(f"(op{arity} String i64 i64 i64{' V' * arity})" for arity in range(1, MAX_ARITY + 1))
    yield f"(datatype V (class i64) (const i64) (gather i64 V) (concat V V) {ops})"
    yield f"(relation edit (String String{' i64' * COLUMNS}))"
    yield "(ruleset apply)"
    yield from (f"(function {name} (V) i64 :merge ({merge} old new))" for name, merge in _OF_A_CLASS.items())
    yield from (f"(function {name} (V i64) i64 :merge ({merge} old new))" for name, merge in _OF_LANES.items())
    yield "(relation is (String i64))"  # A predicate holds of the type, of the op with that number, or of the target.
    yield "(relation lanes (i64 i64 i64 i64 i64))"  # See `constant_row`.
    yield "(relation moves (i64 i64 i64 i64 i64 i64 i64 i64))"  # See `map_row`.

    yield _on_edit("union", "(union (class n0) (class n1))")
    yield _on_edit("is", "(is word n0)")
    yield _on_edit("lanes", "(lanes n0 n1 n2 n3 n4)")
    yield _on_edit("moves", "(moves n0 n1 n2 n3 n4 n5 n6 n7)")
    yield _on_edit("class", " ".join(f"(set ({name} (class n0)) n{n})" for n, name in enumerate(_OF_A_CLASS, 1)))
    yield _on_edit("known", " ".join(f"(set ({name} (class n0) n1) n{n})" for n, name in enumerate(_OF_LANES, 2)))
    nodes = {"const": "(const n1)", "gather": "(gather n1 (class n4))", "concat": "(concat (class n4) (class n5))"}
    for arity in range(1, MAX_ARITY + 1):
        nodes[f"op{arity}"] = f"(op{arity} word n1 n2 n3{''.join(f' (class n{4 + n})' for n in range(arity))})"
    for name, node in nodes.items():
        yield _on_edit(f"add-{name}", f"(union (class n0) {node})")
        yield _on_edit(f"subsume-{name}", f"(union (class n0) {node}) (subsume {node})")


def _on_edit(name: str, actions: str) -> str:
    edit = f'(edit "{name}" word {" ".join(f"n{number}" for number in range(COLUMNS))})'
    return f"(rule ({edit}) ({actions} (delete {edit})) :ruleset apply)"


def type_rows() -> Iterator[Row]:
    for name in predicates("type"):
        yield from (("is", name, type_code(element)) for element in _ELEMENTS if HELPERS[name].function(element))


def node_row(action: str, eclass: int, term: Term, datum: int, children: tuple[int, ...]) -> Row:
    if term.kind != "lanewise":
        return f"{action}-{term.kind}", "-", eclass, datum, 0, 0, *children
    word, operand, result = _op_columns(term.data)
    return f"{action}-op{len(children)}", word, eclass, datum, operand, result, *children


@lru_cache(maxsize=1 << 10)
def _op_columns(op: Op) -> tuple[str, int, int]:
    """An op with flags has no spelling that a rule could name."""
    spelling = "-" if op.flags else _SPELLINGS.get((op.name, op.params), "-")
    return spelling, type_code(op.operands[-1]), type_code(op.result)


@lru_cache(maxsize=1 << 10)
def op_predicates(op: Op) -> list[str]:
    return [name for name in predicates("op") if HELPERS[name].function(op)]


@lru_cache(maxsize=1 << 12)
def map_row(moves: Map) -> tuple[int, ...]:
    """Its widest lanes; its size; the first and the last bit that it reads; a number for its order of lanes; the
    length of its first run; and 0 or 1 if it takes the even or the odd ones of such runs."""
    (first, run), width = moves.runs[0], moves.width
    order = hash(tuple((start // width, length // width) for start, length in moves.runs)) % LARGEST
    alternates = first in (0, run) and all(each == (first + 2 * run * n, run) for n, each in enumerate(moves.runs))
    reach = max(start + length for start, length in moves.runs)
    return width, moves.bits, min(moves.runs)[0], reach, order, run, first // run if alternates else -1


@lru_cache(maxsize=1 << 12)
def constant_row(constant: Term, width: int) -> tuple[int, ...]:
    """The low word of its first lane; how many values its lanes have; and whether all are powers of two."""
    lanes = lanes_of(constant, width)
    return lanes[0] & ones(32), len(set(lanes)), int(all(lane.bit_count() == 1 for lane in set(lanes)))


def class_row(facts: Facts, bits: int) -> tuple[int, ...]:
    return bits, int(facts.constant is not None), facts.poison, round(facts.frequency * (1 << 40))


@lru_cache(maxsize=1 << 12)
def known_row(facts: Facts, width: int) -> tuple[int, ...]:
    known = facts.at(width)
    (low, high), may_be_set = known.unsigned, ones(width) & ~known.zeros
    bounds = min(low, LARGEST - 1), min(high, LARGEST), *known.signed
    return *bounds, high.bit_length(), known.signed_bits, may_be_set - (may_be_set >> 63 << 64), facts.repeats(width)
