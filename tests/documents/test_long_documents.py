import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.documents import pdf
from support.model_server import ModelServer, failure

from gatepost.workflows.sandbox import SANDBOX

chunks = SANDBOX.filters["chunks"]
CLAUSES = """
steps:
  - {id: doc, read: contract.pdf}
  - id: fees
    predecessor: doc
    for_each: %s
    prompt: "List the fees in: {{ item }}"
    schema: {type: object, properties: {fee: {type: array, items: {type: string}}}}
    checks: [{quote: "fee[]", from: item}]
"""


def quoting_fees(request):
    return json.dumps({"fee": re.findall(r"fee of \d+", request.prompt)})


@pytest.mark.parametrize("parts", ["doc.pages", "doc.text | chunks(700, 100)"])
def test_each_quote_from_sixty_pages_has_its_page(project, parts):
    filler = "\n".join(f"The parties agree to term {n} of this part." for n in range(6))
    pages = [f"{filler}\nThere is a fee of {n} to pay.\n{filler}" for n in range(1, 61)]
    pages[4], pages[9] = "", pages[8]
    (project.folder / "contract.pdf").write_bytes(pdf(*pages))
    with ModelServer(quoting_fees) as server:
        record = project.run(CLAUSES % parts, model="openai:m", base_url=server.url)
    fees = record.steps["fees"]
    found = {
        (places[f"fee[{n}]"]["page"], fee)
        for value, places in zip(fees.value, fees.sources, strict=True)
        for n, fee in enumerate(value["fee"] if value else ())
    }
    assert found == {(n, f"fee of {9 if n == 10 else n}") for n in range(1, 61) if n != 5}
    assert all("term" in request.prompt for request in server.requests)


@pytest.mark.parametrize(
    ("keys", "source"), [("", "'b.pages[2]'"), ("for_each: 'b.pages[2:]',", "item")]
)
def test_a_page_is_not_mistaken_for_another_that_holds_its_words(project, keys, source):
    project.write("a.txt", "A fee of 2 is due")
    project.write("b.txt", "No fee of 2\fTerms\ffee of 2")
    record = project.run(
        f"""
        steps:
          - {{id: a, read: a.txt}}
          - {{id: b, read: b.txt}}
          - {{id: c, predecessor: [a, b], {keys} prompt: Find it, schema: {{}},
              checks: [{{quote: fee, from: {source}}}]}}
        """,
        model=project.replies(c=[{"fee": "fee of 2"}]),
    )
    sources = {"fee": {"start": 0, "end": 8, "page": 3}}
    assert record.steps["c"].sources == ([sources] if keys else sources)


def test_sources_count_in_the_text_as_it_was_given(project):
    record = project.run(
        "steps: [{id: a, prompt: Name it, schema: {}, checks: [{quote: name, from: inputs.t}]}]",
        {"t": "To  the Old\nMill"},
        model=project.replies(a=[{"name": "Old Mill"}]),
    )
    assert record.steps["a"].sources == {"name": {"start": 8, "end": 16}}


def test_chunks_end_at_paragraphs_and_then_at_sentences():
    text = "One is here.\n\nTwo runs\nover a line. Three is\nhere too."
    assert chunks(text, 28) == ["One is here.", "Two runs\nover a line.", "Three is\nhere too."]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("aé\U0001f600. \n\r", max_size=80), st.integers(1, 20))
def test_chunks_are_short_and_lose_only_white_space(text, size):
    parts = chunks(text, size)
    assert all(0 < len(part) <= size and part in text for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


def test_a_prompt_that_is_too_long_points_to_chunks(project):
    with ModelServer(failure(400, "the request exceeds the available context size")) as server:
        record = project.run(
            "steps: [{id: a, prompt: Read this, schema: text}]",
            model="llamacpp:m",
            base_url=server.url,
        )
    assert "too long" in record.error
    assert "chunks(" in record.error
