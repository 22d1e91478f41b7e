"""Progress goes to standard error, and only results to standard output."""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from war_env.experiments.evaluation.tables import json_ready, one_line

_BAR_DELAY = 1.0  # seconds before a bar appears
_LOG_INTERVAL = 15.0


def print_json(data: Any) -> None:
    print(json.dumps(json_ready(data), indent=2))


@contextlib.contextmanager
def working(what: str) -> Iterator[Callable[..., None]]:
    """Yields `report(done, total, note="")`: a bar on a terminal, now and then a line in a log.

    Meanwhile, whatever a user's agent or a library prints goes to standard error.
    """
    started = logged = time.monotonic()
    what, bar = one_line(what), None

    def report(done: int, total: int, note: str = "") -> None:
        nonlocal bar, logged
        now, note = time.monotonic(), one_line(note)
        if not sys.stderr.isatty():
            if now - logged > _LOG_INTERVAL:
                logged = now
                print(f"{what}: {done:,} of {total:,} {note}".rstrip(), file=sys.stderr)
        elif bar is not None:
            bar.update(bar.task_ids[0], completed=done, total=total, description=f"{what} {note}")
        elif now - started > _BAR_DELAY:
            bar = stack.enter_context(_bar())
            bar.add_task(f"{what} {note}", completed=done, total=total)

    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield report


def _bar() -> Any:
    from rich import console, progress

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        *progress.Progress.get_default_columns()[1:],
        console=console.Console(stderr=True),
        transient=True,
    )
