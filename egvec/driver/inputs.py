"""From the texts and options that callers give to what the driver takes."""

from collections.abc import Iterable
from dataclasses import replace

from egvec.analysis.assumptions import parse_assumptions
from egvec.driver.job import Options
from egvec.files import decode
from egvec.flags import fast_math_flags
from egvec.search.rewrite.syntax import Rule
from egvec.sources import Source, listed, named_bytes


def named_text(source: Source) -> tuple[str, str]:
    name, data = named_bytes(source)
    return name, decode(name, data)


def options_of(
    compilers: str, fast_math: str | Iterable[str], rules: Source | Iterable[Source], assume: str | Iterable[str] = ()
) -> Options:
    flags, proved = fast_math_flags(fast_math), tuple[Rule, ...]()
    if sources := listed(rules):
        from egvec.verify.rules import proved_rules

        proved = proved_rules(map(named_text, dict.fromkeys(sources)))
    return Options(compilers, flags, proved, parse_assumptions(assume))


def options_for_a_compiler(fast_math: Iterable[str], rules: Iterable[Source]) -> Options:
    """The user's own back end measures the result, so egvec's need not, and a small gain can be risked."""
    return replace(options_of("", fast_math, rules), hints=False, cautious=False)
