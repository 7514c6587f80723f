"""Work that is kept on a session is a participant's data, wherever it lies."""

import shutil

import engagekit
from engagekit.core.folder import SESSIONS, cache_folder


def kept_about(participant):
    found = cache_folder(SESSIONS).glob("*/*")
    return [path for path in found if f"\x02{participant}".encode() in path.read_bytes()]  # as pickled


def test_withdrawal_erases_theirs_from_every_copy_and_leaves_the_others(study, succeed, tmp_path):
    copy = shutil.copytree(study, tmp_path / "far" / "away" / "copy")
    loose = shutil.copy(study / "data/P2/1/part-001.xdf", tmp_path / "loose.xdf")
    engagekit.study_overview(study)
    engagekit.study_overview(copy)
    engagekit.write_report(loose, tmp_path / "loose.html")
    others = {path: path.read_bytes() for path in kept_about("P1") + kept_about("P3")}
    assert (len(kept_about("P2")) >= 3, len(others)) == (True, 4)

    said = succeed("withdraw", study, "P2", "--yes")

    assert {path: path.read_bytes() for path in cache_folder(SESSIONS).glob("*/*")} == others
    assert str(cache_folder(SESSIONS)) in said


def test_a_corrected_id_leaves_nothing_under_the_old_one(study, succeed):
    before = engagekit.study_overview(study).people
    assert kept_about("P1")
    succeed("rename", study, "P1", "P9", "--yes")
    assert (kept_about("P1"), len(kept_about("P2"))) == ([], 1)
    assert engagekit.study_overview(study).people[0].sensors == before[0].sensors
    assert kept_about("P9")


def test_a_table_copied_out_of_its_folder_is_erased_unless_the_lab_has_edited_it(study, succeed):
    engagekit.write_tables(study, study / "tables")
    copy = shutil.copy(study / "tables/probes.csv", study / "for the seminar.csv")
    book = shutil.copy(study / "tables/codebook.csv", study / "columns.csv")
    (edited := study / "coded.csv").write_bytes(copy.read_bytes().replace(b"answered", b"on task"))

    said = succeed("withdraw", study, "P2", "--yes")

    assert (copy.exists(), book.exists(), edited.exists()) == (False, True, True)
    assert "coded.csv" in said.partition("Erased:")[0]
