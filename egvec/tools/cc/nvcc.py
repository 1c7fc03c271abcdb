"""nvcc. Its optimizer, `cicc`, writes PTX, which egvec edits before ptxas reads it."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp

from egvec.tools.cc.commands import with_response_files
from egvec.tools.cc.steps import Step, Steps, output_of, replaced, value_of
from egvec.tools.cc.units import Optimize, assembled, key_of, nvdisasm_beside

_DEPENDENCIES = "-- Filter Dependencies --"  # A step that nvcc does itself.
_LINES = "-generate-line-info"
_DECLARATIONS = "--gen_device_file_name"  # cicc writes the device code as C there, which still says what is `const`.
_LINE_INFO = re.compile(r"(?m)^\t\.(loc|file)\s.*\n|^\t\.section\s+\.debug_str\s*\{[^{}]*\}\n")
_CONSTANT = re.compile(r"(?m)^[^={};]*\b__(?:device|constant)__ [^=*&{};]*\bconst [^=*&{};]*?(\w+)\[\d+\] = \{")


def run(command: Sequence[str], folder: Path, optimize: Optimize) -> Steps | None:
    """None if it compiles nothing that egvec can take."""
    asking = [command[0], "--dryrun", *command[1:]]
    answer = subprocess.run(asking, capture_output=True, env=os.environ | {"TMPDIR": str(folder)}, check=False)
    # The number of nvcc's process is in the names of its files, and one of those is in the object.
    lines = re.sub(r"tmpxft_\w{8}_", "tmpxft_00000000_", os.fsdecode(answer.stderr)).splitlines(keepends=True)
    listed = [line[3:].rstrip("\n") for line in lines if line.startswith("#$ ")]
    if answer.returncode or not any("cicc" in line for line in listed):
        return None
    settings = (re.fullmatch(r"(\w+)=(.*)", line) for line in listed)
    steps = Steps(folder, os.environ | {found[1]: found[2] for found in settings if found})
    plan = [_words(line, steps.environment) for line in listed if not re.match(r"\w+=|rm ", line)]
    if not any(map(_optimizes, plan)) or any(step[0].startswith("-- ") and step[0] != _DEPENDENCIES for step in plan):
        return None
    options = list(_options(command))
    is_verbose = not {"-v", "--verbose"}.isdisjoint(options)
    steps.printed = [answer.stdout, os.fsencode("".join(line for line in lines if is_verbose or line[:3] != "#$ "))]
    for number, step in enumerate(plan):
        if step[0] == _DEPENDENCIES:
            preprocessed = [output_of(each) for each in plan[:number] if "-E" in each]
            _write_dependencies(Path(step[1]), preprocessed, options, steps)
        elif _optimizes(step):
            plan[number + 1 :] = _with_egvec(step, plan[number + 1 :], steps, optimize)
        else:
            steps.run(step, plan[number + 1 :])
    return steps


def _words(line: str, environment: Mapping[str, str]) -> Step:
    """nvcc gives each line to a shell."""
    if line.startswith("-- "):
        return line.split(" > ", 1)
    if not re.search("[$`]", line):
        return shlex.split(line)
    printed = subprocess.check_output(["/bin/sh", "-c", rf"printf '%s\0' {line}"], env=environment)
    return os.fsdecode(printed).split("\0")[:-1]


def _options(command: Sequence[str]) -> Iterator[str]:
    yield from shlex.split(os.environ.get("NVCC_PREPEND_FLAGS", ""))
    yield from with_response_files(command[1:])
    yield from shlex.split(os.environ.get("NVCC_APPEND_FLAGS", ""))


def _optimizes(step: Step) -> bool:
    """Under `-dlto` the linker compiles other code than this PTX, and `-G` is for a debugger."""
    is_final = not any(word in ("-g", "-lto", "-olto") or word.startswith("-gen-lto") for word in step)
    return (
        Path(step[0]).name == "cicc"
        and is_final
        and value_of(step, "-arch").startswith("compute_")
        and "--emit-optix-ir" not in step
    )


def _with_egvec(cicc: Step, later: Sequence[Step], steps: Steps, optimize: Optimize) -> list[Step]:
    """Runs the step, and gives those that follow. Each chip that is compiled from its PTX gets a copy of its own."""
    source, cicc = output_of(cicc), steps.drafting(cicc, later)
    path, wants_lines = Path(output_of(cicc)), _LINES in cicc
    added = [] if wants_lines else [_LINES]
    if _DECLARATIONS not in cicc:  # It writes that file only together with the other two.
        for number, option in enumerate((_DECLARATIONS, "--gen_c_file_name", "--stub_file_name")):
            added += [option, str(steps.folder / f"by-product{number}")]
    steps.run([*cicc, *added])
    declarations = Path(value_of([*cicc, *added], _DECLARATIONS))
    ptx = path.read_text(encoding="utf-8")
    constants = _CONSTANT.findall(declarations.read_text(encoding="latin-1")) if declarations.is_file() else ()
    readers = [step for step in later if Path(step[0]).name == "ptxas" and source in step]
    # PTX that is only embedded or written out is counted for the oldest chip that can run it.
    likely = ["ptxas", f"-arch={value_of(cicc, '-arch').replace('compute', 'sm')}", source, "-o", os.devnull]
    likely += ["--compile-only"] * ("--device-c" in cicc)
    following = list(later)
    for number, ptxas in enumerate(readers or [likely]):
        unit = _Unit(ptx, frozenset(constants), ptxas, source, steps, wants_lines)
        copy = unit.saved(optimize(unit) or ptx)
        if number:
            following[following.index(ptxas)] = replaced(ptxas, source, copy)
        else:
            path.write_bytes(copy.read_bytes())
    return following


class _Unit:
    name = "device code.ptx"

    def __init__(
        self, ptx: str, constants: frozenset[str], ptxas: Step, source: str, steps: Steps, wants_lines: bool
    ) -> None:
        self.ptx, self.constants, self.ptxas, self.source = ptx, constants, ptxas, source
        self.steps, self.wants_lines = steps, wants_lines
        self.chip, self.nvdisasm = value_of(ptxas, "-arch"), nvdisasm_beside(steps, ptxas)

    def key(self) -> str:
        """The names of inlined functions may differ from one run to the next."""
        code = self.ptx if self.wants_lines else re.sub(r"\.debug_str\s*\{[^{}]*\}", "", self.ptx)
        return key_of(self.steps, f"{code}{sorted(self.constants)}".encode(), [self.ptxas])

    def text(self) -> str:
        return self.ptx

    def saved(self, text: str) -> Path:
        """Without the source's lines, unless the user has asked for them."""
        path = Path(mkdtemp(dir=self.steps.folder), Path(self.source).name).with_suffix(".ptx")
        path.write_text(text if self.wants_lines else _LINE_INFO.sub("", text), encoding="utf-8")
        return path

    def compiled(self, text: str) -> bytes:
        return assembled(self.steps, self.ptxas, self.source, self.saved(text))


