import cProfile
import subprocess
import sys

import pytest
from support.xsd import element, faults, load, record, restricted, schema

from gatepost import Contract, SchemaError
from gatepost.contracts.contract import fingerprint_of

NUMBER = element("a", "xs:int")
CODE = '<xs:simpleType name="Code"><xs:restriction base="xs:int"/></xs:simpleType>'
ASSERTED = element("a", record(element("n", "xs:int"), after='<xs:assert test="n gt 1"/>'))


def refusal(folder, body, **options):
    with pytest.raises(SchemaError) as caught:
        load(folder, body, **options)
    return caught.value


def test_includes_are_found_through_spaces_and_accents_and_read_only_once(tmp_path):
    folder = tmp_path / "mes schémas 100%"
    (folder / "types à part").mkdir(parents=True)
    part = folder / "types à part" / "code.xsd"
    part.write_text(schema(CODE))
    body = '<xs:include schemaLocation="types à part/code.xsd"/>' + element("a", "Code")
    contract = load(folder, body)
    part.unlink()
    assert contract.check("<a>3</a>").value == 3


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_every_import_of_a_namespace_is_enforced(tmp_path, version):
    imports = ""
    for name in ("one", "two"):
        part = schema(element(name, "xs:int"), 'targetNamespace="urn:p"')
        (tmp_path / f"{name}.xsd").write_text(part)
        imports += f'<xs:import namespace="urn:p" schemaLocation="{name}.xsd"/>'
    body = imports + element("a", record('<xs:any processContents="lax"/>'))
    contract = load(tmp_path, body, xsd_version=version)
    assert contract.check('<a><two xmlns="urn:p">2</two></a>').value == {"{urn:p}two": [2]}
    assert faults(contract.check('<a><two xmlns="urn:p">x</two></a>')) == [
        'a/two: "x" is not an integer'
    ]


def test_files_may_include_each_other_and_take_the_includers_namespace(tmp_path):
    (tmp_path / "plain.xsd").write_text(schema(NUMBER))
    back = '<xs:include schemaLocation="schema.xsd"/><xs:include schemaLocation="plain.xsd"/>'
    (tmp_path / "part.xsd").write_text(schema(back, 'targetNamespace="urn:p"'))
    contract = load(tmp_path, '<xs:include schemaLocation="part.xsd"/>', 'targetNamespace="urn:p"')
    assert contract.check('<a xmlns="urn:p">1</a>').value == 1


@pytest.mark.parametrize(
    ("location", "remedy"),
    [("gone.xsd", "correct the schemaLocation"), ("https://example.invalid/p.xsd", "never down")],
)
def test_an_import_that_is_not_a_local_file_is_an_error_even_if_unused(tmp_path, location, remedy):
    body = f'\n<xs:import namespace="urn:p" schemaLocation="{location}"/>{NUMBER}'
    error = refusal(tmp_path, body)
    assert error.line == 2
    assert remedy in error.message


def test_xml_lang_needs_no_file(tmp_path):
    body = '<xs:import namespace="http://www.w3.org/XML/1998/namespace"/>'
    contract = load(tmp_path, body + element("a", record(after='<xs:attribute ref="xml:lang"/>')))
    assert contract.check('<a xml:lang="fr"/>').value == {"lang": "fr"}
    assert contract.check_value({"lang": "fr"}).text == '<a xml:lang="fr"/>'


@pytest.mark.parametrize("version", [None, "1.1"])
def test_a_fault_in_an_included_file_names_that_file_and_line(tmp_path, version):
    part = schema('<!--\n\n-->\n<xs:element name="b" type="xs:strng"/>')
    (tmp_path / "part.xsd").write_text(part)
    error = refusal(tmp_path, '<xs:include schemaLocation="part.xsd"/>', xsd_version=version)
    assert (error.file, error.line) == (str(tmp_path / "part.xsd"), 4)
    assert "strng" in error.message


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ("<xs:element>", {}, "not well-formed"),
        (CODE, {}, "no element can be the root"),
        (element("invoice"), {"root": "invoce"}, 'did you mean "invoice"?'),
        (NUMBER, {"xsd_version": "2"}, 'use "1.0" or "1.1"'),
        (ASSERTED, {"xsd_version": "1.0"}, "needs XSD 1.1"),
        (element("a", restricted("xs:string", pattern="(")), {}, "invalid XSD"),
    ],
)
def test_a_bad_schema_or_option_says_what_to_do(tmp_path, body, options, message):
    assert message in refusal(tmp_path, body, **options).message


