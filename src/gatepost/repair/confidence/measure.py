"""The one form that a confidence has, however it was measured."""

from collections.abc import Iterator, Mapping
from typing import Any

from typing_extensions import TypedDict

from gatepost.contracts import Keys
from gatepost.repair.quotes import spell_place


class Confidence(TypedDict):
    """From 0 to 1, for the whole answer and for each field, those that were left out too."""

    overall: float
    fields: dict[str, float]


def confidence_of(overall: float, fields: Mapping[Keys, float]) -> Confidence:
    named = {spell_place(keys, None): _rounded(chance) for keys, chance in fields.items()}
    return Confidence(overall=_rounded(overall), fields=named)


def _rounded(chance: float) -> float:
    """To significant digits, so that small ones can still be ranked."""
    return float(f"{chance:.6g}")


def leaves_of(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, tuple[bool, Any]]]:
    """Each scalar with its place. It is paired with its being a boolean, since true equals 1."""
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves_of(part, (*keys, key))
    else:
        yield keys, (isinstance(value, bool), value)
