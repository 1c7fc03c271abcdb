"""The tasks that workers run. A process that only hands them out needs neither egglog nor z3."""

from collections.abc import Callable
from functools import partial
from typing import Any

from egvec.driver.problem import Problem, Solution
from egvec.driver.workers.cache import digest
from egvec.driver.workers.pool import Pool
from egvec.driver.workers.sandbox import Lost
from egvec.frontend.function import Function, Language
from egvec.ir.encoding import Encoded, decode, encode
from egvec.ir.program import Program


def solve(problem: Problem) -> Solution:
    from egvec.driver.choose import choose
    from egvec.driver.choose_assuming import choose_assuming

    return choose_assuming(problem) if problem.flags or problem.bounds else choose(problem)


def is_proved(before: Program, after: Program) -> bool:
    from egvec.verify import refinement

    return refinement.is_proved(before, after)


def proved_in(pool: Pool, before: Program, after: Program) -> bool:
    """The same, by a worker."""
    pair = encode(before), encode(after)
    return pool.submit_once(digest("proof", pair), partial(_is_proved_encoded, *pair), bool)()


def _is_proved_encoded(before: Encoded, after: Encoded) -> bool:
    return is_proved(decode(before), decode(after))


def prove_widening(pool: Pool, before: Any, function: Function, threads: int) -> Callable[[], bool]:
    """Hands to a worker the proof that the function, as it now stands, refines what it was."""
    from egvec.frontend.llvm.function import LlvmFunction
    from egvec.frontend.ptx.function import PtxFunction

    assert isinstance(function, LlvmFunction | PtxFunction)
    module = function.alone()
    task = partial(_is_widening, function.language, before, function.current, module, threads)
    wait = pool.submit_once(digest("widening", str(before), str(module), threads), task, bool)

    def is_proved() -> bool:
        try:
            return wait()
        except Lost:
            return False

    return is_proved


def _is_widening(language: Language, *arguments: Any) -> bool:
    from egvec.verify import llvm_walks, ptx_functions

    return (ptx_functions.is_widening if language == "ptx" else llvm_walks.is_widening)(*arguments)
