"""The real Stanza and spaCy pipelines, each with a tiny model trained here on three trees."""

import json
from dataclasses import replace

import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

import absahub
from absahub import AbsahubError
from absahub.dataset_scripts import CORPORA
from absahub.modeling.external import parsing
from absahub.modeling.structured.graph_processor import FIRST_ID

TREES = [  # words, heads from 0, relations, tags
    (
        "The soup was n't hot",
        [1, 4, 4, 4, -1],
        "det nsubj cop advmod root",
        "DET NOUN AUX PART ADJ",
    ),
    ("We loved St.Ives", [1, -1, 1], "nsubj root obj", "PRON VERB PROPN"),
    ("Staff ignored the queue", [1, -1, 3, 1], "nsubj root det obj", "NOUN VERB DET NOUN"),
]
SENTENCES = [tree[0].split() for tree in TREES]
EXPECTED = [(heads, relations.split()) for _, heads, relations, _ in TREES]


@pytest.fixture(autouse=True)
def _nothing_loaded(monkeypatch):
    monkeypatch.setattr(parsing, "_loaded", {})


def train_stanza(folder):
    from stanza.models import parser, tagger

    lines = []
    for words, heads, relations, tags in TREES * 2:
        for n, (word, head, relation, tag) in enumerate(
            zip(words.split(), heads, relations.split(), tags.split(), strict=True), 1
        ):
            lines.append(f"{n}\t{word}\t{word}\t{tag}\t{tag}\t_\t{head + 1}\t{relation}\t_\t_")
        lines.append("")
    treebank = folder / "trees.conllu"
    treebank.write_text("\n".join(lines) + "\n")
    shared = (
        "--lang en --shorthand en_tiny --save_name tiny.pt --no_pretrain --no_char --hidden_dim 32 "
        "--deep_biaff_hidden_dim 16 --word_emb_dim 16 --tag_emb_dim 8 --num_layers 1 --cpu "
        "--word_cutoff 1 --dropout 0 --word_dropout 0 --lr 0.01 --eval_interval 50 "
        "--augment_nopunct 0 --no_second_optim"
    )
    files = ["--train_file", str(treebank), "--eval_file", str(treebank)]
    for step, train, own in (
        ("pos", tagger.main, "--max_steps 100 --composite_deep_biaff_hidden_dim 8"),
        ("depparse", parser.main, "--max_steps 150 --optim adam --no_checkpoint"),
    ):
        train([*files, "--save_dir", str(folder / "en" / step), *f"{shared} {own}".split()])
    models = {"tokenize": "tiny", "pos": "tiny", "lemma": "identity", "depparse": "tiny"}
    english = {step: {name: {}} for step, name in models.items()}
    english |= {"lang_name": "English", "packages": {"default": models}}
    (folder / "resources.json").write_text(json.dumps({"en": english}))


def test_stanza_parses_our_words_for_training_and_prediction(tiny_settings, tmp_path, monkeypatch):
    train_stanza(tmp_path)
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(tmp_path))
    parses = parsing.load_parser("stanza").parse([*SENTENCES, []])
    assert [(parse.heads, parse.relations) for parse in parses] == [*EXPECTED, ([], [])]
    assert parses[1].tags == ["PRON", "VERB", "PROPN"]

    result = absahub.train("asgcn", "sample-cafes", tmp_path / "run", settings=tiny_settings)
    assert result.parser.startswith("stanza:en 1.")
    absahub.train("asgcn", "sample-cafes", tmp_path / "warm", settings=tiny_settings)
    parsing._loaded.clear()
    absahub.train("asgcn", "sample-cafes", tmp_path / "reloaded", settings=tiny_settings)
    assert len({file.read_bytes() for file in tmp_path.glob("*/model.safetensors")}) == 1
    request = {"text": "The soup wasn’t hot", "aspects": ["soup"]}
    classify = absahub.pipeline(tmp_path / "run")
    assert classify.processor(request)["heads"].tolist() == [[EXPECTED[0][0]]]
    assert classify(request)[0]["status"] == "ok"

    own = {"parser": "stanza:auto", "encoder": None, "lstm_size": 8, "edge_size": 8, "epochs": 1}
    result = absahub.train("biaffine", "sample-cafes", tmp_path / "graph", settings=own)
    assert result.settings["parser"] == "stanza:auto" and result.parser.startswith("stanza:en 1.")
    assert result.details["features"] == ["words", "characters", "tags", "lemmas"]
    processor = absahub.pipeline(tmp_path / "graph").processor
    ids = processor({"text": "Staff ignored the queue"})["tags"][0, 1:, 0]
    assert [processor.vocabularies["tags"][id - FIRST_ID] for id in ids] == TREES[2][3].split()
    in_basque = {"sample-cafes": replace(CORPORA["sample-cafes"], language="eu")}
    monkeypatch.setattr("absahub.training.run.CORPORA", in_basque)
    with pytest.raises(AbsahubError, match=r"stanza\.download\('eu'\)"):
        absahub.train("biaffine", "sample-cafes", tmp_path / "basque", settings=own)

    parsing._loaded.clear()
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(tmp_path / "empty"))
    with pytest.raises(AbsahubError, match=r"stanza\.download\('en'\)"):
        classify(request)


