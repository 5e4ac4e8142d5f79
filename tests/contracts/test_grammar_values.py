"""Built-in types and facets under a grammar."""

from datetime import date, timedelta
from decimal import Decimal
from random import Random

import pytest
from support.grammars import Grammars, assert_language, xsd

from gatepost import Contract

BUILT_IN = {
    "string": "a &lt; b &amp; é&#233;\n😀",
    "normalizedString": "a  b",
    "token": "a b",
    "language": "pt-BR",
    "Name": "a:b",
    "NCName": "é-1",
    "NMTOKEN": "1.a",
    "NMTOKENS": "1 a",
    "ID": "a1",
    "QName": "a",
    "anyURI": "https://example.org:80/a%20b?c=d&amp;e#f",
    "boolean": "0",
    "decimal": "-12.50",
    "float": "1.5E-7",
    "double": "6.02e123",
    "integer": "-12345678901234567890",
    "long": "-9223372036854775808",
    "unsignedByte": "255",
    "positiveInteger": "1",
    "negativeInteger": "-1",
    "date": "2000-02-29Z",
    "time": "23:59:59.5+14:00",
    "dateTime": "2024-05-31T14:30:00",
    "gYear": "0987",
    "gYearMonth": "2024-12",
    "gMonth": "--12",
    "gMonthDay": "--02-29",
    "gDay": "---31",
    "duration": "-P1Y2DT36H0.5S",
    "dateTimeStamp": "2024-05-31T14:30:00Z",
    "dayTimeDuration": "PT90M",
    "yearMonthDuration": "P1Y6M",
    "hexBinary": "0fB7",
    "base64Binary": "aGk=",
}

FACETS = [
    ("string", {"minLength": 2, "maxLength": 3}, ["&amp;&lt;&gt;", "é😀"], ["&amp;", "abcd"]),
    ("string", {"maxLength": 5000}, ["", "a" * 4999, "a" * 5000], ["a" * 5001]),
    ("token", {"minLength": 3, "maxLength": 5}, ["a b", "ab cd"], ["   ", " a ", "abcdef"]),
    ("string", {"pattern": r"[A-Z-[IO]]{2}-\d+|^x$"}, ["AB-12", "^x$"], ["AI-1", "x"]),
    ("string", {"pattern": r"\p{Lu}\p{IsGreek}[^a-y]"}, ["Éλ&lt;"], ["éλz", "Aaz"]),
    ("string", {"pattern": "[a-z]+(-[a-z]+)*", "length": 5}, ["ab-cd", "a-b-c"], ["abcd-", "a-b"]),
    ("string", {"pattern": "[a-z]+@[a-z]+", "maxLength": 900}, ["a@b"], ["a@" + "b" * 899]),
    ("token", {"pattern": "[a ]{3}"}, ["a a"], ["aa "]),
    ("NCName", {"pattern": ".*x.*", "maxLength": 4}, ["axb"], ["1x", "aaaax"]),
    ("integer", {"pattern": r"\d{3}", "maxInclusive": 120}, ["007", "120"], ["121", "7"]),
    ("integer", {"totalDigits": 3}, ["-999"], ["1000"]),
    ("decimal", {"totalDigits": 4, "fractionDigits": 2}, ["12.34", "123.4"], ["123.45", "0.123"]),
    ("float", {"minExclusive": 0, "maxExclusive": 1}, ["0.001", "0.999"], ["1", "0.9999999999"]),
    ("decimal", {"enumeration": "1.5"}, ["1.5"], ["1.51"]),
    ("date", {"pattern": r"\d{4}-02-\d\d"}, ["2024-02-29"], ["2023-02-29", "2024-03-01"]),
    ("time", {"minInclusive": "09:00:00", "maxExclusive": "17:30:00"}, ["17:29:59"], ["17:30:00"]),
    (
        "dateTime",
        {"minExclusive": "2020-01-01T12:00:00Z"},
        ["2020-01-01T12:00:01Z", "2021-01-01T00:00:00.5-05:00"],
        ["2020-01-01T12:00:00Z", "2020-01-01T13:00:00+05:00"],
    ),
    ("gYear", {"minExclusive": "1999", "maxInclusive": "2030"}, ["2000", "2030"], ["1999"]),
    ("duration", {"minInclusive": "PT1M", "maxInclusive": "PT2H"}, ["PT1H30M"], ["PT59S", "P1D"]),
    ("hexBinary", {"length": 2}, ["0a0b"], ["0a"]),
    ("base64Binary", {"minLength": 2, "maxLength": 4}, ["aGk=", "aGlpaQ=="], ["aQ==", "aGlpaWk="]),
    ("NMTOKENS", {"maxLength": 2}, ["a b"], ["a b c", ""]),
]


