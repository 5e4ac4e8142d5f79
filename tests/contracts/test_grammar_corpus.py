"""Grammars of public schemas: the W3C XML Schema test suite, and JSONSchemaBench.

Run with `-s` to see the figures.
"""

import json
from collections import Counter
from functools import partial

import pytest
from support import smollm
from support.grammars import CORPORA, Grammars, canonical, corpus
from support.models import complete

from gatepost import Contract
from gatepost.contracts.grammar import grammar_of
from gatepost.contracts.shape import Leaf, Shape
from gatepost.models import ConstraintRefusedError

pytestmark = pytest.mark.skipif(
    not all(path.exists() for path in CORPORA.values()),
    reason="the public samples are not beside the checkout",
)

LAYOUTS = {
    "xml": [canonical, partial(canonical, indent="  ")],
    "json": [json.dumps, partial(json.dumps, indent=2, ensure_ascii=False)],
}


def measure(language, folder, step):
    tally = Counter()
    for contract, documents in corpus(language, folder, step):
        assert contract.outline()
        grammars = Grammars(contract.grammar)
        sentences = grammars.sentences(10)
        assert all(map(grammars.lark.accepts, sentences[:7]))
        sound = all(contract.check(sentence, strict=True).ok for sentence in sentences)
        whole = "Left to the validator" not in contract.grammar()
        tally.update(schemas=1, sound=sound, listing_nothing=whole, sound_of_those=sound and whole)
        for document in documents:
            texts = [lay_out(document) for lay_out in LAYOUTS[language]]
            if all(contract.check(text, strict=True).ok for text in texts):
                tally.update(documents=1, accepted=all(map(grammars.accepts, texts)))
    print(f"\n{language}: { {name: int(count) for name, count in tally.items()} }")
    return tally


@pytest.mark.parametrize(("language", "step"), [("xml", 25), ("json", 50)])
def test_a_sample_is_sound_unless_it_says_otherwise_and_takes_valid_documents(
    tmp_path, language, step
):
    tally = measure(language, tmp_path, step)
    assert tally["sound_of_those"] >= 0.95 * tally["listing_nothing"] > 0
    assert tally["accepted"] >= 0.75 * tally["documents"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(("language", "accepted"), [("xml", 0.9), ("json", 0.8)])
def test_nine_in_ten_schemas_give_only_valid_sentences(tmp_path, language, accepted):
    tally = measure(language, tmp_path, 1)
    assert tally["sound"] >= 0.9 * tally["schemas"]
    assert tally["sound_of_those"] >= 0.98 * tally["listing_nothing"]
    assert tally["accepted"] >= accepted * tally["documents"]


def llama_cpp(text):
    """Whether the embedded llama.cpp enforces a grammar, as a word that is put first shows."""
    marked = 'root ::= "q" inner\n' + text.replace("root ::=", "inner ::=", 1)
    tiny = smollm.closest_to(smollm.TINY)
    try:
        return complete(tiny, prompt="Count.", grammar=marked, max_tokens=1).text.startswith("q")
    except ConstraintRefusedError:
        return False


@pytest.mark.slow
def test_llama_cpp_loads_the_grammars(tmp_path):
    assert not llama_cpp('root ::= "a"{2,')
    item = {"type": "string", "minLength": 2500, "maxLength": 5000}
    texts = [Contract.load({"type": "array", "maxItems": 1000, "items": item}).grammar()]
    source = " ".join(str(number * 7919 % 1000) for number in range(1000))
    for most in (None, 40, 1000):
        leaf = Leaf(kind="string", excerpt_of=source, max_length=most)
        texts.append(grammar_of(Shape(language="json", root=leaf)))
    texts += [contract.grammar() for kind in CORPORA for contract, _ in corpus(kind, tmp_path)]
    assert [text for text in texts if not llama_cpp(text)] == []
    print(f"\nllama.cpp loaded {len(texts)} grammars")
