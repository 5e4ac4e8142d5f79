"""The structure of XML documents under a grammar."""

import pytest
from support.grammars import Grammars, assert_language, xsd

from gatepost import UsageError

XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


def root(content):
    return f'<xs:element name="r"><xs:complexType>{content}</xs:complexType></xs:element>'


def child(name, occurs=""):
    return f'<xs:element name="{name}" type="xs:int" {occurs}/>'


def test_compact_and_indented_documents_pass_and_white_space_is_bounded(tmp_path):
    children = child("a") + child("ab", 'minOccurs="0" maxOccurs="2"')
    assert_language(
        xsd(tmp_path, root(f"<xs:sequence>{children}</xs:sequence>")),
        [
            "<r><a>1</a></r>",
            "<r>\n  <a>1</a>\n  <ab>2</ab>\n\t<ab>3</ab>\n</r>\n",
            '<?xml version="1.0" encoding="UTF-8"?>\n<r><a>1</a></r>',
        ],
        [
            "<r><ab>1</ab></r>",
            f"<r><a>1</a>{'<ab>1</ab>' * 3}</r>",
            f"<r>\n{' ' * 65}<a>1</a></r>",
            "<r>\n\n\n<a>1</a></r>",
        ],
    )


def test_an_empty_element_has_both_spellings_and_no_white_space(tmp_path):
    contract = xsd(tmp_path, root('<xs:attribute name="a" type="xs:int"/>'))
    assert_language(contract, ["<r/>", "<r />", "<r></r>", '<r a="1"/>'], ["<r> </r>"])


def test_a_few_attributes_and_children_of_all_come_in_any_order(tmp_path):
    children = child("a") + child("b") + child("c", 'minOccurs="0"')
    attributes = '<xs:attribute name="x" use="required" fixed="1"/><xs:attribute name="y"/>'
    assert_language(
        xsd(tmp_path, root(f"<xs:all>{children}</xs:all>{attributes}")),
        ['<r x="1"><a>1</a><b>1</b></r>', '<r y="&lt;" x="1"><c>1</c><b>1</b><a>1</a></r>'],
        ['<r x="1"><a>1</a></r>', '<r x="2"><a>1</a><b>1</b></r>', "<r><a>1</a><b>1</b></r>"],
    )


def test_a_repeated_group_of_optional_parts_passes(tmp_path):
    parts = child("a", 'minOccurs="0"') + child("b", 'minOccurs="0"')
    contract = xsd(tmp_path, root(f'<xs:sequence maxOccurs="unbounded">{parts}</xs:sequence>'))
    assert_language(contract, ["<r/>", "<r><b>1</b><a>1</a><a>1</a></r>"])


def test_types_recur_and_a_branch_that_can_never_end_is_left_out(tmp_path):
    contract = xsd(
        tmp_path,
        """<xs:element name="r" type="tree"/>
        <xs:complexType name="tree"><xs:choice minOccurs="0">
          <xs:element name="r" type="tree"/><xs:element name="pit" type="pit"/>
        </xs:choice></xs:complexType>
        <xs:complexType name="pit"><xs:sequence>
          <xs:element name="pit" type="pit"/></xs:sequence></xs:complexType>""",
    )
    assert_language(contract, ["<r><r><r/></r></r>"])
    assert "pit" not in contract.grammar()


def test_mixed_content_takes_text_between_elements(tmp_path):
    content = "<xs:sequence>" + child("b", 'maxOccurs="2"') + "</xs:sequence>"
    contract = xsd(tmp_path, root(content).replace("Type>", 'Type mixed="true">', 1))
    assert_language(contract, ["<r> a &amp; <b>1</b> c<b>2</b>.</r>"], ["<r>a & <b>1</b></r>"])


def test_namespaces_imports_and_substitution_groups(tmp_path):
    other = """<xs:element name="head" type="xs:int" abstract="true"/>
        <xs:element name="member" type="xs:int" substitutionGroup="o:head"/>"""
    xsd(tmp_path, other, 'targetNamespace="urn:o" xmlns:o="urn:o"', name="other.xsd")
    content = f"""<xs:sequence>{child("local")}<xs:element ref="o:head"/></xs:sequence>
        <xs:attribute name="q" form="qualified"/>"""
    contract = xsd(
        tmp_path,
        '<xs:import namespace="urn:o" schemaLocation="other.xsd"/>' + root(content),
        'targetNamespace="urn:r" xmlns:o="urn:o"',
        root="r",
    )
    document = '<r xmlns="urn:r"><local xmlns="">1</local><member xmlns="urn:o">2</member></r>'
    wrong = [document.replace("member", "head"), document.replace(' xmlns=""', "")]
    assert_language(contract, [document], wrong)


