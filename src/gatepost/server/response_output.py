"""A finished chat completion, as a response in OpenAI's Responses protocol or its stream."""

import secrets
from collections.abc import Iterator
from typing import Any

from gatepost.data.json import dumps
from gatepost.server.response_input import ResponseRequest, Thoughts

_Data = dict[str, Any]
_Event = tuple[str, _Data]

_UNFINISHED = {"length": "max_output_tokens", "content_filter": "content_filter"}


def response(completion: _Data, request: ResponseRequest) -> _Data:
    [choice] = completion["choices"]
    # A refusal in words is a whole response, in which clients look for that part.
    reason = None if choice["message"]["refusal"] else _UNFINISHED.get(choice["finish_reason"])
    status = "incomplete" if reason else "completed"
    echoed = {"instructions", "max_output_tokens", "metadata", "reasoning", "temperature", "text"}
    return request.model_dump(include={*echoed, "top_p"}, by_alias=True) | {
        "id": _new_id("resp"),
        "object": "response",
        "created_at": completion["created"],
        "model": completion["model"],
        "status": status,
        "error": None,
        "incomplete_details": {"reason": reason} if reason else None,
        "output": list(_items(choice["message"], status)),
        "usage": usage_of(completion["usage"]),
        "tools": [tool.model_dump() for tool in request.tools or ()],
        "tool_choice": request.tool_choice or "auto",
        "parallel_tool_calls": request.parallel_tool_calls is not False,
        "store": False,
    }


def usage_of(chat: _Data) -> _Data:
    """Clients require the details, of which the proxy counts only cached tokens."""
    return {
        "input_tokens": chat["prompt_tokens"],
        "input_tokens_details": chat["prompt_tokens_details"] | {"cache_write_tokens": 0},
        "output_tokens": chat["completion_tokens"],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": chat["total_tokens"],
    }


def _items(message: _Data, status: str) -> Iterator[_Data]:
    calls = message.get("tool_calls", ())
    extras = {call["id"]: call["extra_content"] for call in calls if "extra_content" in call}
    if thoughts := Thoughts(**message, call_extras=extras).model_dump(exclude_defaults=True):
        words = thoughts.get("reasoning_content")
        yield {
            "id": _new_id("rs"),
            "type": "reasoning",
            "summary": [],
            "content": [{"type": "reasoning_text", "text": words}] if words else [],
            "encrypted_content": dumps(thoughts) if calls else None,
        }
    if message["content"] or not calls:
        part: _Data = {"type": "output_text", "text": message["content"] or "", "annotations": []}
        if refusal := message["refusal"]:
            part = {"type": "refusal", "refusal": refusal}
        said = {"role": "assistant", "content": [part]}
        yield {"id": _new_id("msg"), "type": "message", "status": status, **said}
    for call in calls:
        asked = {"call_id": call["id"], **call["function"]}
        yield {"id": _new_id("fc"), "type": "function_call", "status": status, **asked}


def _new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


def stream(whole: _Data) -> str:
    """The events that add up to a finished response."""
    events = (
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(_events(whole))
    )
    return "".join(f"event: {event['type']}\ndata: {dumps(event)}\n\n" for event in events)


def _events(whole: _Data) -> Iterator[_Event]:
    begun: _Data = {
        "status": "in_progress",
        "output": [],
        "usage": None,
        "incomplete_details": None,
    }
    yield "created", {"response": whole | begun}
    yield "in_progress", {"response": whole | begun}
    for index, item in enumerate(whole["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty: _Data = {"arguments": ""} if "arguments" in item else {"content": []}
        added = item | empty | {"status": "in_progress"}
        yield "output_item.added", {"output_index": index, "item": added}
        if "arguments" in item:
            yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
            done = {"name": item["name"], "arguments": item["arguments"]}
            yield "function_call_arguments.done", place | done
        for position, part in enumerate(item.get("content", ())):
            yield from _part_events(part, place | {"content_index": position})
        yield "output_item.done", {"output_index": index, "item": item}
    yield whole["status"], {"response": whole}


def _part_events(part: _Data, place: _Data) -> Iterator[_Event]:
    kind = part["type"]
    key = "refusal" if kind == "refusal" else "text"
    beside = place | {"logprobs": []} if kind == "output_text" else place
    yield "content_part.added", place | {"part": part | {key: ""}}
    yield f"{kind}.delta", beside | {"delta": part[key]}
    yield f"{kind}.done", beside | {key: part[key]}
    yield "content_part.done", place | {"part": part}
