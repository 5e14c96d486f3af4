import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import ROOT, python
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from absahub import AbsahubError
from absahub.metrics import classification
from absahub.metrics.classification_module import AspectSentiment


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_against_scikit_learn(pairs):
    gold, predicted = zip(*pairs, strict=True)
    precision, recall, f1, _ = precision_recall_fscore_support(
        gold, predicted, labels=sorted(set(gold)), average="macro", zero_division=0
    )
    assert classification.summary(
        classification.confusion_matrix(gold, predicted, 4)
    ) == pytest.approx(
        {
            "accuracy": accuracy_score(gold, predicted),
            "macro_f1": f1,
            "harmonic_macro_f1": 2 * precision * recall / ((precision + recall) or 1),
        }
    )


def test_the_evaluate_module_on_a_worked_case():
    scores = AspectSentiment(keep_in_memory=True).compute(
        references=[0, 0, 0, 1], predictions=[0, 1, 1, 1], labels=["no", "yes"]
    )
    assert scores["confusion_matrix"] == [[1, 2], [0, 1]]
    assert scores["per_class"]["yes"] == pytest.approx(
        {"precision": 1 / 3, "recall": 1, "f1": 0.5, "support": 1}
    )
    assert (scores["accuracy"], scores["macro_f1"]) == (0.5, 0.5)
    assert scores["harmonic_macro_f1"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(("references", "predictions"), [([1], [0.7]), ([1], [-1]), ([], [])])
def test_the_evaluate_module_refuses_what_is_no_label(references, predictions):
    with pytest.raises(AbsahubError):
        AspectSentiment(keep_in_memory=True).compute(references=references, predictions=predictions)


def test_evaluate_loads_the_module_by_its_path(tmp_path):
    page = (ROOT / "docs/own-method.md").read_text(encoding="utf-8")
    [code] = [b for b in re.findall(r"```python(.*?)```", page, re.DOTALL) if "evaluate.load" in b]
    done = python("-c", f"{code}\nprint(scores['accuracy'])", HF_HOME=tmp_path, HF_HUB_OFFLINE=1)
    assert float(done.stdout) == pytest.approx(2 / 3)
