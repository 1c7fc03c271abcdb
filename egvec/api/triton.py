from collections.abc import Iterable

from egvec.api.inputs import TargetLike, load_target
from egvec.driver.inputs import named_text, options_of
from egvec.driver.workers.resources import Resources
from egvec.sources import Source, listed
from egvec.tools.settings import Control
from egvec.tools.triton.hook import TritonHook


def hook_triton(
    target: TargetLike | None = None,
    *,
    fast_math: str | Iterable[str] = (),
    rules: Source | Iterable[Source] = (),
    resources: Resources | None = None,
    quiet: bool = False,
    only: str | Iterable[str] = (),
    skip: str | Iterable[str] = (),
    budget: float | None = None,
) -> TritonHook:
    """From now on, optimizes each kernel that Triton compiles, as `egvec triton` does.

    By default the cost model is that of each kernel's chip. `quiet` leaves only warnings on standard error.
    `only` and `skip` are patterns for the names of kernels, and `budget` is the most seconds for all of them.
    """
    files = listed(rules)
    flags = options_of("", fast_math, files).fast_math  # A wrong rule is an error now, and not a warning later.
    texts = tuple(named_text(file)[1] + "\n" for file in files)
    control = Control(tuple(map(str, listed(only))), tuple(map(str, listed(skip))), budget)
    model = load_target(target) if target else None
    return TritonHook(model, flags, texts, resources or Resources(), quiet, control).install()
