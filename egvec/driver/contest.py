"""Lets the real compilers pick among an island's proved forms."""

from __future__ import annotations

from typing import NamedTuple

from egvec.cost.target import Target
from egvec.driver.measuring import functions_in, measure_all
from egvec.driver.problem import Form, Solution
from egvec.errors import ToolError


class Result(NamedTuple):
    winner: Form | None  # None for the input.
    counts: dict[str, int] | None  # Real instructions, before and after.
    remark: str = ""


def real_winner(solution: Solution, target: Target) -> Result:
    own, forms = solution.input, [solution.input, *solution.proved]
    counts = measure_all([functions_in("island", form.text)[0][1] for form in forms], target)
    if isinstance(before := counts[0], ToolError):
        best = min(forms, key=lambda form: form.rank)
        return Result(None if best is own else best, None, f"not measured, so chosen by the model: {before}")
    # Legality comes first, and the model's rank settles a tie.
    measured = [(form, count.instructions) for form, count in zip(forms, counts) if not isinstance(count, ToolError)]
    best, after = min(measured, key=lambda pair: (not pair[0].legal, pair[1], pair[0].rank))
    return Result(None if best is own else best, {"before": before.instructions, "after": after})
