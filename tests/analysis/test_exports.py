"""Reviews as exports hold them: their columns, their repeats, and what is not the customer's."""

import pandas as pd
import pytest

from absahub import AbsahubError
from absahub.analysis.inputs.export import ColumnOptions, read_export, save_frame
from absahub.analysis.inputs.passages import prepare
from absahub.analysis.pros_and_cons import under_question

LONG = "The delivery was very late and the box was crushed."
SIGNS = {"negative": -1, "neutral": 0, "positive": 1}


@pytest.fixture
def read(tmp_path):
    def read(lines, **options):
        (tmp_path / "in.csv").write_text("\n".join(lines), "utf-8")
        return read_export([tmp_path / "in.csv"], ColumnOptions(**options))

    return read


@pytest.mark.parametrize(
    "cell",
    [
        "(Translated by Google) The room was filthy.\n\n(Original)\nLa chambre était sale.",
        "La chambre était sale.\r\n\r\n(Translated by Google)\r\nThe room was filthy.",
        "(Traducido por Google) The room was filthy.<br><br>(Original)<br>Das war nichts.",
        "The room was filthy.\n\nResponse from the owner: Our rooms are spotless.\nThanks!",
        "The room was filthy. Response from the owner 2 months ago Our rooms are spotless.",
        "The room was filthy.\nReply from Acme Hotels Ltd\n3 May 2024\nOur rooms are spotless.",
        "The room was filthy.\n\nReply from acme.co.uk: Our rooms are spotless.",
        "The room was filthy.<p><b>Management response:</b> Our rooms are spotless.</p>",
        "The room was filthy.\nAntwort vom Inhaber: Alles ist sauber.",
        f"The room was filthy. {'a' * 5000}",
    ],
)
def test_only_the_customers_words_are_read(cell):
    prepared = prepare(cell)
    assert prepared.text.strip() == "The room was filthy."
    start = prepared.text.index("filthy")
    assert prepared.original_span(start, start + 6) == (
        cell.index("filthy"),
        cell.index("filthy") + 6,
    )


@pytest.mark.parametrize(
    "cell",
    [
        "Awful. Reply from Acme took three weeks\nand it was rude.",
        "No reply from the owner: typical.",
        "Cold room.\nResponse from the owner was rude.",
        "I asked twice. Reply from support: not our problem. Awful.",
        "The menu (translated by Google) was wrong. The cola (Original) was flat.",
        "很好吃" * 200,
    ],
)
def test_what_only_looks_like_an_addition_is_kept(cell):
    assert prepare(cell).text == cell


@pytest.mark.parametrize(
    ("lines", "repeats"),
    [
        (["text", *["Terrible service."] * 40], 0),
        (["text,shop", f"{LONG},a", f"{LONG},b", f"{LONG.upper()},a"], 0),
        (["id,text", f"1,{LONG}", f"2,{LONG}"], 0),
        (["text,shop_id", *["Bad,1", "Bad,2"] * 20], 0),
        (["text,day", *[f"Bad,2024-03-{day:02} 00:00:00" for day in [*range(1, 20), 1]]], 0),
        (["text,exported", "Bad,2024-03-01 10:00", *["Good,2024-03-01 10:00"] * 3], 0),
        (["text,email", "Bad,", "Bad,", "Good,a@example.org"], 0),
        (["text,shop", f"{LONG},a", f"{LONG},a"], 1),
        (["Review ID,text", "R1,Bad", "R2,Bad", "R1,Bad", "R1,Bad"], 2),
        (["text,when", "Bad,2024-03-01 10:02", "Bad,2024-03-01 10:07", "Bad,2024-03-01 10:02"], 1),
        (["text,ref", *[f"Bad,x{number}" for number in range(12)] * 2], 12),
    ],
)
def test_a_repeat_is_a_row_that_the_export_duplicated(read, lines, repeats):
    repeat_of = read(lines).reviews["repeat_of"]
    assert (repeat_of > 0).sum() == repeats
    assert all(lines[first - 1] == lines[n] for n, first in enumerate(repeat_of, 1) if first)


