"""`only`, `fixed` and `rules`."""

import json

import pytest
from support.model_server import ModelServer

import gatepost
from gatepost import Contract

XSD = """
<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:b="urn:bill" targetNamespace="urn:bill"
    elementFormDefault="qualified">
  <complexType name="Amount"><simpleContent><extension base="decimal">
    <attribute name="currency" type="string" use="required"/><attribute name="list" type="string"/>
  </extension></simpleContent></complexType>
  <complexType name="Party"><sequence>
    <element name="Name" type="string"/><element name="Agent" type="b:Party" minOccurs="0"/>
    <choice><element name="Phone" type="string"/><element name="Mail" type="string"/></choice>
  </sequence></complexType>
  <element name="Bill"><complexType><sequence>
    <element name="Context" minOccurs="0"><complexType><sequence>
      <element name="Profile" type="string"/></sequence></complexType></element>
    <element name="ID" type="string"/>
    <element name="Note" type="string" minOccurs="0"/>
    <element name="Seller" type="b:Party" minOccurs="0"/>
    <element name="Line" minOccurs="0" maxOccurs="unbounded"><complexType><sequence>
      <element name="Price" type="b:Amount"/><element name="Rebate" type="b:Amount" minOccurs="0"/>
    </sequence></complexType></element>
  </sequence></complexType></element>
</schema>
"""
SCH = """
<schema xmlns="http://purl.oclc.org/dsdl/schematron" queryBinding="xslt2">
  <ns prefix="b" uri="urn:bill"/>
  <include href="parts/ids.sch"/>
  <pattern><rule context="b:Price">
    <assert id="BR-2" test="every $c in @currency satisfies $c = document('codes.xml')//c"
      >Unknown currency <value-of select="@currency"/>.</assert>
  </rule></pattern>
</schema>
"""
IDS = """
<pattern xmlns="http://purl.oclc.org/dsdl/schematron"><rule context="b:Bill">
  <assert id="W-1" flag="warning" test="matches(b:ID, '^\\d+$')">An id should be digits.</assert>
</rule></pattern>
"""
STEP = "steps:\n  - {id: bill, prompt: Read it, schema: bill.xsd, %s}"


def bill(*currencies, number="1"):
    lines = "".join(f'\n<Line><Price currency="{each}">1</Price></Line>' for each in currencies)
    return f'<Bill xmlns="urn:bill"><ID>{number}</ID>{lines}</Bill>'


@pytest.fixture(autouse=True)
def standard(project):
    for name, text in {"bill.xsd": XSD, "rules/a.sch": SCH, "rules/parts/ids.sch": IDS}.items():
        project.write(name, text)
    project.write("rules/codes.xml", "<codes><c>EUR</c></codes>")


def test_only_asks_for_those_parts_and_what_they_need(project):
    with ModelServer(bill("EUR")) as server:
        project.output(
            STEP % "only: [Seller.Mail, 'Bill/Line/Price']", model="llamacpp:m", base_url=server.url
        )
    for text in (server.requests[0].prompt, server.requests[0].body["grammar"]):
        assert all(name in text for name in ("ID", "Name", "Mail", "Price", "currency"))
        assert not any(name in text for name in ("Note", "Agent", "Phone", "Rebate", "list="))


@pytest.mark.parametrize("keys", ["only: ID", "fixed: {ID: x}", "rules: rules/a.sch", "extract"])
def test_a_lone_part_does_not_pass_for_the_document(project, keys):
    project.edit('<element name="Note" type="string"', '<element ref="b:Note"', "bill.xsd")
    project.edit("</schema>", '<element name="Note" type="string"/></schema>', "bill.xsd")
    replies = ['<Note xmlns="urn:bill">None</Note>', bill()]
    model = project.replies(bill=replies, record=replies)
    if keys == "extract":
        assert project.cli("extract", "bill.xsd", "rules/codes.xml", "-m", model).status == 0
    else:
        project.output(STEP % keys, model=model)
    assert "<Bill>" in project.prompts()[1]


