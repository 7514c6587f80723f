import errno
import gzip
import io
import json
import lzma
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from engagekit.core.folder import PRIVATE_CACHES, cache_folder
from engagekit.core.journal import read_journal
from engagekit.core.ledger import note_stray
from engagekit.probes.session.store import study_lock
from engagekit.probes.study import roster
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study
from tests.support.folders import contents, recorded_ids
from tests.support.outside import WindowsFile

PACKETS = "part-001.band.packets.txt"
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege")


@pytest.fixture
def withdraw(succeed):
    def run(study, participant, *options):
        told = json.loads(succeed("withdraw", study, participant, "--yes", "--json", *options))
        return {
            key: list(map(Path, value)) if isinstance(value, list) else value for key, value in told.items()
        }

    return run


def assert_all_named(before, study, told):
    gone = [study / name for name in before.keys() - contents(study).keys()]
    named = told["erased"] + told["enclosed"]
    assert [path for path in gone if not any(map(path.is_relative_to, named))] == []


def test_our_outputs_go_and_the_labs_files_stay(succeed, withdraw, study, tmp_path):
    out, away = study / "analysis", tmp_path.resolve() / "away"
    succeed("windows", study / "data" / "P1", "-o", out / "first.h5")
    succeed("windows", study, "-o", away / "all.h5")
    succeed("train", away / "all.h5", "--model", "ridge", "-o", away / "ridge.model")
    succeed("features", away / "all.h5", "-o", out / "features.csv")
    succeed("export", study, "--format", "bids", "-o", out / "bids")
    shutil.copytree(out / "bids", out / "bids copy")
    for copied in (away / "all.h5", away / "ridge.model", out / "features.csv"):
        shutil.copy(copied, out / f"copy{copied.suffix}")
    own = {
        "analysis/coding.csv": "window_id,participant,yawned\n1,P2,yes\n",
        "analysis/bids/code/analysis.py": "print('everyone')",
        "P2_consent.pdf": "signed",
        "notes.txt": "engagekit lost P2 for a while",
        "P20.txt": "about P20",
    }
    for name, text in own.items():
        (study / name).parent.mkdir(exist_ok=True)
        (study / name).write_text(text)
    before, elsewhere = contents(study), contents(away)

    told = withdraw(study, "p2")

    assert sorted(contents(out)) == ["bids/code/analysis.py", "coding.csv", "first.h5"]
    after = contents(study)
    spared = [name for name in before if name in own or name.startswith(("data/P1", "data/P3", "videos"))]
    assert all(after[name] == before[name] for name in spared)
    assert all(b"P2" not in after[name] for name in ("roster.csv", "outputs.jsonl"))
    assert contents(away) == elsewhere
    assert told["redo"] == [away / "all.h5", away / "ridge.model"]
    assert told["review"] == [study / "P2_consent.pdf", out / "coding.csv", study / "notes.txt"]
    assert_all_named(before, study, told)


def test_an_edited_file_of_an_export_outlives_every_withdrawal(succeed, withdraw, study):
    succeed("export", study, "--format", "bids", "-o", study / "bids")
    for name in ("README", "sub-P3/sub-P3_scans.tsv"):
        with (study / "bids" / name).open("a", encoding="utf-8") as file:
            file.write("by the lab\n")
    copy = shutil.copytree(study / "bids", study / "copy")
    edited = [folder / "sub-P3/sub-P3_scans.tsv" for folder in (study / "bids", copy)]

    assert withdraw(study, "P2")["review"] == edited
    withdraw(study, "P3")

    assert all(path.read_text(encoding="utf-8").endswith("by the lab\n") for path in edited)


