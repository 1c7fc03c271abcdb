"""Asks z3. The limit is on work rather than time, and a model comes from a fresh context, so answers repeat exactly."""

from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

WORK_LIMIT = 8_000_000
_LONGEST_SCRIPT = 2 << 20  # z3 does not count the work of reading, which grows faster than the text.
# Most queries are so small that going straight to SAT is three times quicker than z3's own preparation.
_QUICK, _FULL = ("simplify", "bit-blast", "sat"), ("simplify", "fpa2bv", "qfbv")


class SolverResult(NamedTuple):
    result: Literal["sat", "unsat", "unknown"]
    model: dict[str, int]


listeners: list[dict[str, str]] = []  # Each is told every query and its result.


def solve(script: str, work: int = WORK_LIMIT) -> SolverResult:
    answer = answer_to(script, work) if len(script) <= _LONGEST_SCRIPT else SolverResult("unknown", {})
    for listener in listeners:
        listener[script] = answer.result
    return answer


@lru_cache(maxsize=1 << 12)
def answer_to(script: str, work: int) -> SolverResult:
    is_small = "fp." not in script and "bvmul" not in script
    # A context takes longer to make than most queries do to answer, and "unsat" is the same whatever came before it.
    if (
        is_small
        and (answer := check(solver_with(*_QUICK, context=_shared_context()), script, work // 64)).result == "unsat"
    ):
        return answer
    for tactics, limit in [(_QUICK, work // 8), (_FULL, work)] if is_small else [(_FULL, work)]:
        if (answer := check(solver_with(*tactics), script, limit)).result != "unknown":
            break
    return answer


@cache
def _shared_context() -> Any:
    import z3

    return z3.Context()


def solver_with(*tactics: str, context: Any = None) -> Any:
    import z3  # Only a process that proves something pays for loading it.

    return z3.Then(*tactics, ctx=context or z3.Context()).solver()


def check(solver: Any, script: str, work: int) -> SolverResult:
    """The model has the values of the script's bit vectors."""
    import z3

    solver.set("rlimit", work)
    solver.from_string(script)
    if (result := solver.check()) != z3.sat:
        return SolverResult("unsat" if result == z3.unsat else "unknown", {})
    model = solver.model()
    return SolverResult("sat", {name.name(): model[name].as_long() for name in model if z3.is_bv_value(model[name])})
