from support.schemas import COUNT


def test_each_item_is_a_task_that_is_not_sent_the_whole_list(project):
    output = project.output("""
        steps:
          - {id: rows, value: [a, b, c]}
          - {id: limit, value: 2}
          - id: each
            predecessor: [rows, limit]
            for_each: rows[:limit]
            script: cat
            schema: {type: object}
    """)
    assert output == [
        {"inputs": {}, "limit": 2, "item": "a", "index": 0},
        {"inputs": {}, "limit": 2, "item": "b", "index": 1},
    ]
    paths = project.sql("SELECT path FROM results WHERE step = 'each' ORDER BY item")
    assert paths == [("each[0]",), ("each[1]",)]


def test_each_item_has_its_own_repair_loop(project):
    record = project.run(
        f"steps: [{{id: a, for_each: range(2), prompt: Say n, schema: {COUNT}, max_retries: 1}}]",
        model=project.replies(**{"a[0]": ["no", '{"n": 0}'], "a[1]": ["no", '{"n": 1}']}),
    )
    assert (record.output, record.steps["a"].calls) == ([{"n": 0}, {"n": 1}], 4)


def test_results_keep_the_order_of_the_items(project):
    output = project.output("""
        timeout: 60
        steps:
          - {id: pipe, script: mkfifo pipe}
          - id: each
            predecessor: pipe
            for_each: range(2)
            env: {N: "{{ item }}"}
            script: if [ $N = 0 ]; then cat pipe; else echo second; echo first > pipe; fi
    """)
    assert output == ["first", "second"]


def test_an_empty_list_gives_an_empty_list(project):
    assert project.output("steps: [{id: a, for_each: '[]', script: exit 1}]") == []


def test_no_more_tasks_run_at_once_than_concurrency_allows(project):
    project.write(
        "steps.py",
        """
        import asyncio
        running = set()

        async def count(seen):
            task = asyncio.current_task()
            running.add(task)
            for _ in range(200):
                await asyncio.sleep(0)
            most = len(running)
            running.remove(task)
            return most
        """,
    )
    output = project.output("""
        concurrency: 3
        output: {from: (a + b) | max}
        steps:
          - {id: a, for_each: range(20), python: "steps:count"}
          - {id: b, for_each: range(20), python: "steps:count"}
    """)
    assert output == 3


def test_a_failed_item_stops_further_items_from_starting(project):
    record = project.run(
        "steps: [{id: a, for_each: '[1, 0, 2]', value: '{{ 1 / item }}'}]", concurrency=1
    )
    assert record.error.startswith("a[1]: ")
    assert [(error["index"], error["item"]) for error in record.steps["a"].errors] == [(1, 0)]
    assert project.sql("SELECT path FROM results") == [("a[0]",)]


def test_what_is_not_a_list_is_not_walked(project):
    record = project.run("steps: [{id: a, for_each: inputs.x, value: 1}]", {"x": "abc"})
    assert 'must give a list, not "abc"' in record.error


def test_too_many_items_are_refused_before_any_starts(project):
    text = "steps: [{id: a, for_each: inputs.x, script: touch reached}]"
    assert "GATEPOST_MAX_ITEMS" in project.run(text, {"x": [0] * 100_001}).error
    assert not (project.folder / "reached").exists()