def test_the_whole_schema_still_judges_the_reply(project):
    replies = [{"a": 1, "b": "x"}, {"a": 1, "b": 2}]
    schema = "{properties: {a: {}, b: {type: integer}}}"
    step = f"steps: [{{id: s, prompt: Go on, only: a, schema: {schema}}}]"
    assert project.output(step, model=project.replies(s=replies)) == replies[1]
    assert '"b"' not in project.prompts()[0]


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        ("llamacpp:m", '<Bill xmlns="urn:bill"><Line><Price>5</Price></Line></Bill>'),
        ("openai:m", '{"Line": [{"Price": {"text": 5}}]}'),
    ],
)
def test_fixed_values_are_not_asked_for_and_are_in_place_for_the_gate(project, model, reply):
    fixed = {
        "Context.Profile": "basic",
        "ID": "{{ inputs.id }}",
        "Line.Price.currency": "EUR",
        "Line.Rebate.currency": "EUR",
    }
    with ModelServer(reply) as server:
        step = STEP % f"fixed: {json.dumps(fixed)}"
        output = project.output(step, {"id": "<7>"}, model=model, base_url=server.url)
    assert output == {
        "Context": {"Profile": "basic"},
        "ID": "<7>",
        "Line": [{"Price": {"text": 5, "currency": "EUR"}}],
    }
    assert not any(name in json.dumps(server.requests[0].body) for name in ("Profile", "currency"))
    assert project.cli("replay", "last").status == 0


def test_fixed_values_outrank_the_model_and_are_left_out_of_examples(project):
    step = """
    steps:
      - id: s
        prompt: Go on
        schema: {properties: {kind: {}, n: {}}, required: [kind, n]}
        fixed: {kind: "{{ inputs.kind }}"}
        examples: [{input: One, output: {kind: shown, n: 1}}]
        cache: true
    """
    for kind in "ab":
        model = project.replies(s=[{"kind": "own", "n": ord(kind)}])
        assert project.output(step, {"kind": kind}, model=model) == {"kind": kind, "n": ord(kind)}
    assert "shown" not in project.sql("SELECT messages FROM calls")[0][0]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("only: Seller.Nmae", 'Seller has no field "Nmae"; did you mean "Name"'),
        ("fixed: {Nope: 1}", 'no field "Nope"'),
        ("only: ID, fixed: {ID: x}", "nothing to ask"),
        ("rules: gone.sch", "cannot be read"),
    ],
)
def test_a_mistake_is_found_before_any_call(project, keys, cause):
    project.workflow(STEP % keys)
    assert cause in project.cli("check").err


def test_a_failed_assertion_is_a_violation_with_its_place_and_its_id(project):
    contract = Contract.load("bill.xsd", rules=["rules/a.sch"])
    [violation] = contract.check(bill("EUR", "É")).violations
    assert str(violation) == "Bill/Line[2]/Price: [BR-2] Unknown currency É"
    assert (violation.rule, violation.line, violation.keys) == ("BR-2", 3, ("Line", 1, "Price"))
    ran = project.cli("validate", "bill.xsd", "--rules", "rules/a.sch", stdin=bill(number="x"))
    assert (ran.status, ran.err) == (0, "warning: Bill: [W-1] An id should be digits\n")


def judged(project, rules, phase=""):
    start = f'<schema xmlns="http://purl.oclc.org/dsdl/schematron" queryBinding="xslt2" {phase}>'
    project.write("own.sch", f'{start}<ns prefix="b" uri="urn:bill"/>{rules}</schema>')
    return Contract.load("bill.xsd", rules=["own.sch"]).check(bill(number="7"))


RULE = '<pattern><rule context="b:ID" %s><assert test="false()" %s>No</assert></rule></pattern>'


