"""The forms that no other beats at once in instructions, cycles and live registers."""

from egvec.target.model import Target
from egvec.tools.explore.ranges import KeyRange
from egvec.tools.explore.records import INPUT, Point
from egvec.tools.explore.study import Study
from egvec.tools.explore.sweep import sweep

# Beside the target's own objective, which is nearly all instructions.
_OBJECTIVES: tuple[dict[str, float], ...] = (
    {"objective.instructions": 0.01, "objective.cycles": 1},
    {"objective.registers": 1},
    {"objective.registers": 100},
)


def seek(study: Study, target: Target) -> None:
    """Adds forms that trade one measure for another."""
    for settings in ({}, *_OBJECTIVES):
        study.winner(target, settings)
    if study.costs[INPUT].survey(target.warp_size).kernel.all_loops:  # Fewer registers, less hoisted.
        sweep(study, target, KeyRange("machine.registers", 1, target.model.machine.registers))


def front(study: Study, target: Target) -> list[Point]:
    """The Pareto front of all the forms found so far, for any target, that are legal on this one."""
    own = {form: dict(settings) for form, settings in study.settings[target].items() if form != INPUT}
    points: dict[tuple[float, ...], Point] = {}
    for form in dict.fromkeys([INPUT, *own, *study.forms]):
        if (price := study.price(form, target)).legal:
            points.setdefault((price.registers, price.instructions, price.cycles), Point(form, price, own.get(form)))
    return [points[axes] for axes in sorted(points) if not any(_beats(other, axes) for other in points)]


def _beats(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return one != other and all(a <= b for a, b in zip(one, other))
