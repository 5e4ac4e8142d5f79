"""Gatepost's command line in a real process, forked from one that has done its imports.

Imports are most of a short command's time. The docs' examples and `Project.start` still start cold.
"""

import atexit
import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

STREAMS = ("in", "out", "err")


def run_warm(arguments, stdin):
    """The exit status, stdout and stderr of a command, in this folder and environment."""
    parent = _parent()
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in STREAMS]
        files[0].write_text(stdin, encoding="utf-8")
        order = [arguments, str(Path.cwd()), dict(os.environ), folder]
        try:
            print(json.dumps(order), file=parent.stdin, flush=True)
            status = int(parent.stdout.readline())
        except BaseException:
            _parent.cache_clear()  # Its next answer would belong to this command.
            parent.kill()
            raise
        return status, *(file.read_text(encoding="utf-8") for file in files[1:])


@cache
def _parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    parent = subprocess.Popen([sys.executable, "-P", __file__], text=True, cwd="/", **pipes)
    atexit.register(parent.communicate)
    return parent


def _become(arguments, cwd, environment, folder):
    from gatepost.cli import main

    for number, name in enumerate(STREAMS):
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND if number else os.O_RDONLY
        os.dup2(os.open(Path(folder, name), flags), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["gatepost", *arguments]
    main()


if __name__ == "__main__":
    import gc

    import gatepost.cli.app
    import gatepost.cli.terminal_run
    import gatepost.contracts.jsonschema.schema  # noqa: F401

    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
