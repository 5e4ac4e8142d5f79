"""A served folder with forms to fill in, invoices to review and a workflow to run as a batch."""

import json
import re
import shutil
from pathlib import Path

INVOICES = Path(__file__).parents[2] / "examples/invoices"

ORDER = """
type: object
required: [customer, due, total, urgent, lines, payment]
properties:
  customer: {type: string, description: Who ordered it}
  due: {type: string, format: date}
  total: {type: number, minimum: 0}
  urgent: {type: boolean}
  size: {enum: [small, large]}
  note: {type: [string, "null"]}
  address: {$ref: "#/$defs/address"}
  lines:
    type: array
    items:
      type: object
      required: [name, count]
      properties: {name: {type: string}, count: {type: integer, minimum: 1}}
  payment:
    oneOf:
      - {type: object, required: [by, iban], properties: {by: {const: bank}, iban: {type: string}}}
      - {type: object, required: [by, last], properties: {by: {const: card}, last: {type: integer}}}
$defs:
  address:
    type: object
    required: [city]
    properties: {city: {type: string}, care_of: {$ref: "#/$defs/address"}}
"""

PARCEL = """
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="parcel"><xs:complexType>
    <xs:sequence>
      <xs:element name="weight" type="xs:decimal">
        <xs:annotation><xs:documentation>In kilograms</xs:documentation></xs:annotation>
      </xs:element>
      <xs:choice>
        <xs:element name="street" type="xs:string"/>
        <xs:element name="locker" type="xs:positiveInteger"/>
      </xs:choice>
      <xs:element name="tag" type="xs:string" minOccurs="0" maxOccurs="2"/>
    </xs:sequence>
    <xs:attribute name="sent" type="xs:date" use="required"/>
  </xs:complexType></xs:element>
</xs:schema>
"""

MIXED = """
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="p"><xs:complexType mixed="true">
    <xs:choice maxOccurs="unbounded">
      <xs:element name="b" type="xs:int"/><xs:element name="i" type="xs:string"/>
    </xs:choice>
  </xs:complexType></xs:element>
</xs:schema>
"""

FILES = {
    "order.yaml": ORDER,
    "parcel.xsd": PARCEL,
    "asking.yml": """
        workflow: asking
        steps:
          - {id: order, human: What was ordered?, schema: order.yaml}
          - {id: parcel, human: What was sent?, schema: parcel.xsd}
    """,
    "invoices.yml": """
        workflow: invoices
        description: Reads an invoice.
        input: {type: object, required: [file], properties: {file: {type: string}}}
        steps:
          - {id: document, read: "{{ inputs.file }}"}
          - id: record
            predecessor: document
            prompt: "Fill in the record: {{ document.text }}"
            schema: invoice.xsd
            decoding: free
            votes: 4
            model: command:sh model.sh
    """,
    # Each call about an invoice takes its next reply.
    "model.sh": """
        number=$(grep -o -F -f numbers | head -n 1)
        test -n "$number" || exit 1
        echo >> "asked-$GATEPOST_TASK_KEY"
        grep -F "$number" replies | sed -n "$(wc -l < "asked-$GATEPOST_TASK_KEY")p"
    """,
}


def answers():
    """By the name of each file."""
    lines = (INVOICES / "answers.jsonl").read_text(encoding="utf-8").splitlines()
    return {each.pop("file"): each for each in map(json.loads, lines)}


def fill(project, doubts):
    """`doubts` has, by file, what each of the four votes gets wrong."""
    for name, text in FILES.items():
        project.write(name, text)
    shutil.copy(INVOICES / "invoice.xsd", project.folder)
    right, replies = answers(), []
    order = re.findall(r'element name="(\w+)"', project.read("invoice.xsd"))
    for name, votes in doubts.items():
        for wrong in votes:
            given = right[name] | wrong
            fields = "".join(f"<{key}>{given[key]}</{key}>" for key in order if key in given)
            replies.append(f"<invoice>{fields.replace('&', '&amp;')}</invoice>\n")
    project.write("replies", "".join(replies))
    project.write("numbers", "".join(f"{right[name]['invoice_number']}\n" for name in doubts))
    return project.folder
