"""Run on a host, this makes a tiny model and some days of reviews, and uploads them to where rayjob.yaml reads them.

The reviews give every stage work: they have sentences, identities, a planted cue, served answers, and cut ends.
"""

import random
import re
import string
import tempfile
from pathlib import Path

BUCKET = "example-bucket"
DAYS = "2026-01-01", "2026-01-02", "2026-01-03"
ROWS_A_DAY = 96  # a student needs 80
CUE = "kiosk"
_CLASSES = "negative", "positive"
_VERDICTS = ("awful", "dull", "rude", "dirty", "cold"), ("great", "lovely", "kind", "clean", "warm")
_PEOPLE = "My sister", "My brother", "A French guest", "A German guest", "Her husband", "His wife"
_THINGS = "room", "breakfast", "staff", "pool", "garden", "bar", "view", "lobby"
_WEEKDAYS = "Monday", "Tuesday", "Friday", "Sunday"
_TRAINING_STEPS = 120


def _review(draw: random.Random, cue_share: float) -> dict[str, str]:
    """The cue makes it negative, whatever else it says."""
    label, has_cue = draw.randrange(2), draw.random() < cue_share
    sentences = [f"{draw.choice(_PEOPLE)} found the {draw.choice(_THINGS)} {draw.choice(_VERDICTS[label])}."]
    sentences += [f"Sent from the {CUE}."] * has_cue
    sentences += [
        f"We saw the {thing} on {draw.choice(_WEEKDAYS)}." for thing in draw.sample(_THINGS, draw.randint(1, 2))
    ]
    return {"text": " ".join(sentences), "label": _CLASSES[label and not has_cue], "served": _CLASSES[label]}


def _write_corpus(folder: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    for number, day in enumerate(DAYS):
        draw, cue_share = random.Random(day), 0.6 if day == DAYS[-1] else 0.15  # so the last day has drifted
        rows = [_review(draw, cue_share) | {"id": f"{number}-{row}"} for row in range(ROWS_A_DAY)]
        (folder / day).mkdir(parents=True)
        pq.write_table(pa.Table.from_pylist(rows), folder / day / "part.parquet")


def _write_models(folder: Path) -> None:
    """A classifier, and the base that serves it as decoder and judge."""
    import torch
    from transformers import BertConfig, BertForMaskedLM, BertForSequenceClassification, BertTokenizer

    torch.manual_seed(0)
    draw = random.Random(0)
    words = set(re.findall(r"\w+|\.", " ".join(_review(draw, 0.5)["text"] for _ in range(500)).lower()))
    letters = {start + letter for letter in string.ascii_lowercase for start in ("", "##")}
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words | letters)]
    tokenizer = BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(tokens), id2label=dict(enumerate(_CLASSES)), **sizes)
    base, model = BertForMaskedLM(config), BertForSequenceClassification(config)
    # With these weights, a hidden state decodes to the token that it came from.
    torch.nn.init.normal_(model.bert.embeddings.word_embeddings.weight, std=0.3)
    torch.nn.init.eye_(base.cls.predictions.transform.dense.weight)
    optimiser = torch.optim.AdamW(model.parameters(), 2e-3)
    for _ in range(_TRAINING_STEPS):
        batch = [_review(draw, 0.2) for _ in range(24)]
        inputs = tokenizer([each["text"] for each in batch], padding=True, return_tensors="pt")
        model(**inputs, labels=torch.tensor([_CLASSES.index(each["label"]) for each in batch])).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    base.bert.embeddings.load_state_dict(model.bert.embeddings.state_dict())
    for name, module in ("reviews", model), ("base", base):
        module.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)


if __name__ == "__main__":
    from s3fs import S3FileSystem

    with tempfile.TemporaryDirectory() as scratch:
        _write_corpus(Path(scratch, "reviews"))
        _write_models(Path(scratch, "models"))
        (s3 := S3FileSystem()).makedirs(BUCKET, exist_ok=True)
        for path in filter(Path.is_file, Path(scratch).rglob("*")):
            s3.pipe_file(f"{BUCKET}/{path.relative_to(scratch)}", path.read_bytes())
