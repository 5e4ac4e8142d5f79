"""Every example in the docs runs: each page from top to bottom, in an empty folder.

A fence with `title="name"` is written to that file. A `python` fence is executed. In a `console`
fence, each `$ command` must print the lines below it, where `...` stands for anything.
"""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest
from support.warm import WarmProcess

import gatepost

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "SECURITY.md",
    ROOT / "benchmarks/README.md",
    ROOT / "src/gatepost/cli/SKILL.md",
    *sorted(ROOT.glob("docs/*.md")),
    *ROOT.glob("examples/**/README.md"),
]
WITHOUT_EXAMPLES = {
    "architecture.md": "describes the source",
    "development.md": "its commands run these tests",
    "frameworks.md": "test_recipes.py runs its recipes, with their libraries",
    "glossary.md": "defines words",
    "small-models.md": "has figures, from benchmarks that take hours",
    "speed.md": "has figures, from benchmarks that take an hour",
}
FENCE = re.compile(r'^(`{3,})(\w*)(?: title="([^"]+)")?\n(.*?)^\1$', re.M | re.S)
PLAIN_COMMAND = re.compile(
    r"gatepost (?P<words>[\w \"'=:,./-]+?)(?P<out> >/dev/null)?(?: 2>(?P<err>&1|/dev/null))?"
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def no_server_left(project):
    """Stop the server of a page that failed before its `kill`."""
    yield
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int(project.read("serve.pid")), signal.SIGKILL)


def on_a_free_port(text):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return re.sub(r"\b8750\b", str(probe.getsockname()[1]), text)


def test_every_page_of_the_manual_has_an_example_that_runs():
    def has_one(page):
        fences = FENCE.findall(page.read_text(encoding="utf-8"))
        return any(kind in ("python", "console") and not title for _, kind, title, _ in fences)

    without = {page.name for page in ROOT.glob("docs/*.md") if not has_one(page)}
    assert without <= WITHOUT_EXAMPLES.keys()


def test_the_api_reference_has_every_public_name():
    listed = re.findall(r"^::: gatepost\.(\w+)$", (ROOT / "docs/api.md").read_text(), re.M)
    assert sorted(listed) == sorted(gatepost.__all__)


@each_page
@pytest.mark.usefixtures("no_server_left")
def test_the_examples_run(page, project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {"__name__": "example"}
    for _, language, title, body in FENCE.findall(on_a_free_port(page.read_text(encoding="utf-8"))):
        if title:
            project.write(title, body)
        elif language == "python":
            exec(compile(body, page, "exec"), names)
        elif language == "console":
            for example in re.split(r"^\$ ", body, flags=re.M)[1:]:
                check_command(*re.split(r"(?<!\\)\n", example, maxsplit=1))


def printed_by(command):
    """Run a command in a shell, or skip the imports of a `gatepost` that needs no shell."""
    if plain := PLAIN_COMMAND.fullmatch(command):
        with NamedTemporaryFile("r", encoding="utf-8") as both:
            out = os.devnull if plain["out"] else both.name
            err = {None: both.name, "&1": out}.get(plain["err"], os.devnull)
            WarmProcess(shlex.split(plain["words"]), stdout=out, stderr=err).wait()
            return both.read()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, shell=True, encoding="utf-8", timeout=60, **pipes).stdout


def check_command(command, expected):
    printed = printed_by(command)
    parts = re.split(r"^\.\.\.$\n?|\.\.\.", expected.strip(), flags=re.M)
    pattern = ".*".join(map(re.escape, parts))
    assert re.fullmatch(pattern, printed.strip(), re.S), f"$ {command}\n{printed}"


@each_page
def test_the_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
