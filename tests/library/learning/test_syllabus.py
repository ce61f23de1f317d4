"""Which rows teach and which examine, and what passes."""

import pytest

from saliency_ops.learning.grade import Areas, Grade
from saliency_ops.learning.lessons import teach
from saliency_ops.learning.syllabus import Syllabus
from support import keywords
from support.models import load


@pytest.mark.parametrize("row_count", [80, 500, 3000, 10**9])
@pytest.mark.parametrize("tokens", [3, 25, 512])
def test_no_student_is_examined_on_its_lessons(row_count, tokens):
    syllabus = Syllabus(row_count, tokens, seed=0)
    first, second = set(syllabus.candidates(1)), set(syllabus.candidates(2))
    assert first and second and not first & second
    assert not first & set(syllabus.exam(1)) and not (first | second) & set(syllabus.exam(2))
    assert min(len(syllabus.exam(attempt)) for attempt in (0, 1, 2)) >= 16
    assert len(first) * syllabus.taught_share(1) * tokens <= 50_500


@pytest.mark.parametrize(("student", "has_passed"), [(0.1, True), (0.34, True), (0.36, False)])
def test_a_student_may_lose_a_quarter_of_its_teachers_lead(student, has_passed):
    grade = Grade.of(
        100, [Areas("predictions", student - 0.1, 0.2, 0.7), Areas("predictions", student + 0.1, 0.2, 0.9)] * 4
    )
    assert (grade.gap, grade.allowed_gap) == pytest.approx((student - 0.2, 0.15))
    assert grade.has_passed == has_passed


def test_a_rare_class_gets_more_than_its_share_of_the_lessons(keyword_model):
    rows = keywords.rows(150)
    rare = [row["text"] for row in rows if row["label"] == "positive"][:5]
    texts = [row["text"] for row in rows if row["label"] == "negative"][:35] + rare
    model = load(keyword_model)
    lessons = teach(model, dict(enumerate(model.problem.encode(texts))), share=0.25)
    assert len(lessons) == 10 and {texts[each.row] for each in lessons} >= set(rare)
