"""The log, in the cache's folder: what was gained in each object of a build, and in each kernel of a run."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from egvec.driver.workers.cache import Cache, digest
from egvec.errors import InputError
from egvec.files import write_bytes, write_text
from egvec.tools.gains.records import Gain

FORMAT = 1


@dataclass
class Entry:
    owner: str  # The path of an object, or of the script or the folder of a run.
    gains: list[Gain]
    checksum: str = ""  # Of an object.
    run: int = 0

    @property
    def is_current(self) -> bool:
        """An object may have been removed since, or built without egvec."""
        return not self.checksum or checksum_of(Path(self.owner)) == self.checksum


def checksum_of(path: Path) -> str:
    """Nothing, if it is no file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Log:
    """A build never fails for want of it, so what cannot be written is left out."""

    def __init__(self, cache: Cache) -> None:
        self.folder = cache.root and cache.root / f"log-v{FORMAT}"

    def add(self, entry: Entry, part: str = "") -> None:
        """It replaces the one of that owner and that part."""
        if self.folder:
            with suppress(InputError):
                write_text(self.folder / f"{digest(entry.owner, part)}.json", json.dumps(asdict(entry)))

    def add_code(self, code: bytes) -> str:
        """Keeps a cubin, or AMD's assembly, and gives its name."""
        name = hashlib.sha256(code).hexdigest()
        if self.folder and not (path := self.folder / "code" / name).exists():
            with suppress(InputError):
                write_bytes(path, zlib.compress(code, 1))
        return name

    def code(self, name: str) -> bytes:
        """Nothing, if it is gone."""
        with suppress(OSError, zlib.error):
            return zlib.decompress((self.folder / "code" / Path(name).name).read_bytes()) if self.folder else b""
        return b""

    def under(self, paths: Sequence[Path]) -> list[Entry]:
        """Those of the objects that are there now, and of each script's last run."""
        roots = [path.resolve() for path in paths]
        entries = [each for each in self._entries() if any(map(Path(each.owner).is_relative_to, roots))]
        last_runs = {each.owner: each.run for each in sorted(entries, key=lambda each: each.run)}
        return [each for each in entries if each.run == last_runs[each.owner] and each.is_current]

    def _entries(self) -> Iterator[Entry]:
        for path in sorted(self.folder.glob("*.json")) if self.folder else ():
            with suppress(OSError, ValueError, TypeError, KeyError):  # It is damaged.
                fields = json.loads(path.read_bytes())
                yield Entry(**fields | {"gains": [Gain(**each) for each in fields["gains"]]})
