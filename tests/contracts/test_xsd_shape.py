from support.xsd import MANY, SHAPES, element, load, record, restricted

from gatepost.contracts.contract import shape_of


def root_of(contract):
    shape = shape_of(contract)
    return shape.resolve(shape.root)


def test_facets_add_to_what_the_built_in_type_implies(tmp_path):
    leaf = root_of(load(tmp_path, element("a", restricted("xs:unsignedByte", maxExclusive=9))))
    assert (leaf.kind, leaf.minimum, leaf.maximum, leaf.exclusive_maximum) == (
        "integer",
        0,
        9,
        True,
    )


def test_fields_say_what_is_required_fixed_and_documented(tmp_path):
    note = "<xs:annotation><xs:documentation>The\n tags.</xs:documentation></xs:annotation>"
    kind = record(
        element("tag", note + restricted("xs:string"), MANY),
        element("note", "xs:string", 'minOccurs="0"'),
        after='<xs:attribute name="v" type="xs:int" fixed="2" use="required"/>',
    )
    fields = root_of(load(tmp_path, element("r", kind))).fields
    assert {k: f.required for k, f in fields.items()} == {"v": True, "tag": True, "note": False}
    assert fields["v"].node.values == (2,)
    assert fields["tag"].description == "The tags."


def test_an_abstract_type_is_replaced_by_one_that_can_be_stated(tmp_path):
    contract = load(tmp_path, SHAPES)
    assert [root.xsi_type for root in shape_of(contract).elements] == [("", "Circle")]
    assert list(root_of(contract).fields) == ["@xsi:type", "radius"]


def test_keys_and_assertions_are_listed_as_unexpressed(tmp_path):
    key = '<xs:key name="k"><xs:selector xpath="n"/><xs:field xpath="."/></xs:key>'
    kind = record(element("n"), after='<xs:assert test="n"/>')
    assert root_of(load(tmp_path, element("r", kind + key))).unexpressed == (
        "xs:key k",
        "xs:assert n",
    )


def test_a_wildcards_filler_is_valid_there(tmp_path):
    contract = load(
        tmp_path, element("r", record('<xs:any namespace="##other" processContents="lax"/>'))
    )
    [filler] = root_of(contract).content.particles[0].fillers
    assert contract.check(f'<r><{filler.name} xmlns="{filler.namespace}"/></r>').ok


def test_a_long_chain_of_types_is_translated_once_each(tmp_path):
    links = (
        record(element("a", f"T{(n + 1) % 40}", MANY), attributes=f'name="T{n}"') for n in range(40)
    )
    assert len(shape_of(load(tmp_path, "".join(links) + element("r", "T0"))).definitions) == 40
