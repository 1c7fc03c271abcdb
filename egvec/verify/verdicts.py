"""What `verify` and `bisect` found, as records, text and JSON."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal, Self

from egvec.tables import indented
from egvec.verify.counterexample import Counterexample

FORMAT = 1
# A bounded verdict is a proof for some values of the lengths, and says nothing of the others.
Result = Literal["proved", "refuted", "unknown", "bounded"]
EXIT_CODES: dict[Result, int] = {"proved": 0, "refuted": 1, "unknown": 3, "bounded": 4}


class Undecided(Exception):
    """A proof or a search for a counterexample can go no further. The argument says why, in the user's terms."""


@dataclass
class Judgement:
    function: str | None  # None for a dump that could not be read.
    result: Result
    reason: str = ""
    suspect: bool = False  # It is unknown, but a value does differ at some point that may not be reachable.
    notes: list[str] = field(default_factory=list)
    counterexample: Counterexample | None = None
    place: str = ""  # Its file and line, where several files are checked.

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def refuted_by(self, found: Counterexample) -> Self:
        return replace(self, result="refuted", reason=found.summary(), counterexample=found, suspect=False)

    def lines(self) -> Iterator[str]:
        function = "" if self.function is None else f"@{self.function}: "
        reason = f": {self.reason}" if self.reason else ""
        notes = f" ({'; '.join(self.notes)})" if self.notes else ""
        yield f"{self.place}: " * bool(self.place) + function + self.result + reason + notes
        if self.counterexample:
            yield from indented(self.counterexample.lines())


@dataclass
class PassReport:
    name: str
    line: int  # Of its dump's heading.
    functions: list[Judgement] = field(default_factory=list)  # Those that it changed.
    or_earlier: list[str] = field(default_factory=list)  # Passes with unreadable dumps, which may have made the change.

    @property
    def result(self) -> Result:
        return overall(judgement.result for judgement in self.functions)

    def __str__(self) -> str:
        return f"{self.name} (line {self.line})"


@dataclass
class Bisection:
    passes: list[PassReport] = field(default_factory=list)  # Up to the first that is refuted.
    notes: list[str] = field(default_factory=list)

    @property
    def result(self) -> Result:
        return overall(each.result for each in self.passes) if self.passes else "unknown"

    def lines(self) -> Iterator[str]:
        for each in self.passes:
            for judgement in each.functions:
                if judgement.result == "unknown":
                    yield f"not judged: {each}: {next(judgement.lines())}"
        yield from (f"note: {note}" for note in self.notes)
        counts = Counter(each.result if each.functions else "unchanged" for each in self.passes)
        kinds = ("unchanged", "proved", "unknown", "refuted")
        yield "passes: " + ", ".join(f"{counts[kind]} {kind}" for kind in kinds)
        if suspects := [str(each) for each in self.passes if any(judgement.suspect for judgement in each.functions)]:
            yield f"worth a look, as a value differs there: {', '.join(suspects)}"
        if self.result == "refuted":
            last = self.passes[-1]
            yield f"first refuted pass: {last}"
            if last.or_earlier:
                yield f"  or one before it whose dump could not be read: {', '.join(last.or_earlier)}"
            for judgement in last.functions:
                if judgement.result == "refuted":
                    yield from judgement.lines()

    def to_json(self) -> str:
        passes = [{"result": each.result, **asdict(each)} for each in self.passes]
        first = self.passes[-1].name if self.result == "refuted" else None
        return _json(self.result, first_refuted=first, passes=passes, notes=self.notes)


def overall(results: Iterable[Result]) -> Result:
    found = set(results)
    gravest_first: tuple[Result, ...] = ("refuted", "unknown", "bounded")
    return next((result for result in gravest_first if result in found), "proved")


def judgements_to_json(judgements: Sequence[Judgement]) -> str:
    return _json(overall(each.result for each in judgements), functions=list(map(asdict, judgements)))


def _json(result: Result, **fields: object) -> str:
    return json.dumps({"format": FORMAT, "result": result, **fields}, indent=2)
