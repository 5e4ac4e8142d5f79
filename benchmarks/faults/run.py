"""Kill runs, restart their database and fill their disk, and compare each with a calm run.

python benchmarks/faults/run.py [--short] [--seed N] [FAULT ...]
"""

import argparse
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, redirect_stderr, suppress
from functools import partial
from importlib import import_module
from io import StringIO
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

import work
from support.model_server import ModelServer
from support.postgres import Postgres
from trial import FORK, STOPPED, Trial, finish

DISK_BYTES = 16 * 1024 * 1024
MOST_ROOM = 3 * 1024 * 1024
"""About what a run writes, so that the disk fills at any point of it."""


class Campaign:
    """Each fault is a method that goes on until it has struck a live run that many times."""

    def __init__(self, folder, model_url):
        self.folder = folder
        self.trial = partial(Trial, folder, model_url)
        self.calm = self.trial()
        assert finish(self.calm.start()) == 0
        assert self.calm.starts().keys() <= self.calm.rows().keys(), "a task notes a wrong path"
        # Forks start warm, so that faults fall on the run and not on its imports.
        for module in self.calm.modules:
            with suppress(ImportError):
                import_module(module)
        began = time.monotonic()
        finish(self.trial().start())
        self._seconds = time.monotonic() - began

    def _wait_a_while(self, process, dice):
        """The window follows the machine's load, so that some four moments in five are in time."""
        process.join(dice.uniform(0, self._seconds))
        self._seconds *= 1.05 if process.is_alive() else 0.8

    def kill(self, dice, times):
        tally, stages = Counter(), set()
        while tally["faults"] < times:
            trial = self.trial()
            while True:
                process = trial.start()
                if tally["faults"] < times:
                    self._wait_a_while(process, dice)
                    process.kill()
                if finish(process) != -signal.SIGKILL:
                    break
                tally["faults"] += 1
                stages.add(trial.look())
            tally += trial.faults(self.calm)
        return f"`kill -9`, at {len(stages)} different stages", tally

    def restart(self, dice, times):
        tally = Counter()
        with Postgres() as server:
            while tally["faults"] < times:
                trial = self.trial(server.new_journal())
                process = trial.start()
                # A server that is away at the very start is an error, not something to wait for.
                while process.is_alive() and not trial.starts():
                    process.join(0.005)
                while tally["faults"] < times:
                    self._wait_a_while(process, dice)
                    server.stop(dice.choice(["immediate", "fast"]))
                    is_struck = process.is_alive()
                    server.start()
                    if not is_struck:
                        break
                    tally["faults"] += 1
                finish(process)
                tally += trial.faults(self.calm)
        return "PostgreSQL crashed or restarted", tally

    def disk(self, dice, times):
        tally = Counter()
        with small_disk(self.folder / "disk") as (disk, is_mounted):
            while tally["faults"] < times:
                place = Path(tempfile.mkdtemp(dir=disk))
                trial, room = self.trial(place / "runs.db"), dice.randrange(4096, MOST_ROOM)
                if is_mounted:
                    (place / "ballast").write_bytes(bytes(DISK_BYTES - room))
                    squeeze = partial(setattr, tempfile, "tempdir", str(place))
                else:
                    squeeze = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
                if finish(trial.start(squeeze)) == STOPPED:
                    tally["faults"] += 1
                    trial.look()
                    (place / "ballast").unlink(missing_ok=True)
                    finish(trial.start())
                tally += trial.faults(self.calm)
                if tally["wrong"]:
                    break
                shutil.rmtree(place)
        return f"A full disk ({'tmpfs' if is_mounted else 'a file size limit'})", tally

    def crowd(self, dice, times):
        tally = Counter(faults=times)
        for _ in range(times):
            db = Path(tempfile.mkdtemp(dir=self.folder), "runs.db")
            trials = [self.trial(db) for _ in range(8)]
            delays = [partial(time.sleep, dice.uniform(0, 0.02)) for _ in trials]
            for process in list(map(Trial.start, trials, delays)):
                finish(process)
            for trial in trials:
                tally += trial.faults(self.calm)
        return "Eight processes on one new SQLite file", tally


TIMES = {"kill": (15, 500), "restart": (3, 30), "disk": (3, 50), "crowd": (1, 10)}
"""In a short campaign, and in a long one."""


@contextmanager
def small_disk(folder):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", folder]
    is_mounted = os.geteuid() == 0 and not subprocess.run(mount, capture_output=True).returncode
    try:
        yield folder, is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def model_process():
    """Apart from this one, which must have no thread when it forks."""
    server = ModelServer(work.reply)

    def serve():
        # It would complain of each client that dies in mid-request.
        with redirect_stderr(StringIO()), server:
            signal.pause()

    process = FORK.Process(target=serve, daemon=True)
    process.start()
    try:
        yield server.url
    finally:
        process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=", ".join(TIMES))
    parser.add_argument("--short", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.faults) - set(TIMES):
        parser.error(f"no such fault: {', '.join(unknown)}")
    misses = 0
    print("| Fault | Times | Runs | Wrong or unfinished | Invalid rows | Tasks run again |")
    print("|---|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder, model_process() as model_url:
        campaign = Campaign(Path(folder), model_url)
        for fault in arguments.faults or TIMES:
            short, long = TIMES[fault]
            strike = getattr(campaign, fault)
            name, tally = strike(Random(arguments.seed), short if arguments.short else long)
            counts = [tally[key] for key in ("faults", "runs", "wrong", "invalid", "again")]
            print("|", " | ".join(map(str, [name, *counts])), "|", flush=True)
            misses += sum(counts[2:])
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
