"""From what callers give to what the driver takes."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from egvec.driver.workers.resources import Resources
from egvec.driver.workers.sandbox import Lost
from egvec.driver.workers.watchdog import limited
from egvec.errors import InputError
from egvec.frontend.files import read_file
from egvec.frontend.function import File
from egvec.frontend.llvm.function import LlvmFile
from egvec.sources import Source, files_in, is_c, listed, named_bytes, path_of
from egvec.tables import first_of, printable
from egvec.target.chips import model_for, named_target
from egvec.target.model import Target
from egvec.target.schema import suggestion
from egvec.target.settings import with_settings

TargetLike = Target | str | Path


def load_target(target: TargetLike, *, settings: Mapping[str, float] | None = None, portable: bool = False) -> Target:
    """A cost model by name or path, with the numbers in `settings` changed. `portable` rules out its intrinsics."""
    found = target if isinstance(target, Target) else named_target(os.fspath(target))
    return with_settings(found.without_intrinsics() if portable else found, settings or {})


def target_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def named_code(source: Source, target: TargetLike | None, cflags: str = "") -> tuple[str, bytes]:
    """A file's name and content. C and C++ become LLVM IR for the target, with `EGVEC_CFLAGS` and then `cflags`."""
    name, data = named_bytes(source)
    if not is_c(name):
        return name, data
    from egvec.toolchain.clang import before_vectorizers, cpu_options

    if target is None:
        raise InputError(f"{name}: C and C++ are compiled for a CPU, so one must be given, such as -t native")
    if not (model := load_target(target)).backend.simd:
        raise InputError(f"{name}: C and C++ are read only for a CPU; for {model.name}, use `egvec cc` or give LLVM IR")
    try:
        flags = [*shlex.split(os.environ.get("EGVEC_CFLAGS", "")), *shlex.split(cflags)]
    except ValueError as error:
        raise InputError(f"the flags for clang cannot be read: {str(error).lower()}") from None
    return name, before_vectorizers(Path(source), [*cpu_options(model, str(target).lower() == "native"), *flags])


def read_all(
    sources: Source | Iterable[Source],
    dump: str | None,
    limits: Resources | None,
    target: TargetLike | None = None,
    cflags: str = "",
) -> list[File]:
    """`target` and `cflags` are for C and C++."""
    files = list[File]()
    for source in listed(sources):
        parts: Sequence[Source] = [file.path for file in files_in([path])] if (path := path_of(source)) else [source]
        for name, data in (named_code(part, target, cflags) for part in parts):
            try:
                with limited(limits or Resources()):
                    files.append(read_file(name, data, dump))
            except Lost as why:
                raise InputError(f"{name}: reading was given up, as {why}") from None
    return files


def target_for(files: Sequence[File], target: TargetLike | None) -> TargetLike:
    """The one that is given, or else the chip that the files name."""
    if target is not None:
        return target
    chips = {file.chip: file.name for file in files}
    if "" in chips and all(isinstance(file, LlvmFile) and not file.functions for file in files):
        raise InputError(f"{chips['']}: it has no function; clang keeps one that no kernel calls only if it is `used`")
    if "" in chips:
        raise InputError(f"{chips['']}: it names no chip, so a target must be given (-t); `egvec targets` lists them")
    if len(chips) > 1:
        raise InputError(f"the files are for different chips ({', '.join(chips)}); give them one chip at a time")
    [(chip, name)] = chips.items()
    if cpus := [cpu for file in files if isinstance(file, LlvmFile) for cpu in file.cpus]:
        return cpus[0]
    try:
        return model_for(chip)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def functions_named(wanted: str | Iterable[str], names: Sequence[str]) -> list[bool]:
    """For each of the names, whether it is wanted. All are, if none is named. A wanted name may have its `@`."""
    known = dict.fromkeys(names)
    given = [name if name in known else name.removeprefix("@") for name in map(str, listed(wanted))]
    for name in given:
        if name not in known:
            hint = suggestion(name, known) or f"; the input has {first_of(list(known)) or 'none'}"
            raise InputError(printable(f"no function is named '{name}'{hint}"))
    return [not given or name in given for name in names]
