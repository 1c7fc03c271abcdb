"""What the fuzzers of whole kernels share: each turns a seed into a set of words, and these are counted."""

import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import click


def saver(folder, stem):
    """What writes a seed's files, if there is a folder to keep them in."""

    def save(ending, text):
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{stem}.{ending}").write_text(text)

    return save


def run_seeds(fuzz, seeds, jobs, outcomes, faults):
    """Prints the totals as it goes, and each seed that needs a look. Exits with 1 if any has a fault."""
    totals, start = Counter(), time.monotonic()
    # egglog starts threads, and a forked child would wait for them forever.
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        for done, (seed, found) in enumerate(zip(seeds, pool.map(fuzz, seeds)), 1):
            totals.update(found)
            if words := [word for word in (*faults, "not verified") if word in found]:
                click.echo(f"seed {seed}: {', '.join(words)}")
            if done % 10 == 0 or done == len(seeds):
                figures = ", ".join(f"{totals[word]} {word}" for word in (*outcomes, *faults))
                click.echo(f"{done} kernels in {time.monotonic() - start:.0f} s: {figures}")
    raise SystemExit(any(totals[fault] for fault in faults))
