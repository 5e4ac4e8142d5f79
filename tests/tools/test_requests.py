"""What leaves for the service, and what comes back."""

import json
import socket
from base64 import b64encode

import pytest
from support.model_server import tool_calls
from support.shop import make_shop, serving

SECRET = 's3cr3t/+"token=0123456789'


def body_of(result):
    status, _, body = result.partition("\n")
    assert status == "HTTP 200", result
    return json.loads(body)


def use_spec(project, step, operation, path="/echo", method="get", version="3.0.3", **rest):
    paths = {path: {method: {"operationId": "it", **operation}}}
    project.write("own.json", json.dumps({"openapi": version, "paths": paths, **rest}))
    step.tool["openapi"] = "own.json"


def test_path_query_and_header_values_arrive_as_they_were_written(step):
    arguments = {"name": "café ?#%2e", "tag": ["a&b=c", "d+e f"], "x-note": "a: b"}
    assert body_of(step.told("getItem", arguments)) == {
        "name": "café ?#%2e",
        "tags": ["a&b=c", "d+e f"],
        "note": "a: b",
        "price": 42,
    }


def test_a_path_value_cannot_climb(step, shop):
    step.told("getItem", {"name": "../echo"})
    assert shop.targets == ["GET /items/..%2Fecho"]


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("getItem", {"name": ".."}, 'name: ".." would lead to another path'),
        ("getItem", {"name": ""}, "another path"),
        ("getItem", {"name": "tea/cost"}, "the path of another operation"),
        ("getItem", {"name": "tea", "x-note": "a\r\nX-Admin: 1"}, "x-note: a header takes one"),
        ("getItem", {"name": "tea", "admin": True}, "admin"),
        ("getItem", {"name": 3}, "name: "),
        ("getItem", '{"name": "te', "not made"),
        ("getItem", '{"name": "\\ud800"}', "not made"),
        ("order", {"body": {"item": "tea", "count": 0}}, "body.count: "),
        ("getitems", {}, 'did you mean "getItem"'),
    ],
)
def test_bad_arguments_go_back_to_the_model_and_no_request_leaves(
    step, shop, name, arguments, complaint
):
    assert complaint in step.told(name, arguments)
    assert shop.targets == []


def test_a_form_body_is_sent_as_a_form(step):
    form = {"text": "good & cheap = ✓", "stars": [4, 5]}
    assert body_of(step.told("review", {"body": form})) == form


@pytest.mark.parametrize(
    ("location", "style", "explode", "value", "target"),
    [
        ("query", "form", True, {"a": 1, "b": True}, "/x?a=1&b=true"),
        ("query", "form", False, ["a,b", "c"], "/x?p=a%2Cb,c"),
        ("query", "form", False, {"a": 1}, "/x?p=a,1"),
        ("query", "pipeDelimited", False, [1, 2], "/x?p=1%7C2"),
        ("query", "spaceDelimited", False, [1, 2], "/x?p=1%202"),
        ("query", "deepObject", True, {"a": "&"}, "/x?p%5Ba%5D=%26"),
        ("path", "simple", False, [1, 2], "/x/1,2"),
        ("path", "simple", True, {"a": 1, "b": 2}, "/x/a=1,b=2"),
        ("path", "label", True, [1, 2], "/x/.1.2"),
        ("path", "matrix", True, [1, 2], "/x/;p=1;p=2"),
    ],
)
def test_parameter_styles(project, step, shop, location, style, explode, value, target):
    parameter = {"name": "p", "in": location, "style": style, "explode": explode, "schema": {}}
    use_spec(project, step, {"parameters": [parameter]}, "/x/{p}" if location == "path" else "/x")
    step.told("it", {"p": value})
    assert shop.targets == [f"GET {target}"]


def test_one_name_in_two_places_is_two_arguments_and_host_is_none(project, step):
    places = [("id", "query"), ("id", "cookie"), ("Host", "header")]
    use_spec(project, step, {"parameters": [{"name": n, "in": place} for n, place in places]})
    echo = body_of(step.told("it", {"query_id": "1", "cookie_id": "2; admin=1"}))
    assert (echo["id"], echo["cookie"]) == ("1", "id=2%3B%20admin%3D1")
    assert list(step.offered["it"]["parameters"]["properties"]) == ["query_id", "cookie_id"]


