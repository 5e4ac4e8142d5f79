import pytest
from support.xsd import MANY, SHAPES, XSI, element, faults, load, record, restricted, union

NUMBER = '<xs:attribute name="number" type="xs:int" use="required"/>'
LINE = record(element("kind", restricted("xs:string", "part", "work")), element("n", "xs:int"))
INVOICE = element(
    "invoice",
    record(element("to"), element("due", "xs:date"), element("line", LINE, MANY), after=NUMBER),
)
ABC = [element(name) for name in "abc"]

both_versions = pytest.mark.parametrize("version", ["1.0", "1.1"])


@both_versions
def test_every_fault_is_reported_at_once_with_its_place(tmp_path, version):
    verdict = load(tmp_path, INVOICE, xsd_version=version).check(
        """<invoice>
        <dew>2024-01-01</dew>
        <line><kind>part</kind><n>1</n></line>
        <line><kind>idea</kind><n>x</n></line>
        </invoice>"""
    )
    assert [(v.line, v.rule, str(v)) for v in verdict.violations] == [
        (1, "required", 'invoice/@number: the required attribute "number" is missing'),
        (1, "required", 'invoice: the required element "to" is missing'),
        (1, "required", 'invoice: the required element "due" is missing'),
        (
            2,
            "additionalProperties",
            'invoice/dew: the element "dew" is not allowed; did you mean "due"?',
        ),
        (4, "enum", 'invoice/line[2]/kind: "idea" is not allowed; use one of part, work'),
        (4, "type", 'invoice/line[2]/n: "x" is not an integer'),
    ]


@both_versions
@pytest.mark.parametrize(
    ("kind", "text", "rule", "message"),
    [
        ("xs:byte", "300", "maximum", "300 is too large; use at most 127"),
        ("xs:date", "1/2/24", "type", "use YYYY-MM-DD"),
        ("xs:boolean", "yes", "type", "use true or false"),
        ("xs:int", "1_0", "type", '"1_0" is not an integer'),
        ("xs:decimal", "1 0", "type", "is not a decimal number"),
        ("xs:double", "1e", "type", '"1e" is not a number'),
        ("xs:base64Binary", "!!!!", "type", "is not Base64"),
        (restricted("xs:decimal", minExclusive=0), "0", "exclusiveMinimum", "use more than 0"),
        (restricted("xs:decimal", fractionDigits=2), "1.234", "fractionDigits", "at most 2"),
        (restricted("xs:date", maxInclusive="2020-01-01"), "2021-01-01", "maximum", "2020-01-01"),
        (restricted("xs:string", maxLength=2), "abc", "maxLength", "has 3 characters"),
        (restricted("xs:string", pattern="[A-Z]+"), "a", "pattern", "the pattern [A-Z]+"),
        (restricted("xs:NMTOKENS", maxLength=1), "a b", "maxItems", "has 2 items"),
        (union(restricted("xs:date"), restricted("xs:byte")), "300", "maximum", "at most 127"),
        (union(restricted("xs:int"), restricted("xs:token", "none")), "x", "type", '"none"'),
    ],
)
def test_a_bad_value_names_what_is_allowed(tmp_path, version, kind, text, rule, message):
    contract = load(tmp_path, element("a", kind), xsd_version=version)
    [violation] = contract.check(f"<a>{text}</a>").violations
    assert violation.rule == rule
    assert message in violation.message


@pytest.mark.parametrize(
    ("kind", "children", "fault"),
    [
        (record(*ABC), "bac", 'r/a: "a" is out of order; use the order a, b, c'),
        (record(*ABC), "aabc", 'r/a[2]: the element "a" occurs 2 times; use at most 1'),
        (record(*ABC, group="all"), "ca", 'r: the required element "b" is missing'),
        (record(*ABC, group="choice"), "", "r: an element is missing; add one of a, b, c"),
        (
            record(*ABC, group="choice"),
            "ab",
            'r: "a" and "b" cannot both be given; use one of a, b, c',
        ),
        (record(*ABC, occurs=MANY), "abcab", "r: an element is missing at the end; add c"),
    ],
)
def test_misplaced_children_are_explained(tmp_path, kind, children, fault):
    document = f"<r>{''.join(f'<{name}/>' for name in children)}</r>"
    assert faults(load(tmp_path, element("r", kind)).check(document)) == [fault]


def test_a_forgotten_namespace_is_one_fault_and_hides_no_other(tmp_path):
    contract = load(tmp_path, INVOICE, 'targetNamespace="urn:i" elementFormDefault="qualified"')
    verdict = contract.check('<invoice number="x"><to/><due>2024-01-01</due></invoice>')
    assert faults(verdict) == [
        'invoice: the element "invoice" is in no namespace; add xmlns="urn:i"',
        'invoice/@number: "x" is not an integer',
    ]


def test_a_duplicate_key_is_reported_beside_other_faults(tmp_path):
    rule = '<xs:unique name="once"><xs:selector xpath="n"/><xs:field xpath="."/></xs:unique>'
    contract = load(tmp_path, element("r", record(element("n", "xs:int", MANY)) + rule))
    assert faults(contract.check("<r><n>1</n>\n<n>1</n>\n<n>x</n></r>"))[:2] == [
        "r/n[2]: '1' is used twice; the rule \"once\" allows each value once",
        'r/n[3]: "x" is not an integer',
    ]


def test_a_reference_to_no_id_is_rejected(tmp_path):
    ids = '<xs:attribute name="id" type="xs:ID"/><xs:attribute name="see" type="xs:IDREF"/>'
    contract = load(tmp_path, element("a", record(after=ids)))
    assert contract.check('<a id="x" see="x"/>').ok
    assert [v.rule for v in contract.check('<a id="x" see="y"/>').violations] == ["id"]


def test_an_abstract_type_lists_what_may_stand_in(tmp_path):
    contract = load(tmp_path, SHAPES)
    assert "use one of Circle" in faults(contract.check("<shape/>"))[0]
    assert "Circle" in faults(contract.check(f'<shape {XSI} xsi:type="Square"/>'))[0]


def test_a_large_document_has_every_fault_placed(tmp_path):
    contract = load(tmp_path, element("r", record(element("n", "xs:date", MANY))))
    verdict = contract.check(f"<r>{'<n>x</n>' * 6000}</r>")
    assert [v.path for v in verdict.violations] == [f"r/n[{n}]" for n in range(1, 6001)]
    assert contract.check(f"<r>{'<n> 2024-01-01 </n>' * 6000}</r>").ok
