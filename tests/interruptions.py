"""Stopping work at a known point, as Ctrl-C would, by what the libraries show of it."""

import logging
from contextlib import contextmanager

from torch.optim.optimizer import register_optimizer_step_pre_hook


@contextmanager
def _expecting_an_interrupt():
    try:
        yield
    except KeyboardInterrupt:
        return
    raise AssertionError("the work ended before it could be interrupted")


@contextmanager
def stopped_at_message(words, count=1):
    """Interrupt the block when absahub logs these words for the `count`-th time."""
    seen = []

    class Interrupter(logging.Handler):
        def emit(self, record):
            seen.extend([record] * (words in record.getMessage()))
            if len(seen) == count:
                raise KeyboardInterrupt

    logger, handler = logging.getLogger("absahub"), Interrupter()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with _expecting_an_interrupt():
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def updates(most=None):
    """Yield a list of each update's learning rate. One past `most` is interrupted."""
    rates = []

    def count(optimizer, *_):
        if len(rates) == most:
            raise KeyboardInterrupt
        rates.append(optimizer.param_groups[0]["lr"])

    with register_optimizer_step_pre_hook(count):
        if most is None:
            yield rates
        else:
            with _expecting_an_interrupt():
                yield rates
