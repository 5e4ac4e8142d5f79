import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.model_server import ModelServer, failure

import gatepost

ONE_STEP = "steps: [{id: a, value: 1}]"
KEY = "sk-made-up-for-this-test-0123456789"


def test_a_row_is_on_disk_before_its_successor_starts(project):
    project.write(
        "steps.py",
        """
        import os, sqlite3, psycopg

        def look(seen):
            url = os.environ.get("GATEPOST_DB")
            journal = psycopg.connect(url) if url else sqlite3.connect(".gatepost/runs.db")
            return journal.execute("SELECT value FROM results").fetchone()[0]
        """,
    )
    text = "steps: [{id: a, value: [1]}, {id: b, predecessor: a, python: 'steps:look'}]"
    assert project.output(text) == "[1]"


def test_several_processes_can_start_one_new_journal(project):
    project.workflow("steps: [{id: a, for_each: range(20), value: 1}]")
    processes = [project.start("run") for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert project.sql("SELECT count(*) FROM results") == [(80,)]


def test_a_new_journal_is_closed_to_other_users_and_an_old_one_keeps_its_mode(project):
    def modes(db):
        project.workflow(f"steps: [{{id: a, script: ls -ld {db.parent} {db} {db}-wal}}]")
        return [line[:10] for line in project.output(db=db).splitlines()]

    own, elsewhere = Path(".gatepost/runs.db"), Path("shared/runs.db")
    assert modes(own) == ["drwx------", "-rw-------", "-rw-------"]
    assert modes(elsewhere)[1:] == ["-rw-------", "-rw-------"]
    own.parent.chmod(0o770)
    own.chmod(0o660)
    assert modes(own) == ["drwxrwx---", "-rw-rw----", "-rw-rw----"]


def test_a_run_id_is_not_used_twice(project):
    project.run(ONE_STEP, run_id="nightly")
    with pytest.raises(gatepost.UsageError, match="gatepost resume nightly"):
        project.run(run_id="nightly")


def test_a_run_is_found_by_its_id_before_a_prefix(project):
    for run_id in ("ab", "abc", "b_1"):
        project.run(ONE_STEP, run_id=run_id)
    assert [gatepost.resume(name).run_id for name in ("ab", "b", "last")] == ["ab", "b_1", "b_1"]
    with pytest.raises(gatepost.UsageError, match="ab, abc"):
        gatepost.resume("a")
    with pytest.raises(gatepost.UsageError, match="no run"):
        gatepost.resume("%")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("CREATE TABLE customers (name)", "is not a Gatepost journal"),
        ("PRAGMA user_version = 999", "upgrade"),
    ],
)
def test_a_database_that_is_not_ours_to_write_is_left_alone(project, statement, cause):
    with closing(sqlite3.connect("other.db")) as database:
        database.execute(statement)
    before = (project.folder / "other.db").read_bytes()
    with pytest.raises(gatepost.JournalError, match=cause):
        project.run(ONE_STEP, db="other.db")
    assert (project.folder / "other.db").read_bytes() == before


@pytest.mark.parametrize("db", ["workflow.yml", "workflow.yml/runs.db", "."])
def test_a_journal_that_cannot_be_opened_is_named(project, db):
    with pytest.raises(gatepost.JournalError, match="--db"):
        project.run(ONE_STEP, db=db)


def test_keys_reach_neither_the_journal_nor_the_output(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with ModelServer(failure(400, f"bad request with {KEY}")) as server:
        project.workflow(f"""
            model: {{name: "openai:test", base_url: "{server.url}", api_key_env: MY_KEY}}
            steps:
              - {{id: logs, script: "env >&2; echo $MY_KEY >&2; exit 1", on_error: continue}}
              - {{id: prints, script: env, on_error: continue}}
              - {{id: asks, prompt: Say it, schema: text, on_error: continue}}
        """)
        ran = project.cli("run", "--json")
    assert KEY in server.requests[0].headers["Authorization"]
    assert {step["status"] for step in ran.json["steps"].values()} == {"failed"}
    stored = project.stored()
    assert "MY_KEY=[redacted]" in stored
    assert KEY not in ran.out + ran.err + stored


def test_a_key_is_refused_as_an_input(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(gatepost.UsageError, match="hold an API key"):
        project.run(ONE_STEP, {"key": KEY})


def test_a_placeholder_key_is_an_ordinary_word(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    assert project.output("steps: [{id: a, script: echo none left}]") == "none left"
