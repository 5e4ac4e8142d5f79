"""The real Claude Code and Codex, cut off from this machine, and a loopback API for them.

    with MockApi("first reply", "second reply") as api:
        env = clean_environment(tmp_path, {"claude": installed("claude")})
        subprocess.run(["claude", ...], env=env | claude_variables(api))

No copy, login or key of the machine's own can be reached: `PATH` is one folder of links.
"""

import json
import os
import shutil
import subprocess
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.programs import made_once

KEY = "made-up-key-0123456789"
_PACKAGES = {
    "claude": ("@anthropic-ai/claude-code@2.1.358", "@anthropic-ai/claude-code-*/claude"),
    "codex": ("@openai/codex@0.177.3", "@openai/codex/bin/codex.js"),
    "axe": ("axe-core@4.14.1", "axe-core/axe.min.js"),
}
_UTILITIES = ("sh", "bash", "node", "cat", "sleep", "env", "git", "make", "grep")
# Read on import, since tests go on to replace the environment.
_SYSTEM = {name: shutil.which(name) for name in (*_UTILITIES, "npm")}


def installed(name):
    """The pinned copy of one of `_PACKAGES`. Call it before `enter`: npm needs its settings."""
    package, program = _PACKAGES[name]
    folder = made_once(package.rpartition("/")[2], lambda new: _install(package, new, program))
    return min((folder / "node_modules").glob(program))


def _install(package, folder, program):
    fault = "npm is not installed"
    if _SYSTEM["npm"]:
        # With no scripts, nothing of the package runs in this environment.
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"]
        command = [_SYSTEM["npm"], "install", "--prefix", folder, *flags, package]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        if done.returncode == 0 and any((folder / "node_modules").glob(program)):
            return
        fault = done.stderr[-500:]
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"cannot install {package}: {fault}")


def clean_environment(folder, programs):
    """An empty home, and a `PATH` of `programs` (paths by name) and a few utilities."""
    home, links = folder / "home", folder / "bin"
    home.mkdir(parents=True)
    links.mkdir()
    for name, path in ({name: _SYSTEM[name] for name in _UTILITIES} | programs).items():
        if path:
            (links / name).symlink_to(path)
    return {"PATH": str(links), "HOME": str(home)}


def enter(monkeypatch, environment):
    """Make it this process's whole environment, for Gatepost to hand on."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)


def claude_variables(api):
    return {
        "ANTHROPIC_BASE_URL": api.url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }


def configure_codex(home, api):
    """Point Codex at `api` as a user would, and return the variables that go with it."""
    (Path(home) / ".codex").mkdir()
    (Path(home) / ".codex/config.toml").write_text(f"""
        model = "mock-model"
        model_provider = "mock"
        analytics.enabled = false
        features.plugins = false
        [model_providers.mock]
        name = "mock"
        base_url = "{api.url}/v1"
        env_key = "MOCK_KEY"
        wire_api = "responses"
        request_max_retries = 0
        stream_max_retries = 0
    """)
    return {"MOCK_KEY": KEY}


@dataclass
class Say:
    text: str
    stop: str = "end_turn"
    """Or `max_tokens`, or `refusal`."""


@dataclass
class Use:
    tool: str
    arguments: dict = field(default_factory=dict)
    namespace: str | None = None


def shell(agent, command):
    if agent == "claude":
        return Use("Bash", {"command": command})
    return Use("exec_command", {"cmd": command})


@dataclass
class Fail:
    status: int
    message: str = "made-up fault"
    details: dict = field(default_factory=dict)


class MockApi(ThreadingHTTPServer):
    """Anthropic's Messages and OpenAI's Responses. A turn counts 110 tokens in and 20 out.

    Each of `turns` is text, a `Say`, a `Use` or a `Fail`, or makes one of the request.
    The last one repeats.
    """

    def __init__(self, *turns):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns = list(turns)
        self.requests = []
        self.headers = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Tests kill its clients."""

    def next_turn(self, request):
        turn = self.turns.pop(0) if len(self.turns) > 1 else self.turns[0]
        turn = turn(request) if callable(turn) else turn
        return Say(turn) if isinstance(turn, str) else turn


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stream = _STREAMS.get(self.path.partition("?")[0])
        if stream is None:
            return self.send_error(404)
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        turn = self.server.next_turn(body)
        if isinstance(turn, Fail):
            cause = {"type": "api_error", "message": turn.message, **turn.details}
            error = {"type": "error", "error": cause}
            return self._send(turn.status, "application/json", json.dumps(error))
        events = [
            f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
            for kind, fields in stream(turn, body["model"], uuid.uuid4().hex)
        ]
        return self._send(200, "text/event-stream", "".join(events))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _messages(turn, model, serial):
    if isinstance(turn, Use):
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": turn.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
        stop = "tool_use"
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text}
        stop = turn.stop
    usage = {"input_tokens": 100, "cache_read_input_tokens": 10, "output_tokens": 1}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": model}
    return [
        ("message_start", {"message": {**message, "content": [], "usage": usage}}),
        ("content_block_start", {"index": 0, "content_block": block}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}}),
        ("message_stop", {}),
    ]


def _responses(turn, model, serial):
    usage = {"input_tokens": 110, "output_tokens": 20, "total_tokens": 130}
    response = {"id": f"resp_{serial}", "model": model, "usage": usage}
    ending = "response.completed"
    if isinstance(turn, Use):
        item = {"type": "function_call", "call_id": f"call_{serial}", "name": turn.tool}
        item["arguments"] = json.dumps(turn.arguments)
        item |= {"namespace": turn.namespace} if turn.namespace else {}
    else:
        item = {"type": "message", "id": f"msg_{serial}", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": turn.text}]
        if reason := {"max_tokens": "max_output_tokens", "refusal": "content_filter"}.get(
            turn.stop
        ):
            ending = "response.incomplete"
            response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    return [
        ("response.created", {"response": {"id": response["id"]}}),
        ("response.output_item.done", {"output_index": 0, "item": item}),
        (ending, {"response": response}),
    ]


_STREAMS = {"/v1/messages": _messages, "/v1/responses": _responses}
