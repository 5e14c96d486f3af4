import logging

import pytest
from rich.progress import Progress

from absahub.inference.progress import RowProgress


@pytest.mark.parametrize(("model", "suggestions"), [("ready", 1), ("ready-multilingual", 0)])
def test_slow_chunks_give_the_time_left(model, suggestions, caplog, monkeypatch):
    """A job that resumes at 1,000 of 10,000 rows, and reads 500 in five minutes."""
    monkeypatch.setattr(logging.getLogger("absahub"), "propagate", True)
    caplog.set_level(logging.INFO, "absahub")
    now = [0]
    bar = Progress(get_time=lambda: now[0], disable=True)
    progress = RowProgress(bar, 10_000, 1_000, model, lambda: now[0])
    for _ in range(2):
        now[0] += 300
        progress.advance(500)
    assert "1,500 of 10,000 rows, about 1 h 25 min left" in caplog.messages
    assert bar.tasks[0].time_remaining == 80 * 60
    assert caplog.text.count("ready-small") == suggestions