@pytest.mark.parametrize(
    ("header", "texts", "signs"),
    [
        ("hotel,liked,disliked", {}, {"liked": 1, "disliked": -1}),
        ("Review,Pros,Cons", {}, {"Review": 0, "Pros": 1, "Cons": -1}),
        (
            "hotel,Negative_Review,Positive_Review",
            {},
            {"Negative_Review": -1, "Positive_Review": 1},
        ),
        ("text,positive,shop", {}, {"text": 0}),
        ("text,pros,cons", {"text": "text"}, {"text": 0}),
        ("hotel,liked,disliked", {"text": "disliked"}, {"disliked": -1}),
        ("a,b,c", {"text": ["A", "b"], "liked": "c"}, {"a": 0, "b": 0, "c": 1}),
    ],
)
def test_the_text_columns(read, header, texts, signs):
    (passages,) = read([header, "Bed,View,Soup"], texts=texts).passages
    assert {passage.column: passage.sign for passage in passages} == signs


def test_spellings_of_a_group_are_one(read):
    shops = ["A &amp; B", "a & b ", "A & B.", "Ａ & Ｂ", "A+", ""]
    groups = read(["shop,text", *(f"{shop},Good" for shop in shops)], group_by=["shop"]).groups
    assert list(groups["shop"]) == [*["A & B"] * 4, "A+", "(blank)"]


def test_counts_of_likes_are_no_text(read):
    assert read(["comment,likes,dislikes", "Good,12,0"]).text_columns == ["comment"]
    with pytest.raises(AbsahubError, match="Unknown column role 'hated'"):
        read(["text", "Good"], texts={"hated": "text"})


def test_a_frame_of_a_survey_loses_its_headings(tmp_path):
    lines = [("Response ID", "Why?"), ('{"ImportId":"_recordId"}', "{}"), ("R_1", "Late.")]
    file = save_frame(pd.DataFrame(lines, columns=["ResponseId", "text"]), tmp_path)
    reviews = read_export([file], ColumnOptions()).reviews
    assert reviews[["row", "text"]].to_numpy().tolist() == [[3, "Late."]]


def disliked(text, **by_model):
    """The complaints and the praise. The model gives each of these words its label."""
    whole = {"start": 0, "end": len(text)}
    mentions = [
        {"name": word, "start": (at := text.index(word)), "end": at + len(word)}
        | {"label": label, "score": 0.9, "sentence": whole}
        for word, label in by_model.items()
    ]
    found = under_question(text, mentions, -1, SIGNS, None)
    return [[m["name"] for m in found if m["label"] == side] for side in ("negative", "positive")]


NON_ANSWERS = (
    "Nothing|nothing!|None.|N/A|-|No Negative|No complaints|Nothing at all|Nothing really :)|"
    "There was nothing I didn't like|Nothing to complain about|I can't think of anything|All good|"
    "Everything was perfect|Nichts|Rien à signaler|Nada|Nothing - we had a lovely stay|"
    "Can't complain|I have nothing bad to say about this hotel|None that I know of|"
    "Nothing was wrong"
)


@pytest.mark.parametrize("text", NON_ANSWERS.split("|"))
def test_nothing_is_no_complaint(text):
    assert disliked(text) == [[], []]


@pytest.mark.parametrize(
    ("text", "by_model", "complaints", "praise"),
    [
        ("Parking", {}, ["Parking"], []),
        ("The mattress and the wifi.", {"wifi": "neutral"}, ["mattress", "wifi"], []),
        ("- Noise\n- No lift", {}, ["Noise", "No lift"], []),
        ("Small portions", {"portions": "positive"}, ["portions"], []),
        ("No good coffee", {"coffee": "positive"}, ["coffee"], []),
        ("The bed could be softer", {"bed": "positive"}, ["bed"], []),
        ("We had to wait until five for the key.", {}, [""], []),
        ("Nothing worked", {}, ["Nothing worked"], []),
        ("None of the lights worked", {}, ["None of the lights worked"], []),
        ("Nothing except the price", {"Nothing": "negative"}, ["price"], []),
        ("Nothing", {"Nothing": "negative"}, [], []),
        ("Nothing, the staff were kind", {"staff": "positive"}, [], ["staff"]),
        ("It was big but loud", {"big": "positive", "loud": "negative"}, ["loud"], ["big"]),
    ],
)
def test_the_question_gives_the_sign(text, by_model, complaints, praise):
    assert disliked(text, **by_model) == [complaints, praise]