PET = """
    Base: {properties: {id: {type: integer, readOnly: true}}}
    Pet:
      allOf:
        - $ref: '#/Base'
        - required: [id, age]
          properties:
            age: {type: number, minimum: 0, exclusiveMinimum: true}
            kind: {type: string, enum: [cat], nullable: true}
            nullable: {type: string, nullable: true}
            parent: {nullable: true, allOf: [{$ref: '#/Pet'}]}
"""


@pytest.mark.parametrize(
    ("pet", "is_sent"),
    [
        ({"age": 1, "kind": None, "nullable": None, "parent": None}, True),
        ({"age": 1, "parent": {"age": 0.5}}, True),
        ({"age": 1, "parent": {"age": 0}}, False),
        ({"age": None}, False),
        ({"age": 1, "nullable": 3}, False),
        ({"age": 1, "id": 3}, False),
    ],
)
def test_the_schemas_of_openapi_3_0_in_another_file(project, step, shop, pet, is_sent):
    project.write("my parts/pet.yml", PET)
    content = {"application/json": {"schema": {"$ref": "my%20parts/pet.yml#/Pet"}}}
    components = {"requestBodies": {"Pet": {"required": True, "content": content}}}
    body = {"requestBody": {"$ref": "#/components/requestBodies/Pet"}}
    use_spec(project, step, body, "/pets", "post", components=components)
    step.told("it", {"body": pet})
    assert shop.targets == ["POST /pets"] * is_sent
    assert '"id"' not in json.dumps(step.offered["it"])


@pytest.mark.parametrize(
    ("auth", "field", "echoed"),
    [
        ({"type": "bearer"}, "authorization", "Bearer [redacted]"),
        ({"type": "basic", "name": "ann"}, "authorization", "Basic [redacted]"),
        ({"type": "header", "name": "X-Key"}, "x-key", "[redacted]"),
        ({"type": "query", "name": "key"}, "key", "[redacted]"),
        ({"type": "cookie", "name": "key"}, "cookie", "key=[redacted]"),
    ],
)
def test_a_credential_survives_a_redirect_and_is_neither_shown_nor_stored(
    project, step, monkeypatch, auth, field, echoed
):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    step.tool["auth"] = auth | {"env": "SHOP_TOKEN"}
    assert body_of(step.told("go", {"to": "/echo"}))[field] == echoed
    seen = json.dumps([request.body for request in step.requests]).encode()
    seen += b"".join(f.read_bytes() for f in project.folder.glob(".gatepost/*") if f.is_file())
    assert b"s3cr3t" not in seen
    assert b64encode(f"ann:{SECRET}".encode()) not in seen


def test_a_redirect_to_another_origin_is_not_followed(step):
    with serving(make_shop()) as other:
        assert "another origin" in step.told("go", {"to": f"{other.url}/echo"})
    assert other.targets == []


def test_redirects_are_bounded(step, shop):
    assert "More than 5 redirects" in step.told("go", "")
    assert len(shop.targets) == 6


def test_response_size_and_time_are_bounded(step):
    step.tool["max_response_bytes"] = 4999
    assert "over the limit of 4,999 bytes" in step.told("long", {})
    step.tool["timeout"] = 0.05
    assert "No answer in 0.05 s" in step.told("slow", {})


def test_an_error_status_or_a_service_that_is_down_is_told_to_the_model(step):
    assert step.told("getItem", {"name": "unicorn"}) == 'HTTP 404\n{"detail":"sold out"}'
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        step.tool["base_url"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "could not be reached" in step.told("long", {})


def test_the_calls_of_one_reply_run_in_order_and_are_bounded(step, shop):
    calls = [("getItem", {"name": str(number)}) for number in range(33)]
    step.run(tool_calls(*calls), '{"price": 42}')
    assert shop.targets == [f"GET /items/{number}" for number in range(32)]
    assert step.requests[1].body["messages"][-1]["content"].startswith("Not run")
