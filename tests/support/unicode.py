"""Arbitrary Unicode, and a tokenizer of each kind to try it on."""

import struct
import unicodedata

from hypothesis import strategies
from tokenizers import normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from support import tiny

# Evenly drawn code points are nearly all rare Chinese characters, so most draws come from these.
_AWKWARD = [
    *("good", "Film", "unbelievably", "isn’t", "a", "e", "!", ".", "'", "=", "_", "7"),
    *(" ", " ", " ", "  ", "\n", "\r\n", "\t", "\xa0", "\x85", "\u2028", "\u3000"),
    *"\x00\x01\x1b\x1c\x7f\ufffd\uffff\ue000",  # controls, and characters that stand for none
    *"\u0301\u0308\u0323\u0338\u093f\u0e33\u20e3\u3099\ufe0f",  # marks
    *"\xad\u200b\u200c\u200d\u2060\ufeff\u200e\u200f\u202e\u2066\u0600",  # zero-width, bidi and format characters
    *"ﬁİß㍿½…™´ﷺΣǅＡ\u212b",  # those that a normaliser expands or replaces
    *("한글", "\u1112\u1161\u11ab", "\u1161", "ㄱㅏ", "ｶﾞ", "か", "雲", "שלום", "سلام", "क्षि"),
    *("อร่อยมาก", "ๆ", "๑", "ภาษา", "ខ្មែរ", "။", "电影好看", "ゲーム", "⺀"),  # scripts without spaces
    *("👍🏽", "👨‍👩‍👧", "🇫🇷", "❤️", "𝐀", "𠮷", "\U0010ffff"),
    *("[SEP]", "[UNK]", "</s>", "<mask>", "＜s＞", "▁", "Ġ", "##"),
]


def texts():
    awkward = strategies.sampled_from(_AWKWARD)
    parts = strategies.one_of(awkward, strategies.characters(codec="utf-8"), awkward.map(lambda part: f" {part}"))
    return strategies.lists(parts, max_size=12).map("".join)


def random_text(generator):
    """The same kind of text, from a `random.Random`."""

    def part():
        code = generator.choice([generator.randrange(0xD800), generator.randrange(0xE000, 0x20000)])
        return chr(code) if generator.random() < 0.2 else generator.choice(_AWKWARD)

    return "".join(part() for _ in range(generator.randrange(12)))


def _precompiled(replacements):
    """SentencePiece's own kind of normaliser: a double-array trie, here with a block of 256 units for each prefix."""
    prefixes = sorted({key.encode()[:count] for key in replacements for count in range(len(key.encode()) + 1)})
    blocks = {prefix: 256 * (index + 1) for index, prefix in enumerate(prefixes)}
    units, values = [blocks[b""] << 10, *[0] * (256 * (len(blocks) + 1) - 1)], b""
    for prefix in prefixes[1:]:
        place, replacement = blocks[prefix[:-1]] ^ prefix[-1], replacements.get(prefix.decode(errors="replace"))
        units[place] = prefix[-1] | (replacement is not None) << 8 | (place ^ blocks[prefix]) << 10
        if replacement is not None:
            units[blocks[prefix]] = 1 << 31 | len(values)
            values += replacement.encode() + b"\0"
    return normalizers.Precompiled(struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + values)


def normalising_sentencepiece():
    """As real checkpoints have it: controls are dropped and the rest is NFKC. Its pieces spell some of that."""
    known = {*unicodedata.normalize("NFKC", "".join(_AWKWARD) + "éëäẹ≠が")} - {*"雲𠮷👍🏽 "}
    backend = tiny.sentencepiece_tokenizer(known).backend_tokenizer
    rules = dict.fromkeys("\x01\x1b\x1c\x7f", "") | dict.fromkeys("\t\n\r\u200b\u200e\ufeff", " ") | {"…": "..."}
    backend.normalizer = normalizers.Sequence([_precompiled(rules), normalizers.NFKC()])
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    roles = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}
    return PreTrainedTokenizerFast(tokenizer_object=backend, **{f"{role}_token": each for role, each in roles.items()})


TOKENIZERS = {
    "wordpiece": tiny.wordpiece_tokenizer,
    "byte-level": tiny.bpe_tokenizer,
    "sentencepiece": normalising_sentencepiece,
}

_PRINTED_BYTES = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(each): each for each in _PRINTED_BYTES} | {
    chr(256 + index): each for index, each in enumerate(each for each in range(256) if each not in _PRINTED_BYTES)
}


def bytes_of(token):
    """What a token of byte-level BPE stands for, by GPT-2's table."""
    return bytes(_BYTES[each] for each in token)
