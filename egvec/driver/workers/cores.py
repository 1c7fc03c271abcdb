"""The machine's cores, and which of them have a worker. A build's parallel jobs know nothing else of one another."""

import errno
import os
import socket


def cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


def claim_core() -> socket.socket | None:
    """None if each has been claimed. A claim lasts until it is closed, or its process ends in any way.

    It is a name among Linux's abstract sockets, to which nothing listens. So it leaves no file behind.
    """
    claim = socket.socket(socket.AF_UNIX)
    for core in cores():
        try:
            claim.bind(f"\0egvec-core-{core}")
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                continue
        return claim
    claim.close()
    return None