def restricted(folder, base, facets):
    rules = "".join(f'<xs:{name} value="{value}"/>' for name, value in facets.items())
    return xsd(
        folder,
        f"""<xs:simpleType name="t"><xs:restriction base="xs:{base}">{rules}</xs:restriction>
        </xs:simpleType><xs:element name="r"><xs:complexType><xs:simpleContent>
        <xs:extension base="t"><xs:attribute name="a" type="{"xs:int" if base == "ID" else "t"}"/>
        </xs:extension></xs:simpleContent></xs:complexType></xs:element>""",
    )


def documents(texts):
    return [f"<r>{text}</r>" for text in texts]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_type_is_sound_and_takes_an_ordinary_value(tmp_path, name):
    assert_language(restricted(tmp_path, name, {}), documents([BUILT_IN[name]]), ["<r>\x01</r>"])


@pytest.mark.parametrize(("base", "facets", "accepted", "refused"), FACETS)
def test_facets_hold(tmp_path, base, facets, accepted, refused):
    contract = restricted(tmp_path, base, facets)
    assert_language(contract, documents(accepted), documents(refused), sentences=10)
    assert "Left to the validator" not in contract.grammar()


def test_a_list_of_a_union_takes_each_member(tmp_path):
    declaration = """<xs:element name="r"><xs:simpleType><xs:list><xs:simpleType>
        <xs:union memberTypes="xs:date xs:byte"/></xs:simpleType></xs:list></xs:simpleType>
        </xs:element>"""
    accepted, refused = documents(["", "1 2024-01-31 -128"]), documents(["128", "1,2"])
    assert_language(xsd(tmp_path, declaration), accepted, refused)


@pytest.mark.parametrize("seed", range(12))
def test_a_decimal_range_takes_exactly_the_numbers_in_it(tmp_path, seed):
    random = Random(seed)
    low, high = sorted(
        Decimal(random.randint(-3000, 3000)) / 10 ** random.randint(0, 3) for _ in "ab"
    )
    facets = {f"min{random.choice(['In', 'Ex'])}clusive": low}
    facets[f"max{random.choice(['In', 'Ex'])}clusive"] = high
    contract = restricted(tmp_path, "decimal", facets)
    grammars = Grammars(contract.grammar)
    steps = [sign * Decimal(10) ** power for sign in (-1, 0, 1) for power in range(-4, 4)]
    for text in documents(f"{end + step:f}" for end in (low, high, 0) for step in steps):
        assert grammars.accepts(text) == contract.check(text).ok, text


def test_a_date_range_takes_exactly_the_days_in_it(tmp_path):
    facets = {"minExclusive": "2099-12-31", "maxInclusive": "2100-03-01"}
    grammars = Grammars(restricted(tmp_path, "date", facets).grammar)
    texts = [f"{y}-{m:02}-{d:02}" for y in (2099, 2100) for m in range(14) for d in range(33)]
    days = [str(date(2100, 1, 1) + timedelta(days=count)) for count in range(60)]
    assert [text for text in texts if grammars.accepts(f"<r>{text}</r>")] == days


@pytest.mark.parametrize(
    ("pattern", "is_enforced"),
    [
        (r"(\s{0,3}(\s{0,3}\s{0,3}\s{0,3}|\s{0,3}\s{0,3}){0,3}\s{0,3}|\s{0,3}\s{0,3}){0,3}", False),
        (r"(\s{1,10}a?){1,30}", True),
        (r"(\s+-\d+\.\d+:\w+,)*\s+", True),
    ],
)
def test_only_a_pattern_too_tangled_for_llguidance_is_left_to_the_validator(pattern, is_enforced):
    contract = Contract.load({"type": "string", "pattern": f"^{pattern}$"})
    grammars = Grammars(contract.grammar)
    assert grammars.lark.accepts(f'"{" " * 60}"', stride=4)
    assert grammars.accepts('"!"') != is_enforced
    assert ("Left to the validator" in contract.grammar()) != is_enforced
