from absahub.text.sentences import by_sentence


def opinion(target, expression):
    target, expression = ([{"start": a, "end": b} for a, b in s] for s in (target, expression))
    return {"holder": [], "target": target, "expression": expression, "polarity": "positive"}


def test_an_opinion_goes_with_its_expression():
    text = "I got the lamp. It is bright. Nice shade."
    given = [opinion([(10, 14)], [(22, 28)]), opinion([(35, 40)], [(30, 34)])]
    assert [(s["text"], s["opinions"]) for s in by_sentence({"text": text, "opinions": given})] == [
        ("I got the lamp.", []),
        ("It is bright.", [opinion([], [(6, 12)])]),
        ("Nice shade.", [opinion([(5, 10)], [(0, 4)])]),
    ]


def test_an_opinion_with_no_words_keeps_the_text_whole():
    record = {"text": "I waited. Nobody came.", "opinions": [opinion([], [])]}
    [whole] = by_sentence(record)
    assert (whole["text"], whole["opinions"]) == (record["text"], record["opinions"])
