"""The files and lines that `.loc` names."""

import re

from egvec.frontend.ptx.module import Function, Module

_LOCATION = re.compile(r"\.loc (\d+ \d+ \d+)(?:.*inlined_at (\d+ \d+ \d+))?")


def place_of(function: Function, position: int | None, module: Module) -> str:
    """Of a statement, or of the function. Code that was inlined from another file is put where it is called."""
    found = [match for each in function.body[:position] if (match := _LOCATION.match(each.code))]
    if not found:
        return ""
    own, place = found[0][1].split()[0], found[0 if position is None else -1][1]
    for location in reversed(found):
        if location[1] == place and location[2] and place.split()[0] != own:
            place = location[2]
    file, line, _ = place.split()
    texts = (part for part in module.parts if isinstance(part, str))
    names = (name for text in texts for name in re.findall(rf'\.file\s+{file}\s+"([^"]*)"', text))
    return f"{next(names, '')}:{line}"
