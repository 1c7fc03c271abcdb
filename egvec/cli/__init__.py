"""The command line, one small file a command. Each imports what is heavy only when it runs."""

import re
import sys

_FLAGS = ("-q", "--quiet", "--no-cache", "--")  # The options of `cc` that take no value.


def main() -> None:
    """A build may start `egvec cc` for links and other compilers too, so those go by before anything is loaded."""
    if sys.argv[1:2] == ["cc"]:
        _pass_through(sys.argv[2:])
    from egvec.cli.group import egvec

    egvec(prog_name="egvec")


def main_cc() -> None:
    """`egvec cc` as one word, for what takes only that."""
    sys.argv.insert(1, "cc")
    main()


def _pass_through(words: list[str]) -> None:
    from egvec.tools.cc.commands import hand_over_to, may_compile_for_a_chip

    while words and words[0].startswith("-") and words[0] not in ("-h", "--help"):
        has_value = words[0] not in _FLAGS and "=" not in words[0] and not re.match(r"-\w.", words[0])
        words = words[1 + has_value :]
    if words and not words[0].startswith("-") and not may_compile_for_a_chip(words):
        hand_over_to(words)
