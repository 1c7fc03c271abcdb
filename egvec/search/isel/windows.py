"""Cuts a deep program into windows, each shallow enough for synthesis. What crosses a cut is built in plain words."""

from collections.abc import Collection, Sequence

from egvec.ir.circuit import cells_of
from egvec.ir.ops import definition, is_op
from egvec.ir.terms import Term, pieces, substitute, transform, walk
from egvec.search.isel.select_trees import entries_of
from egvec.search.isel.tables import TabulatedCircuit

_WINDOW = 64  # Lanes of all its ops, where no op counts for more than `_WIDE`.
_WIDE = 8
_TABULATED = 1 << 10  # Lanes of all ops, past which tables are not looked for.
_DEEP = 3 * _WINDOW  # A program that nowhere goes deeper is left whole.


def opened(roots: Sequence[Term]) -> list[Term]:
    """The roots with each integer reduction as its steps, but for sums, which rules take care of."""

    def open_up(term: Term) -> Term:
        if term.kind != "composite" or term.data.result.element.is_float or term.data.fold.combine.name == "addi":
            return term
        return substitute(term.data.body, term.args)

    return transform(roots, open_up)


def with_sums_opened(roots: Sequence[Term]) -> tuple[Term, ...]:
    """The roots with their integer sums and dot products of bytes as plain ops, for routing to regroup."""

    def open_up(term: Term) -> Term:
        if term.kind == "composite" and not term.data.result.element.is_float:
            return substitute(term.data.body, term.args)
        if term.kind == "lanewise" and (row := definition(term.data)).expand and (row.byte_signs or row.is_idiom):
            return row.expand(term.data, *term.args)
        return term

    return tuple(transform(roots, open_up))


def _tabulated(ops: Sequence[Term]) -> list[Term]:
    """Those whose first lane is a table, however many ops lead to it: of a few bits, or of selects on a few."""
    circuit = TabulatedCircuit()
    if sum(op.lanes for op in ops) > _TABULATED:
        return []
    circuit.expand(ops)
    first_lanes = {op: cells_of(circuit.wires[op][: op.data.result.width]) for op in ops}

    def is_table(cell: int) -> bool:
        return cell in circuit.tables or not circuit.cells[cell].op or entries_of(circuit, cell) is not None

    return [op for op in ops if all(map(is_table, first_lanes[op]))]


def cuts(roots: Sequence[Term], given: Collection[Term]) -> set[Term]:
    """Where to cut, beside the terms that are `given` whole."""
    ops = [term for term in walk(roots) if term.kind == "lanewise" and term not in given]
    reads = {op: list(dict.fromkeys(source for arg in op.args for source, _, _ in pieces(arg))) for op in ops}
    found: set[Term] = set()

    def window(last: Term) -> list[Term]:
        inside = {last: None}
        pending = [last]
        while pending:
            for source in reads[pending.pop()]:
                if source in reads and source not in found and source not in inside:
                    inside[source] = None
                    pending.append(source)
        return list(inside)

    def depth(last: Term) -> int:
        return sum(min(op.lanes, _WIDE) for op in window(last))

    if all(depth(op) <= _DEEP for op in ops):
        return found
    for op in _tabulated(ops):  # A cut would hide its table.
        reads[op] = []
    if all(depth(op) <= _DEEP for op in ops):
        return found
    for op in ops:
        while depth(op) > _WINDOW:
            # The narrowest value that takes a good part of the window with it. An extension is only wiring.
            depths = {inner: depth(inner) for inner in window(op)[1:]}
            deep = [inner for inner in depths if depths[inner] > _WINDOW // 2]
            if not deep:
                break
            found.add(min(deep, key=lambda inner: (is_op(inner, "extui", "extsi"), inner.bits, -depths[inner])))
    return found
