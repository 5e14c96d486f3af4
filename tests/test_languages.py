import pytest

from absahub.text.languages import detect_languages, is_english

ENGLISH = ["The courier was insolent.", "Slow service", "Nice pizza margherita", "awesome"]
GERMAN = [
    "Die Lieferung kam zwei Wochen zu spät.",
    "Der Bote war unverschämt.",
    "Viel zu teuer für diese Qualität.",
    "Die Ware ist nie angekommen.",
]


@pytest.mark.parametrize(
    "text", [*ENGLISH, "", "😡😡", "ok 👍🏽", "❤️❤️", "¯\\_(ツ)_/¯", "Café", "10/10"]
)
def test_emoji_and_short_texts_are_no_other_language(text):
    assert is_english(text)


@pytest.mark.parametrize("text", [*GERMAN, "El precio es caro.", "很好", "Ужасно"])
def test_other_languages(text):
    assert not is_english(text)


def test_a_files_languages_settle_its_doubtful_texts():
    doubtful = ["Zu teuer.", "Sehr schlecht", "Das Paket kam kaputt an."]
    texts = [*ENGLISH, "👍", *GERMAN, *doubtful, "Le colis est arrivé cassé."]
    assert detect_languages(texts) == ["en"] * 5 + ["de"] * 7 + ["fr"]
    assert detect_languages([*ENGLISH, "Zu teuer."]) == ["en"] * 5
