"""The faults, and when each strikes."""

import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from support.postgres import Postgres
from support.temporal import Temporal, Workers
from trial import PATIENCE, STOPPED, WORKFLOW, Trial, finish

DISK_BYTES = 16 * 1024 * 1024
MOST_ROOM = 3 * 1024 * 1024
"""About what a run writes, so that the disk fills at any point of it."""
HEARTBEAT_SECONDS = "4"
STRIKES_A_RUN = 3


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
                _reaches(process, trial, 1)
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

    def worker(self, dice, times):
        def strike(_, workers, start_worker):
            victim = dice.choice([each for each in workers.processes if each.poll() is None])
            victim.kill()
            victim.wait()
            start_worker()

        return "One of two workers killed", self._on_workers(dice, times, strike)

    def temporal(self, dice, times):
        def strike(server, *_):
            server.kill()
            time.sleep(dice.uniform(0, 2 * float(HEARTBEAT_SECONDS)))
            server.start()

        return "Temporal killed and restarted", self._on_workers(dice, times, strike)

    def _on_workers(self, dice, times, strike):
        """The owner is never struck, and must finish each run by itself."""
        tally = Counter()
        impatient = partial(os.environ.update, GATEPOST_HEARTBEAT_SECONDS=HEARTBEAT_SECONDS)
        with (
            Postgres() as postgres,
            Temporal() as server,
            Workers(server.address, self.folder) as workers,
        ):
            db = postgres.new_journal()
            start_worker = partial(workers.start, WORKFLOW.parent, "--db", db, "--concurrency", 2)
            start_worker()
            start_worker()
            while tally["faults"] < times:
                trial = self.trial(db, server.address)
                process = trial.start(impatient)
                # By progress, since a clock would often strike while the last fault is mended.
                moments = dice.sample(range(1, self.calm.starts().total()), STRIKES_A_RUN)
                for starts in sorted(moments)[: times - tally["faults"]]:
                    if not _reaches(process, trial, starts):
                        break
                    process.join(dice.uniform(0, 0.05))
                    trial.look()
                    tally["faults"] += process.is_alive()
                    strike(server, workers, start_worker)
                finish(process)
                tally += trial.faults(self.calm)
                if tally["wrong"]:
                    break
        return tally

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


def _reaches(process, trial, starts):
    """Wait until that many tasks have started. False if the run ends or hangs before that."""
    deadline = time.monotonic() + PATIENCE
    while trial.starts().total() < starts:
        if not process.is_alive() or time.monotonic() > deadline:
            return False
        process.join(0.005)
    return True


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
