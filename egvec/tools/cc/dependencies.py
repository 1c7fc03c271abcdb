"""Writes a rule for make as nvcc does. That is the one step which nvcc lists and gives no program for."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from egvec.tools.cc.steps import Steps, value_of

_LINE_MARKER = re.compile(rb'(?m)^# \d+ "([^<].*)"(.*)')
_SYSTEM_HEADER = b"3"  # Among a marker's flags.


def write_dependencies(path: Path, preprocessed: dict[str, list[Path]], options: Sequence[str], steps: Steps) -> None:
    """`preprocessed` has the preprocessor's outputs for each source that has no rule yet. This one's are taken out."""
    source = min(preprocessed, key=lambda name: Path(name).stem != path.stem)
    with_system = {"-MMD", "--generate-nonsystem-dependencies-with-compile"}.isdisjoint(options)
    names: dict[bytes, bool] = {}
    for each in preprocessed.pop(source):
        for name, flags in _LINE_MARKER.findall(each.read_bytes()):
            names.setdefault(re.sub(rb"\\(.)", rb"\1", name), with_system or _SYSTEM_HEADER not in flags)
    # Under `-g` the working folder has a marker too, which ends in two slashes.
    files = [name.replace(b" ", rb"\ ") for name, is_listed in names.items() if is_listed and not name.endswith(b"//")]
    target = value_of(options, "-MT", "--dependency-target-name") or value_of(options, "-o", "--output-file")
    target = os.path.join(value_of(options, "-odir", "--output-directory"), target or f"{Path(source).stem}.o")
    rule = os.fsencode(target) + b" : " + b" \\\n    ".join(files) + b"\n"
    if not {"-MP", "--generate-dependency-targets"}.isdisjoint(options):
        rule += b"".join(b"\n%s:\n" % name for name in files[1:])
    draft = steps.drafts[path.resolve()] = Path(mkdtemp(dir=steps.folder), path.name)
    draft.write_bytes(rule)
