import ssl
import time
from contextvars import copy_context
from email.utils import formatdate

import pytest
import trustme
from support.model_server import DROP, HANG, Answer, ModelServer, completion, failure, tool_calls
from support.models import complete

from gatepost import ModelError, UsageError
from gatepost.models import (
    ConstraintRefusedError,
    ModelDownError,
    ModelSetupError,
    ModelTimeoutError,
    on_wait,
)

KEY = "sk-made-up-0123456789"
SCHEMA = {"type": "object"}
each_backend = pytest.mark.parametrize("model", ["openai:m", "llamacpp:m", "vllm:m"])


@each_backend
def test_a_reply_has_its_text_reasoning_and_tokens(model):
    with ModelServer(completion("café", reasoning_content="hm")) as server:
        reply = complete(model, server.url + "/", prompt="naïve?")
    assert (reply.text, reply.reasoning, reply.finish) == ("café", "hm", "complete")
    assert (reply.input_tokens, reply.output_tokens) == (11, 7)
    [request] = server.requests
    assert (request.path, request.prompt) == ("/v1/chat/completions", "naïve?")
    assert "Authorization" not in request.headers


def test_settings_reach_the_server(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY + "\n")
    settings = {"temperature": 0.3, "max_tokens": 9, "extra_body": {"seed": 1}}
    with ModelServer("ok") as server:
        complete({"name": "openai:m", "api_key_env": "MY_KEY", **settings}, server.url)
    [request] = server.requests
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    expected = {"model": "m", "temperature": 0.3, "max_tokens": 9, "seed": 1}
    assert request.body.items() >= expected.items()


def test_an_https_server_needs_a_trusted_certificate(monkeypatch, waits):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with ModelServer("ok", tls=tls) as server, authority.cert_pem.tempfile() as trusted:
        with pytest.raises(ModelDownError, match="certificate"):
            complete("openai:m", server.url)
        assert not server.requests
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        assert complete("openai:m", server.url).text == "ok"


def test_the_nearest_base_url_wins(monkeypatch):
    with ModelServer("ok") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/vendor")
        complete("openai:m")
        monkeypatch.setenv("GATEPOST_BASE_URL", f"{server.url}/ours")
        complete("openai:m")
        complete("openai:m", f"{server.url}/flag")
        complete({"name": "openai:m", "base_url": f"{server.url}/own"}, f"{server.url}/flag")
    places = [request.path.split("/")[2] for request in server.requests]
    assert places == ["vendor", "ours", "flag", "own"]


@pytest.mark.parametrize(
    ("answer", "finish", "text"),
    [
        (completion("{}", finish="length"), "cut_off", "{}"),
        (completion(None, finish="content_filter"), "refused", ""),
        (completion(None, refusal="No."), "refused", "No."),
        (completion([{"type": "text", "text": "a"}, {"text": "b"}]), "complete", "ab"),
        (completion("a\ud800"), "complete", "a\ufffd"),
    ],
)
def test_how_a_reply_ended_is_told(answer, finish, text):
    with ModelServer(answer) as server:
        reply = complete("openai:m", server.url)
    assert (reply.finish, reply.text) == (finish, text)


@each_backend
def test_passing_faults_are_waited_out(model, waits):
    with ModelServer(failure(408), DROP, failure(429), failure(500), "ok") as server:
        assert complete(model, server.url, json_schema=SCHEMA).text == "ok"
    assert waits == sorted(waits)
    assert len(waits) == 4
    assert server.requests[-1].body == server.requests[0].body


def test_backoff_is_bounded(waits):
    with (
        ModelServer(failure(503, "overloaded")) as server,
        pytest.raises(ModelDownError, match=r"5 requests, HTTP 503 \(overloaded\)"),
    ):
        complete("openai:m", server.url)
    assert len(server.requests) == 5


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [({"Retry-After": "7"}, 7), ({"Retry-After": "7", "Retry-After-Ms": "250"}, 0.25)],
)
def test_retry_after_is_honoured(waits, headers, seconds):
    with ModelServer(failure(429, headers=headers), "ok") as server:
        complete("openai:m", server.url)
    assert waits == [seconds]


def test_the_caller_hears_why_a_call_waits_and_until_when(waits):
    heard, context, start = [], copy_context(), time.time()
    context.run(on_wait.set, heard.append)
    with ModelServer(failure(429, "Slow down", headers={"Retry-After": 100}), "ok") as server:
        context.run(complete, "openai:m", server.url, task="each[1]")
    [wait] = heard
    assert (wait.model, wait.task, wait.reason) == ("openai:m", "each[1]", "HTTP 429 (Slow down)")
    assert start <= wait.until - 100 <= time.time()


def test_retry_after_may_be_a_date_or_nonsense(waits):
    values = [formatdate(time.time() + 100, usegmt=True), "soon"]
    answers = [failure(503, headers={"Retry-After": value}) for value in values]
    with ModelServer(*answers, "ok") as server:
        complete("openai:m", server.url)
    assert 60 < waits[0] <= 100
    assert waits[1] <= 1


