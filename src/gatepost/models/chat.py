"""The chat completions protocol, which OpenAI and most local servers speak."""

from typing import Any

from gatepost.models.base import Finish, Message, Reply, Request, ToolCall
from gatepost.models.cost import Usage, amount, tokens
from gatepost.models.served import Body, ServedModel, arguments_of, objects, storable, tool_call

_FINISHES: dict[str, Finish] = {
    "length": "cut_off",
    "max_tokens": "cut_off",
    "repetition": "cut_off",
    "content_filter": "refused",
}


class ChatModel(ServedModel):
    speaks_chat = True

    def _endpoint(self, base_url: str) -> str:
        return f"{base_url}/chat/completions"

    def _body(self, request: Request) -> Body:
        body: Body = {
            "model": self._spec.name,
            "messages": [_message(each) for each in request.messages],
            "temperature": self._temperature(request),
        }
        if max_tokens := request.max_tokens or self._settings.get("max_tokens"):
            body["max_tokens"] = max_tokens
        if request.tools:
            body["tools"] = function_tools(request)
            if not request.may_call_tools:
                body["tool_choice"] = "none"
        if request.decoding == "json_schema":
            # Without the inner wrapper llama.cpp ignores the schema, and says nothing.
            wrapped = {"name": "reply", "schema": request.json_schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": wrapped}
        return {**body, **request.chat_fields}

    def _broke_off(self, data: Any) -> bool:
        match data:
            case {"choices": [{"finish_reason": "error" | "abort"}, *_]}:
                return True
        return False

    def _read(self, data: Any) -> tuple[Reply, Usage] | None:
        match data:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                return _reply(message, str(choice.get("finish_reason"))), _usage(data.get("usage"))
        return None


def function_tools(request: Request) -> list[Body]:
    return [{"type": "function", "function": vars(tool)} for tool in request.tools]


def function_calls(message: Body) -> tuple[ToolCall, ...]:
    return tuple(
        tool_call(call.get("id"), function.get("name"), function.get("arguments"))
        for call in objects(message.get("tool_calls"))
        if isinstance(function := call.get("function"), dict)
    )


def _message(message: Message) -> Body:
    data: Body = {"role": message.role, "content": message.content}
    if message.answers:
        data["tool_call_id"] = message.answers.id
    if message.tool_calls:
        data["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _parsable(call)},
            }
            for call in message.tool_calls
        ]
    return data | (message.native or {})


def _parsable(call: ToolCall) -> str:
    """Local servers parse earlier calls for their template, and fail on one that is broken."""
    return call.arguments if arguments_of(call) else "{}"


def _reply(message: Body, finish_reason: str) -> Reply:
    refusal, calls = _text(message.get("refusal")), function_calls(message)
    thoughts = _text(message.get("reasoning_content"))
    return Reply(
        text=refusal or _text(message.get("content")),
        finish="refused" if refusal else _FINISHES.get(finish_reason, "complete"),
        reasoning=thoughts or _text(message.get("reasoning")),
        tool_calls=calls,
        # A reasoning model goes on from these thoughts once it has the results.
        native={"reasoning_content": thoughts} if calls and thoughts else None,
    )


def _text(content: Any) -> str:
    parts = (part for part in objects(content) if part.get("type", "text") == "text")
    return storable(content) or "".join(storable(part.get("text")) for part in parts)


def _usage(usage: Any) -> Usage:
    return Usage(
        tokens(usage, "prompt_tokens"),
        tokens(usage, "completion_tokens"),
        cache_read_tokens=tokens(usage, "prompt_tokens_details", "cached_tokens"),
        cache_write_tokens=tokens(usage, "prompt_tokens_details", "cache_write_tokens"),
        usd=amount(usage, "cost"),
    )
