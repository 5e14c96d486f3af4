"""How far a job is, and how long it has left."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Mapping

from rich.progress import Progress

from absahub.console import stderr
from absahub.ready import DEFAULT

LONG_JOB = 15 * 60  # seconds
_NOTICES = 20  # where there is no terminal for a bar

logger = logging.getLogger(__name__)


class RowProgress:
    """`model` is the checkpoint, as the user named it."""

    def __init__(
        self,
        bar: Progress,
        total: int,
        done: int,
        model: str,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        bar.speed_estimate_period = math.inf  # its 30 seconds may not hold two chunks
        self._bar, self._task = bar, bar.add_task("Rows", total=total, completed=done)
        self._total, self._done, self._resumed = total, done, done
        self._may_suggest, self._clock, self._began = model == DEFAULT, clock, clock()

    def advance(self, rows: int) -> None:
        before, total = self._done, self._total
        self._done = done = before + rows
        self._bar.advance(self._task, rows)
        left = (self._clock() - self._began) / (done - self._resumed) * (total - done)
        if self._may_suggest and left > LONG_JOB:
            self._may_suggest = False
            logger.info(
                f"This job has about {roughly(left)} left. The model ready-small is several "
                "times as fast, and a little less accurate."
            )
        new_step = _NOTICES * done // total > _NOTICES * before // total
        if new_step and done < total and not stderr.is_terminal:
            estimate = f", about {roughly(left)} left" if left >= 60 else ""
            logger.info(f"{done:,} of {total:,} rows{estimate}")


def roughly(seconds: float) -> str:
    hours, minutes = divmod(max(round(seconds / 60), 1), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def log_statuses(statuses: Mapping[str, int]) -> None:
    counts = ", ".join(f"{count:,} {status}" for status, count in Counter(statuses).most_common())
    total = sum(statuses.values())
    logger.info(f"{total:,} {'row' if total == 1 else 'rows'}{': ' if counts else ''}{counts}.")
