"""What a workflow may expect of any backend, whichever `--model` names."""

import pkgutil
from importlib import import_module

import pytest
from support import backends
from support.backends import Turn

from gatepost import ask
from gatepost.models import ModelSetupError, ModelTimeoutError

SCHEMA = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "green"]}},
    "required": ["colour"],
    "additionalProperties": False,
}
PROMPT = "Name the colour of a ripe tomato."
WORKFLOW = f"steps: [{{id: pick, prompt: {PROMPT}, schema: {SCHEMA}}}]"
RIGHT = Turn("reply", '{"colour": "red"}')
MODULES = {
    found.name: import_module(f"support.backends.{found.name}")
    for found in pkgutil.iter_modules(backends.__path__)
    if not found.name.startswith("_")
}

pytestmark = pytest.mark.usefixtures("waits")


def scenario(name):
    cases = [
        pytest.param(module, id=backend, marks=getattr(module, "MARKS", ()))
        for backend, module in MODULES.items()
        if name not in getattr(module, "CANNOT", {})
    ]
    return pytest.mark.parametrize("backend", cases)


@pytest.fixture
def playing(backend, monkeypatch, tmp_path):
    return lambda *turns: backend.stand_in(turns, monkeypatch, tmp_path)


def outcomes(project):
    return [outcome for (outcome,) in project.sql("SELECT outcome FROM tries ORDER BY started")]


@scenario("success")
def test_a_good_reply_is_accepted_and_counted(playing, project):
    with playing(RIGHT) as stand_in:
        record = project.run(WORKFLOW, model=stand_in.model)
        assert PROMPT in stand_in.prompts()[0]
    assert (record.error, record.output, record.usage.calls) == (None, {"colour": "red"}, 1)
    has_tokens = record.usage.input_tokens > 0 and record.usage.output_tokens > 0
    assert has_tokens is stand_in.counts_tokens


@scenario("repair")
def test_a_bad_reply_goes_back_with_its_faults(playing, project):
    with playing(Turn("reply", '{"colour": "mauve"}'), RIGHT) as stand_in:
        assert project.output(WORKFLOW, model=stand_in.model) == {"colour": "red"}
        assert '"mauve" is not allowed' in stand_in.prompts()[-1]
    assert outcomes(project) == ["rejected", "accepted"]


@scenario("cut_off")
def test_a_cut_off_reply_is_not_accepted_even_if_it_would_pass(playing, project):
    with playing(Turn("cut_off", '{"colour": "green"}'), RIGHT) as stand_in:
        assert project.output(WORKFLOW, model=stand_in.model) == {"colour": "red"}
    assert outcomes(project) == ["cut_off", "accepted"]


@scenario("refusal")
def test_a_refusal_is_told_as_one(playing, project):
    with playing(Turn("refusal", "I will not.")) as stand_in:
        record = project.run("max_retries: 0\n" + WORKFLOW, model=stand_in.model)
    assert record.status == "failed"
    assert "refused" in record.error
    assert outcomes(project) == ["refused"]


@scenario("rate_limit")
def test_a_rate_limit_is_waited_out_and_spends_no_repair(playing, project):
    with playing(Turn("rate_limit"), RIGHT) as stand_in:
        assert project.output(WORKFLOW, model=stand_in.model) == {"colour": "red"}
    assert outcomes(project) == ["accepted"]


@scenario("outage")
def test_an_outage_moves_on_to_the_next_model(playing, project):
    spare = project.replies(pick=[{"colour": "green"}])
    with playing(Turn("outage")) as stand_in:
        assert project.output(WORKFLOW, model=[stand_in.model, spare]) == {"colour": "green"}
    [(answered,)] = project.sql("SELECT model FROM tries WHERE outcome = 'accepted'")
    assert answered.startswith("scripted:")
    assert outcomes(project) == ["error", "accepted"]


@scenario("bad_credentials")
def test_bad_credentials_stop_everything(playing, project):
    spare = project.replies(ask=[{"colour": "green"}])
    with playing(Turn("bad_credentials")) as stand_in, pytest.raises(ModelSetupError):
        ask(PROMPT, SCHEMA, model=[stand_in.model, spare])


@scenario("timeout")
def test_a_silent_model_times_out(playing, project):
    with playing(Turn("hang")) as stand_in, pytest.raises(ModelTimeoutError, match="timed out"):
        ask(PROMPT, SCHEMA, model=stand_in.model, timeout=stand_in.timeout)
