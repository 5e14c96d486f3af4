import json
import textwrap

import pytest
from processes import python

from absahub.tasks import get_task, list_tasks, task_for, task_names

NEW_TASK = """
from absahub.tasks import Measure, Scored, Task, structured
from absahub.tasks.counting import F1Counting

def _score(sentences, decoded, config):
    counts = [(1, 1, 1, 2) for _ in sentences]
    return Scored({"pair_f1": 2 / 3}, [[] for _ in sentences], f1_counts=counts)

TASK = Task(
    name="pairs",
    title="Pair extraction",
    short_title="Pairs",
    model=structured.TASK.model,
    score=_score,
    select_on="pair_f1",
    measures=(Measure("pair_f1", "pair F1", ("pf1",)),),
    counting=F1Counting("pair_f1"),
)
"""


@pytest.fixture
def with_new_task(tmp_path):
    """Run code in a process whose tasks folder has one more file, and return what it prints."""
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "pairs.py").write_text(NEW_TASK)
    start = "import json, absahub.tasks; absahub.tasks.__path__.append('more')\n"
    return lambda code: json.loads(python("-c", start + textwrap.dedent(code), cwd=tmp_path).stdout)


def test_one_file_adds_a_task_that_tables_name_and_rank_offers_last(with_new_task, tmp_path):
    (tmp_path / "s.csv").write_text("method,dataset,PF1,sf1\na,x,40,30\nb,x,50,20\n")
    assert with_new_task("""
        import sys
        from absahub.ranking import rank
        by_default, new = rank(["s.csv"]), rank(["s.csv"], task="pairs")
        print(json.dumps([by_default.task, new.methods, new.scores, "torch" in sys.modules]))
    """) == ["structured", ["b", "a"], ["pair_f1"], False]


@pytest.mark.slow
def test_one_file_adds_a_task_that_is_trained_carded_and_compared(
    with_new_task, tmp_path, tiny_encoder
):
    assert with_new_task(f"""
        from absahub.dataset_scripts import CORPORA
        from absahub.ranking import compare
        vars(CORPORA["sample-cafes"])["tasks"] = ("aspect", "pairs", "structured")
        settings = dict(encoder={str(tiny_encoder)!r}, epochs=1)
        result = absahub.train("opinion-slots", "sample-cafes", "run", settings=settings)
        again = absahub.evaluate("run", "sample-cafes")
        print(json.dumps([result.task, again.task, compare("run", "run").metrics["pair_f1"].a]))
    """) == ["pairs", "pairs", pytest.approx(2 / 3)]
    assert "Pair extraction." in (tmp_path / "run" / "README.md").read_text()


def test_a_run_has_the_first_of_the_datas_tasks_that_its_model_does():
    assert task_for("tagging", ["aspect", "tagging"]) is get_task("tagging")
    assert task_for("structured", ["aspect", "tagging"]) is None
    assert task_names()[:3] == ["aspect", "structured", "tagging"]


def test_tasks_agree_on_the_kinds_and_measures_that_they_share():
    measures = {measure for task in list_tasks() for measure in task.measures}
    assert len({measure.name for measure in measures}) == len(measures)
    for task in list_tasks():
        assert task.model is get_task(task.model.name).model