def test_a_very_long_wait_is_not_begun(waits):
    with (
        ModelServer(failure(429, headers={"Retry-After": "3600"})) as server,
        pytest.raises(ModelDownError, match="3,600 s"),
    ):
        complete("openai:m", server.url)
    assert waits == []


@pytest.mark.parametrize(
    ("answer", "remedy"),
    [
        (failure(401), "set OPENAI_API_KEY"),
        (failure(403), "set OPENAI_API_KEY"),
        (failure(404), "--model"),
        (failure(400, "The model `m` does not exist"), "--model"),
        (failure(429, code="insufficient_quota"), "add credit"),
        (Answer(b"", 308, {"Location": "/v2"}), "final address"),
    ],
)
def test_a_wrong_setup_stops_at_once_and_says_what_to_set(answer, remedy):
    with ModelServer(answer) as server, pytest.raises(ModelSetupError, match=remedy):
        complete("openai:m", server.url)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "body",
    [b"<html>", {"choices": []}, {"choices": [{}]}, b"[" * 5000],
    ids=lambda body: str(body)[:20],
)
def test_what_is_no_completion_is_a_model_error(body):
    with ModelServer(Answer(body)) as server, pytest.raises(ModelError, match="not a chat"):
        complete("openai:m", server.url)


@pytest.mark.parametrize("status", [200, 400, 401, 500])
@pytest.mark.parametrize("padding", [0, 385])
def test_an_echoed_key_is_masked(monkeypatch, waits, status, padding):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with (
        ModelServer(failure(status, "." * padding + KEY)) as server,
        pytest.raises(ModelError, match="redacted") as raised,
    ):
        complete("openai:m", server.url)
    assert KEY[:8] not in str(raised.value)


@pytest.mark.parametrize(
    "answer", [KEY, completion("ok", reasoning=KEY), tool_calls(("send", {"text": KEY}))]
)
def test_a_reply_that_holds_the_key_is_an_error(monkeypatch, answer):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(answer) as server, pytest.raises(ModelError, match="an API key") as raised:
        complete("openai:m", server.url)
    assert KEY not in str(raised.value)


def test_a_key_that_no_header_can_hold_is_refused(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-one\nsk-two")
    with ModelServer("ok") as server, pytest.raises(UsageError, match=r"^OPENAI_API_KEY holds"):
        complete("openai:m", server.url)


def test_a_reply_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setenv("GATEPOST_MAX_REPLY_BYTES", "1000")
    with ModelServer("x" * 10**6) as server, pytest.raises(ModelError, match="MAX_REPLY_BYTES"):
        complete("openai:m", server.url)
    assert len(server.requests) == 1


def test_a_silent_server_times_out():
    with ModelServer(HANG) as server, pytest.raises(ModelTimeoutError, match=r"0\.1 s"):
        complete("openai:m", server.url, timeout=0.1)


def test_a_reasoning_model_is_asked_without_the_fields_that_it_refuses():
    answers = [failure(400, "Use 'max_completion_tokens'"), failure(400, "No 'temperature'"), "ok"]
    with ModelServer(*answers) as server:
        complete({"name": "openai:m", "max_tokens": 9}, server.url)
    assert server.requests[-1].body.keys() == {"model", "messages", "max_completion_tokens"}


def test_an_opt_out_of_storage_is_dropped_only_for_a_server_that_knows_of_none():
    opt_out = {"chat_fields": {"store": False}}
    with ModelServer(failure(400, 'Unknown name "store": Cannot find field.'), "ok") as server:
        assert complete("openai:m", server.url, **opt_out).text == "ok"
    assert ["store" in request.body for request in server.requests] == [True, False]
    with ModelServer(failure(400, "store must be true"), "ok") as server, pytest.raises(ModelError):
        complete("openai:m", server.url, **opt_out)


def test_a_temperature_that_the_user_set_is_never_dropped():
    with (
        ModelServer(failure(400, "No 'temperature'")) as server,
        pytest.raises(ModelError, match="temperature"),
    ):
        complete({"name": "openai:m", "temperature": 0.5}, server.url)
    assert len(server.requests) == 1


def test_llamacpp_decodes_under_a_schema_or_a_grammar():
    with ModelServer("ok") as server:
        assert complete("llamacpp:m", server.url, json_schema=SCHEMA).text == "ok"
        assert complete("llamacpp:m", server.url, grammar='root ::= "a"').text == "ok"
    assert server.requests[0].body["response_format"]["json_schema"]["schema"] == SCHEMA
    assert server.requests[1].body["grammar"] == 'root ::= "a"'


@pytest.mark.parametrize("refusal", [failure(400), failure(500, "Failed to parse input at pos 0")])
def test_llamacpp_is_not_sent_a_schema_again_that_it_refuses(refusal):
    with ModelServer(refusal, "ok") as server, pytest.raises(ConstraintRefusedError):
        complete("llamacpp:m", server.url, json_schema=SCHEMA)
    assert len(server.requests) == 1
