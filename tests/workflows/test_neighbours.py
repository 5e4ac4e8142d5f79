"""Two folders with modules of one name, in one process."""

import asyncio
import sys

import pytest

import gatepost

WAITING = """
import asyncio, os, pathlib, sys
async def f(seen):
    here = pathlib.Path(__file__).parent
    (here / "started").touch()
    while len(list(here.parent.glob("*/started"))) < 2:
        await asyncio.sleep(0)
    {}
"""


def folders(project, steps, function="steps:f"):
    for name in ("one", "two"):
        project.write(f"{name}/steps.py", steps)
        project.write(f"{name}/label.py", f"NAME = '{name}'")
        project.write(f"{name}/kit/deep.py", "def f(_=0): import label; return label.NAME")
        project.workflow(f"steps: [{{id: a, python: '{function}'}}]", f"{name}/workflow.yml")


@pytest.mark.parametrize(
    "body",
    [
        "import label; return label.NAME",
        "from kit.deep import f; return f()",
        "import importlib; return importlib.import_module('label').NAME",
        "sys.path.insert(0, str(here)); return __import__('label').NAME",
    ],
)
def test_runs_in_flight_at_once_each_import_from_their_own_folder(project, monkeypatch, body):
    monkeypatch.setattr("sys.path", sys.path[:])
    folders(project, WAITING.format(body))

    async def both():
        return await asyncio.gather(gatepost.arun("one"), gatepost.arun("two"))

    assert [run.output for run in asyncio.run(both())] == ["one", "two"]


def test_a_function_in_a_package_is_its_folders_own(project):
    folders(project, "", "kit.deep:f")
    assert [gatepost.run(name).output for name in ("one", "two", "one")] == ["one", "two", "one"]


def test_the_first_folder_keeps_its_names_and_a_later_ones_pool_finds_its_own(project):
    folders(
        project,
        """
        import multiprocessing, os, sys
        sys.path.insert(0, os.path.dirname(__file__))
        def name(_=0): import label; return label.NAME
        def f(seen):
            if seen["inputs"]["pool"]:
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    return pool.apply(name)
            return name()
        """,
    )
    project.workflow("""
        steps:
          - {id: one, uses: one/workflow.yml, with: {pool: false}}
          - {id: two, uses: two/workflow.yml, with: {pool: true}}
        output: {from: one ~ two}
    """)
    assert project.start("run").communicate()[0].strip() == "onetwo"
