import gc
import os
import signal

import pytest
from support import smollm
from support.project import Project


def pytest_addoption(parser):
    parser.addoption("--journal", choices=["sqlite", "postgres"], default="sqlite")
    parser.addoption("--kills", type=int, default=6, help="Of the tickets example.")
    parser.addoption("--all-grammars", action="store_true", help="For llama.cpp to load.")


def pytest_configure():
    # A shell's background job ignores SIGINT, and would hand that on to the programs under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.set_threshold(20_000)  # The default spends a twentieth of the time on collections.


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk all that the test modules import.


@pytest.fixture(scope="session")
def postgres():
    from support.postgres import Postgres, require_postgres

    require_postgres()
    # These tests kill processes, not machines.
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture(scope="session")
def new_journal(request):
    """Makes the URL of an empty journal under `--journal postgres`, and otherwise None."""
    if request.config.getoption("journal") == "postgres":
        return request.getfixturevalue("postgres").new_journal
    return lambda: None


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    """No test may reach the developer's own journal, models or keys."""
    own = ("GATEPOST_", "OPENAI_", "ANTHROPIC_", "LLAMA_", "OLLAMA_", "VLLM_", "TEMPORAL_", "OTEL_")
    for name in list(os.environ):
        if name.startswith(own):
            monkeypatch.delenv(name)


@pytest.fixture
def embedded_default(monkeypatch, no_ambient_settings):
    """For a test that names no model: the smallest one, in place of the default."""
    monkeypatch.setenv("GATEPOST_MODEL", smollm.closest_to(smollm.TINY))


@pytest.fixture
def project(tmp_path, monkeypatch, new_journal, no_ambient_settings):
    """An empty working folder, with a name such as people give theirs."""
    folder = tmp_path / "my café"
    folder.mkdir()
    monkeypatch.chdir(folder)
    project = Project(folder)
    if url := new_journal():
        project.use_journal(url, monkeypatch)
    yield project
    project.end_processes()
