"""What a verdict depends on besides the two bodies: the user's options, and where each function runs."""

from typing import NamedTuple

from egvec.frontend.setting import Setting
from egvec.ir.ops import Objection
from egvec.ir.subnormals import may_meet_subnormal
from egvec.target.model import Target


class VerifyOptions(NamedTuple):
    target: Target | None = None
    fast_math: frozenset[str] = frozenset()
    index_width: int = 64
    lengths: tuple[int, ...] = ()  # At which to compare functions for a CPU, where no proof covers all.


def changed_setting(old: Setting, new: Setting) -> str:
    """Why the same ops may mean something else in the new function, if they may."""
    if len({old.warp_sizes, new.warp_sizes} - {frozenset()}) > 1:
        return "its subgroup_size changed"
    return "its handling of subnormals changed" if old.flushed != new.flushed else ""


def objection_under(flushed: frozenset[str]) -> Objection | None:
    """For a concrete run, which has subnormals: an op that may meet a flushed one is left opaque."""
    return (lambda op: "subnormals are flushed" if may_meet_subnormal(op, flushed) else "") if flushed else None
