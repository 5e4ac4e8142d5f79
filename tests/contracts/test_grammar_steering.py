"""The changed shapes that the repair loop steers decoding with."""

import re
from dataclasses import replace
from functools import partial
from random import Random

import pytest
from support.grammars import Grammars

from gatepost.contracts.grammar import grammar_of, unenforced
from gatepost.contracts.outline import outline_of
from gatepost.contracts.shape import Attribute, Choice, Element, Field, Leaf, Record, Shape

LAYOUTS = {"element": "<r>{}</r>", "attribute": '<r a="{}"/>', "json": '"{}"'}


def holding(node, place="element"):
    if place == "json":
        return Shape(language="json", root=node)
    if place == "attribute":
        node = Record(
            fields={"a": Field(node=node, required=True)},
            attributes=(Attribute(key="a", name="a", node=node, required=True),),
        )
    return Shape(language="xml", root=node, elements=(Element(key="r", name="r", node=node),))


def grammars_of(node, place="element"):
    return Grammars(partial(grammar_of, holding(node, place)))


def excerpt(source, **bounds):
    return Leaf(kind="string", excerpt_of=source, **bounds)


def prose(length, seed=0):
    random = Random(seed)
    words = ["".join(random.choices("abcde", k=random.randint(1, 6))) for _ in range(length)]
    return " ".join(words)[:length]


@pytest.mark.parametrize("place", LAYOUTS)
def test_an_excerpt_is_a_passage_between_word_boundaries(place):
    grammars = grammars_of(excerpt("The  Cafe\u0301 Rouge,\n  near the\triver, costs £20."), place)
    for text in ["The Cafe\u0301", "Rouge", "Rouge, near the river", "£20", "costs £20."]:
        assert grammars.accepts(LAYOUTS[place].format(text)), text
    for text in ["", "Cafe", "ouge", "The Rouge", " near", "near ", ", near"]:
        assert not grammars.accepts(LAYOUTS[place].format(text)), text


def test_an_excerpt_is_escaped_and_may_be_in_a_script_without_spaces():
    assert grammars_of(excerpt("at B&Q <here>")).accepts("<r>B&amp;Q &lt;here&gt;</r>")
    assert grammars_of(excerpt('say "hi"'), "json").accepts(r'"\"hi\""')
    assert grammars_of(excerpt("我住在北京市")).accepts("<r>北京</r>")


@pytest.mark.parametrize(("least", "most"), [(0, None), (1, 12), (20, 70), (45, None)])
def test_the_passages_are_exactly_those_within_the_length_bounds(least, most):
    source = prose(130, seed=least)
    grammars = grammars_of(excerpt(source, min_length=least, max_length=most))
    spans = [word.span() for word in re.finditer(r"\w+", source)]
    for text in {source[a:b] for a, _ in spans for _, b in spans if a < b}:
        assert grammars.accepts(f"<r>{text}</r>") == (least <= len(text) <= (most or 130)), text
    assert all(re.sub("<.*?>", "", s).strip() in source for s in grammars.sentences(50))


@pytest.mark.parametrize("most", [None, 300])
def test_the_grammar_grows_about_as_the_source_does(most):
    leaves = [excerpt(prose(length), max_length=most) for length in (1000, 4000)]
    short, long = (len(grammar_of(holding(leaf), "gbnf")) for leaf in leaves)
    assert long < 6 * short
    assert grammars_of(leaves[1]).accepts(f"<r>{' '.join(prose(4000).split()[700:730])}</r>")


def test_a_source_with_no_passage_that_fits_leaves_the_leaf_as_it_was():
    leaf = excerpt("short", min_length=10)
    assert unenforced(holding(leaf)) == ["r: a passage of the source"]
    assert grammar_of(holding(leaf)).endswith(grammar_of(holding(replace(leaf, excerpt_of=None))))


def test_an_excerpt_also_meets_its_pattern():
    grammars = grammars_of(excerpt("gate B12 at noon", patterns=(r"[A-Z]\d+",)))
    assert grammars.accepts("<r>B12</r>")
    assert not grammars.accepts("<r>gate</r>")


@pytest.mark.parametrize("place", LAYOUTS)
@pytest.mark.parametrize(
    ("leaf", "text"),
    [(Leaf(kind="integer"), "12"), (Leaf(kind="boolean"), "true"), (excerpt("not far"), "not")],
)
def test_a_leaf_widened_by_a_marker_takes_either(place, leaf, text):
    choice = Choice(options=(leaf, Leaf(kind="string", values=("not stated",))))
    grammars = grammars_of(choice, place)
    bare = place == "json" and leaf.kind != "string"
    assert grammars.accepts(text if bare else LAYOUTS[place].format(text))
    assert grammars.accepts(LAYOUTS[place].format("not stated"))
    assert not grammars.accepts(LAYOUTS[place].format("unknown"))
    assert re.search(r'\| "?not stated', outline_of(holding(choice, place)))
