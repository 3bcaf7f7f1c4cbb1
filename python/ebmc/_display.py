"""Progress in a terminal or a notebook."""

import html
import shutil
import sys
import threading
import time
from typing import Any

# A run that is over sooner shows nothing.
DELAY_SECONDS = 0.4
NOTEBOOK_INTERVAL_SECONDS = 0.25
BAR_WIDTH = 30


def ipython() -> Any:
    """The running IPython shell, or None."""
    module = sys.modules.get("IPython")
    return module and getattr(module, "get_ipython", lambda: None)()


def in_notebook() -> bool:
    return hasattr(ipython(), "kernel")


class Progress:
    """Shows a task and the fraction of it that is done, and clears itself at the end of its `with`."""

    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown and threading.current_thread() is threading.main_thread()
        self._due = time.monotonic() + DELAY_SECONDS
        self._line = ""
        self._display: Any = None

    def __enter__(self) -> "Progress":
        return self

    def __call__(self, task: str, fraction: float) -> None:
        if not self._is_shown or time.monotonic() < self._due:
            return
        if in_notebook():
            self._due = time.monotonic() + NOTEBOOK_INTERVAL_SECONDS
            self._show_html(f'<progress value="{fraction:.3f}"></progress> {fraction:.0%} {html.escape(task)}')
        elif sys.stderr and sys.stderr.isatty():
            bar = ("#" * round(fraction * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
            self._show_line(f"{fraction:4.0%} {bar} {task}"[: shutil.get_terminal_size().columns - 1])

    def __exit__(self, *_: object) -> None:
        if self._display:
            self._show_html("")
        if self._line:
            self._show_line("")

    def _show_html(self, markup: str) -> None:
        from IPython.display import HTML, display

        if self._display:
            self._display.update(HTML(markup))
        else:
            self._display = display(HTML(markup), display_id=True)

    def _show_line(self, line: str) -> None:
        print(f"\r{line:{len(self._line)}}\r", end="", file=sys.stderr, flush=True)
        self._line = line
