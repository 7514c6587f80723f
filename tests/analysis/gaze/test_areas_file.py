import math
import shutil
import tomllib
from dataclasses import replace

import pytest

from engagekit.analysis.gaze.areas import AreaShape, rectangle_between
from engagekit.analysis.gaze.areas_file import change_area, read_areas
from engagekit.core.errors import InputError
from tests.support.rig import ROOT

STORED = ROOT / "tests/stored/areas-version-1.toml"
DIAGRAM = AreaShape("Diagram", rectangle_between((0.6, 0.1), (0.9, 0.4)), True, "tides", from_s=10, to_s=40)
HEADING = AreaShape("Überschrift", ((0.1, 0.1), (0.5, 0.1), (0.3, 0.6)), False, topic="bees", page=2)


@pytest.fixture
def file(tmp_path):
    return shutil.copy(STORED, tmp_path / "areas.toml")


def test_version_1_opens(file):
    assert read_areas(file.parent) == [DIAGRAM, HEADING]


def test_a_change_leaves_the_rest_as_it_was_typed(file):
    renamed = replace(DIAGRAM, name='The "Moon"\n[[areas]]')
    assert change_area(file.parent, DIAGRAM, renamed) == [renamed, HEADING]
    changed = set(STORED.read_text("utf-8").splitlines()) - set(file.read_text("utf-8").splitlines())
    assert changed == {'name = "Diagram"  # the Earth and the Moon'}
    assert "# the Earth and the Moon" in file.read_text("utf-8")
    assert change_area(file.parent, renamed, replace(DIAGRAM, to_s=math.inf))[0].to_s == math.inf
    with pytest.raises(InputError, match=r"was changed in .* meanwhile"):
        change_area(file.parent, DIAGRAM, None)


@pytest.mark.parametrize(
    "source",
    [
        None,
        "version = 1",
        "version = 1\nareas = []",
        'version = 1\nareas = [{name = "a", topic = "b", rectangle = [0, 0, 1, 1]}]',
    ],
)
def test_areas_are_added_and_removed_however_the_file_was_written(tmp_path, source):
    if source:
        (tmp_path / "areas.toml").write_text(source, "utf-8")
    before = read_areas(tmp_path)
    for _ in range(2):
        change_area(tmp_path, None, DIAGRAM)
        assert change_area(tmp_path, None, HEADING) == [*before, DIAGRAM, HEADING]
        stored = tomllib.loads((tmp_path / "areas.toml").read_text("utf-8"))
        assert (stored["version"], stored["areas"][-2]["rectangle"]) == (1, [0.6, 0.1, 0.3, 0.3])
        change_area(tmp_path, DIAGRAM, None)
        assert change_area(tmp_path, HEADING, None) == before


@pytest.mark.parametrize(
    ("typed", "mistyped", "message"),
    [
        ("version = 1", "version = 2", "written by a newer engagekit"),
        ("version = 1", "", "Put the line `version = 1`"),
        ('"tides"', "tides", r"not valid TOML .*line 6"),
        ("[[areas]]", "[[area]]", "unknown key 'area'"),
        ("rectangle", "rectangel", r"area 1 \(Diagram\): .*Did you mean 'rectangle'"),
        ("0.6, 0.1, 0.3, 0.3", "60, 10, 30, 30", "in shares of the picture"),
        ("0.6, 0.1, 0.3, 0.3", "0.6, 0.1, 0.9, 0.4", "must end within it"),
        ("0.6, 0.1, 0.3, 0.3", "0.6, 0.1, 0, 0.3", "no surface"),
        ("0.6, 0.1, 0.3, 0.3", "0.6, nan, 0.3, true", "in shares of the picture"),
        ('"0:40"', "5", "not after its start"),
        ('"0:40"', '"soon"', "'soon' is not a time"),
        ("from_s = 10", "from_s = nan", "`from_s` is a time"),
        ("from_s = 10", "page = 1", "both a page and times"),
        ("page = 2", "page = 0", r"area 2 \(Überschrift\): `page` is a whole number"),
        (", [0.3, 0.6]", "", "3 to 200 corners"),
        ('topic = "bees"', "", "either `stimulus` or `topic`"),
        ('name = "Diagram"', "name = 3", "Give it a `name`"),
    ],
)
def test_a_mistake_is_named_and_the_file_left_alone(file, typed, mistyped, message):
    file.write_text(source := file.read_text("utf-8").replace(typed, mistyped), "utf-8")
    with pytest.raises(InputError, match=f"areas.toml.*{message}"):
        change_area(file.parent, None, DIAGRAM)
    assert file.read_text("utf-8") == source
