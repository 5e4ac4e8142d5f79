from decimal import Decimal

import pytest
from support.xsd import MANY, SHAPES, XSI, element, faults, load, record, restricted, union

NILLABLE = 'nillable="true"'
INTEGERS = '<xs:simpleType><xs:list itemType="xs:int"/></xs:simpleType>'
PRICE = (
    '<xs:complexType><xs:simpleContent><xs:extension base="xs:decimal">'
    '<xs:attribute name="currency"/></xs:extension></xs:simpleContent></xs:complexType>'
)
A, B = element("a", "xs:int"), element("b", "xs:int")


def assert_maps(contract, document, data):
    """Both ways, and comparing types and digits as well as values."""
    assert repr(contract.check(document).value) == repr(data)
    written = contract.check_value(data)
    assert faults(written) == []
    assert repr(written.value) == repr(data)


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("xs:int", " +007 ", 7),
        ("xs:decimal", "19.90", Decimal("19.90")),
        ("xs:double", "1E3", 1000.0),
        ("xs:float", "-INF", "-INF"),
        ("xs:boolean", "1", True),
        ("xs:date", "\n  2024-05-31\n", "2024-05-31"),
        ("xs:string", " a&#13;\n&lt;&amp;]]&gt; ", " a\r\n<&]]> "),
        ("xs:token", " a \n b\u00a0", "a b\u00a0"),
        ("xs:QName", "xml:lang", "{http://www.w3.org/XML/1998/namespace}lang"),
        (restricted("xs:int", pattern=r"\d{5}"), "01234", 1234),
        (INTEGERS, "1  2", [1, 2]),
        (union(restricted("xs:int"), restricted("xs:string")), "3", 3),
        (union(restricted("xs:byte"), restricted("xs:string")), "300", "300"),
        (PRICE, "2.50", {"text": Decimal("2.50")}),
    ],
)
def test_values_are_typed(tmp_path, kind, text, value):
    assert_maps(load(tmp_path, element("r", kind)), f"<r>{text}</r>", value)


@pytest.mark.parametrize(
    ("kind", "content", "data"),
    [
        (record(element("a", "xs:int", MANY)), "", {"a": []}),
        (record(element("a", "xs:int", MANY)), "<a>1</a>", {"a": [1]}),
        (record(element("a", "xs:int", 'minOccurs="0"')), "", {}),
        (record(element("a", "xs:int", 'default="5"')), "<a/>", {"a": 5}),
        (record(A, B, A), "<a>1</a><b>2</b><a>3</a>", {"a": [1, 3], "b": 2}),
        (record(A, B, occurs=MANY), "<a>1</a><b>2</b><a>3</a><b>4</b>", {"a": [1, 3], "b": [2, 4]}),
        (record(A, B, group="choice", occurs=MANY), "<a>1</a><b>2</b>", {"a": [1], "b": [2]}),
        (record(element("a", "xs:int", NILLABLE)), '<a xsi:nil="true"/>', {"a": None}),
        (
            record(element("a", PRICE, NILLABLE)),
            '<a currency="EUR" xsi:nil="true"/>',
            {"a": {"currency": "EUR", "text": None}},
        ),
        (record(A, attributes='mixed="true"'), "x <a>1</a>y", {"a": 1, "text": "x y"}),
        (
            record(element("text"), attributes='mixed="true"'),
            "x<text/>",
            {"text": "", "#text": "x"},
        ),
        (
            record(A, f'<xs:any processContents="skip" {MANY}/>'),
            '<a>1</a><a>x</a><c xmlns="urn:c" k="v">t</c>',
            {"a": 1, "*a": ["x"], "{urn:c}c": [{"@k": "v", "text": "t"}]},
        ),
        ("xs:anyType", "<a>1</a> <a><b/></a>", {"a": ["1", {"b": [""]}]}),
    ],
)
def test_children_become_keys(tmp_path, kind, content, data):
    assert_maps(load(tmp_path, element("r", kind)), f"<r {XSI}>{content}</r>", data)


