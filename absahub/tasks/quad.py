"""Find each opinion's target, expression, category and polarity."""

from functools import partial

from absahub.tasks import structured
from absahub.tasks.counting import F1Counting
from absahub.tasks.task import Measure, Task
from absahub.tasks.triplet import score_exactly

TASK = Task(
    name="quad",
    title="Aspect sentiment quad prediction",
    short_title="Quads",
    model=structured.TASK.model,
    score=partial(score_exactly, ["quad", "triplet"]),
    select_on="quad_f1",
    measures=(Measure("quad_f1", "quad F1"),),
    counting=F1Counting("quad_f1"),
    takes_strings=True,
    order=5,
)
