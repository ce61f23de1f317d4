"""An audit in int8 says so, and stores the classes of one in fp32."""

from support import tiny


def test_an_audit_in_int8_stores_the_classes_of_fp32(audit, ask, corpus):
    texts = corpus(tiny.reviews()[:12])
    for precision in ("fp32", "int8"):
        audit(texts, f"--precision={precision}", f"--store={precision}", "--explainer=rollout", "--games=2")
    assert ask("select precision from runs", "int8") == [("int8",)]
    classes = "select predicted from documents order by row_index"
    assert ask(classes, "int8") == ask(classes, "fp32")
