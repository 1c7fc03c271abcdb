"""The lines with which FileCheck finds a function, whatever its values are named."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from egvec.frontend.mlir.text.tokens import NAME, RESULTS, STRING, outside_strings

_CONSTANT = re.compile(rf'{NAME} = "?(arith\.constant|spirv\.Constant|ub\.poison|spirv\.Undef)\b')
_BRACKETS = re.compile(r"[\[{]*(?:\[\[|\{\{)[\[{]*")  # These would open a variable or a regex.


def label_of(function: list[str]) -> str:
    """The function's header, up to the first argument."""
    found = re.match(rf"(?:{STRING}|[^%])*", function[0])
    return found[0] if found else ""


def checks(before: list[str], after: list[str]) -> Iterator[tuple[str, str]]:
    """The suffix and the pattern of each directive, which `after` passes and `before` does not."""
    names, label = _Names(), label_of(after)
    if label:
        yield "-LABEL", _escaped(label)
    for argument in re.findall(rf"{NAME}(?:{STRING}|[^%])*", after[0][len(label) :]):
        yield "-SAME", "    " + names.pattern(argument.strip(), "ARG")
    # Where the input has all of the new lines, only their order and the lack of others tell the two apart.
    if Counter(map(_nameless, after)) <= Counter(map(_nameless, before)):
        kinds = ["-NEXT" * bool(label or number) for number in range(len(after))]
    else:
        kinds = [kind for _, run in groupby(after[1:], _is_structure) for kind in _kinds(list(run))]
    depth = 0
    for kind, line in zip(kinds, after[1:]):
        if line.startswith("}"):
            depth -= 1
            names.leave()
        yield kind, "  " * (depth + 1) + names.line(line)
        depth += line.endswith("{")


def _nameless(line: str) -> str:
    return outside_strings(NAME, lambda _: "%", line)


def _is_structure(line: str) -> bool:
    return line.startswith(("}", "^")) or line.endswith("{")


def _kinds(run: list[str]) -> list[str]:
    """A pattern driver moves constants to the top, so they and the ops among them may come in any order."""
    loose = max((number for number, line in enumerate(run, 1) if _CONSTANT.match(line)), default=0)
    return ["-DAG"] * loose + [""] * (len(run) - loose)


def _escaped(text: str) -> str:
    return _BRACKETS.sub(lambda found: "{{" + re.escape(found[0]) + "}}", text)


class _Names:
    """Captures each SSA name where it is first seen. A region's names end with it."""

    def __init__(self) -> None:
        self.scopes: list[dict[str, str]] = [{}]
        self.counts: Counter[str] = Counter()

    def leave(self) -> None:
        self.scopes = self.scopes[:-1] or [{}]

    def line(self, line: str) -> str:
        results = found[0] if (found := re.match(RESULTS, line)) else ""
        left = self.pattern(results, "C" if _CONSTANT.match(line) else "V")
        if line.endswith("{"):
            self.scopes.append({})
        return left + self.pattern(line[len(results) :], "ARG")

    def pattern(self, text: str, stem: str) -> str:
        def captured(token: re.Match[str]) -> str:
            if not (name := token[0]).startswith("%"):
                return _escaped(name)
            if known := next((scope[name] for scope in self.scopes if name in scope), None):
                return f"%[[{known}]]"
            variable = self.scopes[-1][name] = f"{stem}{self.counts[stem]}"
            self.counts[stem] += 1
            after = text[token.end() :]
            is_delimited = after.startswith((":", ",", ")", " ")) and after != " ="
            regex = f"[^{after[0]}]+" if is_delimited else ".+"
            return f"%[[{variable}:{regex}]]"

        return re.sub(rf'{STRING}|{NAME}|[^"%]+', captured, text)
