"""Letting a workflow's modules import the ones beside them, though two folders share a name."""

import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

_set_aside: dict[str, dict[str, ModuleType]] = {}
"""For each folder that was added to the path: its modules whose names another folder has now."""


def bring_forward(folder: Path) -> None:
    """Put it before other workflows' folders, and after all else, so that it shadows nothing."""
    here = str(folder)
    if here not in sys.path:
        _set_aside.setdefault(here, {})
    elif here not in _set_aside:
        return  # The program put it there itself.
    others = [entry for entry in sys.path if entry in _set_aside and entry != here]
    if others:
        _take_names(here)
    sys.path[:] = [*(entry for entry in sys.path if entry not in _set_aside), here, *others]


def _take_names(here: str) -> None:
    loaded = dict(sys.modules)
    homes = {name: _home(module) for name, module in loaded.items() if "." not in name}
    rivals = {
        name: home
        for name, home in homes.items()
        if home != here and home in _set_aside and PathFinder.find_spec(name, [here])
    }
    for name in loaded:
        if home := rivals.get(name.partition(".")[0]):
            _set_aside[home][name] = sys.modules.pop(name)
    sys.modules.update(_set_aside[here])
    _set_aside[here].clear()


def _home(module: ModuleType) -> str:
    """The entry of the path that a top-level module came from."""
    if not (spec := getattr(module, "__spec__", None)):
        return ""
    place = next(iter(spec.submodule_search_locations or ()), spec.origin)
    return str(Path(place).parent) if place else ""
