"""A form that the search has found, written in ops. It is priced and proved as those ops, and not as it was found."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from egvec.frontend.dialects.forms import Form
from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.write.builders import Unwritable
from egvec.frontend.dialects.write.writer import write_form
from egvec.ir.arith import NEW_EXTREMA
from egvec.ir.dataflow import program_of_block
from egvec.ir.program import Program
from egvec.ir.terms import Term
from egvec.ir.threads import narrowed_shuffles
from egvec.ir.types import I1, I32, Element
from egvec.target.fences import fenced, keeps_fences, makes_an_extremum, new_float_ops


class Draft(NamedTuple):
    form: Form | None  # None for the input, which stays in the ops that it has.
    program: Program


def draft(
    original: Program, roots: Sequence[Term], dialect: str, threads: int, forbidden: Collection[str]
) -> Draft | None:
    """None where the dialect cannot express the roots, or what comes after egvec would not keep their meaning."""
    new = new_float_ops(original, roots)
    roots = fenced(roots, new)
    if not keeps_fences(original, roots) or (NEW_EXTREMA in forbidden and makes_an_extremum(new)):
        return None
    try:
        form = write_form(original.inputs, original.with_roots(roots).outputs, dialect, forbidden)
        program = program_of_block(form.as_block(threads))
    except (Unwritable, NotModelled):
        return None
    # In SPIR-V, any other type needs a capability, which the module is known to have only if it uses the type.
    if dialect == "spirv" and not _elements(program) <= _elements(original) | {I1, I32}:
        return None
    had = {op.params for op in narrowed_shuffles(original, original, threads)}
    if any(op.params not in had for op in narrowed_shuffles(program, original, threads)):
        return None
    return Draft(form, replace(program, maybe_poison=original.maybe_poison))


def _elements(program: Program) -> set[Element]:
    return {type.element for step in program.steps for _, type in (*step.operands, *step.results)}
