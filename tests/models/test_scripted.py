from pathlib import Path

import pytest

from gatepost import ModelError, UsageError
from gatepost.models import ModelPool, Request, parse_model


def scripted(tmp_path, text):
    (tmp_path / "replies.yml").write_bytes(text.encode())
    return ModelPool().get(parse_model("scripted:replies.yml", Path(tmp_path)))


def reply(model, step, task=""):
    """Driven by hand, which works only if the model never yields to an event loop."""
    with pytest.raises(StopIteration) as finished:
        model.complete(Request(messages=(), step=step, task=task or step)).send(None)
    return finished.value.value.text


def test_replies_come_in_order_and_data_comes_as_json(tmp_path):
    model = scripted(tmp_path, "\ufeffplan:\r\n  - café\r\n  - {price: 1.10}\r\n  - null\r\n")
    assert [reply(model, "plan") for _ in range(3)] == ["café", '{"price": 1.10}', "null"]


def test_a_task_with_replies_of_its_own_takes_none_of_its_step(tmp_path):
    model = scripted(tmp_path, "each: [a, b]\neach[1]: [own]\n")
    assert [reply(model, "each", f"each[{index}]") for index in range(3)] == ["a", "own", "b"]


@pytest.mark.parametrize(("step", "message"), [("plan", "run out"), ("plam", 'mean "plan"')])
def test_a_missing_reply_is_a_clear_error(tmp_path, step, message):
    with pytest.raises(ModelError, match=message):
        reply(scripted(tmp_path, "plan: []"), step)


@pytest.mark.parametrize(
    ("text", "message"), [("- a", ":1: .* a map"), ("a: []\nb: text", ":2: .* a list")]
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        scripted(tmp_path, text)


@pytest.mark.parametrize("decoding", ["auto", "constrained", "free"])
def test_it_stands_in_under_any_decoding_and_is_still_gated(project, decoding):
    step = f"{{id: a, prompt: Count them., schema: {{type: integer}}, decoding: {decoding}}}"
    record = project.run(f"steps: [{step}]", model=project.replies(a=["many", 3]))
    assert (record.output, record.usage.calls) == (3, 2)
