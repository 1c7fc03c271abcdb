"""Follows each function through a log of `--mlir-print-ir-after-all`, to the first pass that is refuted."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from egvec.errors import InputError
from egvec.frontend.mlir.document import Chunk, Document, read_chunk
from egvec.frontend.mlir.text.logs import Part, dumps_in
from egvec.frontend.mlir.text.source_names import without_locations
from egvec.frontend.mlir.text.surroundings import with_surroundings
from egvec.frontend.mlir.tree import Context, new_context
from egvec.verify.files import functions_in, functions_of
from egvec.verify.functions import ParsedFunction, verify_function
from egvec.verify.options import VerifyOptions
from egvec.verify.outline import is_private
from egvec.verify.verdicts import Bisection, Judgement, PassReport

_ACROSS_CALLS = re.compile(r"\b(sccp|ipo|remove-dead-values)\b", re.I)  # These know all callers of a private function.
_RECENT = 8  # How many parsed dumps are kept, for the many passes that change nothing.

Progress = Callable[[Sequence[Any]], Iterable[Any]]


class _Seen(NamedTuple):
    function: ParsedFunction
    dump: Part | None  # None for the input.
    unread: list[str]  # The passes since then whose dumps mention the function, but could not be read.


class _Follower:
    def __init__(self, source: Document | None, options: VerifyOptions) -> None:
        self.found, self.options = Bisection(), options
        self.latest = {each.name: _Seen(each, None, []) for each in functions_of(source)} if source else {}

    def skip(self, dump: Part, problem: str) -> None:
        judgement = Judgement(None, "unknown", f"its dump does not parse on its own: {problem}")
        self.found.passes.append(PassReport(dump.title, dump.line, [judgement]))
        for name, seen in self.latest.items():
            if name in dump.text:
                seen.unread.append(str(self.found.passes[-1]))

    def follow(self, dump: Part, functions: list[ParsedFunction]) -> None:
        report = PassReport(dump.title, dump.line)
        has_input = not functions or any(function.name in self.latest for function in functions)
        for name in dict.fromkeys(function.name for function in functions):
            function, *others = (function for function in functions if function.name == name)
            function = function._replace(chunk=replace(function.chunk, line=dump.line + 1))
            seen = self.latest.pop(name, None)
            if any(other.text != function.text for other in others):
                report.functions.append(Judgement(name, "unknown", "several functions have that name"))
                continue
            self.latest[name] = _Seen(function, dump, [])
            if seen and seen.function.text != function.text:
                self._judge(seen, function, dump, report)
            elif not seen and dump.is_after:
                self.found.notes.append(f"@{name} is checked only from its first dump on, which is after {report}")
        if report.functions or (dump.is_after and has_input):
            self.found.passes.append(report)

    def _judge(self, seen: _Seen, function: ParsedFunction, dump: Part, report: PassReport) -> None:
        if not dump.is_after:  # Then it shows the work of an earlier pass.
            report.name = seen.dump.title if seen.dump and not seen.dump.is_after else f"a pass before {dump.title}"
        judgement = verify_function(seen.function, function, self.options)
        if judgement.result == "refuted" and is_private(function.op) and _ACROSS_CALLS.search(report.name):
            reason = f"{judgement.reason}; but its callers may never give it those inputs"
            judgement = Judgement(function.name, "unknown", reason, suspect=True)
        report.functions.append(judgement)
        if judgement.result == "refuted":
            report.or_earlier += seen.unread


def _read(name: str, dump: Part, context: Context) -> Chunk:
    text = without_locations(dump.text)
    chunk = read_chunk(name, dump._replace(text=text), context)
    if chunk.problem and not (other := read_chunk(name, dump._replace(text=with_surroundings(text)), context)).problem:
        return other
    return chunk


def bisect_log(
    name: str, log: str, source: Document | None, options: VerifyOptions, progress: Progress = iter
) -> Bisection:
    if not (dumps := dumps_in(log)):
        raise InputError(f"{name}:1: no 'IR Dump' heading; make the log with --mlir-print-ir-after-all")
    follower, context = _Follower(source, options), new_context()
    problems = []
    recent: dict[str, list[ParsedFunction]] = {}
    for dump in progress(dumps):
        if dump.text in recent:
            follower.follow(dump, recent[dump.text])
        elif (chunk := _read(name, dump, context)).problem:
            problems.append(chunk.problem.split("\n")[0])
            follower.skip(dump, problems[-1])
        else:
            recent = dict(list(recent.items())[-_RECENT:]) | {dump.text: functions_in(chunk)}
            follower.follow(dump, recent[dump.text])
        if follower.found.result == "refuted":
            break
    if len(problems) == len(dumps):
        raise InputError(problems[0])
    if dumps[0].is_after and source is None:
        follower.found.notes.append(f"the first pass, {dumps[0].title}, is not judged: give its input with --input")
    return follower.found
