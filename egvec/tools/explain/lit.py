"""A lit test for a new form: each input, and after it the lines that FileCheck is to find in the output."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count

from egvec.driver.source import FunctionSource
from egvec.errors import InputError
from egvec.frontend.files import read_file
from egvec.frontend.function import File
from egvec.frontend.llvm import module as llvm
from egvec.frontend.llvm.parsing import read_module
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.text.tokens import depth_after, locations_in, without_comments
from egvec.frontend.mlir.tree import line_of
from egvec.tables import printable
from egvec.tools.explain.checks import checks, label_of

_NAME = "<lit test>"
_SEPARATOR = "\n// -----\n\n"
_LIT_KEYWORD = re.compile(r"(RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE):")


def lit_test(sources: Sequence[FunctionSource], flags: Sequence[str], optimize: Callable[[list[File]], object]) -> str:
    """`optimize` does what `opt` does with those flags. The checks come from its output for the test's own input."""
    if sources[0].language == "ptx":
        raise InputError(f"{sources[0].path}: a lit test is written only for MLIR and LLVM IR")
    numbers, is_llvm = defaultdict(list), sources[0].language == "llvm"
    bare, functions, marker = (_bare_llvm, _llvm_functions, ";") if is_llvm else (_bare, _functions, "//")
    for source in sources:
        numbers[bare(source.text)].append(source.number)
    files = [read_file(f"{_NAME}.{'ll' if is_llvm else 'mlir'}", text.encode()) for text in numbers]
    optimize(files)
    cases = {}
    for (text, own), file in zip(numbers.items(), files):
        before, after = functions(text), functions(str(file))
        cases[text] = [(before[number], after[number]) for number in own]

    # A string in the input must not be taken for a directive.
    everything = "".join([*cases, *flags])
    prefixes = (f"EGVEC{number}" if number else "CHECK" for number in count())
    prefix = next(prefix for prefix in prefixes if not re.search(rf"\b{prefix}[-:{{]", everything))
    run = f"{marker} RUN: egvec opt %s {printable(shlex.join(flags)).replace('%', '%%')} | FileCheck %s"
    if prefix != "CHECK":
        run += f" --check-prefix={prefix}"
    if _LIT_KEYWORD.search(everything):
        run += f"\n{marker} END."
    width = len(f"{prefix}-LABEL")
    blocks = [
        "".join(f"{marker} {prefix + kind:>{width}}: {pattern}\n" for pair in pairs for kind, pattern in checks(*pair))
        for pairs in cases.values()
    ]
    # egvec keeps comments, so only a label of its own keeps a check from matching the directives above its function.
    labels = [label_of(after) for pairs in cases.values() for _, after in pairs]
    if is_llvm or not all(labels) or len(set(labels)) < len(labels):
        return "\n".join([f"{run}\n", _SEPARATOR.join(cases), *blocks])
    return f"{run}\n\n" + _SEPARATOR.join(text + block for text, block in zip(cases, blocks))


def _bare(text: str) -> str:
    """The MLIR without its locations, and without its comments, which may be the lines of another test."""
    text = re.sub(r"(?m)^#[\w$.-]+ = loc\(.*", "", without_comments(text))
    for start, end in reversed(list(locations_in(text))):
        text = text[:start].removesuffix(" ") + text[end:]
    return "".join(f"{line.rstrip()}\n" for line in text.split("\n") if line.strip())


def _bare_llvm(text: str) -> str:
    return "".join(f"{line.rstrip()}\n" for line in llvm.without_comments(text).split("\n") if line.strip())


def _llvm_functions(text: str) -> list[list[str]]:
    return [[*map(str.strip, str(each).splitlines()), "}"] for each in read_module(_NAME, text.encode()).functions]


def _functions(text: str) -> list[list[str]]:
    """The lines of each. The first is its header, which for a fragment is empty."""
    lines, found = [line.strip() for line in text.split("\n")], []
    for chunk in parse_document(_NAME, text).chunks:
        if chunk.reading and chunk.reading.fragment:
            found.append(["", *(lines[chunk.line - 1 + at] for at in chunk.reading.fragment.span)])
        else:
            found += [_to_its_end(lines[chunk.line + (line_of(op) or 1) - 2 :]) for op in chunk.functions()]
    return found


def _to_its_end(lines: list[str]) -> list[str]:
    depth = 0
    for end, line in enumerate(lines, 1):
        was_open, depth = depth > 0, depth + depth_after(line)
        if was_open and depth <= 0:
            return lines[:end]
    return lines
