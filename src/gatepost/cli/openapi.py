"""The commands that make tools of an OpenAPI spec."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gatepost._errors import UsageError
from gatepost.cli import options
from gatepost.cli.output import counted, harmless, note, print_json, print_result, print_table

_Spec = Annotated[Path, Argument(metavar="SPEC", help="An OpenAPI 3.0 or 3.1 file.")]
_Patterns = Annotated[
    list[str] | None,
    Option(metavar="OPERATION", help="An id or a route, with * for anything. Repeatable."),
]

app = Typer(help="Make tools of an OpenAPI spec.")


@app.command("list")
def list_operations(spec: _Spec, json: options.Json = False) -> None:
    """Show the spec's operations."""
    from gatepost.tools import Spec, read_operations

    operations = read_operations(Spec(spec))
    if json:
        fields = ("id", "method", "path", "summary", "obstacle")
        listed = [{name: getattr(each, name) for name in fields} for each in operations]
        print_json({"ok": True, "operations": listed})
        return
    rows = [["OPERATION", "ROUTE", "SUMMARY"]]
    for each in operations:
        summary = f"(no tool: {each.obstacle})" if each.obstacle else each.summary
        rows.append([harmless(" ".join(cell.split())) for cell in (each.id, each.route, summary)])
    print_table(rows)


@app.command()
def generate(
    spec: _Spec,
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="A new .yml file. By default, stdout.")
    ] = None,
    include: _Patterns = None,
    exclude: _Patterns = None,
    base_url: Annotated[
        str | None, Option(metavar="URL", help="By default, the spec's first server.")
    ] = None,
) -> None:
    """Write a tool file, which any step can name in its `tools`."""
    from gatepost.tools import Spec, base_url_of, choose, read_operations, tool_file_text

    document = Spec(spec)
    operations = choose(read_operations(document), include or [], exclude or [])
    relative = os.path.relpath(spec, file.parent if file else Path())
    text = tool_file_text(document, relative, base_url_of(document, base_url), operations)
    if file is None:
        print_result(text.rstrip("\n"))
        return
    if file.suffix.lower() not in (".yml", ".yaml"):
        raise UsageError("a tool file is YAML; end its name with .yml", file=file)
    if file.exists():
        raise UsageError("it would be overwritten; remove it, or name a new file", file=file)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    note(f"wrote {file}, with {counted(len(operations), 'operation')}")
