"""What `explain` found. Its JSON holds these records as they are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from egvec.cost.target import Cost


@dataclass
class Missed:
    """A proved form that beats the result when both are priced whole."""

    mlir: str
    cost: Cost


@dataclass
class Optimality:
    """The figures are node prices: the model's score of each node alone, summed with shared nodes counted once."""

    verdict: Literal["exact", "bounded", "too large"]  # With "exact", `least` equals `bound`.
    nodes: int
    bound: float  # No form in the graph costs less.
    least: float  # The cheapest form that is known.
    extracted: float  # The cheapest form that `opt` weighed.
    result: float | None = None  # None where the result was not extracted, as when it is the input.
    missed: Missed | None = None

    def __str__(self) -> str:
        graph = f"the e-graph ({self.nodes:,} node{'s' * (self.nodes > 1)})"
        if self.missed:
            figures = f"{self.missed.cost.instructions:.10g} instructions, {self.missed.cost.cycles:.10g} cycles"
            return f"not the best: {graph} holds a proved form of {figures}, which extraction missed"
        if self.verdict == "exact" and self.result == self.least:
            return f"the best in {graph} by node prices, at {self.least:.10g}"
        if self.verdict == "exact":
            own = f", against {self.result:.10g}" if self.result is not None else ""
            return f"the best in {graph} by node prices ({self.least:.10g}{own}) does not beat the result priced whole"
        why = "is too large for exact extraction" if self.verdict == "too large" else "was not searched to the end"
        what, price = ("the result", self.result) if self.result is not None else ("the best extracted", self.extracted)
        gap = f"at most {price - self.bound:.6g} above the best ({price:.10g}, against a bound of {self.bound:.10g})"
        return f"{graph} {why}; by node prices {what} is {gap}"
