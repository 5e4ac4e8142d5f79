"""What follows a valid document may show that it is a draft, or only a part."""

import pytest

from gatepost import Contract

STATUS = Contract.load(
    {"properties": {"ok": {"type": "boolean"}, "n": {}, "s": {}}, "required": ["ok"]}
)
LIST = Contract.load({"type": "array"})
YES, NO = '{"ok": true}', '{"ok": false}'
FENCED = f"```json\n{YES}\n```\n"


@pytest.fixture(scope="module")
def xml(tmp_path_factory):
    path = tmp_path_factory.mktemp("schema") / "r.xsd"
    path.write_text(
        '<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="r"><complexType>'
        '<sequence><element name="ok" type="boolean"/></sequence></complexType></element></schema>'
    )
    return Contract.load(path)


@pytest.mark.parametrize("label", ["Correction:", "Je corrige :"])
@pytest.mark.parametrize(
    "final",
    [
        r"{\"ok\": false}",
        r'"{\n  \"ok\": false\n}"',
        '"ok": false}',
        '"ok": false,\n"n": 2',
        '"s": "cut of',
        "ok: false",
        "Final: {}",
        "{&quot;ok&quot;: false}",
        "{&#34;ok&#34;: fal",
        '\uff5b"ok": false\uff5d',
        "```yaml\nok: false\n```",
        "```\nok: false\nn: 2\n```",
        "```toml\nok = false\n```",
    ],
)
def test_a_draft_does_not_stand_in_for_mangled_json(label, final):
    assert STATUS.check(f"{YES}\n{label}\n{final}").violations[0].rule == "ambiguous"


@pytest.mark.parametrize("final", ["", "{...}", "{ok false}", "null", "<think>wait", "<ok>0</ok>"])
def test_a_draft_does_not_stand_in_for_an_answer_that_was_announced(final):
    assert not STATUS.check(f"{YES}\n**Final answer:**\n{final}").ok


@pytest.mark.parametrize(
    "reply",
    [
        '{"ok":true,"s":"a"} b"}',
        '{"ok":true,"s":"a"} b", "n": 3',
        '{"ok": true},\n n: 3',
        '{"ok": true}, other: "x"',
        '{"ok": true}\n"n": 3',
        '{"ok": true, // ... more fields\n}',
        '["a"] b"]',
        "[1, 2], 3",
        "[1, 2, // ...\n]",
        "[1, 2 /* … */]",
        "[1, 2, # and so on\n]",
        "[1, 2, // 98 more\n]",
        "[1, 2, // more cities here\n]",
        "[1, 2, /* rest of the list */]",
        "[1, 2, // later ones omitted\n]",
        '["a"]\nAgain:\n[\\"b\\"]',
        "[1]\nAgain:\n```yaml\n- 2\n```",
    ],
)
def test_no_data_is_dropped(reply):
    assert not (LIST if reply.startswith("[") else STATUS).check(reply).ok


@pytest.mark.parametrize(
    "comment", ["more than before", "hmm... fine", "red, green, etc.", "truncated to 2 places"]
)
def test_a_comment_on_a_value_is_still_removed(comment):
    assert LIST.check(f"[1, // {comment}\n2]").value == [1, 2]


@pytest.mark.parametrize(
    "sentence",
    [
        f"If it had failed I would send `{NO}`.",
        f"On failure: `{NO}`",
        f"`{NO}` means failure.",
        f"Note: set {NO} to disable.",
        f"A failure is `{NO}`, and I repeat `{NO}`.",
    ],
)
def test_a_different_document_in_a_later_sentence_is_a_doubt(sentence):
    assert STATUS.check(FENCED + sentence).violations[0].rule == "ambiguous"


@pytest.mark.parametrize(
    "reply",
    [
        f"Draft: {NO} Final: {YES}",
        f"Draft: `{NO}`. Final: `{YES}`.",
        f"```json\n{NO}\n```\nFinal: `{YES}`",
        f"```json\n{NO}\n```\n`{YES}`",
        f"{NO}\nLet me redo it: {YES}",
        f"{NO}\n{YES}",
        FENCED + "I sent `{'ok':true}` since it passed.",
        FENCED + 'I set "ok": true since it passed, and "n": 3 would be wrong.',
        FENCED + '- "ok": whether it passed\n- `n`: left out',
        FENCED + "ok: true",
        FENCED + "In YAML:\n```yaml\nok: true\n```",
        FENCED + "Run it with:\n```yaml\nname: ci\non: push\nn: 3\n```",
        FENCED + "Corrected version:\n```python\nok = False\nprint('}')\n```",
        FENCED + "Scores lie in (0, 1], and it closes with `]}` :-}",
        FENCED + '<think>"ok": false}</think>',
        YES + ", note: this is final.",
    ],
)
def test_ordinary_prose_and_code_leave_the_answer_standing(reply):
    assert STATUS.check(reply).value == {"ok": True}


@pytest.mark.parametrize(
    ("sequel", "ok"),
    [
        ('Again:\n<?xml version="1.0"?>', False),
        ('<?xml version="1.', False),
        ("Again:\n<", False),
        ("Again:\n&lt;r&gt;&lt;ok&gt;false&lt;/ok&gt;&lt;/r&gt;", False),
        ("Again:\n&lt;r&gt;...", False),
        ("Final:\n<result><ok>false</ok></result>", False),
        ("If it had failed I would send `<r><ok>false</ok></r>`.", False),
        ("I sent `<r><ok>true</ok></r>` since it passed.", True),
        ('You may put `<?xml version="1.0"?>` first.', True),
        ("In HTML, write &lt;r&gt; for the root.", True),
        ('Build it with:\n```xml\n<?xml version="1.0"?>\n<project/>\n```', True),
    ],
)
def test_the_same_holds_for_xml(xml, sequel, ok):
    assert xml.check(f"<r><ok>true</ok></r>\n{sequel}").ok == ok
