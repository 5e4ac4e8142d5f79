import os

import pytest
from support.project import Project


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    """No test may reach the developer's own journal, models or keys."""
    for name in list(os.environ):
        if name.startswith(("GATEPOST_", "OPENAI_", "ANTHROPIC_", "LLAMA_", "OLLAMA_", "VLLM_")):
            monkeypatch.delenv(name)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder, with a name such as people give theirs."""
    folder = tmp_path / "my café"
    folder.mkdir()
    monkeypatch.chdir(folder)
    project = Project(folder)
    yield project
    project.end_processes()
