"""The programs that a compiler's driver would run. What they print and write is held back until all have passed."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from egvec.tools.gains.records import Gain

Step = Sequence[str]
_OUTPUT = re.compile(r"(-o|--output-file|--create)|(-output=|--create=)(.+)")
# With these, GCC names further files after its output, so that must have its real name.
_NAMED_AFTER_OUTPUT = re.compile(
    r"-gsplit-dwarf|--coverage|-f(test-coverage|profile-|stack-usage|dump-)|-save-temps|-MM?D"
)


class StepFailed(Exception):
    """The argument is what it has printed."""


class Steps:
    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self.folder, self.environment = folder, environment
        self.printed = [b"", b""]  # To standard output and standard error.
        self.drafts: dict[Path, Path] = {}  # By the outputs that they are to become.
        self.gains: list[Gain] = []  # In the code that is in no output yet.
        self.credited: dict[Path, list[Gain]] = {}  # By output.

    def run(self, step: Step, later: Sequence[Step] | None = None) -> None:
        """Given the steps that follow it, an output that is the user's is drafted in the folder."""
        done = self.execute(step if later is None else self.drafting(step, later))
        self.printed = [self.printed[0] + done.stdout, self.printed[1] + done.stderr]
        if later is not None:
            self.credit(output_of(step))

    def credit(self, output: str) -> None:
        """If that is an output of the user's, it holds what has been gained since the last one."""
        if Path(output) in self.drafts:
            self.credited[Path(output)], self.gains = self.gains, []

    def execute(self, step: Step) -> subprocess.CompletedProcess[bytes]:
        """What it prints is not for the user."""
        done = subprocess.run(step, stdin=subprocess.DEVNULL, capture_output=True, env=self.environment, check=False)
        if done.returncode:
            raise StepFailed(done.stderr.decode(errors="replace"))
        return done

    def drafting(self, step: Step, later: Sequence[Step]) -> Step:
        """An output is the user's if no later step names it, even within an option such as `--image3=file=k.cubin`."""
        output = output_of(step)
        is_final = output not in ("", "-") and not any(output in word for each in later for word in each)
        if not is_final or self.is_temporary(output) or (os.path.exists(output) and not os.path.isfile(output)):
            return step
        if any(map(_NAMED_AFTER_OUTPUT.match, step)):
            self.drafts[Path(output)] = Path(output)
            return step
        draft = self.drafts[Path(output)] = self.folder / f"output{len(self.drafts)}" / Path(output).name
        draft.parent.mkdir()
        return with_output(step, draft)

    def is_temporary(self, word: str) -> bool:
        return str(self.folder) in word

    def commit(self) -> None:
        """An output appears whole, by being renamed within its own folder."""
        for output, draft in self.drafts.items():
            if draft != output and draft.exists():
                beside = output.with_name(f".egvec-{os.urandom(8).hex()}")
                try:
                    shutil.move(draft, beside, shutil.copy)
                    beside.replace(output)
                finally:
                    beside.unlink(missing_ok=True)
        for stream, printed in zip((sys.stdout, sys.stderr), self.printed):
            if printed and stream:
                stream.buffer.write(printed)
                stream.flush()


def _output_at(step: Step) -> tuple[int, str]:
    """The position of the word that names the output, and what comes before the name in it."""
    for at, found in reversed(list(enumerate(map(_OUTPUT.fullmatch, step)))):
        if found and (found[2] or at + 1 < len(step)):
            return (at, found[2]) if found[2] else (at + 1, "")
    return 0, step[0]


def output_of(step: Step) -> str:
    at, start = _output_at(step)
    return step[at].removeprefix(start)


def with_output(step: Step, path: Path) -> Step:
    at, start = _output_at(step)
    return [*step[:at], f"{start}{path}", *step[at + 1 :]]


def replaced(step: Step, old: str, new: object) -> Step:
    return [str(new) if word == old else word for word in step]


def value_of(step: Step, *options: str) -> str:
    """Of the last of those options, which may be joined to it by `=`."""
    words = [part for word in step for part in (word.split("=", 1) if word.partition("=")[0] in options else [word])]
    return next((value for option, value in reversed(list(pairwise(words))) if option in options), "")
