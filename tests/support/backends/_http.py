"""What the stand-ins for HTTP backends share."""

from contextlib import contextmanager

from support.backends import StandIn
from support.model_server import HANG, ModelServer, completion, failure

STATUSES = {"rate_limit": 429, "outage": 503, "bad_credentials": 401}


def chat_answer(turn):
    match turn.kind:
        case "reply":
            return completion(turn.text)
        case "cut_off":
            return completion(turn.text, finish="length")
        case "refusal":
            return completion(None, refusal=turn.text)
    return failure(STATUSES[turn.kind])


@contextmanager
def serving(name, answer, turns):
    with ModelServer(*(HANG if turn.kind == "hang" else answer(turn) for turn in turns)) as server:
        model = {"name": name, "base_url": server.url}
        yield StandIn(model, lambda: [request.prompt for request in server.requests])
