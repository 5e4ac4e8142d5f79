"""Which part of a reply is the JSON answer, and which fixes it may get."""

import json

import pytest

from gatepost import Contract

TICKET = Contract.load(
    {
        "type": "object",
        "properties": {"queue": {"type": "string"}, "parts": {"items": {"$ref": "#"}}},
        "required": ["queue"],
    }
)
NUMBERS = Contract.load({"type": "array", "items": {"type": "integer"}})
LIST = Contract.load({"type": "array"})
SCALAR = Contract.load({"type": ["string", "number", "boolean", "null"]})
ANYTHING = Contract.load({})


def fill(template):
    return template.replace("FINAL", '{"queue": "final"}').replace("DRAFT", '{"queue": "draft"}')


@pytest.mark.parametrize(
    "reply",
    [
        "```\nFINAL\n```",
        "```JSON\r\nFINAL\r\n```\r\n",
        "~~~json\nFINAL\n~~~",
        "````json\nFINAL\n````",
        "```json FINAL```",
        "```jsonFINAL```",
        "Here: ```json\nFINAL\n``` Done.",
        "```json\nFINAL",
        "FINAL\n```",
        "```javascript\nFINAL\n```",
        "```js\nconst ticket = FINAL;\n```",
        "```json\n// ticket.json\nFINAL\n```",
        "```json\nFINAL // not DRAFT\n```",
        "```json\nFINAL\n/* was DRAFT */\n```",
        "```json\nFINAL\n```\n```",
        "1. The ticket:\n   ```json\n   FINAL\n   ```",
        "It's `FINAL`, isn't it?",
        "**Answer:** FINAL.",
        'He said "go, and FINAL',
        "FINAL\n\nI've used [1] and [2], see [the docs](https://example.org/a).",
        "FINAL\n\n[1] Smith, 2020\n[2] Jones, 2021",
        "FINAL\n[1]",
        "FINAL [1][2]",
        "FINAL\nThe {queue} slot takes {name: text} or {}, in [1, 5].",
        'FINAL\nIts key is ["queue"], and rows[0] holds it.',
        'FINAL\nIt starts with "{" and ends with "}".',
        "FINAL\n- [x] checked\n- [ ] sent\n[ ] filed",
        "FINAL\n[DONE]",
        "[2025-01-31 09:30:00] started\nFINAL\n[2025-01-31 09:30:02] done",
        "Scores lie in [0, 1), so: FINAL",
        "An object opens with { and so: FINAL",
        "[1 of 3 is done\nFINAL",
        "Keep the {user's} name. FINAL",
        'FINAL\n```python\nsettings = {"retries": 3}\nprint(rows[0], {k: v for k in x})\n```',
        'FINAL\n```sh\ncurl -d \'{"id": 1}\' "$URL"\n```',
        '```c\nchar *s = "{\\"";\nif (x) {\n```\nFINAL',
        "```\nint main() { return a[0]; }\n```\nFINAL",
        "FINAL\n```\nint main()\n{\n  return a[0];\n}\n```",
        "FINAL\n```css\nbody { color: red; }\n```",
        "<thinking>DRAFT</thinking>FINAL",
        "<THINK>DRAFT</THINK>FINAL",
        '<reasoning effort="low">{"queue": "dra</reasoning>FINAL',
        "FINAL<reflection>DRAFT</reflection>",
        "FINAL\n<think>or DRAFT",
        "FINAL[THINK]DRAFT[/THINK]",
        "FINAL◁think▷DRAFT◁/think▷",
        "FINAL\n```thinking\nDRAFT\n```",
        "<|channel|>analysis<|message|>DRAFT<|end|><|channel|>final<|message|>FINAL<|end|>",
        "<think>a<think>b</think>DRAFT</think>FINAL",
        "<think>```json\nDRAFT</think>FINAL",
        'Maybe {"queue": "dra... no.\n</think>\nFINAL',
        'Maybe {"queue": "dra... no.</think>FINAL',
        "I left out `<think>` tags. FINAL",
        "<tool_call>FINAL</tool_call><|im_end|>",
        "DRAFT\nFINAL",
        "Not DRAFT, but FINAL",
        "```json\nDRAFT\n```\nNo, rather FINAL",
        '{"queue": oops}\nSorry:\nFINAL',
        '```json\n{"queue": "dra\n```\nAgain:\n```json\nFINAL\n```',
        '[{"id": 1}]\nFINAL',
        '\x1b[1m{\x1b[34m"queue"\x1b[0m: \x1b[32m"fi\x1b[0mnal"\x1b[0m}\x1b[K',
        "\x1b]0;title\x07\x1b[?25lFINAL\x1b[?25h",
        "\ufeff```json\r\nFINAL\r\n```",
        "\u200bFINAL\u00a0",
    ],
)
def test_the_last_document_outside_reasoning_is_the_answer(reply):
    verdict = TICKET.check(fill(reply))
    assert verdict.value == {"queue": "final"}, verdict.violations
    assert verdict.fixes
    assert not TICKET.check(fill(reply), strict=True).ok


