"""What an assumption would buy. Each result is proved under its assumption, and none is applied unasked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from egvec.cost.target import Target
from egvec.driver.optimize import Options
from egvec.driver.subject import Subject
from egvec.report.whatifs import WhatIf
from egvec.workers.pool import Pool


def what_ifs(subject: Subject, target: Target, options: Options, pool: Pool, assume: Sequence[str]) -> list[WhatIf]:
    plain, _ = subject.optimized(target, options, pool)
    if not any("--fast-math=reassoc" in note for note in plain.notes):
        return []
    report, text = subject.optimized(target, replace(options, fast_math=options.fast_math | {"reassoc"}), pool)
    words, how = "float sums may be reordered", "--fast-math=reassoc"
    return [WhatIf(target.name, "fast-math", words, how, plain.after, report.after, text)]
