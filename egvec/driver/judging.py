"""Whether the whole function has gained by a job's changes, and which of them to leave out if it has not."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from egvec.driver import policy
from egvec.driver.job import Job
from egvec.target.model import Cost

T = TypeVar("T")
_MAX_TRIALS = 10
_CLEAR = 0.95


def loses(job: Job) -> bool:
    """Being legal comes before being fast. A form that costs the same stays where it is of use to be plainer."""
    if job.invalid or _reshapes_in_vain(job):
        return True
    if job.function.needs_gain:
        return bool(job.changes and job.before) and score(job) >= _stock_score(job)
    return not job.legalized and score(job) > _stock_score(job)


def score(job: Job) -> float:
    """Where MLIR does not compile whole, only an island's new form stays, as that has a count of its own.

    RADV takes no loop and no memory at all, so for it the model speaks for the other changes.
    """
    if job.invalid or _reshapes_in_vain(job):
        return math.inf
    if not (job.before and job.after):
        return 0
    if job.before[""]().failure:
        is_uncounted = any(isinstance(change, str) or job.function.needs_gain for change in job.changes)
        return math.inf if is_uncounted and job.target.backend.is_llvm else 0
    if _caller_that_loses(job):
        return math.inf
    return policy.score(job.after[""](), job.before[""](), job.target, work_of(job))


def work_of(job: Job) -> policy.Work:
    share = job.traffic_after.bytes / job.traffic.bytes if job.traffic.bytes else 1
    return policy.Work(job.loops, min(1, share))


def _reshapes_in_vain(job: Job) -> bool:
    """Reshaping is for the search to gain by. With no count, the model must show that it has."""
    if job.reordered or job.distributed or not job.reshapings:
        return False
    if job.before:
        # To unroll is otherwise the compiler's choice, and a count does not show what a branch skips.
        return "unrolling" in job.changes and not (
            any(isinstance(change, int) for change in job.changes) and _is_clear(job)
        )
    costs = ((job.report.weighted.before, job.traffic), (job.report.weighted.after, job.traffic_after))
    before, after = (job.target.score(cost + Cost(each.instructions, each.instructions)) for cost, each in costs)
    return after >= before if job.function.needs_gain else after > before


def _is_clear(job: Job) -> bool:
    """Whether its count, if it has one, is well below the input's. Trip counts that are guessed make it rough."""
    if not job.after or (before := job.before[""]()).failure or job.after[""]().failure:
        return True
    cost = policy.cost_beside(job.after[""](), before, job.target, work_of(job))
    return job.target.score(cost) <= _CLEAR * _stock_score(job)


def _stock_score(job: Job) -> float:
    if not job.before or (stock := job.before[""]()).failure:
        return 0
    return job.target.score(policy.stock_cost(stock, job.target, job.loops))


def _caller_that_loses(job: Job) -> str:
    counts = ((name, job.before[name](), job.after[name]()) for name in job.before if name)
    return next((name for name, old, new in counts if not old.failure and policy.veto(new, old, job.target)), "")


def fault(job: Job) -> str:
    """Why it loses, in words that follow "the whole function"."""
    if _reshapes_in_vain(job):
        return "does not gain" if job.before else "is predicted not to gain"
    before, after = job.before[""](), job.after[""]()
    if before.failure:
        return "could not be counted"
    if why := policy.veto(after, before, job.target, work_of(job)):
        return f"{why} with all changes"
    if caller := _caller_that_loses(job):
        return f"costs its caller @{caller} more with all changes"
    return "is longer with all changes" if score(job) > _stock_score(job) else "does not gain"


def best_subset(changes: Sequence[T], length: Callable[[frozenset[T]], float]) -> frozenset[T]:
    """Of changes that lose together, some that do not, found in a bounded number of trials.

    A group is kept if it adds nothing to the length so far, and is halved otherwise. Of a, b, c and d, where c is
    the one that loses, that tries ab (kept), abcd, abc, and abd (kept).
    """
    kept = frozenset[T]()
    groups = [changes]
    for _ in range(_MAX_TRIALS):
        if not groups:
            break
        group = groups.pop()
        if length(trial := kept.union(group)) <= length(kept):
            kept = trial
        elif half := len(group) // 2:
            groups += [group[half:], group[:half]]
    return kept
