"""Asks z3 about one rule, and keeps what it asked."""

from collections.abc import Callable
from functools import partial

import z3

from egvec.verify.refinement.solver import SolverResult, check, solver_with

WORK_LIMIT = 20_000_000


_on_gates = partial(solver_with, "simplify", "fpa2bv", "simplify", "bit-blast", "aig", "sat")
_preprocessing = partial(solver_with, "simplify", "fpa2bv", "qfbv")  # Mostly slower, but it sorts sums and products.


def _on_integers() -> z3.Solver:
    solver = z3.SimpleSolver(ctx=z3.Context())
    solver.set("smt.bv.solver", 2)
    return solver


class Queries:
    def __init__(self) -> None:
        self.asked: list[tuple[str, str]] = []  # Each script, with z3's answer.

    def on_bits(self, script: str, limit: int, is_batch: bool = False) -> SolverResult:
        """A batch gets one attempt, as its cases can still be asked about one by one."""
        has_product = "bvmul" in script and "fp." not in script
        if is_batch:
            attempts: list[tuple[Callable[[], z3.Solver], int]] = [
                (_preprocessing if has_product else _on_gates, limit)
            ]
        elif has_product:
            # z3's solver on integers has had wrong answers, so it gets only the products that are too hard as gates.
            attempts = [(_preprocessing, limit // 100), (_on_integers, limit // 100), (_preprocessing, limit)]
        else:
            attempts = [(_on_gates, limit // 4), (_preprocessing, limit)]
        for new_solver, work in attempts:
            answer = check(new_solver(), script, work)
            if answer.result == "unsat" or (answer.result == "sat" and new_solver is not _on_integers):
                break
        self.asked.append((script, answer.result))
        return answer

    def on_functions(self, script: str) -> SolverResult:
        solver = z3.SimpleSolver(ctx=z3.Context())
        solver.set("mbqi", False)  # Counterexamples come from evaluation, so z3 need not look for a model.
        answer = check(solver, script, WORK_LIMIT // 10)
        self.asked.append((script, answer.result))
        return answer
