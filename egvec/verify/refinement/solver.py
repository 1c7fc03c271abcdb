"""Asks z3. Each query gets a fresh context and a limit on work rather than time, so that answers repeat exactly."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

WORK_LIMIT = 8_000_000
# Most queries are so small that going straight to SAT is three times quicker than z3's own preparation.
_QUICK, _FULL = ("simplify", "bit-blast", "sat"), ("simplify", "fpa2bv", "qfbv")


class SolverResult(NamedTuple):
    result: Literal["sat", "unsat", "unknown"]
    model: dict[str, int]


listeners: list[dict[str, str]] = []  # Each is told every query and its result.


def solve(script: str, work: int = WORK_LIMIT) -> SolverResult:
    answer = answer_to(script, work)
    for listener in listeners:
        listener[script] = answer.result
    return answer


@lru_cache(maxsize=1 << 12)
def answer_to(script: str, work: int) -> SolverResult:
    attempts = [(_FULL, work)] if "fp." in script or "bvmul" in script else [(_QUICK, work // 8), (_FULL, work)]
    for tactics, limit in attempts:
        if (answer := check(solver_with(*tactics), script, limit)).result != "unknown":
            break
    return answer


def solver_with(*tactics: str) -> Any:
    import z3  # Only a process that proves something pays for loading it.

    return z3.Then(*tactics, ctx=z3.Context()).solver()


def check(solver: Any, script: str, work: int) -> SolverResult:
    """The model has the values of the script's bit vectors."""
    import z3

    solver.set("rlimit", work)
    solver.from_string(script)
    if (result := solver.check()) != z3.sat:
        return SolverResult("unsat" if result == z3.unsat else "unknown", {})
    model = solver.model()
    return SolverResult("sat", {name.name(): model[name].as_long() for name in model if z3.is_bv_value(model[name])})
