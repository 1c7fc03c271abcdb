"""Numbers, tables and sections for a terminal."""

from collections.abc import Collection, Iterable, Iterator, Sequence


def printable(text: str) -> str:
    """Names come from the user's file, and must not steer the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def figure(value: float, decimals: int = 1) -> str:
    return f"{round(value, decimals):.12g}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def first_of(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Collection[str] = ()) -> Iterator[str]:
    """The columns whose headings are in `numbers` are aligned to the right. An empty column is left out."""
    columns = []
    for heading, cells in zip(headings, zip(*rows)):
        if any(cells):
            width = max(map(len, (heading, *cells)))
            align = str.rjust if heading in numbers else str.ljust
            columns.append([align(cell, width) for cell in (heading, *cells)])
    return ("  ".join(row).rstrip() for row in zip(*columns))


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" if line else "" for line in lines)


def section(title: str, lines: Iterable[str]) -> list[str]:
    return ["", title, *indented(lines)]
