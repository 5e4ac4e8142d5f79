from support.backends._http import serving
from support.model_server import Answer

ERRORS = {
    "rate_limit": (429, "rate_limit_error"),
    "outage": (529, "overloaded_error"),
    "bad_credentials": (401, "authentication_error"),
}


def message(*blocks, stop_reason="end_turn", usage=None, **fields):
    content = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
    heading = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m"}
    usage = usage or {"input_tokens": 11, "output_tokens": 7}
    return Answer(
        heading | fields | {"content": content, "stop_reason": stop_reason, "usage": usage}
    )


def error(status, kind, text="it went wrong"):
    body = {"type": "error", "error": {"type": kind, "message": text}, "request_id": "req_1"}
    return Answer(body, status)


def answer(turn):
    match turn.kind:
        case "reply":
            return message(turn.text)
        case "cut_off":
            return message(turn.text, stop_reason="max_tokens")
        case "refusal":
            details = {"type": "refusal", "category": None, "explanation": turn.text}
            return message(stop_reason="refusal", stop_details=details)
    return error(*ERRORS[turn.kind])


def stand_in(turns, monkeypatch, tmp_path):
    return serving("anthropic:m", answer, turns)
