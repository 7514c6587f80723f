import pytest

from engagekit.core.numbers import UnclearNumberError, number_or_text, parse_number, parse_numbers, parse_time

CLEAR = {"25": 25, " 7,5": 7.5, "0,125": 0.125, "1.500": 1.5, "1 500": 1500, "1'500.5": 1500.5}
CLEAR |= {"1,234.5": 1234.5, "1.234,5": 1234.5, "1e3": 1000, "٢٥": 25}
UNCLEAR = ["1,500", "5'9", "2 5", "1_000", "nan", "inf", "", "-", "old"]


@pytest.mark.parametrize(("typed", "number"), CLEAR.items())
def test_a_number_means_the_same_wherever_it_is_typed(typed, number):
    assert parse_number(typed) == number_or_text(typed) == parse_time(typed) == number


@pytest.mark.parametrize("typed", UNCLEAR)
def test_what_is_not_clearly_a_number_is_none_anywhere(typed):
    assert (parse_number(typed), number_or_text(typed)) == (None, typed)
    with pytest.raises(ValueError, match="is not a time"):
        parse_time(typed)


def test_neighbours_settle_what_a_mark_means():
    assert parse_numbers(["1,500", "−2,5"]) == {"1,500": 1.5, "−2,5": -2.5}
    assert parse_numbers(["1,500", "2.5"])["1,500"] == parse_numbers(["1.500"], {","})["1.500"] == 1500
    with pytest.raises(UnclearNumberError, match="1,500"):
        parse_numbers(["2", "1,500"])
