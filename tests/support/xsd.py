"""Short ways to write an XSD in a test."""

from gatepost import Contract

XS = 'xmlns:xs="http://www.w3.org/2001/XMLSchema"'
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


def schema(body, attributes=""):
    return f"<xs:schema {XS} {attributes}>{body}</xs:schema>"


def load(folder, body, attributes="", **options):
    path = folder / "schema.xsd"
    path.write_text(schema(body, attributes), encoding="utf-8")
    return Contract.load(path, **options)


def element(name, kind="xs:string", attributes=""):
    """`kind` is a type's name, or the markup of an anonymous type."""
    if kind.startswith("<"):
        return f'<xs:element name="{name}" {attributes}>{kind}</xs:element>'
    return f'<xs:element name="{name}" type="{kind}" {attributes}/>'


def record(*parts, group="sequence", occurs="", after="", attributes=""):
    content = f"<xs:{group} {occurs}>{''.join(parts)}</xs:{group}>"
    return f"<xs:complexType {attributes}>{content}{after}</xs:complexType>"


def restricted(base, *values, **facets):
    pairs = [*facets.items(), *(("enumeration", value) for value in values)]
    body = "".join(f'<xs:{name} value="{value}"/>' for name, value in pairs)
    return f'<xs:simpleType><xs:restriction base="{base}">{body}</xs:restriction></xs:simpleType>'


def union(*members):
    return f"<xs:simpleType><xs:union>{''.join(members)}</xs:union></xs:simpleType>"


def faults(verdict):
    return [str(violation) for violation in verdict.violations]


MANY = 'minOccurs="0" maxOccurs="unbounded"'
SHAPES = (
    '<xs:complexType name="Shape" abstract="true"/>'
    '<xs:complexType name="Circle"><xs:complexContent><xs:extension base="Shape">'
    f"<xs:sequence>{element('radius', 'xs:int')}</xs:sequence>"
    "</xs:extension></xs:complexContent></xs:complexType>"
) + element("shape", "Shape")
