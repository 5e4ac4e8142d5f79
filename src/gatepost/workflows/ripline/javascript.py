"""Evaluating JavaScript in QuickJS: a fresh engine each time, which has no files and no network."""

import os
import re
from collections.abc import Mapping
from typing import Any, Literal

from gatepost.data.json import dumps, loads_exact
from gatepost.data.limits import JAVASCRIPT_BYTES, JAVASCRIPT_SECONDS, REPLY_BYTES
from gatepost.data.text import to_utf8
from gatepost.system.extras import require_extra
from gatepost.workflows.compiled import EvaluationError
from gatepost.workflows.ripline.values import UNDEFINED, Environment, as_data, follow

Form = Literal["data", "truth", "string", "printed"]

_CHAIN = re.compile(r"(?<![\w$])(?=([^\W\d][\w$]*(?:\.[^\W\d][\w$]*)*))")
_ENV_PATHS = (["env"], ["process", "env"])
# An indirect `eval` sees the globals alone. The built-ins are taken first, as a name may hide one.
_PROGRAM = """
(({ stringify, parse }, { defineProperty, entries }, String, evaluate, global) => {
  const { source, form, names, blank, owners, env } = parse(global.given);
  delete global.given;
  const define = (owner, key, value) =>
    defineProperty(owner, key, { value, writable: true, configurable: true });
  for (const [name, value] of entries(names)) define(global, name, value);
  for (const name of blank) define(global, name, undefined);
  for (const owner of owners.map((path) => path.reduce((each, key) => each[key], names)))
    for (const [key, value] of entries(env)) define(owner, key, value);
  const value = {
    data: (v) => v,
    truth: (v) => !!v,
    string: String,
    printed: (v) => (v == null ? "" : typeof v == "object" ? stringify(v) : String(v)),
  }[form](evaluate(source));
  return stringify([value], (_, v) => (typeof v == "string" ? v.toWellFormed() : v));
})(JSON, Object, String, eval, globalThis)
"""


class OverLimitError(EvaluationError):
    """The expression was stopped, so nothing is known of its value."""


class JavaScript:
    def __init__(self, source: str) -> None:
        """Raises `UsageError` if there is no engine."""
        require_extra("ripline", "this JavaScript")
        self._source = f"({source.removesuffix(';')}\n)"
        self.fault = _syntax_error(self._source)
        if self.fault and not _syntax_error(source):
            # Statements, whose last one gives the value.
            self._source, self.fault = source, None
        self.chains = [tuple(chain.split(".")) for chain in set(_CHAIN.findall(source))]
        """Every run of dotted names in it, such as `artifacts.plan.text`."""

    def evaluate(self, scope: Mapping[str, Any], form: Form) -> Any:
        used = {
            name: _named_part(scope[name], self.chains, (name,))
            for name in {chain[0] for chain in self.chains}
            if name in scope
        }
        owners = [path for path in _ENV_PATHS if isinstance(follow(used, path), Environment)]
        given = {
            "source": self._source,
            "form": form,
            "names": as_data(used),
            "blank": [name for name, value in used.items() if value is UNDEFINED],
            "owners": owners,
            "env": dict(os.environ) if owners else {},
        }
        text = _run(_PROGRAM, dumps(given))
        if len(text) > REPLY_BYTES.value:
            raise OverLimitError(REPLY_BYTES.refusal("its value"))
        try:
            return loads_exact(text)[0]
        except RecursionError:
            raise OverLimitError("its value is nested too deeply") from None


def _syntax_error(program: str) -> str | None:
    """The whole is parsed before its first statement runs, and that one ends it."""
    check = "try { (0, eval)(JSON.parse(given)) } catch (e) { e === 0 ? null : String(e) }"
    fault: str | None = _run(check, dumps(f"throw 0; {program}"))
    return fault


def _named_part(value: Any, chains: list[tuple[str, ...]], path: tuple[str, ...]) -> Any:
    """Of what is read from the journal on demand, only the members that the source names."""
    if isinstance(value, dict) or not isinstance(value, Mapping):
        return value
    keys = {chain[len(path) :][:1] for chain in chains if chain[: len(path)] == path}
    if not all(key and key[0] in value for key in keys):
        return value
    return {key: _named_part(value[key], chains, (*path, key)) for (key,) in keys}


def _run(program: str, given: str) -> Any:
    import quickjs  # type: ignore[import-untyped]

    engine = quickjs.Context()
    engine.set("given", to_utf8(given).decode())
    engine.set_memory_limit(JAVASCRIPT_BYTES.value)
    engine.set_time_limit(JAVASCRIPT_SECONDS.value)
    try:
        return engine.eval(program)
    except quickjs.JSException as error:
        message = str(error).partition("\n    at ")[0].removesuffix("\nundefined").strip()
    except UnicodeDecodeError:
        message = "it threw an error whose message is not text"
    if message == "InternalError: interrupted":
        raise OverLimitError(JAVASCRIPT_SECONDS.refusal("its running time"))
    # With no memory left even for an error, the engine throws null.
    if message in ("InternalError: out of memory", "null"):
        raise OverLimitError(JAVASCRIPT_BYTES.refusal("its memory"))
    raise EvaluationError(message)
