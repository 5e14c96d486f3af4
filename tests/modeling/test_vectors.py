import gzip
import zipfile

import pytest
import spacy
import torch

from absahub import AbsahubError
from absahub.contract import stand_ins
from absahub.modeling.external import vectors
from absahub.modeling.external.pretrained import load_encoder

GLOVE = "the 1 0\nSoup 9 9\n. . . 3 3\nsoup 0 2\nParis 4 4\nrare 5 5\n"


@pytest.fixture(autouse=True)
def _nothing_loaded():
    yield
    vectors._load_once.cache_clear()


def look_up(loaded, *words):
    tokens = vectors.tokenize_words(loaded.tokenizer, words)
    return [loaded.table[tokens[word]].mean(0).tolist() for word in words]


def write(file, text):
    if file.suffix == ".zip":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("vectors.txt", text)
    else:
        file.write_bytes(gzip.compress(text.encode()) if file.suffix == ".gz" else text.encode())
    return str(file)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", GLOVE),
        ("a.zip", GLOVE),
        ("a.txt.gz", GLOVE),
        ("a.vec", "6 2\n" + GLOVE.replace("\n", " \n")),
        ("windows.txt", "\ufeff" + GLOVE.replace("\n", "\r\n")),
    ],
)
def test_every_form_of_file_gives_the_same_vectors(tmp_path, name, text):
    loaded = vectors.load_vectors(write(tmp_path / name, text), [])
    assert look_up(loaded, "The", "SOUP", "paris", "zzz") == [[1, 0], [0, 2], [4, 4], [0, 0]]


def test_glove_comes_from_its_hub_repository(tmp_path, monkeypatch):
    files = {("stanfordnlp/glove", "glove.840B.300d.zip"): write(tmp_path / "g.zip", GLOVE)}
    monkeypatch.setattr(vectors, "hf_hub_download", lambda *address: files[address])
    assert look_up(vectors.load_vectors("glove", []), "soup") == [[0, 2]]


def test_the_table_keeps_frequent_words_and_training_words(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "FREQUENT_WORDS", 2)
    loaded = vectors.load_vectors(
        write(tmp_path / "a.txt", GLOVE), ["Rare", "ramen", "ramen", "once"]
    )
    assert set(loaded.tokenizer.get_vocab()) == {"[UNK]", "the", "soup", "rare", "ramen"}


def test_a_file_is_converted_once_and_again_when_it_changes(tmp_path, caplog, monkeypatch):
    converted = []
    monkeypatch.setattr("absahub.modeling.external.vectors.logger.info", converted.append)
    for text in ("once 1 1", "once 1 1", "once 2 22"):
        if text == "once 1 1":
            vectors._load_once.cache_clear()  # as in a new process
        loaded = vectors.load_vectors(write(tmp_path / "a.txt", text), [])
    assert (len(converted), look_up(loaded, "once")) == (2, [[2, 22]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        ("a 1 2\nb nan 1\n", "line 2"),
        ("hello there\n", "line 1"),
        ("3 2\na 1 2\n", "promises 3 vectors but has 1"),
        ("", "no word vectors"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    with pytest.raises(AbsahubError, match=message):
        vectors.load_vectors(write(tmp_path / "a.txt", text), [])


def test_a_spacy_pipeline_gives_its_vectors(tmp_path):
    pipeline = spacy.blank("en")
    pipeline.vocab.set_vector("soup", torch.tensor([1.0, 2.0]).numpy())
    pipeline.to_disk(tmp_path / "tiny")
    assert look_up(vectors.load_vectors(f"spacy:{tmp_path / 'tiny'}", []), "Soup") == [[1, 2]]
    with pytest.raises(AbsahubError, match="spacy download en_core_web_xx"):
        vectors.load_vectors("spacy:en_core_web_xx", [])


def test_an_encoder_gives_any_word_the_mean_of_its_tokens(tiny_encoder):
    loaded = vectors.load_vectors(str(tiny_encoder), [])
    table = load_encoder(str(tiny_encoder)).get_input_embeddings().weight.detach()
    table = table - table.mean(0)
    table *= 6 / table.norm(dim=1).mean()
    tokens = loaded.tokenizer.convert_tokens_to_ids(["soup", "##y"])
    embed = vectors.WordEmbedding(*loaded.table.shape)
    embed.weight.data = loaded.table
    ids = torch.tensor(
        [[[*vectors.tokenize_words(loaded.tokenizer, ["Soupy"])["Soupy"], -1], [-1] * 3]]
    )
    expected = torch.stack([table[tokens].mean(0), torch.zeros(stand_ins.WIDTH)])
    torch.testing.assert_close(embed(ids)[0], expected)


def test_a_wide_encoder_is_cut_to_its_principal_components(tiny_encoder, monkeypatch):
    whole = vectors.load_vectors(str(tiny_encoder), []).table
    monkeypatch.setattr(vectors, "_MAX_SIZE", 4)
    vectors._load_once.cache_clear()
    spreads = vectors.load_vectors(str(tiny_encoder), []).table.norm(dim=0)
    singular = torch.linalg.svdvals(whole)[:4]
    torch.testing.assert_close(spreads / spreads[0], singular / singular[0])
