import pytest

from engagekit.core.scoring import is_right, scores_of, value_of
from engagekit.core.sections import Item, Questionnaire

FIVES = {"levels": 21, "first": 0, "step": 5}


@pytest.mark.parametrize(
    ("item", "answer", "value"),
    [
        ({"levels": 7}, 2, 6),
        (FIVES, 15, 85),
        ({"levels": 7, "first": -3}, -1, 1),
        ({"kind": "slider"}, 0, 100),
        ({"labels": ["never", "sometimes", "always"]}, 3, 1),
        ({"kind": "number", "minimum": 10, "maximum": 20}, 12.5, 17.5),
        ({}, None, None),
    ],
)
def test_a_reversed_answer_is_mirrored_between_the_ends(item, answer, value):
    assert value_of(Item(reverse=True, **item), answer) == value


@pytest.mark.parametrize(("total", "load"), [("mean", 45), ("sum", 90)])
def test_each_score_is_a_mean_or_a_sum_and_one_with_a_gap_is_not_given(total, load):
    items = [FIVES | {"score": "load"}, FIVES | {"score": "load", "reverse": True}, {"score": "mood"}, {}]
    form = Questionnaire(total=total, items=[*items, {"score": "mood", "required": False}])

    assert scores_of(form, {"q1": 0, "q2": 10, "q3": 4, "q4": 5, "q5": None}) == {"load": load}


@pytest.mark.parametrize(
    ("item", "right", "wrong"),
    [
        ({"options": [3, 6], "correct": 3}, "3", "6"),
        ({"options": [*"abc"], "correct": [*"ab"]}, "b", "c"),
        ({"options": [*"abc"], "correct": [*"ab"], "kind": "multiple"}, ["b", "a"], ["a"]),
        ({"options": [*"abc"], "correct": "a", "kind": "multiple"}, ["a"], ["a", "b"]),
        ({"kind": "text", "correct": ["New York", "NYC"]}, " new  YORK", "York"),
        ({"kind": "number", "correct": 0}, 0.0, 0.5),
        ({"kind": "number", "correct": 2.5}, 2.5, 25),
    ],
)
def test_right_answers(item, right, wrong):
    assert [is_right(Item(**item), answer) for answer in (right, wrong, None)] == [True, False, False]


def test_right_answers_are_counted_and_one_left_out_is_wrong():
    form = Questionnaire(items=[{"options": ["a", "b"], "correct": "a"}] * 4)

    assert scores_of(form, {"q1": "a", "q2": "a", "q3": "b"}) == {"correct": 2}
