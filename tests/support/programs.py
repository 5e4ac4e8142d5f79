"""Real programs for slow tests, each installed once into a cache folder."""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

# Read on import, since tests go on to replace the environment.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gatepost-tests"


def _folder_of(package):
    return _CACHE / package.replace("==", "-").replace("=", "-").replace("*", "")


def is_installed(package):
    return (_folder_of(package) / "complete").exists()


def made_once(package, make):
    """The cache's folder for a package, which `make(folder)` fills in one process of them all."""
    folder = _folder_of(package)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            make(folder)
            (folder / "complete").touch()
    return folder


def conda_program(package, program):
    """The path of `program` in a conda-forge package, such as `ollama=0.24.0=cpu*`."""

    def install(folder):
        if not shutil.which("micromamba"):
            pytest.skip(f"{package} is installed with micromamba, which is missing")
        place = ["--prefix", folder / "environment", "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", "-yq", *place, package], check=True, timeout=600)

    return made_once(package, install) / "environment/bin" / program


def python_packages(*packages):
    """A folder that holds them without their dependencies."""

    def install(folder):
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--upgrade"]
        subprocess.run([*pip, "--target", folder, *packages], check=True)

    return made_once("+".join(packages), install)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