@pytest.mark.parametrize(
    "rules",
    [
        RULE.replace("b:ID", "b:ID/text()") % ("", ""),
        RULE.replace("false()", "xs:integer(.) = 1") % ("", ""),
        RULE % ('role="warning"', 'flag="error" role="info"'),
        '<pattern abstract="true" id="a"><rule context="$id"><assert test="not($id_bad)">No'
        '</assert></rule></pattern><pattern is-a="a"><param name="id" value="b:ID"/>'
        '<param name="id_bad" value=". = 7"/></pattern>',
    ],
    ids=["on text", "with xs", "an error", "abstract"],
)
def test_a_rule_fires_however_it_is_written(project, rules):
    assert list(map(str, judged(project, rules).violations)) == ["Bill/ID: No"]


@pytest.mark.parametrize("grades", [('role="warning"', ""), ("", 'severity="warning"')])
def test_a_warning_stays_one_wherever_it_is_marked(project, grades):
    assert judged(project, RULE % grades).fixes == ["warning: Bill/ID: No"]


@pytest.mark.parametrize(
    ("rules", "phase", "cause"),
    [
        (RULE.replace("assert", "asert"), "", 'did you mean "assert"'),
        (RULE.replace("pattern", "p"), "", "belongs in a <pattern>"),
        (RULE + '<pattern is-a="gone"/>', "", 'no pattern has the id "gone"'),
        (RULE, 'defaultPhase="gone"', "judge nothing"),
    ],
)
def test_a_rule_that_could_never_fire_is_refused(project, rules, phase, cause):
    with pytest.raises(gatepost.SchemaError, match=cause):
        judged(project, rules % ("", ""), phase)


def test_a_broken_rule_is_repaired_and_changed_rules_are_another_contract(project, caplog):
    model = project.replies(bill=[bill("XXX"), bill("EUR", number="x")])
    project.output(STEP % "rules: [rules/a.sch]", model=model)
    assert "[BR-2]" in project.prompts()[1]
    assert "[W-1]" in caplog.text
    project.edit("EUR", "USD", "rules/codes.xml")
    with pytest.raises(gatepost.UsageError, match="its contract has changed"):
        gatepost.resume("last")


@pytest.mark.parametrize("target", ["../outside.xml", "link.xml", "{url}/codes.xml"])
@pytest.mark.parametrize("call", ["document('{}')", "document(concat('{}', ''))"])
def test_rules_read_nothing_outside_their_folder(project, target, call):
    outside = project.write("outside.xml", "<codes><c>XXX</c></codes>")
    (project.folder / "rules/link.xml").symlink_to(outside)
    with ModelServer("unasked") as server:
        project.edit(
            "document('codes.xml')", call.format(target.format(url=server.url)), "rules/a.sch"
        )
        ran = project.cli("validate", "bill.xsd", "--rules", "rules/a.sch", stdin=bill("XXX"))
    assert "prohibited" in ran.err if "concat" in call else "their own folder" in ran.err
    assert ran.status


def test_check_points_to_only_when_an_outline_would_crowd_the_context(project):
    fields = {f"field_number_{n}": {"type": "string"} for n in range(500)}
    project.write("big.json", json.dumps({"properties": fields}))
    step = """
    model: {name: 'ollama:m', num_ctx: 8192}
    steps: [{id: a, prompt: Go on, schema: big.json%s}]
    """
    project.workflow(step % "")
    assert "with `only`" in project.cli("check").err
    project.workflow(step % ", only: field_number_7")
    assert project.cli("check", "--strict").status == 0


def test_a_long_list_of_allowed_values_is_cut_to_the_closest():
    codes = [f"{a}{b}R" for a in "ABCDEFGHIJ" for b in "KLMNOPQRSU"]
    [violation] = Contract.load({"enum": codes}).check('"euro"').violations
    assert "100 values in the schema, of which the closest are EUR, " in violation.message
    assert len(violation.message) < 150
