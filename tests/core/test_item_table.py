import pytest

from engagekit.core.errors import InputError
from engagekit.core.item_table import items_from_csv, items_from_text


def test_rows_without_a_header_are_a_question_and_its_options():
    pasted = 'Which is wet?\tRain\tSand\t\r\n\t\t\r\n"Say ""how"",\nin\tbrief"\t\t\t\r\nLoad?\tLow\tHigh\r\n'
    assert items_from_text(pasted) == [
        {"text": "Which is wet?", "options": ["Rain", "Sand"]},
        {"text": 'Say "how",\nin\tbrief'},
        {"text": "Load?", "options": ["Low", "High"]},
    ]


def test_a_first_question_whose_options_are_called_like_keys_is_no_header():
    assert items_from_text("Load?\tLow\tHigh") == [{"text": "Load?", "options": ["Low", "High"]}]
    assert items_from_text("Which?\tText\tImage") == [{"text": "Which?", "options": ["Text", "Image"]}]


def test_a_header_names_the_keys_in_any_case():
    pasted = (
        "ID\tQuestion\tLevels\tREVERSE\tScore\tOption 1\tOption 2\tRight answer\n"
        "calm\tHow calm?\t7\tTRUE\tmood\n"
        "\t2 + 2?\t\t\t\t4\tFive\tfive\n"
    )
    assert items_from_text(pasted) == [
        {"id": "calm", "text": "How calm?", "levels": 7, "reverse": True, "score": "mood"},
        {"text": "2 + 2?", "options": ["4", "Five"], "correct": "Five"},
    ]


def test_options_share_a_cell_or_run_on_past_the_header():
    shared = items_from_text("text\toptions\tkind\tcorrect\nPrimes?\t2 | 3 | 4\tMultiple\t2|3")
    assert shared == [
        {"text": "Primes?", "options": ["2", "3", "4"], "kind": "multiple", "correct": ["2", "3"]}
    ]
    assert items_from_text("text\toptions\nWhich?\ta\tb\tc") == [
        {"text": "Which?", "options": ["a", "b", "c"]}
    ]


def test_a_csv_may_have_semicolons_a_title_and_blank_labels():
    text = "Our scale\nText;Labels;Minimum\nHow much?;None||All;\nHeight?;;1,5\n"
    assert items_from_csv(text, "scale.csv") == [
        {"text": "How much?", "labels": ["None", "", "All"]},
        {"text": "Height?", "minimum": 1.5},
    ]


@pytest.mark.parametrize(
    ("pasted", "said"),
    [
        (" \n\t\n", "holds no questions"),
        ("text\tlevels", "holds no questions"),
        ("text\tlevles\nA?\t3", "Did you mean 'levels'"),
        ("id\tlevels\na\t3", "no column for the questions"),
        ("text\tlevels\nA?\tmany", "line 2: levels is 'many'"),
        ("text\treverse\nA?\tmaybe", "line 2: reverse is 'maybe'"),
        ("text\tlevels\nA?\t3\tlost", "'lost' is in a column with no heading"),
        ("A?\tx\ty\n\tx\ty", "line 2: the row has no question"),
        ("A?\n" * 1001, "past the limit"),
    ],
    ids=range(9),
)
def test_a_table_that_cannot_be_read_says_why(pasted, said):
    with pytest.raises(InputError, match=said):
        items_from_text(pasted)
