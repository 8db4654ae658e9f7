"""Where the human mode shows its frames."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL.Image import Image


class Window:
    """A notebook's output, else a matplotlib window, else text on standard output.

    A copy or a pickle of it starts closed.
    """

    def __init__(self) -> None:
        self._output: Any = None
        self._pixels: Any = None
        self._shown = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Window, ()

    def show(self, picture: Callable[[], Image], text: Callable[[], str], fps: float) -> None:
        """Show a frame, at most ``fps`` a second wherever someone can be watching."""
        wait = max(self._shown + 1 / fps - time.monotonic(), 0.0)
        if _in_notebook():
            time.sleep(wait)
            self._show_in_notebook(picture())
        elif _has_screen():
            self._show_in_window(picture, wait)
        else:
            time.sleep(wait if sys.stdout.isatty() else 0)
            print(text(), flush=True)
        self._shown = time.monotonic()

    def close(self) -> None:
        """Close the window. A notebook keeps its last frame."""
        if self._pixels is not None:
            sys.modules["matplotlib.pyplot"].close(self._pixels.figure)
        self._output = self._pixels = None

    def _show_in_notebook(self, image: Image) -> None:
        if self._output is None:
            self._output = sys.modules["IPython"].display.display(image, display_id=True)
        else:
            self._output.update(image)

    def _show_in_window(self, picture: Callable[[], Image], wait: float) -> None:
        import matplotlib.pyplot as plt

        if self._pixels is None:
            image = picture()
            figure = plt.figure(figsize=(image.width / 100, image.height / 100), dpi=100)
            axes = figure.add_axes((0, 0, 1, 1))
            axes.set_axis_off()
            self._pixels = axes.imshow(image)
            figure.show()
        elif plt.fignum_exists(self._pixels.figure.number):
            self._pixels.figure.canvas.start_event_loop(max(wait, 1e-3))
            self._pixels.set_data(picture())
        else:  # Its user has closed it, and the episode goes on at full speed.
            return
        if plt.fignum_exists(self._pixels.figure.number):
            self._pixels.figure.canvas.draw_idle()
            self._pixels.figure.canvas.flush_events()


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _has_screen() -> bool:
    """Whether matplotlib, which falls back on files where there is no display, opens windows."""
    import matplotlib.pyplot as plt
    from matplotlib.backends.registry import backend_registry

    resolve: Any = backend_registry.resolve_backend
    return resolve(plt.get_backend())[1] is not None