def test_recordings_are_known_by_what_is_inside(succeed, withdraw, study, two_studies):
    loose, session = study / "loose", study / "data/P2/1"
    loose.mkdir()
    for number, folder in enumerate([session, study / "data/P1/1", two_studies / "other/data/P2/1"]):
        prefix = "kept" if number else "gone"
        xdf, packets = (folder / "part-001.xdf").read_bytes(), (folder / PACKETS).read_bytes()
        log = (
            f"engagekit 0.1.0, Python 3.12.1, Linux\n2026-05-0{number + 1} 10:00:00,123 INFO engagekit: on\n"
        )
        if folder.is_relative_to(study):
            (folder / "part-001.engagekit.log").write_text(log)
        copies = {
            "renamed.dat": xdf,
            "cut.xdf": xdf[: len(xdf) // 3],
            "packed and cut.xdfz": gzip.compress(xdf, 1)[:20_000],
            "events.txt": (folder / "journal.jsonl").read_bytes(),
            "raw.txt": packets[:9_000],
            "raw.xz": lzma.compress(packets[:9_000]),
            "session.log": log.encode(),
        }
        for name, content in copies.items():
            (loose / f"{prefix} {number} {name}").write_bytes(content)
        succeed("decode", "band", folder / PACKETS, "-o", loose / f"{prefix} {number} decoded.xdf")
    succeed("repair", session / "part-001.xdf", "-o", study / "data/mended.xdf")
    shutil.copytree(study / "data/P2", study / "data/P2 - Copy")
    shutil.copy(session / PACKETS, study / "data/P1/1/misplaced.txt")
    (session / PACKETS).unlink()  # the XDF file alone must then tie the packets to the session
    before = contents(study)

    told = withdraw(study, "P2")

    assert contents(loose) == {
        name[6:]: data for name, data in before.items() if name.startswith("loose/kept")
    }
    assert sorted(path.name for path in (study / "data").iterdir()) == ["P1", "P3"]
    assert not (study / "data/P1/1/misplaced.txt").exists()
    assert loose / "kept 2 renamed.dat" in told["review"]
    assert_all_named(before, study, told)
    succeed("windows", study, "-o", study / "next.h5")
    assert set(WindowsFile(study / "next.h5").table["participant"]) == {"P1", "P3"}


def test_what_was_made_after_a_move_and_what_nobody_asked_for_is_found(succeed, withdraw, study, tmp_path):
    succeed("windows", study, "-o", tmp_path / "all.h5")
    moved = study.rename(study.with_name("moved"))
    succeed("features", tmp_path / "all.h5", "-o", tmp_path / "features.csv")
    hidden = [moved / "derived/.engagekit-0123abcd/bids/P2.tsv", tmp_path / ".engagekit-89abcdef/all.h5"]
    if sys.platform == "linux":  # elsewhere the cache cannot be pointed at the test's folder
        hidden += [cache_folder(name) / "reply.json" for name in PRIVATE_CACHES]
    for path in hidden:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("0.5")

    told = withdraw(moved, "P2")

    assert sorted(path.name for path in told["redo"]) == ["all.h5", "features.csv"]
    assert [path for path in hidden if path.exists()] == []
    assert all(any(map(path.resolve().is_relative_to, told["erased"])) for path in hidden)


def test_what_was_made_from_a_backup_or_a_rescued_recording_is_listed(succeed, withdraw, study, tmp_path):
    backup = shutil.copytree(study / "data", tmp_path / "drive/study/data")
    (rescued := tmp_path.resolve() / "rescued").mkdir()
    shutil.copy(study / "data/P2/1/part-001.xdf", rescued)
    began = read_journal(study / "data/P2/1/journal.jsonl")[0].event.data["wall_time"]
    note_stray(rescued, study, "P2", began)
    succeed("windows", backup, "-o", tmp_path / "all.h5")
    succeed("features", tmp_path / "all.h5", "-o", tmp_path / "all.csv")
    for name, folder in (("first", backup / "P1/1"), ("second", backup / "P2/1"), ("rescued", rescued)):
        succeed("repair", folder / "part-001.xdf", "-o", tmp_path / f"{name}.xdf")
    succeed("rename", study, "P2", "P20", "--yes")

    told = withdraw(study, "P20")

    assert sorted(path.name for path in told["redo"]) == ["all.csv", "all.h5", "rescued.xdf", "second.xdf"]


@pytest.mark.parametrize("moved_to", ["bids.replaced/", ""])
def test_the_labs_files_are_recovered_from_an_export_that_0_1_was_replacing(withdraw, study, moved_to):
    ours = ["new/README", f"{moved_to}sub-P2/beh/sub-P2_task-quiz_acq-pre_beh.tsv"]
    own = [f"{moved_to}README", f"{moved_to}sub-P1/anat/T1w.nii"]
    for name in ours + own:
        (path := study / "derived/.engagekit-0123abcd" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("P2")

    told = withdraw(study, "P2")

    assert sorted(contents(study / "derived")) == [f"recovered-0123abcd/{name}" for name in own]
    assert told["review"] == [study / "derived/recovered-0123abcd" / name for name in own]


def test_a_file_that_is_open_stops_it_and_the_same_command_finishes(cli, withdraw, study, monkeypatch):
    unlink = Path.unlink

    def as_on_windows(path, missing_ok=False):
        if path.name == PACKETS:
            raise PermissionError(13, "It is being used by another process")
        unlink(path, missing_ok)

    (study / "data/P2/1/part-001.xdf").chmod(0o444)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", as_on_windows)
        assert f"{PACKETS} cannot be erased. If another program" in cli("withdraw", study, "P2", "-y").stderr
    withdraw(study, "P2")
    assert not (study / "data/P2").exists()


def test_archives_are_looked_into_or_listed(withdraw, study):
    for name in ("P1", "P2"):
        word = "theirs" if name == "P2" else "another"
        with zipfile.ZipFile(study / f"{word}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(study / "data" / name / "1/part-001.xdf", "a.bin")
        with tarfile.open(study / f"{word}.tgz", "w:gz", compresslevel=1) as archive:
            archive.add(study / "data" / name / "1" / PACKETS, "b.bin")
    with zipfile.ZipFile(study / "sheet.xlsx", "w") as archive:
        archive.writestr("sheet1.xml", '<c r="P2"><v>7</v></c>')
    with zipfile.ZipFile(study / "nested.zip", "w") as archive:
        archive.write(study / "theirs.zip", "inner")
    zipped = bytearray((study / "another.zip").read_bytes())
    zipped[zipped.rindex(b"PK\x01\x02") + 8] |= 1  # the flag for a password
    closed = {"locked.zip": zipped, "cut.zip": zipped[:900], "old": b"7z\xbc\xaf\x27\x1c", "all.gpg": b"\x8c"}
    for name, content in closed.items():
        (study / name).write_bytes(content)

    told = withdraw(study, "P2")

    assert [path.name for path in told["archives"]] == ["theirs.tgz", "theirs.zip"]
    assert {path.name for path in told["unsearched"]} == {*closed, "nested.zip"}
    assert all(path.exists() for path in told["archives"] + told["unsearched"])


@pytest.mark.parametrize(("typed", "gone"), [("n\n", False), ("", False), ("y\n", True)])
def test_it_asks_first_and_keeps_the_labs_file_in_their_folder(cli, study, monkeypatch, typed, gone):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    (own := study / "data" / "P2" / "consent.pdf").write_text("signed")

    result = cli("withdraw", study, "P2")

    assert f"moved to kept/:\n  {own}\n" in result.stderr
    assert (result.returncode == 0, not (study / "data" / "P2").exists()) == (gone, gone)
    assert [path.read_text() for path in study.rglob("consent.pdf")] == ["signed"]


def test_nothing_is_erased_for_a_wrong_id_a_running_session_or_a_missing_backup(cli, succeed, study):
    before = contents(study / "data")
    results = [cli("withdraw", study, name, "--yes") for name in ("P22", "..", "*")]
    with study_lock(study):
        results.append(cli("withdraw", study, "P2", "--yes"))
    save_study(study, {"backup": "../unplugged"})
    results.append(cli("withdraw", study, "P2", "--yes"))

    assert [result.returncode for result in results] == [2] * 5
    assert "Did you mean 'P2'?" in results[0].stderr
    assert contents(study / "data") == before
    assert "unplugged" in succeed("withdraw", study, "P2", "--yes", "--skip-backup")
    assert not (study.parent / "unplugged").exists()


def test_a_copied_folder_is_not_another_person_and_a_renamed_one_is_still_theirs(withdraw, study):
    shutil.copytree(study / "data/P1", study / "data/P8")
    (study / "data/P2").rename(study / "data/P2_old")
    first = contents(study / "data/P1")

    withdraw(study, "P8")
    withdraw(study, "P2")

    assert recorded_ids(study / "data") == {"P1": "P1", "P3": "P3"}
    assert contents(study / "data/P1") == first


def test_an_erasure_waits_for_the_drive_and_spares_whoever_has_the_id_by_then(
    cli, succeed, withdraw, study, drive, two_studies
):
    drive.unplug()
    assert cli("withdraw", study, "P2", "--yes").returncode == 2
    assert withdraw(study, "P2", "--skip-backup")["unreachable"] == [drive.folder]
    assert f"P2 is withdrawn, but is still to be erased from {drive.folder}" in cli("check", study).stderr
    assert "P2 is withdrawn, but" in succeed("check", study, "--json")
    again = cli("withdraw", study, "P2", "--yes")
    assert (again.returncode, "still to be erased" in again.stderr) == (2, True)
    assert list(drive.folder.iterdir()) == []
    later = contents(shutil.copytree(two_studies / "other/data/P2", study / "data/P2"))

    drive.plug_in()
    assert str(drive.data / "P2") in cli("withdraw", study, "P2", "--yes").stderr

    assert sorted(path.name for path in drive.data.iterdir()) == ["P1", "P3"]
    assert contents(study / "data/P2") == later
    assert "withdrawn" not in cli("check", study).stderr


@pytest.mark.parametrize("place", ["lab/study - Copy", "desktop/study"])
def test_a_copy_leaves_the_originals_backup_and_a_moved_study_erases_its_own(withdraw, study, drive, place):
    copy = shutil.copytree(study, study.parents[1] / place)
    before = contents(drive.folder)

    assert withdraw(copy, "P2")["original"] == str(study)
    assert (contents(drive.folder), list(recorded_ids(copy / "data"))) == (before, ["P1", "P3"])

    shutil.rmtree(copy)
    withdraw(study.rename(copy), "P2")
    assert list(recorded_ids(drive.data)) == ["P1", "P3"]


def test_an_earlier_backup_is_found_and_another_studys_namesake_is_spared(withdraw, study, two_studies):
    earlier = shutil.copytree(study / "data/P2", study.parent / "old/its-old-name/data/P2")
    namesake = shutil.copytree(two_studies / "other/data/P2", study.parent / "new/study/data/P2")
    before = contents(namesake)
    (study / "data/P2/1/study-as-run.toml").write_text(
        save_study(study, {"backup": "../old"}).source, encoding="utf-8"
    )
    save_study(study, {"backup": "../new"})

    withdraw(study, "P2")

    assert (earlier.exists(), contents(namesake)) == (False, before)


def test_a_recording_on_another_drive_is_found_though_the_study_could_not_note_it(
    cli, withdraw, study, tmp_path
):
    began = read_journal(study / "data/P2/1/journal.jsonl")[0].event.data["wall_time"]
    spare = tmp_path.resolve() / "spare"
    for name, source, start in (("theirs", "P2", began), ("namesake", "P3", "2020-01-01T00:00:00")):
        shutil.copytree(study / "data" / source / "1", spare / name)
        note_stray(spare / name, tmp_path / "where the study was", "P2", start)

    unplugged = spare.rename(tmp_path / "unplugged")
    spare.mkdir()
    assert withdraw(study, "P2", "--skip-backup")["unreachable"] == [spare]
    spare.rmdir()
    unplugged.rename(spare)
    cli("check", study)

    assert [path.name for path in spare.iterdir()] == ["namesake"]
    assert b"theirs" not in (tmp_path / "state" / "strays.jsonl").read_bytes()


@needs_links
@pytest.mark.parametrize("unplugged", [False, True])
def test_a_linked_folder_is_erased_with_its_copies(cli, withdraw, study, tmp_path, unplugged):
    (disk := tmp_path.resolve() / "disk").mkdir()
    shutil.copy(study / "data/P2/1" / PACKETS, study / "raw.txt")
    (study / "data/P2").symlink_to((study / "data/P2").rename(disk / "P2"))
    withdraw(shutil.copytree(study, study.with_name("copy"), symlinks=True), "P2")
    assert list(recorded_ids(disk)) == ["P2"]
    if unplugged:
        disk.rename(tmp_path / "drawer")

    assert withdraw(study, "P2", "--skip-backup")["unreachable"] == [disk / "P2"] * unplugged
    if unplugged:
        (tmp_path / "drawer").rename(disk)
        cli("check", study)

    assert (list(disk.iterdir()), (study / "raw.txt").exists()) == ([], False)
    assert sorted(path.name for path in (study / "data").iterdir()) == ["P1", "P3"]


@needs_links
def test_the_labs_file_is_kept_when_the_data_lies_on_another_disk(withdraw, study, tmp_path, monkeypatch):
    def across_disks(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    (study / "data").symlink_to((study / "data").rename(tmp_path / "disk"))
    (study / "data/P2/consent.pdf").write_text("signed")
    monkeypatch.setattr("os.rename", across_disks)

    withdraw(study, "P2")

    assert contents(study / "kept") == {"P2-1/consent.pdf": b"signed"}
    assert sorted(path.name for path in (tmp_path / "disk").iterdir()) == ["P1", "P3"]


def test_the_id_of_someone_who_withdrew_is_not_offered_again(withdraw, study):
    roster.enrol(load_study(study), "P4")
    withdraw(study, "P4")
    assert roster.next_id(study) == "P5"


def test_a_study_from_another_computer_says_where_its_original_may_still_be(succeed, study, end_check):
    save_study(study, {"backup": "../drive"})
    end_check(study, "P2")
    assert "came from" not in succeed("withdraw", study, "P1", "--yes")
    here = study.rename(study.with_name("analysis"))
    said = succeed("withdraw", here, "P2", "--yes")
    assert all(words in said for words in (f"came from {study}", "withdraw there too"))
