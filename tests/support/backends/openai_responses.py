from contextlib import contextmanager
from dataclasses import replace

from support.backends._http import STATUSES, serving
from support.model_server import Answer, failure


def said(text, **fields):
    part = {"type": "output_text", "text": text, "annotations": []}
    heading = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed"}
    return heading | {"content": [part]} | fields


def response(*output, status="completed", **fields):
    heading = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m"}
    echo = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18} | {
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    items = [said(each) if isinstance(each, str) else each for each in output]
    return Answer(
        heading | echo | {"status": status, "error": None, "output": items, "usage": usage} | fields
    )


def answer(turn):
    match turn.kind:
        case "reply":
            return response(turn.text)
        case "cut_off":
            why = {"reason": "max_output_tokens"}
            return response(turn.text, status="incomplete", incomplete_details=why)
        case "refusal":
            return response(said("", content=[{"type": "refusal", "refusal": turn.text}]))
    return failure(STATUSES[turn.kind])


@contextmanager
def stand_in(turns, monkeypatch, tmp_path):
    with serving("openai:m", answer, turns) as served:
        yield replace(served, model=served.model | {"api": "responses"})
