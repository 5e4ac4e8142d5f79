"""What `vllm:` is sent, as read by the real xgrammar, which is vLLM's first choice of engine."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.grammars import Grammars, xsd
from support.model_server import ModelServer
from support.programs import python_packages

from gatepost import Contract, ask

ROOT = Path(__file__).parents[2]
PACKAGES = ("xgrammar==0.2.9", "apache-tvm-ffi==0.1.16")
PATTERNS = ["[a-z0-9-]+", "[A-Za-z0-9_]+", "[A-Za-z ]+", "[0-9.]+", "[^,]{2,9}", r"\S+@\w+"]
TYPES = ["string", "token", "ID", "NCName", "NMTOKEN", "anyURI", "date", "decimal", "language"]
# In a process of its own, where the modules that only tensors and tokenizers need are dummies.
JUDGE = """
import json, sys
from unittest.mock import MagicMock

sys.path.insert(0, sys.argv[1])
import tvm_ffi

sys.modules.update(dict.fromkeys(["torch", "transformers", "numpy", "numpy.typing"], MagicMock()))
from xgrammar import Grammar
from xgrammar.testing import _is_grammar_accept_string as accepts

verdicts = []
for source, texts in json.load(sys.stdin):
    grammar = Grammar.from_ebnf(source) if isinstance(source, str) else Grammar.from_json_schema(
        json.dumps(source)
    )
    verdicts.append([accepts(grammar, text) for text in texts])
json.dump(verdicts, sys.stdout)
"""

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]


@pytest.fixture(scope="module")
def judge():
    """Installed without its dependencies, of which torch alone is gigabytes."""
    folder = python_packages(*PACKAGES)

    def accepted(cases):
        command = [sys.executable, "-c", JUDGE, folder]
        done = subprocess.run(command, input=json.dumps(cases), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return accepted


def test_xgrammar_reads_our_grammars_as_we_do(judge, tmp_path):
    bases = [f'base="xs:{name}">' for name in TYPES]
    bases += [f'base="xs:string"><xs:pattern value="{pattern}"/>' for pattern in PATTERNS]
    element = '<xs:element name="a"><xs:simpleType><xs:restriction {}</xs:restriction>'
    contracts = [xsd(tmp_path, element.format(b) + "</xs:simpleType></xs:element>") for b in bases]
    for name in ("concepts.xsd", "contracts/report.json"):
        contracts.append(Contract.load(ROOT / "examples/knowledge" / name))
    cases, expected = [], []
    for contract in contracts:
        ours = Grammars(contract.grammar)
        texts = [*ours.sentences(4), "<a>a-1</a>", "<a>A b</a>", "<a>é,.</a>", "<a>1.5</a>"]
        cases.append((contract.grammar(), texts))
        expected.append([ours.accepts(text) for text in texts])
    assert judge(cases) == expected


def test_xgrammar_lets_a_model_write_what_the_contract_allows(judge):
    cases = []
    for schema, value in [
        ({"type": "string", "minLength": 1}, 'a "b"'),
        ({"type": "string", "maxLength": 200}, "a\nb\\c"),
        ({"type": "integer", "minimum": 0.5, "maximum": 9}, 3),
        ({"type": "number", "minimum": -90, "maximum": 90}, 51.5073509),
        ({"type": "array", "items": {"type": "string", "maxLength": 9}, "maxItems": 2}, ["a\tb"]),
    ]:
        with ModelServer(json.dumps(value)) as server:
            ask("Write it", schema, model="vllm:m", base_url=server.url)
        sent = server.requests[0].body["response_format"]["json_schema"]["schema"]
        cases.append((sent, [json.dumps(value), "null"]))
    assert judge(cases) == [[True, False]] * len(cases)
