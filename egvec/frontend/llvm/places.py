"""The files and lines that debug info names."""

import os
import re

from egvec.frontend.llvm.module import Module


def place_of(node: str, function: str, module: Module) -> str:
    """Of a location or a subprogram. Code that was inlined from another file is put where it is called."""
    own = _file_of(function, module)
    while _file_of(node, module) != own and (caller := _field(node, "inlinedAt", module)):
        node = caller
    return f"{_file_of(node, module)}:{_field(node, 'line', module) or 0}"


def _file_of(node: str, module: Module) -> str:
    file = _field(node, "file", module) or _field(_field(node, "scope", module), "file", module)
    return os.path.join(_field(file, "directory", module), _field(file, "filename", module))


def _field(node: str, name: str, module: Module) -> str:
    found = re.search(rf'[(,] ?{name}: (?:"([^"]*)"|([!\w]+))', module.node(node))
    text = (found[1] or found[2] or "").encode() if found else b""
    return os.fsdecode(re.sub(rb"\\([\dA-F]{2})", lambda code: bytes([int(code[1], 16)]), text))
