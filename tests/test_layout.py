"""The rules of docs/development.md that the import layers do not hold."""

import ast
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

import gatepost

SOURCE = Path(gatepost.__file__).parent
PACKAGES = sorted(file.parent.name for file in SOURCE.glob("*/__init__.py"))
OPEN = ("data", "system", "_errors")


def test_a_package_imports_only_what_another_exports():
    reaching_in = [
        f"{file.relative_to(SOURCE)}: {node.module}"
        for file in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gatepost.")
        for _, package, *inside in [node.module.split(".")]
        if inside and package not in (*OPEN, file.relative_to(SOURCE).parts[0])
    ]
    assert reaching_in == []


@pytest.mark.parametrize("name", PACKAGES)
def test_every_exported_class_has_a_docstring(name):
    package = import_module(f"gatepost.{name}")
    exported = [getattr(package, each) for each in getattr(package, "__all__", ())]
    sources = [
        ast.parse(inspect.getsource(each)).body[0] for each in exported if inspect.isclass(each)
    ]
    assert [each.name for each in sources if not ast.get_docstring(each)] == []


@pytest.mark.parametrize("name", ["gatepost", *(f"gatepost.{each}" for each in PACKAGES)])
def test_no_export_has_the_name_of_a_module_that_would_hide_it(name):
    package = import_module(name)
    modules = {each.name for each in pkgutil.iter_modules(package.__path__)}
    assert modules.isdisjoint(getattr(package, "__all__", ()))
