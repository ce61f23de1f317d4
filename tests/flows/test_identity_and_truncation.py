"""The two stages through whole audits, held against the model's own forward pass."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch

from support import architectures, tiny
from support.plain import Plain

LIMIT = 16  # tokens, two of them special
SHORT = ["she was good on Monday", "it is an awful Italian film", "he thinks it is the zebra of his movie"]
ROWS = [{"id": f"d{row}", "text": text} for row, text in enumerate([*SHORT, *tiny.reviews()[:20]])]
ROWS += [{"id": "unread", "text": "good " * 20 + "and she left"}, {"id": "book", "text": "she is dull . " * 500}]
LONG = list(enumerate(text * 2 for text in tiny.reviews()[:4]))
AUDIT = "corpus.jsonl", "--id=id", "--explainer=gradcam", f"--max-length={LIMIT}", "--trials=2000"
TRIALS = "from identity_swaps order by all", "from truncation_trials order by all"


@pytest.fixture
def audited(audit_or_copy, corpus):
    audit_or_copy(corpus(ROWS), *AUDIT[1:])


def stored(pattern="*"):
    return sorted(Path("saliency-store").glob(f"runs/*/results/{pattern}/**/*.parquet"))


def test_the_trials_have_the_models_own_predictions(audited, ask, tiny_model):
    plain = Plain.load(tiny_model)

    def predicted(*windows):
        ids = [[plain.tokenizer.cls_token_id, *each, plain.tokenizer.sep_token_id] for each in windows]
        with torch.no_grad():
            return tiny.CLASSES[plain.module(torch.tensor(ids)).logits.logsumexp(0).argmax()]

    def tokens(text):
        return plain.tokenizer(text, add_special_tokens=False)["input_ids"]

    swaps = ask("select doc_id, swapped_text, swapped_predicted from identity_swaps join documents using (row_index)")
    assert [each for _, _, each in swaps] == [predicted(tokens(text)[: LIMIT - 2]) for _, text, _ in swaps]
    texts = {(doc_id, text) for doc_id, text, _ in swaps}
    assert ("d0", "he was good on Monday") in texts and "unread" not in dict(texts)
    assert dict(texts)["book"].startswith("he is dull . he is") and len(dict(texts)["book"].split()) < LIMIT

    trials = ask(
        "select text, whole_predicted, control_predicted from truncation_trials join documents using (row_index)"
    )
    assert [(len(trials),)] == ask("select count(*) from documents where is_truncated")
    assert [control for *_, control in trials] == [
        predicted(tokens(text)[:11], tokens(text)[3:14]) for text, *_ in trials
    ]
    in_two_windows = [(tokens(text), whole) for text, whole, _ in trials if len(tokens(text)) <= 14 + 10]
    assert len(in_two_windows) > 3 and all(whole == predicted(ids[:14], ids[-14:]) for ids, whole in in_two_windows)


@pytest.mark.slow
def test_the_trials_are_resumed_repaired_and_forgotten(audited, audit, ask, saliency):
    before = list(map(ask, TRIALS))
    stored("identity-*")[0].unlink()
    assert "Swapping" in audit(*AUDIT).err and "Nothing to do" in audit(*AUDIT).err
    for path in stored("identity-*")[0], stored("truncation-*")[0]:
        path.write_bytes(b"torn")
    assert saliency("verify", "--workers=0").status == 0 and list(map(ask, TRIALS)) == before

    assert ask("from identity_swaps where 'zebra' in swapped_text")
    Path("ids.txt").write_text("d2\nbook")
    assert saliency("forget", "--ids=ids.txt").status == 0
    stored("identity-*")[0].write_bytes(b"torn")
    assert saliency("verify", "--workers=0").status == 0
    tables = [pq.read_table(path) for path in stored("identity-*") + stored("truncation-*")]
    assert not {2, len(ROWS) - 1} & {row for table in tables for row in table["row_index"].to_pylist()}
    assert ask("select count(*) > 0, count(*) filter ('zebra' in swapped_text) from identity_swaps") == [(True, 0)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ("--head=multi-label", {"identity", "truncation"}),
        ("--head=regression --text-pair=more", {"identity", "truncation"}),
        ("--long=windows", {"identity"}),
        ("reader --text-pair=more", {"truncation"}),
    ],
)
def test_every_kind_of_head_gets_the_trials_that_make_sense_for_it(audit, corpus, ask, tmp_path, options, kinds):
    reader = architectures.build(tmp_path, "BERT, question answering")[0] if "reader" in options else None
    corpus([{"id": row, "text": f"he was good on Monday . {text}", "more": "his " + text} for row, text in LONG])
    audit(*AUDIT, "--text=text", "--trials=100", *options.replace("reader", f"--model={reader}").split())
    tested = "select kind from checks where tested_count > 0 and kind in ('identity', 'truncation')"
    assert {kind for (kind,) in ask(tested)} == kinds and ask("from findings where kind = 'truncation'") == []
    pairs = ask("select swapped_text[:3], swapped_text_pair[:3] from identity_swaps where identity = 'gender'")
    assert set(pairs) <= {("she", "her" if "--text-pair" in options else None)}