def test_an_attribute_is_marked_only_on_a_clash(tmp_path):
    attributes = '<xs:attribute name="a"/><xs:attribute name="b"/>'
    contract = load(tmp_path, element("r", record(A, after=attributes)))
    data = {"@a": 'x"\n', "b": "y", "a": 1}
    assert_maps(contract, '<r a="x&quot;&#10;" b="y"><a>1</a></r>', data)


def test_namesakes_in_two_namespaces_keep_their_own_keys(tmp_path):
    kind = record(element("a", "xs:int", 'form="qualified"'), A)
    contract = load(tmp_path, element("r", kind), 'targetNamespace="urn:p"')
    document = '<p:r xmlns:p="urn:p"><p:a>1</p:a><a>2</a></p:r>'
    assert_maps(contract, document, {"{urn:p}a": 1, "a": 2})


def test_a_stated_type_keeps_its_name_and_content(tmp_path):
    document = f'<shape {XSI} xsi:type="Circle"><radius>2</radius></shape>'
    assert_maps(load(tmp_path, SHAPES), document, {"@xsi:type": "Circle", "radius": 2})


def test_a_substitute_has_its_own_key(tmp_path):
    body = (
        element("r", record(f'<xs:element ref="head" {MANY}/>'))
        + element("head", "xs:int", 'abstract="true"')
        + element("a", "xs:int", 'substitutionGroup="head"')
    )
    assert_maps(load(tmp_path, body), "<r><a>1</a></r>", {"a": [1]})


def test_an_alternative_decides_the_type(tmp_path):
    body = (
        f'<xs:element name="r"><xs:alternative test="@currency">{PRICE}</xs:alternative>'
        "</xs:element>"
    )
    data = {"currency": "EUR", "text": Decimal("1.0")}
    assert_maps(load(tmp_path, body), '<r currency="EUR">1.0</r>', data)


def test_a_recursive_type_maps_down_to_the_depth_limit(tmp_path):
    kind = record(element("r", "T", 'minOccurs="0"'), attributes='name="T" mixed="true"')
    contract = load(tmp_path, kind + element("r", "T"))
    data = contract.check("<r>" * 199 + "</r>" * 199).value
    assert contract.check_value(data).text.count("<r") == 199


def test_written_xml_is_indented_and_a_missing_list_is_empty(tmp_path):
    contract = load(tmp_path, element("r", record(A, element("b", "xs:int", MANY))))
    verdict = contract.check_value({"a": 1})
    assert (verdict.text, verdict.value) == ("<r>\n  <a>1</a>\n</r>", {"a": 1, "b": []})


def test_data_is_written_under_the_root_that_it_fits(tmp_path):
    contract = load(tmp_path, element("small", "xs:byte") + element("large", "xs:long"))
    assert contract.check_value(300).text == "<large>300</large>"


@pytest.mark.parametrize(
    ("kind", "value", "fault"),
    [
        ("xs:int", "3", 'r: "3" is not an integer'),
        ("xs:int", True, "r: true is not an integer"),
        ("xs:int", 1.5, "r: 1.5 is not an integer"),
        ("xs:string", 3, "r: 3 is not text"),
        ("xs:string", None, "r: null is not allowed"),
        ("xs:string", "a\x00", "r: XML cannot hold U+0000"),
        ("xs:token", " a", 'r: " a" would be read as "a"'),
        ("xs:NMTOKENS", ["a b"], 'would be read as ["a", "b"]'),
        (union(restricted("xs:int"), restricted("xs:string")), "3", "would be read as 3"),
        (record(A), {"a": 1, "z": 2}, 'r: the key "z" is not allowed'),
        (record(A), {}, 'r: the required element "a" is missing'),
        (record(element("a", "xs:int", MANY)), {"a": 1}, "r/a: 1 is not a list"),
        (record(element("a", "xs:int", 'maxOccurs="2"')), {"a": [1, 2, 3]}, "use at most 2"),
        ("xs:anyType", {"a><b": ["x"]}, 'the key "a><b" is not allowed'),
    ],
)
def test_writing_never_coerces_or_drops(tmp_path, kind, value, fault):
    [found] = faults(load(tmp_path, element("r", kind)).check_value(value))
    assert fault in found