def test_spacy_parses_our_words_and_each_sentence_only_once(tmp_path, monkeypatch):
    spacy.util.fix_random_seed(0)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("parser", config={"min_action_freq": 1})
    examples = [
        Example.from_dict(
            Doc(pipeline.vocab, words),
            {
                "heads": [head if head >= 0 else index for index, head in enumerate(heads)],
                "deps": [name.replace("root", "ROOT") for name in relations],
            },
        )
        for words, (heads, relations) in zip(SENTENCES, EXPECTED, strict=True)
    ]
    optimizer = pipeline.initialize(lambda: examples)
    for _ in range(40):
        pipeline.update(examples, sgd=optimizer)
    pipeline.to_disk(tmp_path / "tiny")

    parser = parsing.load_parser(f"spacy:{tmp_path / 'tiny'}")
    parsed, run = [], parser.run
    monkeypatch.setattr(parser, "run", lambda batch: parsed.append(batch) or run(batch))
    parser.parse(SENTENCES[:2] * 2)
    parses = parser.parse(SENTENCES)
    assert [(p.heads, [name.lower() for name in p.relations]) for p in parses] == EXPECTED
    assert parsed == [SENTENCES[:2], SENTENCES[2:]]
    assert parser.name == "spacy:en_pipeline"

    monkeypatch.setattr(parsing, "MAX_CACHED", 2)
    parser.parse([["soup"]])
    parser.parse(SENTENCES)
    assert parsed[2:] == [[["soup"]], SENTENCES[:2]]


@pytest.mark.parametrize(
    ("language", "pipeline"),
    [("en", "en_core_web_md"), ("no", "nb_core_news_md"), ("ca", "ca_core_news_md")],
)
def test_spacy_auto_is_the_medium_pipeline_of_the_language(language, pipeline):
    assert parsing.parser_for("spacy:auto", language) == f"spacy:{pipeline}"


def test_where_spacy_lacks_the_language_only_tags_can_be_done_without(
    tiny_settings, tmp_path, monkeypatch, caplog
):
    in_basque = {"sample-cafes": replace(CORPORA["sample-cafes"], language="eu")}
    monkeypatch.setattr("absahub.training.run.CORPORA", in_basque)
    auto = {"parser": "spacy:auto"}
    own = auto | {"encoder": None, "lstm_size": 8, "edge_size": 8, "epochs": 1}
    result = absahub.train("biaffine", "sample-cafes", tmp_path / "graph", settings=own)
    assert (result.parser, result.details["features"]) == (None, ["words", "characters"])
    assert "no pipeline for 'eu', so biaffine runs without tags" in caplog.text
    with pytest.raises(AbsahubError, match=r"no pipeline for 'eu'\. Use --parser stanza:auto"):
        absahub.train("asgcn", "sample-cafes", tmp_path / "tree", settings=tiny_settings | auto)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("spacy:en_core_web_xx", "spacy download en_core_web_xx"),
        ("corenlp", "Unknown parser"),
        ("stanza:auto", "Name the language"),
        ("spacy:auto", "Name the language"),
    ],
)
def test_a_missing_parser_gives_the_remedy(name, message):
    with pytest.raises(AbsahubError, match=message):
        parsing.load_parser(name)