def test_an_abstract_type_is_replaced_and_a_nillable_element_may_be_nil(tmp_path):
    contract = xsd(
        tmp_path,
        f"""<xs:element name="r" type="base"/><xs:complexType name="base" abstract="true"/>
        <xs:complexType name="real"><xs:complexContent><xs:extension base="base">
          <xs:sequence>{child("a", 'nillable="true"')}</xs:sequence>
        </xs:extension></xs:complexContent></xs:complexType>""",
    )
    document = f'<r {XSI} xsi:type="real"><a {XSI} xsi:nil="true"/></r>'
    assert_language(contract, [document], ["<r/>"])


def test_a_required_wildcard_is_filled(tmp_path):
    wildcard = '<xs:sequence><xs:any namespace="##other" processContents="lax"/></xs:sequence>'
    assert_language(xsd(tmp_path, root(wildcard)), refused=["<r/>"])


def test_an_enumerated_qname_has_its_prefix_declared(tmp_path):
    declaration = """<xs:element name="r"><xs:simpleType><xs:restriction base="xs:QName">
        <xs:enumeration value="o:a"/></xs:restriction></xs:simpleType></xs:element>"""
    assert_language(xsd(tmp_path, declaration, 'xmlns:o="urn:o"'), refused=["<r>a</r>"])


def test_large_counts_are_exact(tmp_path):
    content = "<xs:sequence>" + child("a", 'minOccurs="650" maxOccurs="1000"') + "</xs:sequence>"
    texts = {count: f"<r>{'<a>1</a>' * count}</r>" for count in (649, 650, 999, 1000, 1001)}
    accepted = [texts.pop(count) for count in (650, 999, 1000)]
    assert_language(xsd(tmp_path, root(content)), accepted, texts.values(), sentences=1)


def test_500_elements_wide_or_deep_compile(tmp_path):
    wide = "".join(child(f"e{n}", 'minOccurs="0"') for n in range(500))
    contract = xsd(tmp_path, root(f"<xs:sequence>{wide}</xs:sequence>"))
    assert Grammars(contract.grammar).accepts("<r>\n  <e3>1</e3>\n  <e499>1</e499>\n</r>")
    deep = "".join(
        f'<xs:complexType name="t{n}"><xs:sequence><xs:element name="e" type="t{n + 1}"'
        ' minOccurs="0"/></xs:sequence></xs:complexType>'
        for n in range(500)
    )
    contract = xsd(tmp_path, f'<xs:element name="r" type="t0"/><xs:complexType name="t500"/>{deep}')
    assert Grammars(contract.grammar).accepts("<r><e><e/></e></r>")


@pytest.mark.parametrize(("dialect", "mark"), [("gbnf", "#"), ("lark", "//")])
def test_what_is_left_to_the_validator_is_listed_by_place(tmp_path, dialect, mark):
    key = '<xs:key name="once"><xs:selector xpath="a"/><xs:field xpath="."/></xs:key>'
    declaration = root(f"<xs:sequence>{child('a')}</xs:sequence>")
    contract = xsd(tmp_path, declaration.replace("</xs:element>", f"{key}</xs:element>"))
    assert f"{mark}   r: xs:key once\n" in contract.grammar(dialect)


def test_an_unknown_dialect_is_refused(tmp_path):
    with pytest.raises(UsageError, match="use gbnf or lark"):
        xsd(tmp_path, child("r")).grammar("ebnf")


def test_an_element_that_needs_one_of_no_options_is_never_written(tmp_path):
    impossible = '<xs:element name="b" minOccurs="0"><xs:complexType><xs:choice/></xs:complexType>'
    content = f"<xs:complexType><xs:sequence>{impossible}</xs:element></xs:sequence>"
    contract = xsd(tmp_path, f'<xs:element name="a">{content}</xs:complexType></xs:element>')
    assert_language(contract, accepted=["<a/>"], refused=["<a><b/></a>"])
