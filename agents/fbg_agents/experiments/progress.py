"""A progress bar on standard error."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import Progress

from fbg_gym.kernels.events import on_compiling


@contextlib.contextmanager
def progress_bar(title: str, total: int, show: bool | None) -> Iterator[Callable[[int], None]]:
    """Give a function that advances the bar. If ``show`` is None, only a terminal gets one."""
    console = Console(stderr=True)
    if show is False or (show is None and not console.is_terminal):
        yield lambda done: None
        return
    with Progress(console=console, transient=console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        titles = {False: title, True: "Compiling"}
        with on_compiling(lambda busy: bar.update(task, description=titles[busy])):
            yield lambda done: bar.advance(task, done)
