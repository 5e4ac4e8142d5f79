import os
import sys
from pathlib import Path

import pytest
from support.agents import clean_environment

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_PROGRAM = Path(__file__).parent.parent / "support/agent_program.py"


@pytest.fixture(autouse=True)
def home(project, tmp_path, monkeypatch):
    """A home of its own, and a `PATH` on which no real agent can be found."""
    for name in [name for name in os.environ if name.startswith("RIPLINE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(_CACHE / "huggingface"))
    for name, value in clean_environment(tmp_path, {}).items():
        monkeypatch.setenv(name, value)
    return Path.home()


@pytest.fixture
def stand_ins(project, tmp_path):
    """Programs that play `claude` and `codex`, and log to the project's file `calls`."""
    project.write("calls", "")
    project.write("turns", '[["reply", "done"]]')
    for name in ("claude", "codex"):
        program = tmp_path / "bin" / name
        command = f'"{sys.executable}" "{_PROGRAM}" {name} "{project.folder}"'
        program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        program.chmod(0o755)
