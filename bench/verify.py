"""Verifies each wrong pair, and each reference form against its source, with the time that each takes."""

from __future__ import annotations

import statistics
import time
from pathlib import Path

from egvec.verify.files import read_document, verify_documents
from egvec.verify.options import VerifyOptions
from egvec.verify.refinement import solver, sweep

CASES = Path(__file__).parent / "cases"


def wrong_pairs() -> list[tuple[Path, Path]]:
    return [(path, path.with_name(path.name.replace(".src.", ".tgt."))) for path in sorted(CASES.glob("wrong/*.src.*"))]


def reference_pairs() -> list[tuple[Path, Path]]:
    sources = {path.stem: path for folder in ("lowerings", "founding") for path in (CASES / folder).glob("*.mlir")}
    return [(sources[path.name.partition(".")[0]], path) for path in sorted(CASES.glob("reference/*.mlir"))]


def measure(pairs: list[tuple[Path, Path]], expected: str) -> bool:
    """The time covers parsing, proof and shrinking, with nothing cached from another pair."""
    seconds, right = [], 0
    for before, after in pairs:
        solver.answer_to.cache_clear()
        sweep.checked_wirings.clear()
        start = time.perf_counter()
        old, new = (read_document(path.name, path.read_text()) for path in (before, after))
        (judgement,) = verify_documents(old, new, VerifyOptions())
        seconds.append(time.perf_counter() - start)
        right += judgement.result == expected
        print(f"{after.name:<48}{seconds[-1]:6.2f} s  {judgement.result:<8} {judgement.reason}")
    print(f"{right} of {len(pairs)} {expected}: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s\n")
    return right == len(pairs)


if __name__ == "__main__":
    raise SystemExit(not all([measure(wrong_pairs(), "refuted"), measure(reference_pairs(), "proved")]))
