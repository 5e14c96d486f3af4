"""Tiny random stand-ins for an encoder, word vectors and a parser. They serve checks alone."""

import string
from collections.abc import Iterable
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from absahub.modeling.external.parsing import Parse, Parser, add_parser
from absahub.modeling.external.pretrained import quiet_transformers

ENCODER_FAMILIES = ("bert", "roberta", "deberta-v2", "modernbert")
WIDTH = 16
_TEXT = (
    "the a and but was is were very not too at of i it we soup bread staff wine list view room "
    "great good lovely kind cold stale rude slow thin plain fine table"
)
WORDS = _TEXT.split()


def make_vectors(file: Path) -> Path:
    table = torch.randn(len(WORDS), WIDTH, generator=torch.Generator().manual_seed(0)).tolist()
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(WORDS, table, strict=True))
    file.write_text("\n".join(lines), encoding="utf-8")
    return file


def make_encoder(folder: Path, family: str = "bert") -> Path:
    """The family's real architecture. As in life, only BERT and DeBERTa get segment ids."""
    segments = family in ("bert", "deberta-v2")
    specials = ["[PAD]", "[CLS]", "[SEP]"] if segments else ["[CLS]", "[PAD]", "[SEP]"]
    characters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = dict.fromkeys(
        [*specials, "[UNK]", *WORDS, *characters, *("##" + c for c in characters)]
    )
    ids = {token: index for index, token in enumerate(tokens)}

    backend = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair=f"[CLS] $A [SEP] {'[SEP] ' * (family == 'roberta')}$B:1 [SEP]:1",
        special_tokens=[(token, ids[token]) for token in ("[CLS]", "[SEP]")],
    )
    PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_input_names=["input_ids", "attention_mask", *["token_type_ids"] * segments],
        **{f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep")},
    ).save_pretrained(folder)

    config = AutoConfig.for_model(
        family,
        vocab_size=len(ids),
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=128,
        type_vocab_size={"bert": 2, "roberta": 1}.get(family, 0),
        initializer_range=0.3,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
        pad_token_id=ids["[PAD]"],
        **dict.fromkeys(("bos_token_id", "cls_token_id"), ids["[CLS]"]),
        **dict.fromkeys(("eos_token_id", "sep_token_id"), ids["[SEP]"]),
    )
    with torch.random.fork_rng(devices=[]), quiet_transformers():
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
    return folder


class _ChainParser(Parser):
    """Hangs each word from the one before it."""

    name, version, weights = "stand-in", "1", ""

    def run(self, sentences: list[list[str]]) -> Iterable[Parse]:
        for words in sentences:
            kinds = [f"kind{len(word) % 3}" if word.isalnum() else "punct" for word in words]
            yield Parse(list(range(-1, len(words) - 1)), kinds, kinds, [w.lower() for w in words])


def make_parser() -> str:
    add_parser(_ChainParser())
    return _ChainParser.name
