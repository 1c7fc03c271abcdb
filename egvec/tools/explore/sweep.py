"""Finds where the winner changes as one number of a cost model varies.

A form's score is a line in any one cost or weight, and the best score is the least of those lines. So a form that wins
at two values wins between them, and where two forms differ, the place to look is where their lines cross. `opt` runs on
both sides of that place, which either confirms it or turns up a third form. A sweep so takes two searches for each
change, however wide its range.
"""

from collections.abc import Iterator, Mapping, Sequence

from egvec.driver.choose import clear_gain
from egvec.target.model import Target
from egvec.target.settings import numbers_named, value_of
from egvec.tools.explore.ranges import KeyRange
from egvec.tools.explore.records import INPUT, KeySweep, Span
from egvec.tools.explore.study import Study

_STEP = 0.002  # To either side of a point. Costs are kept to three decimals.
_MAX_SEARCHES = 150
_FEW = 8  # Whole values, up to which each is tried.


def sweep(study: Study, target: Target, over: KeyRange, at: Mapping[str, float] = {}) -> KeySweep:
    sweeper, values = _Sweeper(study, target, over, at), over.whole_values(target)
    edges = sweeper.whole_edges(values) if values else sweeper.edges()
    spans = [
        Span(low, high, form, sweeper.scores(form, low, high), sweeper.scores(INPUT, low, high))
        for low, high, form in edges
    ]
    own = {value_of(number, target) for number in numbers_named(over.key, target)}
    current = own.pop() if len(own) == 1 else None
    return KeySweep(
        target.name, over.key, bool(values), current, spans, len(sweeper.tried), dict(sweeper.at), sweeper.note(spans)
    )


class _Sweeper:
    def __init__(self, study: Study, target: Target, over: KeyRange, at: Mapping[str, float]) -> None:
        self.study, self.target, self.over, self.at = study, target, over, at
        self.step = min(_STEP * max(1, over.low / 1000), (over.high - over.low) / 50)
        self.tried: set[float] = set()
        self.gave_up = False

    def winner(self, value: float) -> str:
        self.tried.add(value)
        return self.study.winner(self.target, {**self.at, self.over.key: value})

    def scores(self, form: str, low: float, high: float) -> tuple[float, float]:
        first, last = (self.study.price(form, self.target, {**self.at, self.over.key: x}).score for x in (low, high))
        return first, last

    def is_spent(self) -> bool:
        self.gave_up |= len(self.tried) >= _MAX_SEARCHES
        return self.gave_up

    def whole_edges(self, values: Sequence[int]) -> list[tuple[float, float, str]]:
        def starts(low: int, high: int) -> Iterator[int]:
            differ = self.winner(values[low]) != self.winner(values[high])
            if high - low > 1 and (differ or len(values) <= _FEW) and not self.is_spent():
                yield from starts(low, (low + high) // 2)
                yield from starts((low + high) // 2, high)
            elif differ:
                yield high

        firsts = [0, *starts(0, len(values) - 1)]
        ends = [*firsts[1:], len(values)]
        return [(values[first], values[end - 1], self.winner(values[first])) for first, end in zip(firsts, ends)]

    def edges(self) -> list[tuple[float, float, str]]:
        _, low, high = self.over
        starts = [(low, self.winner(low)), *self.changes(low, high)]
        return [(start, end, form) for (start, form), (end, _) in zip(starts, [*starts[1:], (high, "")])]

    def changes(self, low: float, high: float, point: float | None = None) -> Iterator[tuple[float, str]]:
        """Each point of change, with the form after it. Forms that always cost the same count as one."""
        first, last = self.winner(low), self.winner(high)
        if first == last or self.scores(first, *self.over[1:]) == self.scores(last, *self.over[1:]):
            return
        middle = round((low + high) / 2, 6)
        if point is not None or high - low <= 2 * self.step or not low < middle < high or self.is_spent():
            yield middle if point is None else point, last
        elif (crossing := self.crossing(first, last, low, high)) is None:
            yield from self.changes(low, middle)
            yield from self.changes(middle, high)
        else:
            left, right = max(low, round(crossing - self.step, 6)), min(high, round(crossing + self.step, 6))
            yield from self.changes(low, left)
            yield from self.changes(left, right, crossing)
            yield from self.changes(right, high)

    def crossing(self, first: str, last: str, low: float, high: float) -> float | None:
        """Where the scores meet. On a real back end, a form may first have to beat the input by a margin."""
        for margin in (True, False) if self.target.model.machine.backend else (False,):
            a, b = (
                [clear_gain(score) if margin and form == INPUT else score for score in self.scores(form, low, high)]
                for form in (first, last)
            )
            before, after = a[0] - b[0], a[1] - b[1]
            if before != after and before * after <= 0:
                point = low + (high - low) * before / (before - after)
                return min(high, max(low, round(point, 3 if self.step >= _STEP else 6)))
        return None

    def note(self, spans: list[Span]) -> str:
        if self.gave_up:
            return f"stopped after {len(self.tried)} searches, so some points are rough; try a narrower range"
        (span, *others), is_cost = spans, numbers_named(self.over.key, self.target)[0].entry
        if others or not is_cost or len({*span.scores}) > 1 or len({*span.input_scores}) > 1 or span.low == span.high:
            return ""
        forms = [self.study.costs[name] for name in (INPUT, span.form)]
        used = sorted({key for form in forms for key in form.keys_used(self.target)})
        return f"neither form is priced by this key; they use {', '.join(used) or 'no entry at all'}"
