import shutil

import pytest

from tests.support.folders import recorded_ids
from tests.support.outside import WindowsFile
from tests.support.sessions import digests_of, roster_of


@pytest.mark.journey("rename --swap --yes")
def test_two_people_who_were_mixed_up_get_each_others_ids(engagekit, short_study, tmp_path):
    study = shutil.copytree(short_study, tmp_path / "study")
    shutil.copytree(study / "data", tmp_path / "drive/study/data")
    text = (study / "study.toml").read_text(encoding="utf-8")
    (study / "study.toml").write_text(f'backup = "../drive"\n{text}', encoding="utf-8")
    before = digests_of(study / "data/P1")

    engagekit.run("rename", study, "P1", "P2", "--swap", "--yes")
    engagekit.run("windows", study / "data/P2", "-o", tmp_path / "one.h5")

    assert before.items() < digests_of(study / "data/P2").items()
    assert recorded_ids(tmp_path / "drive/study/data") == {"P1": "P2", "P2": "P1", "P3": "P3"}
    assert roster_of(study).slot.to_dict() == {"P1": "2", "P2": "1", "P3": "3"}
    assert set(WindowsFile(tmp_path / "one.h5").table["participant"]) == {"P2"}
