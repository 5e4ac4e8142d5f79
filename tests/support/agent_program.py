"""Plays `claude`, `codex` or a plain command. Arguments: which, its folder, then its own flags."""

import json
import os
import sys
import time
from pathlib import Path

STATUSES = {"outage": 503, "bad_credentials": 401}


def claude(kind, text, session, count):
    used = {"inputTokens": 100 * count, "outputTokens": 20 * count}
    result = {"type": "result", "subtype": "success", "session_id": session, "result": text}
    result |= {"modelUsage": {"m": used}, "total_cost_usd": 0.25 * count}
    result |= {"is_error": kind != "reply", "api_error_status": STATUSES.get(kind)}
    result |= {"stop_reason": "refusal" if kind == "refusal" else "end_turn"}
    return [[result | {"api_error": "max_output_tokens" if kind == "cut_off" else None}]]


def codex(kind, text, session, count):
    usage = {"input_tokens": 100 * count, "output_tokens": 20 * count}
    reasons = {"cut_off": "reason: max_output_tokens", "refusal": "reason: content_filter"}
    fault = {"message": reasons.get(kind, f"unexpected status {STATUSES.get(kind)}")}
    completed = {"type": "turn.completed", "usage": usage}
    return [
        {"type": "thread.started", "thread_id": session},
        {"type": "error", "message": "Reconnecting... 1/5"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Let me see."}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
        completed if kind == "reply" else {"type": "turn.failed", "error": fault},
    ]


def main(program, folder, *flags):
    log, turns = Path(folder, "calls"), json.loads(Path(folder, "turns").read_text())
    calls = [json.loads(line) for line in log.read_text().splitlines()]
    kind, text = turns[min(len(calls), len(turns) - 1)]
    resumed = [flags[at + 1] for at, flag in enumerate(flags) if flag in ("resume", "--resume")]
    session = resumed[0] if resumed and kind != "forgot" else f"session-{len(calls)}"
    call = {"flags": flags, "prompt": sys.stdin.read(), "session": session, "pid": os.getpid()}
    with log.open("a") as file:
        print(json.dumps(call | {"cwd": str(Path.cwd()), "env": dict(os.environ)}), file=file)
    if kind == "hang":
        time.sleep(60)
    if kind == "gone":
        sys.exit("No conversation found")
    if kind == "flood":
        print((json.dumps({"type": "user", "file": "x" * 240_000}) + "\n") * 90)
    if kind == "limit":
        print(text)
        sys.exit(1)
    kind = "reply" if kind in ("forgot", "flood") else kind
    if program == "command":
        print(text)
    else:
        count = 1 + sum(each["session"] == session for each in calls)
        for event in {"claude": claude, "codex": codex}[program](kind, text, session, count):
            print(json.dumps(event))
    sys.exit(kind != "reply")


if __name__ == "__main__":
    main(*sys.argv[1:])
