"""A run's progress, as a table that a terminal keeps up to date."""

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from gatepost.cli.output import harmless
from gatepost.cli.progress import Progress
from gatepost.journal import TaskState
from gatepost.workflows import Workflow

_MARKS = {
    "pending": ("·", "dim"),
    "done": ("✓", "green"),
    "skipped": ("-", "dim"),
    "waiting": ("?", "yellow"),
    "stopped": ("■", "yellow"),
}


class LiveProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._spinner = Spinner("dots", style="cyan")
        self._console = Console(stderr=True)
        self._live = Live(console=self._console, get_renderable=self._table)

    def say(self, line: str) -> None:
        self._console.print(Text(harmless(line)), soft_wrap=True)

    def show_step(self, step_id: str) -> None:
        """The table redraws itself."""

    def on_start(self, run_id: str, workflow: Workflow, recorded: list[TaskState]) -> None:
        super().on_start(run_id, workflow, recorded)
        self._live.start()

    def on_end(self) -> None:
        for step in self.steps.values():
            if step.status == "running":
                step.status = "stopped"
        self._live.stop()

    def _table(self) -> RenderableType:
        table = Table.grid(padding=(0, 1))
        steps, room = list(self.steps.items()), max(self._console.height - 3, 1)
        if hidden := steps[room:]:
            urgent = sorted(
                steps, key=lambda pair: pair[1].status in ("pending", "done", "skipped")
            )
            shown = {step_id for step_id, _ in urgent[:room]}
            steps = [pair for pair in steps if pair[0] in shown]
            done = sum(step.status == "done" for step in self.steps.values())
            table.caption = f"and {len(hidden)} more; {done} of {len(self.steps)} done"
        for step_id, step in steps:
            mark = Text(*_MARKS.get(step.status, ("✗", "red")))
            words = "" if step.status in ("pending", "running", "done") else f"{step.status} "
            table.add_row(
                self._spinner if step.status == "running" else mark,
                Text(step_id, "dim" if step.status == "pending" else "bold"),
                Text(f" {words}{step.details()}", "dim"),
            )
        return table
