import json
from base64 import b64encode

import pytest
from anthropic.types import MessageParam
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputParam
from PIL import Image
from support.documents import pdf, saved
from support.model_server import ModelServer, failure
from support.models import assert_fits

import gatepost

PNG, PDF = saved(Image.new("L", (4, 4)), "PNG"), pdf("A page")
LOOK = """
steps:
  - {id: look, prompt: Name it, schema: {type: integer}, attach: "{{ inputs.files }}", cache: true}
"""
BOTH, IMAGE = {"files": ["a.png", "b.pdf"]}, {"files": "a.png"}


@pytest.fixture(autouse=True)
def files(project):
    (project.folder / "a.png").write_bytes(PNG)
    (project.folder / "b.pdf").write_bytes(PDF)


def sent(project, model, inputs):
    with ModelServer(failure(400)) as server:
        project.run(LOOK, inputs, model=model, base_url=server.url)
    return server.requests[0].body


@pytest.mark.parametrize(
    ("model", "inputs", "key", "kind"),
    [
        ("openai:m", BOTH, "messages", list[ChatCompletionMessageParam]),
        ({"name": "openai:m", "api": "responses"}, BOTH, "input", ResponseInputParam),
        ("anthropic:m", BOTH, "messages", list[MessageParam]),
        ("llamacpp:m", IMAGE, "messages", list[ChatCompletionMessageParam]),
        ("vllm:m", IMAGE, "messages", list[ChatCompletionMessageParam]),
    ],
)
def test_attachments_are_sent_in_the_vendors_own_form(project, model, inputs, key, kind):
    messages = sent(project, model, inputs)[key]
    assert_fits(kind, messages)
    assert b64encode(PNG).decode() in json.dumps(messages)
    assert (b64encode(PDF).decode() in json.dumps(messages)) == (inputs is BOTH)


def test_ollama_gets_bare_images(project):
    assert sent(project, "ollama:m", IMAGE)["messages"][0]["images"] == [b64encode(PNG).decode()]


def test_a_model_that_cannot_take_one_is_refused_before_any_call(project):
    with ModelServer("1") as server:
        record = project.run(LOOK, BOTH, model=["openai:m", "ollama:m"], base_url=server.url)
        assert "ollama:m takes no PDFs" in record.error
        with pytest.raises(gatepost.UsageError, match="takes no attachments"):
            project.run(LOOK, IMAGE, model="command:cat")
    assert server.requests == []


def test_a_file_is_stored_once_sent_with_repairs_and_part_of_the_cache_key(project):
    with ModelServer("no", "1", "2") as server:
        options = {"model": "openai:m", "base_url": server.url}
        assert [project.output(LOOK, IMAGE, **options) for _ in range(2)] == [1, 1]
        assert project.sql("SELECT count(*) FROM blobs") == [(1,)]
        (project.folder / "a.png").write_bytes(saved(Image.new("L", (5, 5)), "PNG"))
        assert project.output(LOOK, IMAGE, **options) == 2
    assert b64encode(PNG).decode() in json.dumps(server.requests[1].body)
    assert b64encode(PNG).decode() not in project.stored()
    project.cli("prune", "--older-than", 0, "--keep", 1)
    assert project.sql("SELECT count(*) FROM blobs") == [(1,)]


def test_what_is_no_image_and_no_pdf_is_refused(project):
    project.write("c.png", "words")
    record = project.run(LOOK, {"files": "c.png"}, model=project.replies(look=["1"]))
    assert "c.png: only PDF, PNG" in record.error
