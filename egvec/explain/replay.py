"""Runs an island's search again, to see what `opt` does not keep."""

from __future__ import annotations

from collections.abc import Sequence

from egvec.driver.problem import Problem
from egvec.driver.search import Found, Lead, search
from egvec.ir.terms import Term
from egvec.mlir.drafts import draft


def searched(problem: Problem) -> Found:
    return search(problem.program(), problem.target, problem.threads, problem.rates, problem.rules)


def lead_of(text: str, found: Found, problem: Problem) -> tuple[Sequence[Term], Lead] | None:
    """The first form that is written as `text`, and where it came from."""
    program, forbidden = problem.program(), {*problem.target.legal.forbidden, *problem.lacks}
    for form, lead in found.forms.items():
        written = draft(program, form, problem.dialect, problem.threads, forbidden)
        if written and written.text == text:
            return form, lead
    return None
