"""Notices and progress, on standard error so that standard output holds results alone."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """Keep control characters in labels and file names from steering the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal. The function that it yields takes the amount done so far."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(printable(description)), total=total)
        yield lambda done: bar.update(task, completed=done)
