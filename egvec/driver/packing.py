"""The task of a worker for one loop of a CPU: to pack the program of a trip, and to prove the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple

from egvec.driver.workers.cache import digest
from egvec.frontend.dialects.forms import Form
from egvec.frontend.dialects.write.builders import Unwritable
from egvec.frontend.dialects.write.writer import write_form
from egvec.frontend.llvm import snippets
from egvec.ir.encoding import Encoded, decode
from egvec.ir.ops import is_op, op_on
from egvec.ir.program import Program, Value
from egvec.ir.terms import (
    Term,
    concat,
    lanewise,
    part,
    pieces,
    rebuild,
    regrouped,
    split_bits,
    substitute,
    variable,
    walk,
)
from egvec.ir.types import Type, flat
from egvec.ir.vector_loop import Roles
from egvec.search.rewrite.syntax import Rule
from egvec.target.model import Target

if TYPE_CHECKING:
    from egvec.verify.refinement import Verdict


class Piece(NamedTuple):
    """An input of a form: some bytes of one of the program's, or all of it."""

    input: int
    start: int
    type: Type


@dataclass(frozen=True)
class TripProblem:
    program: Encoded
    target: Target
    roles: Roles
    in_memory: frozenset[int]  # The inputs that are loaded, piece by piece.
    most: float  # The cost above which a packing is no faster even than scalar code.
    rules: tuple[Rule, ...] = ()

    @property
    def key(self) -> str:
        rules = [(rule.left, rule.right, rule.guards, rule.subsumes) for rule in self.rules]
        return digest(
            "trip", self.program, self.target.digest, *map(sorted, (*self.roles, self.in_memory)), self.most, rules
        )


@dataclass
class Packed:
    form: Form | None = None  # It is proved.
    pieces: tuple[Piece, ...] = ()
    unproved: str = ""  # What stood in the way of a proof.
    is_refuted: bool = False


def solve_trip(problem: TripProblem) -> Packed:
    from egvec.search.island import forms_by_rules
    from egvec.search.slp.pack import pack

    program = decode(problem.program)
    found = pack(program, problem.target, problem.roles, partial(forms_by_rules, problem.target, problem.rules))
    if not found or found.cost > problem.most or not (written := _written(found.outputs, program, problem)):
        return Packed()
    verdict = _verdict(program, *written, problem)
    if verdict.result == "proved":
        return Packed(*written)
    return Packed(unproved=verdict.detail, is_refuted=verdict.result == "refuted")


def _written(outputs: Sequence[Value], program: Program, problem: TripProblem) -> tuple[Form, tuple[Piece, ...]] | None:
    """With an input for each load."""
    roots, inputs, done = [value.term for value in outputs], dict[Piece, int](), dict[Term, Term]()

    def piece_of(term: Term) -> Piece | None:
        source, start, _ = pieces(term.args[0])[0] if is_op(term, "bitcast") else (term, 0, 0)
        if source.kind != "input" or (term is source) == (source.data in problem.in_memory):
            return None
        return Piece(
            source.data,
            start // 8,
            program.inputs[source.data] if term is source else flat(term.data.result, term.lanes),
        )

    for term in walk(roots, stop=lambda term: bool(piece_of(term))):
        if piece := piece_of(term):
            done[term] = variable(inputs.setdefault(piece, len(inputs)), term.bits)
        else:
            done[term] = rebuild(term, [done[arg] for arg in term.args])
    values = [Value(done[term], type) for term, type in outputs]
    try:
        return write_form([piece.type for piece in inputs], values, "llvm"), tuple(inputs)
    except Unwritable:
        return None


def _verdict(old: Program, form: Form, loads: Sequence[Piece], problem: TripProblem) -> Verdict:
    from egvec.verify.by_lanes import refines_by_lanes

    new = snippets.read_back(snippets.text_of(*form.as_function()) or "", 1)
    views = [part(variable(input, old.inputs[input].bits), 8 * start, type.bits) for input, start, type in loads]
    whole = substitute(concat(*new.roots), views)
    roots = regrouped([whole], [type for _, type in new.outputs])
    for number in problem.roles.totals:
        element = old.outputs[number].type.element
        roots[number] = reduce(partial(lanewise, op_on("addi", element)), split_bits(roots[number], element.width))
    return refines_by_lanes(old, old.with_roots(roots))
