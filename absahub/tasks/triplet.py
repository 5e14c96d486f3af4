"""Find each opinion's target, expression and polarity."""

from functools import partial

from absahub.tasks import structured
from absahub.tasks.counting import F1Counting
from absahub.tasks.exact_scoring import score_exactly
from absahub.tasks.task import Measure, Task

TASK = Task(
    name="triplet",
    title="Aspect sentiment triplet extraction",
    short_title="Triplets",
    model=structured.TASK.model,
    score=partial(score_exactly, ["triplet"]),
    select_on="triplet_f1",
    measures=(Measure("triplet_f1", "triplet F1"),),
    counting=F1Counting("triplet_f1"),
    order=4,
)
