"""How a running crawl looks on a terminal."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from focused.base.terminal import printable
from focused.store.pages import Page


class Display:
    """A bar, the counts and the latest finds, redrawn in place. Web text goes in as `Text`, never as markup."""

    def __init__(self, unit: str, done: int, total: float) -> None:
        console = Console(stderr=True)
        columns = (BarColumn(), MofNCompleteColumn(), TextColumn(unit), TimeRemainingColumn(), TextColumn("left"))
        self._bar = Progress(*columns, console=console)
        self._task = self._bar.add_task("", total=None if total == inf else total, completed=done)
        self._live = Live(
            self._bar, console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._live.start(refresh=True)

    def show(self, done: int, counts: str, finds: Iterable[Page]) -> None:
        self._bar.update(self._task, completed=done)
        lines = [
            Text.assemble(
                (f" {page.relevance:.2f} ", "green"),
                printable(page.title),
                (f" {page.url}", "dim"),
                no_wrap=True,
                overflow="ellipsis",
            )
            for page in finds
        ]
        self._live.update(Group(self._bar, Text(counts), *lines), refresh=True)

    def say(self, line: str) -> None:
        self._live.console.print(Text(line), soft_wrap=True)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._live.stop()
        yield
        self._live.start(refresh=True)

    def close(self) -> None:
        self._live.stop()
