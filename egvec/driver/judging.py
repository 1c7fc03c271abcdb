"""Whether the whole function has gained by a job's changes, and which of them to leave out if it has not."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from egvec.driver import policy
from egvec.driver.job import Job

T = TypeVar("T")
_MAX_TRIALS = 10


def loses(job: Job) -> bool:
    """Being legal comes before being fast. A form that costs the same stays where it is of use to be plainer."""
    if job.invalid or _repacks_in_vain(job):
        return True
    if job.function.needs_gain:
        return bool(job.changes and job.before) and score(job) >= _stock_score(job)
    return not job.legalized and score(job) > _stock_score(job)


def score(job: Job) -> float:
    """Where MLIR does not compile whole, only an island's new form stays, as that has a count of its own.

    RADV takes no loop and no memory at all, so for it the model speaks for the other changes.
    """
    if job.invalid or _repacks_in_vain(job):
        return math.inf
    if not (job.before and job.after):
        return 0
    if job.before[""]().failure:
        is_uncounted = any(isinstance(change, str) or job.function.needs_gain for change in job.changes)
        return math.inf if is_uncounted and job.target.backend.is_llvm else 0
    if _caller_that_loses(job):
        return math.inf
    return policy.score(job.after[""](), job.before[""](), job.target, job.report.loops)


def _repacks_in_vain(job: Job) -> bool:
    """Repacking gains only if the search cancels its conversions. With no count, the model must show that."""
    if job.before or job.reordered or job.distributed or "repacking" not in job.changes:
        return False
    before, after = (job.target.score(cost) for cost in (job.report.weighted.before, job.report.weighted.after))
    return after >= before if job.function.needs_gain else after > before


def _stock_score(job: Job) -> float:
    if not job.before or (stock := job.before[""]()).failure:
        return 0
    return policy.score(stock, stock, job.target, job.report.loops)


def _caller_that_loses(job: Job) -> str:
    counts = ((name, job.before[name](), job.after[name]()) for name in job.before if name)
    return next((name for name, old, new in counts if not old.failure and policy.veto(new, old, job.target)), "")


def fault(job: Job) -> str:
    """Why it loses, in words that follow "the whole function"."""
    if _repacks_in_vain(job):
        return "is predicted not to gain"
    before, after = job.before[""](), job.after[""]()
    if before.failure:
        return "could not be counted"
    if why := policy.veto(after, before, job.target, job.report.loops):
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
