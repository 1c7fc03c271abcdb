"""The tasks that workers run. A process that only hands them out needs neither egglog nor z3."""

from functools import partial

from egvec.driver.problem import Problem, Solution
from egvec.driver.workers.cache import digest
from egvec.driver.workers.pool import Pool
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
