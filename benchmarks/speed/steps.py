"""Prints the seconds that one subject takes for N durable, validated steps in a row."""

import sys
import time
from pathlib import Path


def count_model():
    from pydantic import BaseModel

    class Count(BaseModel):
        n: int

    return Count


def gatepost():
    import gatepost

    file = Path(__file__).with_name("count.yml")
    return lambda steps: gatepost.run(file, {"steps": steps}).output["n"]


def langgraph():
    import sqlite3

    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    connection = sqlite3.connect("checkpoints.db", check_same_thread=False)
    connection.execute("PRAGMA synchronous = FULL")

    def count_to(steps):
        graph = StateGraph(count_model())
        graph.add_node("count", lambda state: {"n": state.n + 1})
        graph.add_edge(START, "count")
        graph.add_conditional_edges("count", lambda state: END if state.n >= steps else "count")
        config = {"configurable": {"thread_id": steps}, "recursion_limit": steps + 1}
        app = graph.compile(checkpointer=SqliteSaver(connection))
        return app.invoke({"n": 0}, config, durability="sync")["n"]

    return count_to


def dbos():
    from dbos import DBOS

    DBOS(config={"name": "count", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})
    count = count_model()

    @DBOS.step()
    def add_one(n):
        return count(n=n + 1).n

    @DBOS.workflow()
    def count_to(steps):
        n = 0
        while n < steps:
            n = add_one(n)
        return n

    DBOS.launch()
    return count_to


def commit():
    """The floor: one synced commit a step."""
    import sqlite3

    database = sqlite3.connect("bare.db", isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (n)"
    )
    return lambda steps: len([database.execute("INSERT INTO t VALUES (1)") for _ in range(steps)])


if __name__ == "__main__":
    count_to, steps = globals()[sys.argv[1]](), int(sys.argv[2])
    if steps > 1:
        count_to(1)  # Lazy imports and a new database are start-up, which is measured apart.
    start = time.perf_counter()
    reached = count_to(steps)
    print(time.perf_counter() - start)
    assert reached == steps
