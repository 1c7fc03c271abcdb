"""What can be told of a compiler's command without running it. Most commands of a build go no further than this."""

import os
import re
import shlex
import shutil
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

_DEVICE_LANGUAGE = re.compile(r".*\.(cu|hip)|(-x=?|--x=|--language=)?(cu|cuda|hip)", re.IGNORECASE)
_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|c\+\+)", re.IGNORECASE)
_ONLY_ASKING = (
    "-###",
    "--dryrun",
    "-dryrun",
    "-E",
    "-M",
    "-MM",
    "-fsyntax-only",
    "--version",
    "--help",
    "-run",
    "--run",
)
_OPTIONS_FILE = ("--options-file", "-optf")
_DEEPEST = 8  # Response files within one another.


def name_of(program: str) -> str:
    return Path(program).name.lower()


def may_compile_for_a_chip(command: Sequence[str]) -> bool:
    words = list(with_response_files(command[1:]))
    is_hipcc = any(name_of(word).startswith("hipcc") for word in command[:2])  # It may follow ccache.
    is_clang = any("clang" in name_of(os.path.realpath(shutil.which(word) or word)) for word in command[:2])
    takes_plain = is_hipcc or (is_clang and any(word in ("-O2", "-O3", "-Ofast") for word in words))
    has_source = any(_DEVICE_LANGUAGE.fullmatch(word) or (takes_plain and _SOURCE.fullmatch(word)) for word in words)
    return has_source and not any(word in _ONLY_ASKING for word in words)


def is_verbose(words: Sequence[str]) -> bool:
    """Whether the compiler's driver is to print its steps. A `-v` after `-Xptxas` is for another program."""
    own = (word for before, word in pairwise(["", *words]) if not re.fullmatch(r"-X[\w-]+|--[\w-]+-options", before))
    return any(word in ("-v", "--verbose") for word in own)


def with_response_files(words: Sequence[str], depth: int = 0) -> Iterator[str]:
    """Each is followed by the words that it holds. One that cannot be read is the compiler's to complain of."""
    for before, word in zip(["", *words], words):
        yield word
        option, _, value = word.partition("=")
        listed = word if before in _OPTIONS_FILE else value if option in _OPTIONS_FILE else ""
        for name in [word[1:]] if word.startswith("@") else filter(None, listed.split(",")):
            with suppress(OSError, ValueError):
                if depth < _DEEPEST and os.path.isfile(name):  # A pipe can be read only once.
                    text = Path(name).read_text(encoding="utf-8-sig", errors="surrogateescape")
                    yield from with_response_files(shlex.split(text), depth + 1)


def hand_over_to(command: Sequence[str], environment: Mapping[str, str] = {}) -> NoReturn:
    """This process becomes the command, so its output and its exit code are just its own."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), {**os.environ, **environment})
    except OSError as error:
        print(f"egvec: {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
