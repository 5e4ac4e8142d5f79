"""Real programs for slow tests, each installed once into a cache folder."""

import fcntl
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gatepost-tests"


def _folder_of(package):
    return _CACHE / package.replace("=", "-").replace("*", "")


def is_installed(package):
    return (_folder_of(package) / "complete").exists()


def conda_program(package, program):
    """The path of `program` in a conda-forge package, such as `ollama=0.24.0=cpu*`."""
    folder = _folder_of(package)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            if not shutil.which("micromamba"):
                pytest.skip(f"{package} is installed with micromamba, which is missing")
            place = ["--prefix", folder / "environment", "--channel", "conda-forge"]
            subprocess.run(
                ["micromamba", "create", "-yq", *place, package], check=True, timeout=600
            )
            (folder / "complete").touch()
    return folder / "environment/bin" / program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
