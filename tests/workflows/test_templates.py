import json

import pytest
from support.schemas import INVOICE, INVOICE_XSD

INPUTS = {
    "items": [{"n": 1, "ok": True}, {"n": 2, "ok": False}],
    "price": 19.99,
    "text": "{{ 7 * 7 }}",
    "nothing": None,
}


def evaluate(project, template):
    return project.run(f"steps: [{{id: a, value: {json.dumps(template)}}}]", INPUTS)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ inputs.items[0] }}", {"n": 1, "ok": True}),
        ("{{ inputs.nothing }}", None),
        ("is {{ inputs.items[0] }}", 'is {"n": 1, "ok": true}'),
        ("{{ inputs.items[0].n }}{{ inputs.nothing }}", "1null"),
        ("{{ 'ok: ' ~ inputs.items[0].ok }}", "ok: true"),
        ("{{ inputs.items | join(', ', attribute='ok') }}", "true, false"),
        ("{{ inputs.items | map(attribute='n') }}", [1, 2]),
        ("{{ inputs.items | selectattr('ok') | length }}", 1),
        ("{{ inputs.items[0] | items | first }}", ["n", 1]),
        ("{{ inputs.price == 19.99 }}", True),
        ("{{ inputs.price * 3 }}", 59.97),
        ("{{ 0.1 + 0.2 == 0.3 }}", True),
        ("{{ 1 / 10 * 3 == 0.3 }}", True),
        ("{{ 2.675 | round(2) }}", 2.68),
        ("{{ [inputs.price, 0.01] | sum }}", 20),
        ("{{ inputs.text }}", "{{ 7 * 7 }}"),
        ("{{ inputs.text.upper() }}!", "{{ 7 * 7 }}!"),
        ("{{ {'a': '<é>'} | tojson }}", '{"a": "<é>"}'),
        ("{% if inputs.absent.deeper %}yes{% else %}no{% endif %}", "no"),
        ("{{ inputs.absent == 1 or inputs.absent + 1 > 0 or inputs.absent | length > 0 }}", False),
        ("{{ inputs.absent | default('none given') }}", "none given"),
        ("{{ inputs.keys is defined }}", False),
        ("a{{ 'b' if inputs.absent }}", "a"),
        ("{{ inputs.nothing | trim }} {{ inputs.items[0].ok | center(4) }}", "null true"),
        ("{{ inputs.items[0] | lower | indent }}", '{"n": 1, "ok": true}'),
        ("{{ [none, [true]] | map('truncate', 20) | join(none) }}", "nullnull[true]"),
        ("{{ 'a-b' | replace('-', none) }} {{ false | replace('f', 'F') }}", "anullb False"),
        ("{{ '%s %s %.1f' | format(none, ['a'], 0.25 * 2) }}", 'null ["a"] 0.5'),
        ("{{ '%s' % none }} {{ '%s %d' % (true, true) }}", "null true 1"),
        ("{{ '%(ok)s' % inputs.items[0] }} {{ '%s' % {'a': none} }}", 'true {"a": null}'),
        ("{{ '{} {a.ok} {a[n]:02}'.format(none, a=inputs.items[0]) }}", "null true 01"),
        ("{{ inputs.items[0] | urlencode }} {{ none | urlencode }}", "n=1&ok=true null"),
        ("{{ {'a': true, 'b': none} | xmlattr }} {{ [none] | pprint }}", ' a="true" [null]'),
        ("{{ '<b>' | e | e }} {{ none | e }} {{ 'a b' | wordwrap(1) }}", "&lt;b&gt; null a\nb"),
    ],
)
def test_a_template_gives(project, template, expected):
    record = evaluate(project, template)
    assert (record.error, record.output) == (None, expected)


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("say {{ inputs.prise }}", '"prise" is undefined; did you mean "price"?'),
        ("{{ inputs.absent }}", '"absent" is undefined'),
        ("{{ inputs.absent | trim }}", '"absent" is undefined'),
        ("{{ [inputs.absent] }}", '"absent" is undefined'),
        ("x {{ inputs.items | map(attribute='m') }}", '"m" is undefined'),
        ("{% for x in inputs.absent %}{% endfor %}", '"absent" is undefined'),
        ("{{ inputs.price / 0 }}", "division by zero"),
        ("{{ inputs.text.__class__.__mro__ }}", "unsafe"),
        ("{{ inputs.items.pop() }}", '"pop" is undefined'),
        ("{{ inputs.text | float }}", "is not a number"),
    ],
)
def test_a_template_that_cannot_be_filled_fails_its_step(project, template, cause):
    record = evaluate(project, template)
    assert record.status == "failed"
    assert "workflow.yml:2: " in record.error
    assert cause in record.error


def test_a_whole_xml_document_prints_as_xml_and_a_part_as_json(project):
    project.write("invoice.xsd", INVOICE_XSD)
    output = project.output(f"""
        steps:
          - {{id: the-bill, script: "echo '{INVOICE}'", schema: invoice.xsd}}
          - id: text
            predecessor: the-bill
            value: "{{{{ the_bill }}}} {{{{ the_bill.line }}}} {{{{ the_bill.total }}}}"
    """)
    assert output == f'{INVOICE} ["tea"] 19.90'


def test_a_prompt_that_reads_no_predecessor_gets_their_documents(project):
    project.output(
        """
        steps:
          - {id: plan, value: {goals: [first-goal]}}
          - {id: facts, value: some-fact}
          - {id: blind, predecessor: [plan, facts], prompt: Go on, schema: text}
          - {id: reads, predecessor: [plan, facts, blind], prompt: "Use {{ facts }}", schema: text}
          - id: each
            predecessor: [plan, facts, reads]
            for_each: plan.goals
            prompt: Do it
            schema: text
        """,
        model=project.replies(blind=["x"], reads=["x"], each=["x"]),
    )
    assert project.prompts() == [
        'Go on\n\n## plan\n\n{"goals": ["first-goal"]}\n\n## facts\n\nsome-fact',
        "Use some-fact",
        "Do it\n\n## item\n\nfirst-goal",
    ]
