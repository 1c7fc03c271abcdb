"""From what callers give to what the driver takes."""

from __future__ import annotations

from collections.abc import Iterable

from egvec.assume.syntax import parse_assumptions
from egvec.driver.optimize import Options
from egvec.files import display_name, read_text
from egvec.flags import fast_math_flags
from egvec.mlir.document import Document, parse_document, read_document
from egvec.rules.syntax import Rule
from egvec.sources import TEXT_NAME, Source, files_in, listed, path_of


def documents_of(sources: Source | Iterable[Source], dump: str | None) -> list[Document]:
    documents = []
    for source in listed(sources):
        if path := path_of(source):
            documents += [read_document(file.path, dump) for file in files_in([path])]
        else:
            documents.append(parse_document(*named_text(source), dump))
    return documents


def named_text(source: Source) -> tuple[str, str]:
    if path := path_of(source):
        return display_name(path), read_text(path)
    return TEXT_NAME, str(source).removeprefix("\ufeff").replace("\r\n", "\n")


def options_of(
    measure: bool, fast_math: str | Iterable[str], rules: Source | Iterable[Source], assume: str | Iterable[str] = ()
) -> Options:
    return Options(measure, fast_math_flags(fast_math), _proved(listed(rules)), parse_assumptions(assume))


def _proved(sources: list[Source]) -> tuple[Rule, ...]:
    if not sources:
        return ()
    from egvec.prove.rules import proved_rules

    return proved_rules(map(named_text, dict.fromkeys(sources)))
