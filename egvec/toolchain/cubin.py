"""The parts of a cubin, which is an ELF file."""

import struct
from collections.abc import Iterator

INSTRUCTION_BYTES = 16
_SIZED, _REGISTER_COUNT = 4, 0x2F  # A format and an attribute of `.nv.info`.
_SYMBOL_BYTES = 24


def instruction_words(elf: bytes) -> Iterator[tuple[str, list[int]]]:
    """The name of each kernel, and its instructions as 128-bit numbers."""
    for name, data in _sections(elf).items():
        if name.startswith(".text."):
            words = (data[first : first + INSTRUCTION_BYTES] for first in range(0, len(data), INSTRUCTION_BYTES))
            yield name.removeprefix(".text."), [int.from_bytes(word, "little") for word in words]


def registers_in(elf: bytes) -> dict[str, int]:
    """By the names of its functions."""
    sections, found, at = _sections(elf), {}, 0
    attributes = sections.get(".nv.info", b"")
    while at < len(attributes):
        form, attribute, size = struct.unpack_from("<BBH", attributes, at)
        if (form, attribute) == (_SIZED, _REGISTER_COUNT):
            symbol, count = struct.unpack_from("<II", attributes, at + 4)
            [name_at] = struct.unpack_from("<I", sections[".symtab"], symbol * _SYMBOL_BYTES)
            found[_string(sections[".strtab"], name_at)] = count
        at += 4 + size * (form == _SIZED)
    return found


def _sections(elf: bytes) -> dict[str, bytes]:
    start, size, count, names = struct.unpack_from("<Q10xHHH", elf, 0x28)
    headers = [struct.unpack_from("<I20xQQ", elf, start + i * size) for i in range(count)]
    return {
        _string(elf, headers[names][1] + name_at): elf[offset : offset + length] for name_at, offset, length in headers
    }


def _string(data: bytes, at: int) -> str:
    return data[at : data.index(0, at)].decode()
