import pytest


@pytest.fixture
def waits(monkeypatch):
    """The seconds that backoff would have waited."""
    seconds = []

    async def note(delay):
        seconds.append(delay)

    monkeypatch.setattr("gatepost.models.transport.sleep", note)
    return seconds
