from __future__ import annotations

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from egvec.api.inputs import TargetLike, load_target, named_code
from egvec.api.notebook import Shown
from egvec.driver.inputs import named_text
from egvec.driver.optimize import Progress
from egvec.errors import InputError
from egvec.flags import fast_math_flags
from egvec.sources import Source, files_in, listed, named_bytes, path_of
from egvec.verify.rules import report as rule_report
from egvec.verify.verdicts import Judgement, Result, judgements_to_json, overall

if TYPE_CHECKING:
    from egvec.verify.rules import RuleVerdict

if TYPE_CHECKING:
    from egvec.verify.options import VerifyOptions


@dataclass(frozen=True, repr=False)
class Verification(Shown):
    functions: list[Judgement]
    notes: list[str]  # On the input, such as which dump of a log was taken.

    @property
    def result(self) -> Result:
        return overall(judgement.result for judgement in self.functions)

    def __bool__(self) -> bool:
        return self.result == "proved"

    def to_json(self) -> str:
        return judgements_to_json(self.functions)

    def __str__(self) -> str:
        return "\n".join(line for judgement in self.functions for line in judgement.lines())


def verify(
    before: Source,
    after: Source,
    *,
    target: TargetLike | None = None,
    fast_math: str | Iterable[str] = (),
    dump: str | None = None,
    index_width: int = 64,
    lengths: Iterable[int] = (),
) -> Verification:
    """Checks that each function in `after` refines the one in `before`, as `egvec verify` does.

    Functions for a CPU whose loops differ are compared at each of `lengths`, or else at some small ones.
    """
    from egvec.verify.files import verify_files

    if str(before) == str(after) == "-":
        raise InputError("<stdin>: only one of the two files can be standard input")
    settings = settings_of(target, fast_math, index_width)._replace(lengths=tuple(sorted(set(lengths))))
    return Verification(*verify_files(named_code(before, target), named_code(after, target), dump, settings))


def verify_passes(
    sources: Source | Iterable[Source],
    pipeline: str,
    *,
    tool: str | None = None,
    target: TargetLike | None = None,
    fast_math: str | Iterable[str] = (),
    index_width: int = 64,
) -> Verification:
    """Runs the passes on each file, and checks each function, as `egvec verify --passes` does.

    `tool` is a program such as `mlir-opt`. By default it is the `iree-opt` that comes with egvec.
    """
    from egvec.frontend.mlir.document import text_of
    from egvec.frontend.mlir.text.spelling import to_new
    from egvec.toolchain import tools
    from egvec.verify import pipelines
    from egvec.verify.files import read_document

    if not (program := shutil.which(tool) if tool else tools.iree_tool("iree-opt")):
        raise InputError(f"--tool: {tool} is not a program")

    def run(passes: str, text: str) -> str:
        command: tools.Command = [program, "--allow-unregistered-dialect", f"--pass-pipeline={passes}", "-"]
        text = text if tool else to_new(text)
        return tools.execute(Path(program).name, command, text=text).output.decode(errors="replace")

    settings, judgements, notes = settings_of(target, fast_math, index_width), list[Judgement](), list[str]()
    for source in listed(sources):
        for part in [file.path for file in files_in([path])] if (path := path_of(source)) else [source]:
            name, data = named_bytes(part)
            try:
                document = read_document(name, text_of(name, data))
            except InputError as error:  # A folder of tests has files that are meant to be wrong.
                notes.append(str(error))
                continue
            found, remarks = pipelines.verify_passes(document, pipeline, run, settings)
            judgements, notes = judgements + found, notes + remarks
    if not judgements:
        raise InputError(notes[0] if notes else "no function with a body is defined there")
    return Verification(judgements, notes)


def settings_of(target: TargetLike | None, fast_math: str | Iterable[str], index_width: int) -> VerifyOptions:
    from egvec.verify.options import VerifyOptions

    if index_width not in (32, 64):
        raise InputError(f"an index has 32 or 64 bits, not {index_width}")
    return VerifyOptions(load_target(target) if target else None, fast_math_flags(fast_math), index_width)


@dataclass(frozen=True, repr=False)
class RuleProofs(Shown):
    rules: list[RuleVerdict]

    @property
    def result(self) -> str:
        """The gravest verdict."""
        return rule_report.gravest(self.rules)

    def __bool__(self) -> bool:
        return self.result == "proved"

    def to_json(self) -> str:
        return rule_report.to_json(self.rules)

    def __str__(self) -> str:
        return "\n".join([*map(rule_report.describe, self.rules), rule_report.summary(self.rules)])


def prove(rules: Source | Iterable[Source] = (), *, progress: Progress = iter) -> RuleProofs:
    """Proves rewrite rules, or with none the shipped ones, as `egvec prove` does."""
    from egvec.search.rewrite.load import parse_files, shipped_rules
    from egvec.verify.rules import prove_rule

    found = parse_files(map(named_text, dict.fromkeys(listed(rules)))) or shipped_rules()
    return RuleProofs(list(map(prove_rule, progress(found))))
