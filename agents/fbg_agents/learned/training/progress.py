"""How a training run reports where it stands."""

from typing import NamedTuple

from rich import progress as bars
from rich.console import Console

_LINES = 20


class Progress(NamedTuple):
    """Where a run stands after a stage."""

    steps: int
    total_steps: int
    regret: float | None
    """The mean regret of the last stage's episodes, which are training episodes."""
    cpu_seconds: float

    def __str__(self) -> str:
        text = f"{self.steps:,} of {self.total_steps:,} steps, {self.cpu_seconds:,.0f} CPU s"
        return text if self.regret is None else f"{text}, training regret {self.regret:.2f}"


class TrainingDisplay:
    """Shows progress on standard error: a bar on a terminal, else about twenty lines."""

    def __init__(self) -> None:
        self.last: Progress | None = None
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._bar = bars.Progress(
            bars.BarColumn(20),
            bars.TextColumn("{task.description}"),
            bars.TimeRemainingColumn(),
            console=self._console,
            transient=True,
        )

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        if self._bar.task_ids:
            self._bar.stop()

    def show(self, now: Progress) -> None:
        """Report a stage."""
        last = self.last
        self.last = now
        if last is None and now.steps:
            self._console.print(f"Resuming at step {now.steps:,}.")
        if self._console.is_terminal:
            if last is None:
                self._bar.start()
                self._bar.add_task("", total=now.total_steps, completed=now.steps)
            self._bar.update(self._bar.task_ids[0], completed=now.steps, description=str(now))
        elif last is None or _line(now) > _line(last):
            self._console.print(str(now))


def _line(progress: Progress) -> int:
    return _LINES * progress.steps // progress.total_steps