@pytest.mark.parametrize(
    "reply",
    [
        "DRAFT\n{",
        "DRAFT Final: {que",
        'DRAFT Final: {"queue"',
        "DRAFT Final: {'queue': 'fi",
        "DRAFT Final: {queue: final}",
        "DRAFT Final: {“queue”: “final”}",
        "DRAFT\n{}",
        "DRAFT\n[1, 2]",
        'DRAFT Final: {"other": 1}',
        "DRAFT Final: [FINAL]",
        "```json\nDRAFT\n```\nFinal:\n```json\n",
        "```json\nDRAFT\n```\nFinal:\n```json\nnull\n```",
        '```json\nDRAFT\n```\n```json\n"queue": "final"\n```',
        '```json\nDRAFT\n```\n```json\n{"queue": "fi\n```\nDone.',
        "DRAFT\n```python\nticket = FINAL\n```",
        "<think>DRAFT",
        "<scratchpad>DRAFT</scratchpad> I cannot say.",
        "DRAFT</think>I cannot say.",
        '{"parts": [DRAFT',
        '{"parts": [DRAFT, DRAFT]',
        '{"parts":\nDRAFT\n',
        '{"note": "a 5" nail}", "first": DRAFT',
        '{"note": "it" ] is", "parts": [DRAFT], "last": DRAFT',
        '{"body": "Run:\n```json\nDRAFT\n```\nand',
        '{"body": "<think>x</think>\n", "parts": [DRAFT',
        '"ticket": DRAFT}',
        "{ticket = DRAFT}",
        "{ticket = DRAFT",
        "{DRAFT}",
        "[DRAFT",
        "DRAFT}",
        'DRAFT, "parts": []}',
        "DRAFT,\nFINAL",
        '"{\\"queue\\": \\"final\\"}"',
    ],
)
def test_no_draft_or_fragment_stands_in_for_a_bad_answer(reply):
    verdict = TICKET.check(fill(reply))
    assert (verdict.ok, verdict.value, verdict.text) == (False, None, None)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("[2, 3]\nAs shown in [1] and [4, 5].", [2, 3]),
        ("```json\n[2, 3]\n```\n[1] Euclid", [2, 3]),
        ("[2, 3] [1]", [2, 3]),
        ("The primes are [2, 3], see [1].", [2, 3]),
        ("From [1] and [2]:\n[7]", [7]),
        ("<answer>[7]</answer>", [7]),
        ("<think>[1, 2]</think>[7]", [7]),
        ("None match: []", []),
        ("[2, 3]\nOtherwise it would be [].", [2, 3]),
        ('Given {"below": 4}, they are [2, 3].', None),
        ("[2]\nI missed one:\n[2, 3]", [2, 3]),
        ("[2, 3]\n[Euclid, 300 BC] has the proof.", [2, 3]),
        ("See [1].", None),
        ("They are [2, 3], see [4, 5].", None),
        ("[2, 3]\nIn full: [2, 3, 5", None),
        ("[2, 3]\nIn full:\n[2, 3, ..., 97]", None),
        ("[2, 3]\nIn words:\n[two, three]", None),
        ("[2, 3]\nIn words:\n[two]", None),
        ("[[2, 3], [5", None),
        ('{"primes": [2, 3]}', None),
    ],
)
def test_an_array_on_its_own_outranks_one_in_a_sentence(reply, value):
    assert NUMBERS.check(reply).value == value


