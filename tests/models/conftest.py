import pytest


@pytest.fixture
def waits(monkeypatch):
    """The seconds that backoff would have waited."""
    seconds = []

    async def note(delay):
        seconds.append(delay)

    monkeypatch.setattr("gatepost.models.transport.sleep", note)
    return seconds


@pytest.fixture(autouse=True)
def no_model_settings(monkeypatch):
    for name in ("GATEPOST_MODEL", "GATEPOST_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("OPENAI_API_KEY", "LLAMA_API_KEY"):
        monkeypatch.delenv(name, raising=False)
