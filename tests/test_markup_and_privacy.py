import pytest
from hypothesis import given
from hypothesis import strategies as st

from absahub.text.markup import strip_html, unescape
from absahub.text.privacy import mask_contacts


@pytest.mark.parametrize(
    ("raw", "plain"),
    [
        ("The sofa was <i>not</i> clean.", "The sofa was not clean."),
        ("Kind&nbsp;driver", "Kind driver"),
        ("It wasn&#39;t fun.<br/> <BR>Dull.", "It wasn't fun.\n\nDull."),
        ('See <a href="x?a=1&amp;b=>" rel=me>this</a><!-- ad -->', "See this"),
        ("<style>p { color: red }</style>Cold.&lt;br&gt;Wet.", "Cold.\n\nWet."),
        *[(text, text) for text in ("I <3 it <sigh>", "a <b and c> d", "sales&notes; R&D")],
    ],
)
def test_html_is_stripped(raw, plain):
    assert strip_html(raw).text == plain


def test_entities():
    assert unescape("B&amp;B &amp;amp; &#39;x&#x27;") == "B&B & 'x'"


@given(st.lists(st.sampled_from(["<b>", "</p>", "&amp;", " ", "x", "é", "&", "<", "<br />"])))
def test_offsets_lead_back_to_the_original(parts):
    raw = "".join(parts)
    edited = strip_html(raw)
    for index, character in enumerate(edited.text):
        source = raw[slice(*edited.original_span(index, index + 1))]
        assert set(strip_html(source).text) == {character}
    assert list(edited.starts) == sorted(edited.starts)


@pytest.mark.parametrize(
    "contact",
    [
        *("jo.o'hara+x@mail.example.org", "07700900123@example.com", "+44 (0)20 7946 0958"),
        *("(202) 555-0143", "555-0143", "01.99.00.12.34", "030/23125 456", "07700900123"),
        *("4111 1111 1111 1111", "4111-1111-1111-1111", "378282246310005", "0800-123400"),
    ],
)
def test_contacts_are_masked_in_place(contact):
    assert (
        mask_contacts(f"Write to {contact}, please.") == f"Write to {'•' * len(contact)}, please."
    )


def test_other_figures_are_kept():
    text = "On 2024-03-25 10:30 and 25/03/2024, 10.30-11.45, in 2019-2020, £1200000 for 1500-2000."
    assert mask_contacts(text + " 4/5 @shop") == text + " 4/5 @shop"
