from support.backends._http import STATUSES, serving
from support.model_server import Answer

CANNOT = {"refusal": "the protocol has no mark for one: it is a reply that fails the contract"}


def chat(content, *, done_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    counts = {"prompt_eval_count": 11, "eval_count": 7}
    return Answer({"message": message, "done": True, "done_reason": done_reason, **counts})


def error(status, text="it went wrong"):
    return Answer({"error": text}, status)


def answer(turn):
    if turn.kind in STATUSES:
        return error(STATUSES[turn.kind])
    return chat(turn.text, done_reason="length" if turn.kind == "cut_off" else "stop")


def stand_in(turns, monkeypatch, tmp_path):
    return serving("ollama:m", answer, turns)
