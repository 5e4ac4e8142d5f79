"""Counted repeats, which both validators misjudge in places. Python's `re` is the reference."""

import re
from itertools import product
from random import Random

import pytest
from support.xsd import element, faults, load, record, restricted, union

REPEATS = {
    "": (1, 1),
    "?": (0, 1),
    "*": (0, "unbounded"),
    "{2}": (2, 2),
    "{0,2}": (0, 2),
    "{2,}": (2, "unbounded"),
    "{1,3}": (1, 3),
}
WORDS = ["".join(letters) for length in range(6) for letters in product("ab", repeat=length)]


def misjudged(contract, pattern, document):
    return [w for w in WORDS if contract.check(document(w)).ok != bool(re.fullmatch(pattern, w))]


def random_pattern(dice, depth=1):
    def piece():
        is_group = depth and dice.random() < 0.4
        atom = f"({random_pattern(dice, depth - 1)})" if is_group else dice.choice("ab")
        return atom + dice.choice(list(REPEATS))

    return "|".join(piece() + piece() for _ in range(dice.randint(1, 2)))


def test_patterns_take_what_they_say(tmp_path):
    dice = Random(1)
    for pattern in ["a{2}b|a", "b{2}|b", "(a*){2}", *(random_pattern(dice) for _ in range(20))]:
        contract = load(tmp_path, element("r", restricted("xs:string", pattern=pattern)))
        assert misjudged(contract, pattern, "<r>{}</r>".format) == [], pattern


CODE = restricted("xs:string", pattern=r"[A-Z]{2}\d|[A-Z]")


@pytest.mark.parametrize(
    ("kind", "document"),
    [
        (record(after=f'<xs:attribute name="code">{CODE}</xs:attribute>'), '<r code="{}"/>'),
        (union(CODE, restricted("xs:int")), "<r>{}</r>"),
        (f"<xs:simpleType><xs:list>{CODE}</xs:list></xs:simpleType>", "<r>A {}</r>"),
    ],
    ids=["attribute", "union", "list"],
)
def test_a_pattern_holds_wherever_its_type_is_used(tmp_path, kind, document):
    contract = load(tmp_path, element("r", kind))
    assert contract.check(document.format("AB1")).ok
    [fault] = faults(contract.check(document.format("AB")))
    assert "AB" in fault


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize(
    ("atom", "inside", "outside"),
    [
        (r"\w", "é+7", "_-"),
        (r"\W", "_-", "é+7"),
        (r"\s", " \t", "\xa0a"),
        (r"\S", "\xa0a", " \t"),
        pytest.param(
            *(r"[\\w]", "w\\", "a"),
            marks=pytest.mark.xfail(reason="elementpath reads it as `\\` and `\\w`", strict=True),
        ),
    ],
)
def test_a_shorthand_means_what_xsd_says(tmp_path, atom, inside, outside, version):
    kind = restricted("xs:string", pattern=f"({atom}){{2}}")
    attribute = f'<xs:attribute name="a">{union(kind)}</xs:attribute>'
    body = element("r", record(element("e", kind, 'minOccurs="0"'), after=attribute))
    contract = load(tmp_path, body, xsd_version=version)
    for form in ("<r><e>{0}{0}</e></r>", '<r a="{0}{0}"/>'):
        taken = [c for c in inside + outside if contract.check(form.format(f"&#{ord(c)};")).ok]
        assert taken == list(inside)


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_pattern_sees_a_no_break_space_as_content(tmp_path, version):
    body = element("r", restricted("xs:token", pattern="a{2}|b."))
    contract = load(tmp_path, body, xsd_version=version)
    texts = [" aa\n", "aa\xa0", "b\xa0", "b "]
    assert [text for text in texts if contract.check(f"<r>{text}</r>").ok] == [" aa\n", "b\xa0"]


def occurs(repeat):
    return 'minOccurs="{}" maxOccurs="{}"'.format(*REPEATS[repeat])


def group(kind, repeat, *parts):
    return f"<xs:{kind} {occurs(repeat)}>{''.join(parts)}</xs:{kind}>"


def child(name, repeat=""):
    return element(name, attributes=occurs(repeat))


MODELS = {
    "((a?)*b){0,2}": group("sequence", "{0,2}", group("choice", "*", child("a", "?")), child("b")),
    "(a|(b?){2}){0,2}": group(
        "choice", "{0,2}", child("a"), group("sequence", "{2}", child("b", "?"))
    ),
    "(a|b?){0,2}": group("choice", "{0,2}", child("a"), child("b", "?")),
    "a{1,3}|b{2}": group("choice", "", child("a", "{1,3}"), child("b", "{2}")),
}


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize("pattern", MODELS)
def test_no_content_model_takes_too_many_children(tmp_path, pattern, version):
    contract = load(tmp_path, element("r", record(MODELS[pattern])), xsd_version=version)
    verdicts = {w: contract.check(f"<r>{''.join(f'<{c}/>' for c in w)}</r>") for w in WORDS}
    accepted = [word for word, verdict in verdicts.items() if verdict.ok]
    assert accepted
    assert [word for word in accepted if not re.fullmatch(pattern, word)] == []
    assert not [v for v in verdicts.values() if "not spelt" in str(faults(v))]
