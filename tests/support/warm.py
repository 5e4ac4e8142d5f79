"""Gatepost's command line in a real process, forked from one that has done its imports.

Imports are most of a short command's time. Shell commands and `Project.start` still start cold.
"""

import atexit
import json
import os
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

# A fork costs more the more is loaded, so these commands have parents of their own.
IMPORTS = {
    "serve": ["gatepost.server.app", "uvicorn.protocols.http.auto", "anyio._backends._asyncio"],
    "worker": ["gatepost.workers.worker"],
}
COMMON_IMPORTS = ["chardet", "gatepost.documents.reading", "openpyxl", "psutil", "xlsxwriter"]
COMMON_IMPORTS += [f"gatepost.models.adapters.{name}" for name in ("command", "scripted")]
COMMON_IMPORTS += ["gatepost.documents.readers.text", "jinja2.debug", "pydantic.type_adapter"]
COMMON_PACKAGES = ["batches", "cli", "contracts.grammar", "contracts.jsonschema", "evals"]
COMMON_PACKAGES += ["contracts.gates", "contracts.replies", "contracts.xsd", "reports", "solving"]
COMMON_PACKAGES += ["tables"]
# Read on import, since tests go on to replace the environment.
_ENVIRONMENT = dict(os.environ)
_exit_status = []


class WarmProcess:
    """The part of `subprocess.Popen` that the tests use. The streams are paths."""

    def __init__(
        self, arguments, *, stdin=os.devnull, stdout=os.devnull, stderr, cwd=".", env=None
    ):
        words = list(map(str, arguments))
        self._parent = _parent(*_imports_for(words))
        streams = [str(Path(each).absolute()) for each in (stdin, stdout, stderr)]
        folder, environment = str(Path(cwd).absolute()), dict(env or os.environ)
        self.pid = self._ask("start", words, folder, environment, streams)
        self.returncode = None

    def poll(self):
        return self._status(os.WNOHANG)

    def wait(self):
        try:
            return self._status(0)
        except BaseException:
            self.kill()  # The test has timed out.
            raise

    def send_signal(self, number):
        # Until its status is asked for, its pid cannot go to another process.
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _status(self, flags):
        if self.returncode is None:
            self.returncode = self._ask("status", self.pid, flags)
        return self.returncode

    def _ask(self, *order):
        try:
            print(json.dumps(order), file=self._parent.stdin, flush=True)
            return json.loads(self._parent.stdout.readline())
        except BaseException:
            _parent.cache_clear()  # Its next answer would belong to this order.
            self._parent.kill()
            raise


def run_warm(arguments, stdin):
    """The exit status, stdout and stderr of a command, in this folder and environment."""
    with TemporaryDirectory() as folder:
        given, out, err = (Path(folder, name) for name in ("in", "out", "err"))
        given.write_text(stdin, encoding="utf-8")
        status = WarmProcess(arguments, stdin=given, stdout=out, stderr=err).wait()
        return status, out.read_text(encoding="utf-8"), err.read_text(encoding="utf-8")


def _imports_for(words):
    names = IMPORTS.get(words[0], []) if words else []
    if "postgresql://" in str([words, os.environ.get("GATEPOST_DB")]):
        return [*names, "psycopg"]
    return names


@cache
def _parent(*imports):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    program = [sys.executable, "-P", __file__, *imports]
    parent = subprocess.Popen(program, text=True, cwd="/", env=_ENVIRONMENT, **pipes)
    atexit.register(parent.communicate)
    return parent


def _warm_up(imports):
    from importlib import import_module
    from pkgutil import walk_packages

    import typer

    from gatepost.cli.app import app
    from gatepost.data.text import encoding_of

    names = [*COMMON_IMPORTS, *imports]
    for package in (import_module(f"gatepost.{name}") for name in COMMON_PACKAGES):
        names += [each.name for each in walk_packages(package.__path__, f"{package.__name__}.")]
    for name in names:
        import_module(name)
    encoding_of("Bäcker".encode("cp1252"))  # The first guess loads chardet's models.
    # Typer would build the same parser afresh in each process.
    typer.main.get_command = cache(typer.main.get_command)
    typer.main.get_command(app)


def _start(arguments, cwd, environment, streams):
    if child := os.fork():
        return child
    from gatepost.cli import main

    for number, path in enumerate(streams):
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND if number else os.O_RDONLY
        os.dup2(os.open(path, flags), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["gatepost", *arguments]
    try:
        main()
    except SystemExit as ending:
        _exit_status.append(ending.code or 0)
        raise


def _exit_early():
    """Freeing each object at exit would first copy every page that is shared with the parent."""
    if _exit_status and isinstance(_exit_status[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(_exit_status[0])


def _status(pid, flags):
    ended, status = os.waitpid(pid, flags)
    return os.waitstatus_to_exitcode(status) if ended else None


if __name__ == "__main__":
    import gc

    atexit.register(_exit_early)  # First, so that it runs after the product's own handlers.
    gc.set_threshold(20_000)
    _warm_up(sys.argv[1:])
    gc.freeze()
    for verb, *details in map(json.loads, sys.stdin):
        print(json.dumps({"start": _start, "status": _status}[verb](*details)), flush=True)
