"""The description of a contract that a model is shown."""

from textwrap import dedent

from support.grammars import Grammars, xsd

from gatepost import Contract

ORDER = """
<xs:element name="order"><xs:complexType>
  <xs:sequence>
    <xs:element name="due" type="xs:date" minOccurs="0">
      <xs:annotation><xs:documentation>When it
        must arrive</xs:documentation></xs:annotation>
    </xs:element>
    <xs:choice><xs:element name="paid" type="xs:boolean"/><xs:element name="note"/></xs:choice>
    <xs:element name="line" maxOccurs="unbounded"><xs:complexType><xs:simpleContent>
      <xs:extension base="xs:positiveInteger">
        <xs:attribute name="unit"><xs:simpleType><xs:restriction base="xs:string">
          <xs:enumeration value="kg"/><xs:enumeration value="box"/>
        </xs:restriction></xs:simpleType></xs:attribute>
      </xs:extension>
    </xs:simpleContent></xs:complexType></xs:element>
  </xs:sequence>
</xs:complexType></xs:element>
"""


def test_an_xml_outline_is_a_skeleton_with_its_rules_in_comments(tmp_path):
    contract = xsd(tmp_path, ORDER, 'targetNamespace="urn:o" elementFormDefault="qualified"')
    assert contract.outline() == dedent("""\
        <order xmlns="urn:o">
          <due>YYYY-MM-DD</due> <!-- optional; When it must arrive -->
          <!-- either -->
          <paid>true | false</paid>
          <!-- or -->
          <note>...</note>
          <!-- end -->
          <line unit="kg | box">integer</line> <!-- >= 1; 1 or more; unit: optional -->
        </order>""")


def test_an_outline_of_plain_text_is_itself_a_sentence_of_the_grammar(tmp_path):
    declaration = """<xs:element name="r"><xs:complexType>
        <xs:sequence><xs:element name="a" type="xs:string"/></xs:sequence>
        <xs:attribute name="b" form="qualified" use="required"/></xs:complexType></xs:element>"""
    schema = {"properties": {key: {"type": "string"} for key in "ab"}, "required": ["a", "b"]}
    for contract in xsd(tmp_path, declaration, 'targetNamespace="urn:o"'), Contract.load(schema):
        assert Grammars(contract.grammar).accepts(contract.outline())
        assert contract.check(contract.outline()).ok


def test_a_recursive_xml_type_is_named_once(tmp_path):
    declarations = """<xs:element name="r"><xs:complexType><xs:sequence>
        <xs:element name="top" type="tree"/></xs:sequence></xs:complexType></xs:element>
        <xs:complexType name="tree"><xs:sequence>
        <xs:element name="branch" type="tree" minOccurs="0" maxOccurs="2"/>
        </xs:sequence></xs:complexType>"""
    assert xsd(tmp_path, declarations).outline() == dedent("""\
        <r>
          <top>...</top> <!-- type Tree -->
        </r>
        <!-- an element of type Tree: -->
        <...>
          <branch>...</branch> <!-- type Tree; at most 2 times -->
        </...>""")


def test_a_json_outline_shows_types_bounds_and_descriptions():
    properties = {
        "name": {"type": "string", "maxLength": 40, "description": "As\nwritten"},
        "kind": {"enum": ["pub", None]},
        "score": {"type": "number", "exclusiveMinimum": 0, "maximum": 5},
        "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
        "counts": {"additionalProperties": {"type": "integer"}},
    }
    assert Contract.load({"properties": properties, "required": ["name"]}).outline() == dedent("""\
        {
          "name": "...", // at most 40 characters; As written
          "kind": "pub" | null, // optional
          "score": number, // > 0; <= 5; optional
          "tags": ["...", ...], // no duplicates; optional
          "counts": { // optional
            "<key>": integer // any number of keys
          }
        }""")


def test_a_recursive_json_type_is_named_once():
    node = {"properties": {"next": {"$ref": "#/$defs/node"}}}
    contract = Contract.load({"$ref": "#/$defs/node", "$defs": {"node": node}})
    assert contract.outline() == dedent("""\
        { // type Node
          "next": Node // optional
        }""")


def test_types_that_double_at_each_level_keep_the_outline_linear():
    levels = {
        f"t{n}": {"properties": {side: {"$ref": f"#/$defs/t{n + 1}"} for side in "ab"}}
        for n in range(60)
    }
    contract = Contract.load({"$ref": "#/$defs/t0", "$defs": {**levels, "t60": {"type": "null"}}})
    assert len(contract.outline().splitlines()) == 4 * 60
