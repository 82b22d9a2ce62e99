"""What a call tells its user beside its result: warnings, and the progress of long work."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.5


class DataWarning(UserWarning):
    """Something in the data was skipped, or looks wrong."""


def warn(messages: Iterable[str], depth: int = 1) -> None:
    """Warns of each message, at the line that called the package. That is `depth` calls above our caller."""
    for message in messages:
        warnings.warn(message, DataWarning, stacklevel=2 + depth)


@contextmanager
def progress_line(wanted: bool | None) -> Iterator[Callable[[int, int], None] | None]:
    """A line on standard error that appears once the work proves long, and is wiped when it ends.

    `None` shows it in a terminal or a notebook only.
    """
    if wanted is None:
        wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    start, width = time.monotonic(), 0

    def draw(done: int, total: int) -> None:
        nonlocal width
        elapsed = time.monotonic() - start
        if elapsed >= _QUIET_SECONDS:
            line = f"halk: {done:,} of {total:,} rows, {elapsed * max(total / done - 1, 0):.0f} s left"
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)

    try:
        yield draw if wanted else None
    finally:
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