def test_a_missing_schema_suggests_its_neighbour(tmp_path):
    load(tmp_path, NUMBER)
    with pytest.raises(SchemaError, match=r'did you mean "schema\.xsd"'):
        Contract.load(tmp_path / "shema.xsd")


def test_version_1_1_is_used_when_the_schema_needs_it(tmp_path):
    contract = load(tmp_path, ASSERTED)
    assert contract.check("<a><n>2</n></a>").value == {"n": 2}
    assert faults(contract.check("<a><n>1</n></a>")) == ["a: the assertion n gt 1 does not hold"]


def test_any_global_element_is_a_root_unless_one_is_named(tmp_path):
    body = NUMBER + element("b")
    assert load(tmp_path, body).check("<b>x</b>").ok
    assert not load(tmp_path, body, root="a").check("<b>x</b>").ok


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_documents_own_schema_location_is_ignored(tmp_path, version):
    (tmp_path / "lax.xsd").write_text(schema(element("a")))
    hint = (
        'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
        f'xsi:noNamespaceSchemaLocation="{tmp_path}/lax.xsd"'
    )
    contract = load(tmp_path, NUMBER, xsd_version=version)
    assert contract.check(f"<a {hint}>1</a>").value == 1
    assert not contract.check(f"<a {hint}>x</a>").ok


def test_the_fingerprint_follows_content_and_root_but_not_how_a_file_was_saved(tmp_path):
    def fingerprint(part, **options):
        (tmp_path / "part.xsd").write_bytes(part.encode())
        return fingerprint_of(load(tmp_path, '<xs:include schemaLocation="part.xsd"/>', **options))

    clean = schema(f"\n{NUMBER}\n")
    assert fingerprint(clean) == fingerprint("\ufeff" + clean.replace("\n", "\r\n"))
    assert fingerprint(clean) != fingerprint(clean.replace("int", "long"))
    assert fingerprint(clean) != fingerprint(clean, root="a")


def test_loading_version_1_0_does_not_import_xmlschema(tmp_path):
    load(tmp_path, NUMBER)
    code = "import gatepost, sys; gatepost.Contract.load('schema.xsd'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "lxml" in modules
    assert "xmlschema" not in modules


VC = 'xmlns:vc="http://www.w3.org/2007/XMLSchema-versioning"'
ONLY_1_0 = f'{VC} vc:minVersion="1.0" vc:maxVersion="1.1"'


@pytest.mark.parametrize("extra", ["", element("b", attributes='vc:minVersion="1.1"')])
def test_a_schema_that_is_only_for_1_0_loads_whole(tmp_path, extra):
    contract = load(tmp_path, element("r", record(element("a", "xs:int"), extra)), ONLY_1_0)
    assert contract.check("<r><a>1</a></r>").value == {"a": 1}
    assert "<a>integer</a>" in contract.outline()


def test_an_included_file_that_is_only_for_1_0_loads_too(tmp_path):
    (tmp_path / "part.xsd").write_text(schema(element("a", "xs:int"), ONLY_1_0))
    body = '<xs:include schemaLocation="part.xsd"/>' + element("r")
    assert load(tmp_path, body).check("<a>1</a>").value == 1
    with pytest.raises(SchemaError, match=r"part\.xsd.*hide this file from XSD 1\.1"):
        load(tmp_path, body, xsd_version="1.1")


@pytest.mark.parametrize(
    ("attributes", "version"),
    [
        (ONLY_1_0, "1.1"),
        (f'{VC} vc:minVersion="1.1"', "1.0"),
        (f'{VC} vc:minVersion="1.2"', None),
        (f'{VC} vc:typeAvailable="xs:nothing"', None),
    ],
)
def test_a_schema_that_hides_from_the_validator_is_an_error(tmp_path, attributes, version):
    with pytest.raises(SchemaError, match="vc: attributes hide"):
        load(tmp_path, element("r"), attributes, xsd_version=version)


def test_a_schema_that_libxml2_compiled_is_not_validated_again_for_its_outline(tmp_path):
    """That pass walks all markup in documentation, which is most of some published schemas."""
    note = "<xs:documentation>A <b>whole <i>number</i></b> of boxes</xs:documentation>"
    contract = load(tmp_path, element("r", f"<xs:annotation>{note}</xs:annotation>{record()}"))
    with cProfile.Profile() as profile:
        assert "A whole number of boxes" in contract.outline()
    called = {getattr(entry.code, "co_name", "") for entry in profile.getstats()}
    assert "translate" in called
    assert "iter_errors" not in called
