"""A journal that one release wrote opens, whole, in every later one."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import gatepost
from gatepost.journal import migrations
from gatepost.journal.location import open_journal
from gatepost.reports.record import read_record

ONE_STEP = "steps: [{id: a, value: 1}]"
LATER = "ALTER TABLE runs ADD COLUMN note TEXT; UPDATE runs SET note = 'migrated'"
DUMPS = Path(__file__).with_name("journals")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def either(request, project, monkeypatch):
    if request.param == "postgres":
        project.use_journal(request.getfixturevalue("postgres").new_journal(), monkeypatch)
    return project


@pytest.fixture
def later_release():
    """The list of migrations, to append to."""
    count = len(migrations.MIGRATIONS)
    yield migrations.MIGRATIONS
    del migrations.MIGRATIONS[count:]


def test_an_older_journal_is_migrated_once_and_then_refused_by_its_writer(either, later_release):
    either.run(ONE_STEP, run_id="old")
    later_release.append(LATER)
    assert gatepost.resume("old").output == 1
    either.run(run_id="new")
    notes = either.sql("SELECT id, note FROM runs ORDER BY created")
    assert notes == [("old", "migrated"), ("new", None)]
    later_release.pop()
    with pytest.raises(gatepost.JournalError, match="upgrade Gatepost"):
        gatepost.resume("old")


def test_a_migration_that_fails_leaves_the_journal_as_it_was(either, later_release):
    either.run(ONE_STEP, run_id="old")
    later_release.append(f"{LATER}; DROP TABLE absent")
    with pytest.raises(gatepost.JournalError, match="absent"):
        gatepost.resume("old")
    later_release[-1] = LATER
    assert gatepost.resume("old").output == 1


@pytest.mark.parametrize("version", range(1, len(migrations.MIGRATIONS) + 1))
def test_a_journal_of_each_format_opens_whole(tmp_path, version):
    """A dump is never edited. Each holds the same run, which waits for an approval."""
    with closing(sqlite3.connect(tmp_path / "runs.db")) as database:
        database.executescript((DUMPS / f"format-{version}.sql").read_text(encoding="utf-8"))
    with open_journal(tmp_path / "runs.db") as journal:
        record = read_record(journal, "last")
        tries = [(one.path, one.outcome, one.reply) for one in journal.tries_within("kept")]
        events = journal.events("kept", 0)
        views = [journal.database.query(f"SELECT * FROM {v}") for v in ("results", "calls")]
    assert (record.run_id, record.status, record.scores) == ("kept", "waiting", {"exact": 1.0})
    assert record.waiting == [{"path": "ok", "question": "Go on?"}]
    assert {name: step.value for name, step in record.steps.items()} == {
        "ask": 7,
        "each": ["é0", "é1"],
        "ok": None,
    }
    assert tries[:2] == [("ask", "rejected", "seven"), ("ask", "accepted", "7")]
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert (events[-1].status, record.usage.calls, *map(len, views)) == ("waiting", 2, 3, 2)
