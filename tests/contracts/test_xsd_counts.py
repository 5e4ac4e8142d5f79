"""Counted repeats, which both validators misjudge in places. Python's `re` is the reference."""

import re
from itertools import product
from random import Random

import pytest
from support.xsd import XSI, element, faults, load, record, restricted, union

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
        (r"[\\w]", "w\\", "a"),
        (r"[\\n]", "n\\", "\n"),
        (r"[^\W\d]", "é+", "7_"),
        (r"[\p{L}-[a-y]]", "z𐐀", "a7"),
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
    "(a{0,2}|b{2,}){2,}": group("choice", "{2,}", child("a", "{0,2}"), child("b", "{2,}")),
    "(a{1,3}b?){2}": group("sequence", "{2}", child("a", "{1,3}"), child("b", "?")),
    "(ab{0,2})*": group("sequence", "*", child("a"), child("b", "{0,2}")),
    "(a*|b)*": group("choice", "*", child("a", "*"), child("b")),
}


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize("pattern", MODELS)
def test_content_models_take_what_they_say(tmp_path, pattern, version):
    contract = load(tmp_path, element("r", record(MODELS[pattern])), xsd_version=version)
    verdicts = {w: contract.check(f"<r>{''.join(f'<{c}/>' for c in w)}</r>") for w in WORDS}
    accepted = [word for word, verdict in verdicts.items() if verdict.ok]
    assert accepted == [word for word in WORDS if re.fullmatch(pattern, word)]
    assert not [v for v in verdicts.values() if "not spelt" in str(faults(v))]


def test_children_that_were_counted_again_are_still_checked(tmp_path):
    number = element("a", "xs:decimal", 'minOccurs="0" maxOccurs="2" block="restriction"')
    model = group("choice", "{2}", number, child("b", "{0,2}"))
    body = element("r", record(model))
    contract = load(tmp_path, body, xsd_version="1.1")
    assert contract.check("<r><a>1</a></r>").value == {"a": [1], "b": []}
    [fault] = faults(contract.check("<r><a>x</a></r>"))
    assert fault.startswith('r/a: "x" is not a decimal number')
    blocked = f'<r {XSI} xmlns:xs="http://www.w3.org/2001/XMLSchema"><a xsi:type="xs:int">1</a></r>'
    assert not contract.check(blocked).ok


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize(
    "pattern", ["([a-z]{1,10} ?)+", "([a-z]+ ?)+", "(a|aa)*", "a*a*a*a*a*", r"(\w{1,500} ?){1,9}"]
)
def test_an_ambiguous_pattern_is_judged_without_backtracking(tmp_path, pattern, version):
    """Backtracking would never end here, or would give up before the second alternative."""
    kind = restricted("xs:string", pattern=f"{pattern}|a+!")
    contract = load(tmp_path, element("r", kind), xsd_version=version)
    verdicts = [contract.check(f"<r>{'a' * 300}{end}</r>").ok for end in ("", "!", "?")]
    assert verdicts == [True, True, False]


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_nest_of_counts_is_judged_without_backtracking(tmp_path, version):
    rounds = f'<xs:sequence minOccurs="70" maxOccurs="70">{child("a", "{1,3}")}</xs:sequence>'
    contract = load(tmp_path, element("r", record(rounds)), xsd_version=version)
    counts = [n for n in (69, 70, 210, 211) if contract.check(f"<r>{'<a/>' * n}</r>").ok]
    assert counts == [70, 210]


def test_an_endless_choice_of_lists_names_the_child_that_does_not_fit(tmp_path):
    contract = load(tmp_path, element("r", record(MODELS["(a*|b)*"], child("end"))))
    assert contract.check(f"<r>{'<a/>' * 200}<end/></r>").ok
    assert faults(contract.check(f"<r>{'<a/>' * 200}</r>")) == [
        'r: the required element "end" is missing'
    ]