def test_a_later_array_of_objects_in_a_sentence_is_a_doubt():
    assert LIST.check('Each is like {"a": 0}. Here: [{"a": 1}]').value == [{"a": 1}]
    assert LIST.check('Given {"n": 2}, they are ["a", "b"].').value == ["a", "b"]
    assert not LIST.check('[{"a": 0}]\nOr rather [{"a": 1}]').ok


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (" 42\n", "42"),
        ("null", "null"),
        ("True", "true"),
        ("'see [1]'", '"see [1]"'),
        ('"<think>{}</think>"', '"<think>{}</think>"'),
        ('<think>"no"</think>\n"yes {}"', '"yes {}"'),
        ("It is:\n```json\n4.50\n```\nSee [1].", "4.50"),
        ("```\nfalse\n```", "false"),
        ("The answer is 42", None),
        ("42 is the answer", None),
        ("No. <think>x</think> 42", None),
        ("yes", None),
        ('"cut of', None),
        ('```json\n"draft"\n```\n```json\n"fin', None),
        ('```\n"draft"\n```\n```\n"fin', None),
    ],
)
def test_a_scalar_must_be_the_whole_reply_or_fence(reply, text):
    verdict = SCALAR.check(reply)
    assert (verdict.ok, verdict.text) == (text is not None, text)


@pytest.mark.parametrize(
    ("reply", "value", "fix"),
    [
        ("[1, [2,\n],\n]", [1, [2]], "trailing commas"),
        ('{"a": ",]", /* } */ }', {"a": ",]"}, "trailing commas"),
        ('{/* it\'s "a" */ "a": "/* b */"}', {"a": "/* b */"}, "comments"),
        ('{\n  # don\'t\n  "a": "#1" # ]\n}', {"a": "#1"}, "comments"),
        ("{'a': 'it\\'s', 'b': \"it's\"}", {"a": "it's", "b": "it's"}, "single quotes"),
        ("['C:\\\\', '// }']", ["C:\\", "// }"], "single quotes"),
        ('{a: 1, $b_2: {naïve-c : "d: e"}}', {"a": 1, "$b_2": {"naïve-c": "d: e"}}, "keys"),
        ("{None: None}", {"None": None}, "keys"),
        ('[True, False, "None"]', [True, False, "None"], "Python"),
        ('["a\r\n\tb\\n"]', ["a\r\n\tb\n"], "raw newlines"),
        ('{"a": "Run:\n```sh\nls\n```\n"}', {"a": "Run:\n```sh\nls\n```\n"}, "raw newlines"),
        ('{"a": "x\n</think>\ny"}', {"a": "x\n</think>\ny"}, "raw newlines"),
        ('{"a": [1], "a": [1]}', {"a": [1]}, "repeated"),
    ],
)
@pytest.mark.parametrize("wrapper", ["%s", "Sure:\n```json\n%s\n```\nThat's all."])
def test_a_fix_keeps_the_meaning_and_is_recorded(wrapper, reply, value, fix):
    verdict = ANYTHING.check(wrapper % reply)
    assert verdict.value == value == json.loads(verdict.text)
    assert fix in " ".join(verdict.fixes)


@pytest.mark.parametrize(
    "document",
    [
        '{"a": 1 "b": 2}',
        '{"a": [1,, 2]}',
        '{"a": [,]}',
        '{"a": }',
        '{"a": [1/**/2]}',
        '{"a": [#fff,\n1]}',
        '{"a": [1, 2, …]}',
        '{"a": 1, ...}',
        '{"a": yes}',
        '{"a": undefined}',
        '{"a": TRUE}',
        '{"a": -Infinity}',
        '{"a": 007}',
        '{"a": .5}',
        '{"a": 1,000}',
        '{"a": 1 + 2}',
        '{"a": (1, 2)}',
        '{"a": "x" "y"}',
        '{"a": "C:\\dir"}',
        '{"a": "say "hi""}',
        "{'a': 'it's'}",
        '{"a": [1}}',
        '{"a": 1, "a": true}',
        '{"a": 1, "\\u0061": 2}',
        "{'b': {a: 1, 'a': 2}}",
    ],
)
def test_whatever_would_need_a_guess_is_a_violation(document):
    assert not ANYTHING.check(document).ok


def test_a_clean_reply_has_no_fixes_and_keeps_its_digits():
    verdict = ANYTHING.check(" [1.50, 0.1234567890123456789, 1e400, 9007199254740993]\n")
    assert verdict.text == "[1.50, 0.1234567890123456789, 1e400, 9007199254740993]"
    assert list(map(repr, verdict.value)) == [
        "1.5",
        "Decimal('0.1234567890123456789')",
        "Decimal('1E+400')",
        "9007199254740993",
    ]
    assert verdict.fixes == []
