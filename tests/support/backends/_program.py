"""What the stand-ins for programs share."""

import json
import shlex
import sys
from contextlib import contextmanager

from support import agent_program, agents
from support.backends import StandIn


def calls(folder):
    return [json.loads(line) for line in (folder / "calls").read_text().splitlines()]


@contextmanager
def playing(program, turns, monkeypatch, folder):
    (folder / "turns").write_text(json.dumps([(turn.kind, turn.text) for turn in turns]))
    (folder / "calls").touch()
    command = shlex.join([sys.executable, "-IS", agent_program.__file__, program, str(folder)])
    launcher = folder / "launcher"
    launcher.write_text(f'#!/bin/sh\n{command} "$@"\n')
    launcher.chmod(0o755)
    agents.enter(monkeypatch, agents.clean_environment(folder, {program: launcher}))
    is_agent = program != "command"
    yield StandIn(
        program if is_agent else f"command:{command}",
        lambda: [call["prompt"] for call in calls(folder)],
        counts_tokens=is_agent,
    )
