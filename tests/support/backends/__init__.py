"""One module per backend, each a stand-in that tests/models/test_every_backend.py drives.

A module has:

- `stand_in(turns, monkeypatch, tmp_path)`, a context manager that gives a `StandIn`. It plays the
  turns in order, one a request, and then the last one again and again.
- `MARKS`, optionally: pytest marks for all of its tests.
- `CANNOT`, optionally: a map from a scenario to the reason why it cannot apply. The scenarios are
  success, repair, cut_off, refusal, rate_limit, outage, bad_credentials and timeout.

A module whose name starts with `_` is shared code, not a backend.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Turn:
    kind: Literal["reply", "cut_off", "refusal", "rate_limit", "outage", "bad_credentials", "hang"]
    text: str = ""
    """What the model writes: the JSON of an object, or for a refusal its reason."""


@dataclass(frozen=True)
class StandIn:
    model: str | dict
    """What a user would give as `model`."""
    prompts: Callable[[], list[str]]
    """For each request so far, all the text that the model was shown."""
    counts_tokens: bool = True
    timeout: float = 0.1
    """Seconds that the timeout scenario allows."""
