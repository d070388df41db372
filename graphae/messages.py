"""Everything said to the user apart from results: errors, notes and progress, all on standard error."""

import difflib
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


class InputError(ValueError):
    """A mistake that the user can mend. The message is one line, and says how."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a mistyped name, with the nearest known one or else the choices."""
    spellings = {str(choice).lower(): str(choice) for choice in known}
    if nearest := difflib.get_close_matches(str(name).lower(), spellings, n=1):
        return InputError(f"unknown {what} {name!r}; did you mean {spellings[nearest[0]]!r}?")
    choices = list(spellings.values())
    listed = ", ".join(choices[:20]) + (", ..." if len(choices) > 20 else "")
    return InputError(f"unknown {what} {name!r}; choose from {listed}")


class _CurrentStderr(logging.Handler):
    # A StreamHandler keeps its first stream, and so would write across a live progress bar.
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


logger = logging.getLogger("graphae")
logger.addHandler(_CurrentStderr())
logger.setLevel(logging.INFO)
logger.propagate = False


def note(text: str) -> None:
    """Tell the user what was chosen, changed or ignored on their behalf."""
    logger.info(text)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence notes and progress bars inside the block."""
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Iterate under a progress bar, if someone is watching a terminal."""
    if not (logger.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)
