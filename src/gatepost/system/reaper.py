"""Ends a program's whole process tree. Also runs as a script, once the owner has died."""

import os
import sys
from contextlib import suppress

import psutil


def end_session(session: int) -> None:
    """Kill every process of the session, and their descendants that have left it."""
    doomed: set[psutil.Process] = set()
    # Stopped first: a running process could fork, and a killed one would orphan its children.
    while found := _family(session) - doomed:
        for process in found:
            with suppress(psutil.Error):
                process.suspend()
        doomed |= found
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


def _family(session: int) -> set[psutil.Process]:
    family: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == session and (member := psutil.Process(pid)) not in family:
                family.update([member, *member.children(recursive=True)])
    return {process for process in family if process.pid != os.getpid()}


if __name__ == "__main__":
    end_session(int(sys.argv[1]))