def _write_dependencies(path: Path, preprocessed: Sequence[str], options: Sequence[str], steps: Steps) -> None:
    """A rule for make, from the preprocessor's line markers. Their flag 3 is for a header of the system."""
    with_system = {"-MMD", "--generate-nonsystem-dependencies-with-compile"}.isdisjoint(options)
    names: dict[bytes, bool] = {}
    for each in preprocessed:
        for name, flags in re.findall(rb'(?m)^# \d+ "([^<].*)"(.*)', Path(each).read_bytes()):
            names.setdefault(re.sub(rb"\\(.)", rb"\1", name), with_system or b"3" not in flags)
    files = [name.replace(b" ", rb"\ ") for name, is_listed in names.items() if is_listed and not name.endswith(b"//")]
    target = value_of(options, "-MT", "--dependency-target-name") or value_of(options, "-o", "--output-file")
    target = target or os.path.join(
        value_of(options, "-odir", "--output-directory"), f"{Path(os.fsdecode(files[0])).stem}.o"
    )
    rule = os.fsencode(target) + b" : " + b" \\\n    ".join(files) + b"\n"
    if not {"-MP", "--generate-dependency-targets"}.isdisjoint(options):
        rule += b"".join(b"\n%s:\n" % name for name in files[1:])
    draft = steps.drafts[path] = Path(mkdtemp(dir=steps.folder), path.name)
    draft.write_bytes(rule)
