"""The ready theme reader, on its own and in an analysis."""

import pandas as pd

import absahub
from absahub.analysis.themes.files import GENERAL


def test_it_reads_any_themes_and_shows_the_clause():
    read = absahub.pipeline("ready-themes")
    text = "Good price, but the parcel came a week late."
    found = read(text, themes={"price": ["cost"], "delivery": ["shipping"]})
    assert [(f["theme"], f["polarity"], text[f["start"] : f["end"]]) for f in found] == [
        ("price", "positive", "Good price,"),
        ("delivery", "negative", "but the parcel came a week late."),
    ]


def test_found_themes_have_proper_names_and_serve_for_other_languages(tmp_path):
    said = {
        "Login and account access": [
            "I cannot log in any more.",
            "My password is refused every time.",
            "Locked out of my account again.",
            "No puedo iniciar sesión en mi cuenta desde ayer.",
        ],
        "Delivery time": [
            "The parcel came two weeks late.",
            "Delivery was far too slow.",
            "My order took ages to arrive.",
            "Die Lieferung kam leider viel zu spät bei uns an.",
        ],
        GENERAL: ["Awful company.", "Never again.", "Terrible!"],
    }
    rows = [(text, theme) for theme, texts in said.items() for text in texts]
    absahub.analyze("ready-small", pd.DataFrame(rows, columns=["text", "meant"]), tmp_path)
    assert set(pd.read_csv(tmp_path / "themes.csv")["theme"]) - {"other"} == set(said)
    found = pd.read_csv(tmp_path / "review-themes.csv").query("meant == theme")
    assert found["label"].tolist() == ["negative"] * len(rows)
