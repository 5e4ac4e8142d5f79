"""Letting a workflow's modules import the ones beside them, though two folders share a name."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_owners: dict[str, str] = {}
"""For each name, the folder whose module an ordinary import finds."""
_added: set[str] = set()
"""The folders that were put on the path here, and not by the program."""
_apart: set[str] = set()


def admit(folder: Path) -> bool:
    """Put the folder last on `sys.path`. False if one of its modules' names is taken."""
    here = str(folder)
    if here not in sys.path:
        sys.path.append(here)
        _added.add(here)
    names = {name.removesuffix(".py") for name in os.listdir(here)}  # noqa: PTH208 (faster)
    for name in filter(str.isidentifier, names):
        if here not in _added:
            _owners[name] = here
        elif _owners.setdefault(name, here) != here and (
            here in _apart or has_module(folder, name)
        ):
            _apart.add(here)
    if _apart and _OwnerFinder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _OwnerFinder)
    return here not in _apart


def has_module(folder: Path, name: str) -> bool:
    """Whether the folder holds code of that name. Python would import even a folder of prompts."""
    spec = PathFinder.find_spec(name, [str(folder)])
    return bool(spec and (spec.origin or any((folder / name).rglob("*.py"))))


class _OwnerFinder:
    """Keeps a name with its owner when another folder's code moves itself up the path."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _owners:
            return None
        entries = [entry for entry in sys.path if entry not in _apart or entry == _owners[name]]
        return PathFinder.find_spec(name, entries)
