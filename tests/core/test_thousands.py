"""A point may mark thousands, wherever a table's cells are not parted by commas."""

import pytest

import engagekit
from engagekit.core.errors import InputError
from engagekit.core.tables import read_arrow, read_table


def table(tmp_path, separator, *rows, repeats=1):
    lines = [("time", "ohms"), *rows * repeats]
    (path := tmp_path / "t.csv").write_text(
        "".join(separator.join(row) + "\n" for row in lines), encoding="utf-8"
    )
    return path


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize(("read", "repeats"), [(read_table, 1), (read_table, 5000), (read_arrow, 1)])
def test_a_point_that_nothing_explains_is_refused(tmp_path, separator, read, repeats):
    path = table(tmp_path, separator, ("1000", "950"), ("1200", "4.188"), repeats=repeats)
    with pytest.raises(InputError, match=r"line 3: ohms is '4\.188', which may hold decimals or thousands"):
        read(path, ["time", "ohms"])


@pytest.mark.parametrize(
    ("separator", "time", "ohms"),
    [
        (";", "1.772.460", 4188),
        (";", "0,5", 4188),
        (";", "0.5", 4.188),
        ("\t", "1772460.387", 4.188),
        (",", "1", 4.188),
    ],
)
def test_other_cells_or_the_separator_settle_it(tmp_path, separator, time, ohms):
    path = table(tmp_path, separator, (time, "4.188"))
    assert read_table(path, ["ohms"]).ohms[0] == read_arrow(path, ["time", "ohms"])["ohms"][0].as_py() == ohms


def test_the_shared_case_gives_no_wrong_conductance(shared):
    with pytest.raises(InputError, match=r"'4\.188', which may hold decimals or thousands"):
        engagekit.read_recording(shared("data/cases/thousands-points"))
