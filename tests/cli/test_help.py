import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from gatepost.cli.app import app


def every_command(command, words=()):
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from every_command(inner, (*words, name))


COMMANDS = dict(every_command(get_command(app)))


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_help_names_each_value_and_shows_no_python_type(words):
    shown = CliRunner().invoke(app, [*words, "--help"], env={"COLUMNS": "200"})
    assert shown.exit_code == 0
    assert "Show this message" in shown.output
    assert not re.findall(r"<\w[^<>\n]*>", shown.output)
    for option in COMMANDS[words].params:
        if option.param_type_name == "option" and not option.is_flag:
            assert option.metavar, option.name
            assert option.metavar in shown.output
