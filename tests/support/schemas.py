"""Small contracts that several tests share."""

COUNT = (
    "{type: object, properties: {n: {type: integer}}, required: [n], additionalProperties: false}"
)

INVOICE_XSD = """
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="invoice"><xs:complexType>
    <xs:sequence>
      <xs:element name="total" type="xs:decimal"/>
      <xs:element name="line" type="xs:string" minOccurs="0" maxOccurs="unbounded"/>
      <xs:element name="note" type="xs:string" minOccurs="0"/>
    </xs:sequence>
    <xs:attribute name="state"><xs:simpleType><xs:restriction base="xs:string">
      <xs:enumeration value="open"/><xs:enumeration value="paid"/>
    </xs:restriction></xs:simpleType></xs:attribute>
  </xs:complexType></xs:element>
</xs:schema>
"""
INVOICE = "<invoice><total>19.90</total><line>tea</line></invoice>"
