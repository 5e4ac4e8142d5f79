"""Finding the function that `module:function` names."""

import importlib
import inspect
import sys
import threading
import traceback
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from gatepost._errors import UsageError, did_you_mean
from gatepost.data.digest import digest
from gatepost.data.text import read_text
from gatepost.workflows.module_imports import admit

if TYPE_CHECKING:
    from gatepost.workflows.folder_packages import Package

_modules: dict[str, ModuleType] = {}
_importing = threading.RLock()
"""A server loads workflows in two threads."""


def load_function(reference: str, folder: Path, *, arguments: int = 1) -> Callable[..., Any]:
    """The module is a file in `folder`, or installed. Raises `UsageError`."""
    module_name, _, name = reference.partition(":")
    if not (module_name and name.isidentifier()) or module_name.endswith(".py"):
        raise UsageError(f'"{reference}" is not of the form module:function, such as steps:clean')
    with _importing:
        module = _import(module_name, folder)
    function = getattr(module, name, None)
    if not callable(function):
        hint = did_you_mean(name, dir(module))
        raise UsageError(f'the module {module_name} has no function "{name}"{hint}')
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        count = "one argument" if arguments == 1 else f"{arguments} arguments"
        raise UsageError(f"{reference} must take {count}") from None
    except ValueError:
        pass  # Some built-in functions declare no signature.
    return function  # type: ignore[no-any-return]


def _import(name: str, folder: Path) -> ModuleType:
    file = folder / f"{name}.py"
    try:
        if admit(folder):
            return _import_file(file) if file.is_file() else importlib.import_module(name)
        from gatepost.workflows.folder_packages import package_of  # Importing it adds a finder.

        package = package_of(folder)
        return _import_file(file, package) if file.is_file() else package.import_module(name)
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == name.partition(".")[0]:
            message = f'no module "{name}": put {file.name} beside the workflow, or install it'
            raise UsageError(message) from None
        raise UsageError(f"importing {name} failed: {describe_exception(error)}") from None


def _import_file(file: Path, package: "Package | None" = None) -> ModuleType:
    """Cached by place and content: two workflows may each have a steps.py, and users edit it."""
    source = read_text(file)
    key = digest(str(file), source, package and package.name)
    if key not in _modules:
        if package:
            name = f"{importlib.import_module(package.name).__name__}.{file.stem}"
        else:
            # Its own name lets a process pool import it, unless that leads to another module.
            found = PathFinder.find_spec(file.stem)
            name = file.stem if found and found.origin == str(file) else f"{file.stem}_{key[:12]}"
        spec = spec_from_file_location(name, file)
        assert spec
        module = sys.modules[name] = module_from_spec(spec)
        if package:
            vars(module)["__builtins__"] = package.builtins
        try:
            # Not through the loader, whose bytecode cache misses an edit within the same second.
            exec(compile(source, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        _modules[key] = module
    return _modules[key]


def describe_exception(error: BaseException) -> str:
    """One line: what was raised, and where."""
    what = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, SyntaxError) or error.__traceback__ is None:
        return what
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{what} ({Path(frame.filename).name}, line {frame.lineno})"
