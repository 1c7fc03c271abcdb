"""The forms of one function that have been found so far, under their names."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from egvec.driver.job import Options
from egvec.driver.source import FunctionSource
from egvec.driver.workers.pool import Pool
from egvec.target.model import Target
from egvec.target.settings import with_settings
from egvec.tools.explore.function_cost import FunctionCost
from egvec.tools.explore.records import INPUT, FoundForm, FunctionPrice


class Study:
    def __init__(self, source: FunctionSource, options: Options, pool: Pool) -> None:
        self.source, self.options, self.pool = source, options, pool
        self.forms: dict[str, FoundForm] = {}
        self.costs = {INPUT: FunctionCost(source)}
        self.settings: dict[Target, dict[str, Mapping[str, float]]] = defaultdict(dict)  # That first gave each form.
        self.errors: dict[str, None] = {}
        self._names = {source.text: INPUT}
        self._winners: dict[tuple[str, bool], str] = {}
        self._variant = cache(lambda target, items: with_settings(target, dict(items)))
        self._price = cache(lambda name, target: self.costs[name].price(target))

    def price(self, name: str, target: Target, settings: Mapping[str, float] = {}) -> FunctionPrice:
        return self._price(name, self._variant(target, tuple(settings.items())))

    def winner(self, target: Target, settings: Mapping[str, float] = {}) -> str:
        """The form that `opt` gives with these as `--set`."""
        variant = self._variant(target, tuple(settings.items()))
        model = variant.json, variant.portable  # Settings that are spelt differently may make the same one.
        if model not in self._winners:
            self._winners[model] = self._optimize(variant)
        self.settings[target].setdefault(self._winners[model], settings)
        return self._winners[model]

    def _optimize(self, target: Target) -> str:
        report, text = self.source.optimized(target, self.options, self.pool)
        refuted = (f"a candidate was refuted, and not used: {why}" for each in report.islands for why in each.refuted)
        self.errors |= dict.fromkeys([*report.errors, *refuted])
        if (name := self._names.setdefault(text, str(len(self._names)))) not in self.costs:
            self.costs[name] = FunctionCost(self.source.written_as(text), self.costs[INPUT])
        self.costs[name].proved_for.append(target)
        if INPUT not in self.forms:
            self.forms[INPUT] = FoundForm(self.source.text, "unchanged", self.costs[INPUT].summary(target))
        if name not in self.forms:
            self.forms[name] = FoundForm(text, report.verdict, self.costs[name].summary(target), report.notes)
        return name
