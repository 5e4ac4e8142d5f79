"""Several reviewers at one queue."""

from support.server import Server
from support.team import (
    add_tokens,
    bearing,
    correct,
    doubted_batch,
    results,
    rows_of,
    side_by_side,
    take,
)


def test_ten_reviewers_at_two_servers_lose_no_answer_and_share_no_row(project):
    batch = doubted_batch(project, 40)
    tokens = add_tokens(project, **{f"clerk{number}": "reviewer" for number in range(10)})
    with Server(project.folder) as one, Server(project.folder) as other:

        def review(number):
            server, token = (one, other)[number % 2], tokens[f"clerk{number}"]
            handed, showing = set(), None
            while rows := rows_of(take(server, token, showing=showing)):
                handed.update(row["run_id"] for row in rows)
                assert correct(server, bearing(token), rows[0], {"n": 100 + number}).is_success
                showing = rows[1] if rows[1:] else None
            return handed

        hands = side_by_side(review, range(10))
        table = results(one, tokens["clerk0"], batch)
    assert sum(map(len, hands)) == project.sql("SELECT count(*) FROM reviews")[0][0] == 40
    assert {row["_run"]: (row["n"], row["_reviewed_by"]) for row in table} == {
        run: (100 + number, f"clerk{number}") for number, hand in enumerate(hands) for run in hand
    }


def test_a_row_goes_back_when_it_is_skipped_or_released_or_its_lease_runs_out(project):
    doubted_batch(project, 4)
    clerk, auditor = add_tokens(project, clerk="reviewer", auditor="reviewer").values()
    with Server(project.folder) as server:
        a, b, c, d = rows_of(server.get("/api/viewer/queue", headers=bearing(clerk)).json())
        assert rows_of(take(server, clerk)) == [a, b]
        assert rows_of(take(server, clerk, showing=b, skipped=[a])) == [b, c]
        hand = take(server, auditor, showing=b)
        assert (rows_of(hand), hand["showing_held_by"]) == ([a, d], "clerk")
        hand = take(server, clerk, tab="another")
        assert (rows_of(hand), hand["count"], hand["with_others"]) == ([], 4, 4)

        server.post("/api/viewer/queue/release", json={"tab": "one"}, headers=bearing(auditor))
        assert rows_of(take(server, clerk, tab="another")) == [a, d]
        project.sql("UPDATE leases SET expires = expires - 120")
        assert rows_of(take(server, auditor, showing=b)) == [b, a]
        project.cli("token", "remove", "auditor")
        assert rows_of(take(server, clerk)) == [a, b]
