"""Which part of a reply is the XML answer, and which fixes it may get."""

import pytest

from gatepost import Contract

SCHEMA = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="note"><xs:complexType>
    <xs:sequence>
      <xs:element name="body" type="xs:string"/>
      <xs:element name="reasoning" type="xs:string" minOccurs="0"/>
      <xs:element ref="note" minOccurs="0"/>
    </xs:sequence>
    <xs:attribute name="by" type="xs:string"/>
  </xs:complexType></xs:element>
  <xs:element name="analysis" type="xs:string"/>
</xs:schema>"""


@pytest.fixture(scope="module")
def contract(tmp_path_factory):
    path = tmp_path_factory.mktemp("schema") / "note.xsd"
    path.write_text(SCHEMA)
    return Contract.load(path)


def fill(template):
    final, draft = (f"<note><body>{word}</body></note>" for word in ("final", "draft"))
    return template.replace("FINAL", final).replace("DRAFT", draft)


@pytest.mark.parametrize(
    "reply",
    [
        "```\nFINAL\n```",
        "```html\nFINAL\n```",
        "~~~xml\r\nFINAL\r\n~~~",
        '```xml\n<?xml version="1.0" encoding="UTF-16"?>\n<!-- DRAFT -->\nFINAL\n```',
        '\n<?xml version="1.0"?>FINAL',
        "Here it is FINAL and it's <b>done</b>, as 1 < 2 & 3 > 2.",
        "FINAL\n<!-- or DRAFT -->\nDone.",
        "FINAL\nI used <note> as the root, and <body> for the text.",
        "FINAL\nThe root is `<note>`",
        "FINAL\nThe root is <note>.",
        "FINAL\nIt is wrapped in <note>...</note> tags.",
        "FINAL\nIt lies between <note> and </note>.",
        "FINAL\nIt lies between `<note>` and `</note>`.",
        "FINAL\nI opened with <note> and finished with </note>.",
        "FINAL\nYou could add:\n```xml\n<reasoning>why</reasoning>\n```",
        "FINAL\nAn empty <note/> would fail.",
        "FINAL\nWrite to <ann@example.org> or see <https://example.org>.",
        'I will write a <note by="me"> element.\nFINAL',
        "<note> is the root I chose.\nFINAL",
        "The root: <note>, as asked.\nFINAL",
        "The root will be <note>\n\nHere:\nFINAL",
        "Here is the <note>:\n```xml\nFINAL\n```",
        "Here is the `<note>` document:\nFINAL",
        "Comments open with <!-- in XML.\nFINAL",
        "<answer>FINAL</answer>",
        "<response>\n<reasoning>DRAFT</reasoning>\nFINAL\n</response>",
        "<thinking>a <note> with <body>x</thinking>FINAL",
        "Perhaps <note><body>dra\n</think>\nFINAL",
        "FINAL<think>DRAFT",
        "DRAFT\nFINAL",
        "DRAFTFINAL",
        "<note><body>x</b></note>\nSorry:\nFINAL",
        "```xml\n<note><body>dra\n```\nAgain:\n```xml\nFINAL\n```",
        'FINAL\n```python\nroot.find("<note>")\n```',
        "```html\n<!DOCTYPE html>\n<p>Hello</p>\n```\nFINAL",
        "I left out the <!DOCTYPE> line.\nFINAL",
        "\x1b[34m<note>\x1b[0m<\x1b[1mbody\x1b[0m>final</body></note>",
    ],
)
def test_the_last_document_outside_reasoning_is_the_answer(contract, reply):
    verdict = contract.check(fill(reply))
    assert verdict.value == {"body": "final"}, verdict.violations
    assert verdict.text == fill("FINAL")
    assert verdict.fixes
    assert not contract.check(fill(reply), strict=True).ok


@pytest.mark.parametrize(
    "reply",
    [
        "DRAFT\n<no",
        "DRAFT\n<note",
        "DRAFT\n<note>",
        'DRAFT Final: <note by="m',
        "DRAFT and now <note><body>fin",
        "DRAFT and now <note> <body>fin",
        "DRAFT and now <analysis>It is",
        "DRAFT\n<Note><body>final</body></Note>",
        "DRAFT\n<note/>",
        "```xml\nDRAFT\n```\nFinal:\n```xml\n",
        '```xml\nDRAFT\n```\nFinal:\n```xml\n<?xml version="1.0"?>\n',
        "<think>DRAFT",
        "DRAFT</think>No answer.",
        "<note><body>x</body>DRAFT",
        "Here is <note>\n<body>x</body>\nDRAFT",
        "<notes><body>x</body>DRAFT</notes>",
        "<notes>DRAFTFINAL</notes>",
        "<body>x</body>DRAFT</note>",
        "DRAFT<body>more</body>",
        "DRAFT<analysis>more</analysis>",
        "<analysis>write </analysis> to close</analysis>",
        "<note><body>1 < 2</body></note>",
        "<note><body>a<br>b</body></note>",
        "<note><body><![CDATA[x</body></note>",
        "<note><body>&unknown;</body></note>",
        "<note><body>&#0;</body></note>",
        "<note by=me><body>x</body></note>",
        '<note by="a" by="b"><body>x</body></note>',
        "<x:note><body>x</body></x:note>",
        '{"body": "final"}',
    ],
)
def test_no_draft_fragment_or_guess_stands_in_for_a_bad_answer(contract, reply):
    verdict = contract.check(fill(reply))
    assert (verdict.ok, verdict.value, verdict.text) == (False, None, None)


@pytest.mark.parametrize(
    ("document", "value"),
    [
        ("<note><body>a<!-- </note> & -->b<?pi </note>?></body></note>", {"body": "ab"}),
        ("<note><body><![CDATA[&nbsp;<think>]]> &</body></note>", {"body": "&nbsp;<think> &"}),
        ("<note><body><![CDATA[<!DOCTYPE html>]]></body></note>", {"body": "<!DOCTYPE html>"}),
        ("<note><body>\n```sh\nls\n```\n</body></note>", {"body": "\n```sh\nls\n```\n"}),
        ("<note><body>&eacute;&LT;&lt;&#38;</body></note>", {"body": "é<<&"}),
        ('<note by="?a=1&copy=2 />"><body/></note >', {"by": "?a=1&copy=2 />", "body": ""}),
        ("<note><body/><reasoning>why</reasoning></note>", {"body": "", "reasoning": "why"}),
        ("<analysis> all is well </analysis>", " all is well "),
    ],
)
@pytest.mark.parametrize("wrapper", ["%s", "Here is %s for you.", "```xml\n%s\n```"])
def test_what_is_inside_the_document_keeps_its_meaning(contract, wrapper, document, value):
    assert contract.check(wrapper % document).value == value


def test_each_fix_is_recorded(contract):
    assert contract.check("<analysis>R&D &copy;</analysis>").fixes == [
        "escaped a bare &",
        "replaced HTML entities with their characters",
    ]


def test_a_prolog_is_no_fault_and_a_stale_encoding_is_not_handed_on(contract):
    rest = "<!-- c --><?pi x?><analysis>é</analysis><!-- d -->"
    verdict = contract.check(f'<?xml version="1.0" encoding="UTF-16"?>\n{rest}', strict=True)
    assert (verdict.value, verdict.text, verdict.fixes) == ("é", rest, [])


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "prolog",
    [
        "<!DOCTYPE note>",
        '<?xml version="1.0"?><!-- c -->\n<!DOCTYPE note SYSTEM "note.dtd">',
        '<!DOCTYPE note [<!ENTITY a "DRAFT"><!ENTITY b "&a;&a;">]>',
    ],
)
def test_any_doctype_is_refused(contract, prolog, strict):
    reply = fill(prolog + "FINAL")
    assert [v.rule for v in contract.check(reply, strict=strict).violations] == ["doctype"]
    assert [v.rule for v in contract.check(f"```xml\n{reply}\n```").violations] == ["doctype"]


@pytest.mark.parametrize(
    ("document", "line", "words"),
    [
        ("<note>\n<body>R&D</bdy>\n</note>", 4, "<body> is closed by </bdy>"),
        ("<note>\n<body>1 < 2</body>\n</note>", 4, "write < as &lt;"),
        ("<note>\n<body>Hel", 4, "cut off inside <body>"),
        ("<note>\n<body/>\n<extra/></note>", 5, "extra"),
        ("<memo><body/></memo>", None, "<analysis>, <note>"),
    ],
)
def test_a_fault_is_told_with_its_line_in_the_reply(contract, document, line, words):
    (violation,) = contract.check(f"Sure.\n\n{document}").violations
    assert violation.line == line
    assert words in str(violation)


@pytest.mark.parametrize(("levels", "rules"), [(200, []), (201, ["limit"]), (50_000, ["limit"])])
def test_nesting_is_limited(contract, levels, rules):
    reply = "<note><body/>" * (levels - 1) + "</note>" * (levels - 1)
    assert [violation.rule for violation in contract.check(reply).violations] == rules
