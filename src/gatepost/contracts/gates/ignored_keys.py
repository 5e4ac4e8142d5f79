"""The keys of a document that Pydantic leaves out of the instance."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, RootModel
from pydantic.fields import FieldInfo

from gatepost.contracts.verdict import Keys


def ignored_keys(data: Any, instance: Any, place: Keys = ()) -> Iterator[Keys]:
    if isinstance(instance, RootModel):
        yield from ignored_keys(data, instance.root, place)
    elif isinstance(data, list) and isinstance(instance, list | tuple | deque):
        for index, pair in enumerate(zip(data, instance, strict=False)):
            yield from ignored_keys(*pair, (*place, index))
    elif isinstance(data, dict) and (kept := _kept(data, instance)) is not None:
        for key, value in data.items():
            if key in kept:
                yield from ignored_keys(value, kept[key], (*place, key))
            else:
                yield (*place, key)


Shrunk = tuple[Keys, dict[str, Any], Mapping[Any, Any]]


def shrunk_maps(data: Any, instance: Any, place: Keys = ()) -> Iterator[Shrunk]:
    """Each object that became a map with fewer entries: its place, the object and the map."""
    if isinstance(instance, RootModel):
        yield from shrunk_maps(data, instance.root, place)
    elif isinstance(data, list) and isinstance(instance, list | tuple | deque):
        for index, pair in enumerate(zip(data, instance, strict=False)):
            yield from shrunk_maps(*pair, (*place, index))
    elif isinstance(data, dict) and (kept := _kept(data, instance)) is not None:
        if isinstance(instance, Mapping) and len(instance) < len(data):
            yield place, data, instance
        for key in filter(kept.__contains__, data):
            yield from shrunk_maps(data[key], kept[key], (*place, key))


def _kept(data: dict[str, Any], instance: Any) -> Mapping[str, Any] | None:
    """What each key became. None where a validator made something else of the object."""
    if isinstance(instance, Mapping):
        # A map's keys may have been converted, to numbers for instance.
        is_whole = len(instance) == len(data) and instance.keys() != data.keys()
        return dict(zip(data, instance.values(), strict=True)) if is_whole else instance
    if isinstance(instance, BaseModel):
        kept = dict(instance.model_extra or {})
        given = instance.model_fields_set
        declared = {name: f for name, f in type(instance).model_fields.items() if name in given}
    elif is_dataclass(instance):
        kept = {}
        declared = {field.name: FieldInfo() for field in fields(instance)}
        declared |= getattr(instance, "__pydantic_fields__", {})
    else:
        return None
    for name, field in declared.items():
        alias = field.validation_alias
        choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
        keys = [each.path[0] if isinstance(each, AliasPath) else each for each in choices]
        if key := next((key for key in (*keys, name) if key in data), None):
            kept[str(key)] = getattr(instance, name, None)
    return kept
