"""Every command that reads a study accounts for everyone in its roster and every part in a journal."""

import json
import os
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import engagekit
from engagekit.acquisition.recording.files import RecordingFiles, event_chunk
from engagekit.core.errors import InputError
from engagekit.core.journal import append_entry
from engagekit.core.recording import Recording
from engagekit.core.renames import Correction, add_correction
from engagekit.core.streams import Chunk
from engagekit.core.xdf import repair_xdf
from engagekit.probes.study import roster
from engagekit.probes.study.file import load_study
from engagekit.sync.inputs import find_sessions
from tests.support.bids import tsv
from tests.support.designs import simulated, task_study
from tests.support.handmade import START_S, eeg, save
from tests.support.outside import Page
from tests.support.recorded import at, note_rescue, record, write_roster


def link(path, target):
    try:
        path.symlink_to(target, target_is_directory=True)
    except OSError:
        pytest.skip("this user may not make links")


def move_and_link(path, target):
    link(path, path.rename(target))


def cut(inputs, tmp_path):
    written = engagekit.write_windows(inputs, tmp_path / "w.h5", force=True)
    return written, Counter(written.windows.columns["participant"]), " ".join(written.notes)


@pytest.fixture
def study(tmp_path):
    for person in ("P1", "P2"):
        record(tmp_path / "study", person)
    write_roster(tmp_path / "study", ["P1", "P2"])
    return tmp_path / "study"


@pytest.mark.parametrize("lost", ["1", "2"])
def test_a_lost_session_before_the_last_is_named(tmp_path, lost):
    day = {"id": "day", "repeat": 3}
    blocks = [{"id": "all", "steps": ["n0", "n2"]}]
    study = simulated(task_study, tmp_path, participants=1, sessions=[day], blocks=blocks)
    assert not find_sessions([study]).failures
    shutil.rmtree(study / "data/P1" / lost)
    sessions = find_sessions([study])
    assert (len(sessions), len(sessions.failures)) == (2, 1)
    assert f"data/P1/{lost} holds no recording" in sessions.failures[0]


WINDOWS = {"P1": 2, "P2": 2, "P4": 2, "P5": 2, "P6": 4, "P7": 2, "P8": 2, "P20": 2}
FAILED = ["P3/1", "P4/1", "P5/1", "P10"]


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """All at once. P1 dropped out, P7 stopped early, and P11 has not come yet."""
    top = tmp_path_factory.mktemp("troubled")
    data = (study := top / "study") / "data"
    for person in ("P1", "P2", "P3", "P8", "P9"):
        record(study, person)
    for person in ("P4", "P5", "P6"):
        record(study, person, ended=None)
        record(study, person, 2)
    record(study, "P7", ended="stopped")
    shutil.copytree(data / "P1", data / "P1 - Copy")
    (data / "P2").rename(data / "P99")
    (data / "P3/1/part-001.xdf").unlink()
    (data / "P4/1/part-002.xdf").unlink()
    (data / "P5/1/part-001.xdf").write_bytes(bytes(5000))
    rescued = shutil.copytree(data / "P8/1", top / "rescued", ignore=shutil.ignore_patterns("*.jsonl"))
    os.truncate(data / "P8/1/part-001.xdf", 9000)
    note_rescue(study, "P8", rescued)
    add_correction(data / "P9/1", Correction("P9", "P20", "2026-06-01T00:00:00+00:00"))
    (data / "P9").rename(data / "P20")
    write_roster(study, [*WINDOWS, "P3", "P10"], dropouts=["P1"], waiting=["P11"])
    return study


def assert_accounted(failures, said):
    assert sorted(failure.split()[0].rstrip(":") for failure in failures) == sorted(FAILED)
    assert "engagekit rename STUDY P2 P99" in said
    assert "data/P1 - Copy/1/part-001.xdf: the same recording as data/P1/1/part-001.xdf" in said
    assert "so the rescued" in said
    assert "stop cleanly" not in said


def test_windows_and_features(troubled, cli, tmp_path):
    done = cli("windows", troubled, "-o", tmp_path / "w.h5", "--json")
    told = json.loads(done.stdout)
    assert done.returncode == 1
    assert_accounted(told["failures"], " ".join(told["notes"]))
    assert "In roster.csv, but not yet recorded: P11." in told["notes"]
    assert "Not in roster.csv: data/P1 - Copy, data/P99." in told["notes"]
    windows = engagekit.open_windows(tmp_path / "w.h5")
    assert Counter(windows.columns["participant"]) == WINDOWS
    assert windows.present.all()
    assert cli("features", tmp_path / "w.h5", "-o", tmp_path / "f.csv").returncode == 0
    assert set(pd.read_csv(tmp_path / "f.csv").query("dropout").participant) == {"P1", "P7"}


def test_inspect(troubled, cli):
    done = cli("inspect", troubled, "--json")
    told = json.loads(done.stdout)
    assert done.returncode == 1
    assert_accounted(told["failures"], " ".join(told["problems"]))
    assert {one["participant"] for one in told["recordings"]} == set(WINDOWS)
    assert {(s["kind"], tuple(s["spoiled_s"])) for s in told["streams"]} == {("eeg", ()), ("markers", ())}


def test_report(troubled, cli, tmp_path):
    done = cli("report", troubled, "-o", tmp_path / "r.html", "--json")
    page = Page(tmp_path / "r.html")
    assert done.returncode == 1
    assert_accounted(json.loads(done.stdout)["failures"], page.text)
    assert all(words in page.text for words in ("P10 has started", "not yet recorded: P11"))
    assert [row for row in page.rows if len(row) == 3 and "dropout" in row[0]] == [
        ["P1 (dropout)", "2", "2"],
        ["P7 (dropout)", "2", "2"],
    ]


@pytest.mark.parametrize("format", ["bids", "edugage", "edugage-raw"])
def test_exports(troubled, cli, tmp_path, format):
    done = cli("export", troubled, "--format", format, "-o", tmp_path / "out", "--json")
    told = json.loads(done.stdout)
    assert done.returncode == 1
    assert_accounted(told["failures"], " ".join(told["notes"]))
    exported = {*WINDOWS, "P3"} if format == "bids" else set(WINDOWS)  # P3's journal has their answers
    assert set(told["participants"]) == exported
    if format == "bids":
        assert {path.name for path in tmp_path.glob("out/sub-*")} == {f"sub-{name}" for name in exported}
        people = tsv(tmp_path / "out/participants.tsv")
        assert set(people.query("dropout").participant_id) == {"sub-P1", "sub-P7"}
    else:
        assert set(pd.read_csv(tmp_path / "out/participants.csv").query("dropout").participant) == {
            "P1",
            "P7",
        }
    assert "In roster.csv, but not yet recorded: P11." in told["notes"]


def test_a_failed_part_is_named_from_another_process_too(troubled, tmp_path):
    people = [troubled / "data/P5", troubled / "data/P6"]
    [failure] = engagekit.write_windows(people, tmp_path / "w.h5", jobs=2).failures
    assert "part-001.xdf is empty or damaged" in failure


def test_a_corrected_id_is_the_recordings_own(troubled):
    recording = engagekit.read_recording(troubled / "data/P20/1/part-001.xdf")
    assert {recording.participant, recording.info.participant, recording.session_info["participant"]} == {
        "P20"
    }


@pytest.mark.parametrize("linked", ["data", "data/P2", "data/P2/1"])
def test_links_are_followed(study, tmp_path, linked):
    write_roster(study, ["P1", "P2"], dropouts=["P2"])
    move_and_link(study / linked, tmp_path / "other disk")
    written, people, notes = cut(study, tmp_path)
    assert (people, written.failures, notes) == ({"P1": 2, "P2": 2}, [], "")
    assert written.windows.columns["dropout"].tolist() == [False, False, True, True]


@pytest.mark.parametrize("target", ["gone", "study/data/P3", "study/data", "."])
def test_a_link_that_leads_nowhere_or_round_is_named(study, tmp_path, target):
    link(study / "data/P3", tmp_path / target)
    written, people, _ = cut(study, tmp_path)
    assert people == {"P1": 2, "P2": 2}
    assert ["P3 is a link" in failure for failure in written.failures] == [True]


COPIES = {
    "another id": lambda data: shutil.copytree(data / "P2", data / "P0"),
    "another session": lambda data: shutil.copytree(data / "P2/1", data / "P2/2"),
    "a file": lambda data: shutil.copy(data / "P2/1/part-001.xdf", data / "P2/1/part-001 - Copy.xdf"),
    "another part": lambda data: shutil.copy(data / "P2/1/part-001.xdf", data / "P2/1/part-002.xdf"),
    "in another's folder": lambda data: shutil.copy(data / "P2/1/part-001.xdf", data / "P1/1/mine.xdf"),
    "a repair": lambda data: repair_xdf(data / "P2/1/part-001.xdf", data / "P2/1/fixed.xdf"),
    "one device decoded": lambda data: save(Recording([eeg(seconds=25)]), data / "P2/1/muse.xdf"),
    "decoded further up": lambda data: save(Recording([eeg(seconds=25)]), data / "muse.xdf"),
    "decoded at the top": lambda data: save(Recording([eeg(seconds=25)]), data.parent / "muse.xdf"),
    "a link": lambda data: link(data / "P0", data / "P2"),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_counts_once_and_is_named(study, tmp_path, copy):
    COPIES[copy](study / "data")
    written, people, notes = cut(study, tmp_path)
    assert (people, written.failures) == ({"P1": 2, "P2": 2}, [])
    assert "counts once" in notes or "muse.xdf is not a part" in notes
    assert "rename" not in notes


def test_a_copy_stands_in_for_a_damaged_original(study, tmp_path):
    shutil.copytree(study / "data/P2", study / "data/P2 - Copy")
    (study / "data/P2/1/part-001.xdf").write_bytes(bytes(5000))
    written, people, notes = cut(study, tmp_path)
    assert (people, written.failures, written.windows.present.all()) == ({"P1": 2, "P2": 2}, [], True)
    assert "its copy data/P2 - Copy/1/part-001.xdf was read" in notes


def test_a_part_overwritten_with_anothers_is_missing_and_not_theirs_twice(study, tmp_path):
    shutil.copy(study / "data/P1/1/part-001.xdf", study / "data/P2/1/part-001.xdf")
    written, people, _ = cut(study, tmp_path)
    assert (people, [failure[:5] for failure in written.failures]) == ({"P1": 2}, ["P2/1:"])


def test_two_sittings_under_one_id_are_not_taken_for_one_person(study, tmp_path):
    (study / "data/P2").rename(study / "data/P3")
    record(study, "P2", day=9, answers="55")
    written, people, _ = cut(study, tmp_path)
    assert (people, written.windows.columns["rating"].tolist()) == ({"P1": 2, "P2": 2}, [2, 4, 5, 5])
    assert "engagekit rename STUDY P2 P3" in written.failures[0]

    (study / "data/P3/1").rename(study / "data/P2/2")
    written, *_ = cut(study, tmp_path)
    assert (written.windows.columns["session"].tolist()[2:], written.failures) == (["1", "1", "2", "2"], [])


def test_a_playlist_given_beforehand_is_no_start(tmp_path):
    study = tmp_path / "study"
    record(study, "P1")
    (study / "study.toml").write_text('videos = [{file = "tides.mp4", probes_s = [50]}]', encoding="utf-8")
    write_roster(study, ["P1", "P2", "P3"])
    roster.enrol(load_study(study), "P2")
    written, _, notes = cut(study, tmp_path)
    assert [failure[:14] for failure in written.failures] == ["P2 has started"]
    assert "not yet recorded: P3" in notes


def test_a_mistake_in_the_roster_costs_nobodys_windows(study, tmp_path):
    write_roster(study, ["P1", "P2", "p2"])
    written, people, _ = cut(study, tmp_path)
    assert (len(people), "lists p2 twice" in written.failures[0]) == (2, True)


def test_when_nobody_can_be_read_everyone_is_named(study, tmp_path):
    shutil.rmtree(study / "data")
    with pytest.raises(InputError, match=r"(?s)P1 has started.*P2 has started"):
        cut(study, tmp_path)


def test_a_crash_that_was_not_resumed_is_a_problem_and_a_dropout(study, tmp_path):
    record(study, "P3", ended=None)
    written, _, notes = cut(study, tmp_path)
    assert ("did not stop cleanly" in notes, written.failures) == (True, [])
    assert written.windows.columns["dropout"].tolist() == [False] * 4 + [True] * 2


def test_a_rescued_recording_that_is_out_of_reach_is_a_failure_until_it_is_brought_home(study, tmp_path):
    whole = (part := study / "data/P2/1/part-001.xdf").read_bytes()
    part.write_bytes(whole[: len(whole) // 2])
    note_rescue(study, "P2", tmp_path / "stick")
    [failure] = cut(study, tmp_path)[0].failures
    assert all(words in failure for words in ("P2/1", "stick", "out of reach"))
    part.write_bytes(whole)
    assert cut(study, tmp_path)[0].failures == []


def test_a_session_that_is_only_where_it_was_moved_to_is_read_from_there(study, tmp_path):
    moved = (study / "data/P2/1").rename(tmp_path / "stick")
    (moved / "journal.jsonl").rename(moved / "part-001.journal.jsonl")
    note_rescue(study, "P2", moved)
    written, people, _ = cut(study, tmp_path)
    assert (people, written.failures) == ({"P1": 2, "P2": 2}, [])


def test_a_recording_in_two_files_is_joined_with_no_sample_lost_or_repeated(study, tmp_path, monkeypatch):
    signal, folder = eeg(seconds=30), study / "data/P3/1"
    folder.mkdir(parents=True)
    files = RecordingFiles(folder / "part-001.xdf")
    start = at(0, "session_start", participant="P3", part=1, wall_time="2026-05-03T09:01:00+00:00")
    append_entry(folder / "journal.jsonl", 1, start)
    files.write(event_chunk(start))
    for third, rows in enumerate(np.array_split(np.arange(len(signal.times_s)), 3)):
        files.write(Chunk(signal.info, signal.times_s[rows], signal.values[rows]))
        files.flush()
        if third == 0:
            files.sync()
        elif third == 1:  # written but not confirmed, and then the disk is unplugged
            monkeypatch.setattr(
                "engagekit.acquisition.recording.resilient.ResilientFile._copy_confirmed", lambda *_: False
            )
            files.move(tmp_path / "stick")
    files.finish()
    files.close()
    note_rescue(study, "P3", tmp_path / "stick")
    recording = engagekit.read_recording(folder, refit=False)
    np.testing.assert_array_equal(recording["muse_eeg"].times_s, signal.times_s)
    assert ["was joined" in problem for problem in recording.problems] == [True]


def test_time_before_the_fitting_and_after_the_devices_came_off_is_no_gap(tmp_path):
    steps = [
        at(-60, "step_start", step="start_check"),
        at(1, "step_end", step="start_check"),
        at(24, "step_start", step="devices_off"),
        at(300, "step_end", step="devices_off"),
    ]
    streams = [eeg(start_s=START_S - 40, seconds=65, gaps=[(-30, -10), (12, 14.3)])]
    engagekit.write_report(record(tmp_path, "P1", more=steps, streams=streams), tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    row = page.rows[page.rows.index(next(row for row in page.rows if "Has data" in row)) + 1]
    assert (row[1] in {"89%", "90%"}, row[3], float(row[4])) == (True, "1", pytest.approx(2.3, abs=0.02))


def test_ids_are_in_one_order_whatever_their_case(tmp_path):
    for day, person in enumerate(["b2", "B10", "a1", "C3"], 1):
        record(tmp_path / "study", person, day=day)
    assert list(cut(tmp_path / "study", tmp_path)[1]) == ["a1", "b2", "B10", "C3"]


@pytest.mark.parametrize(("lost", "zeroed"), [(1, False), (2, True)])
def test_the_forms_of_a_lost_part_are_exported_from_the_journal(tmp_path, lost, zeroed):
    def forms(phase):
        quiz = at(2, "quiz", video="tides", phase=phase, score=1, out_of=1, answers={"q1": phase})
        return [at(1, "questionnaire", instrument=phase, answers={"sleep": 7}), quiz]

    study = tmp_path / "study"
    parts = [record(study, "P1", ended=None, more=forms("pre")), record(study, "P1", 2, more=forms("post"))]
    if zeroed:
        parts[lost - 1].write_bytes(bytes(5000))
    else:
        parts[lost - 1].unlink()
    exported = engagekit.export(study, tmp_path / "bids", "bids")
    assert len(exported.failures) == 1
    assert sorted(path.stem for path in exported.out.glob("phenotype/*.tsv")) == ["post", "pre"]
    assert len(list(exported.out.rglob("*task-quiz*.tsv"))) == 2


def test_a_study_beside_its_copy_misses_nobody(study, tmp_path):
    written, windows, _ = cut([study, shutil.copytree(study, tmp_path / "backup")], tmp_path)
    assert (windows, written.failures) == ({"P1": 2, "P2": 2}, [])


def test_a_folder_put_aside_within_the_data_is_told_how_to_leave(study, tmp_path):
    (study / "data/excluded").mkdir()
    (study / "data/P2").rename(study / "data/excluded/P2")
    _, windows, notes = cut(study, tmp_path)
    assert (windows["P2"], "move it out of data" in notes, "rename" in notes) == (2, True, False)


def test_what_a_newer_engagekit_wrote_is_refused_and_not_called_lost(study, cli, tmp_path):
    part, journal = study / "data/P1/1/part-001.xdf", study / "data/P2/1/journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b'"v": 1', b'"v": 9'))
    [failure] = cut(study, tmp_path)[0].failures
    assert "newer engagekit" in failure
    part.write_bytes(part.read_bytes().replace(b"<engagekit_format>1", b"<engagekit_format>9"))
    inspected = cli("inspect", part)
    assert (inspected.returncode, "newer engagekit" in inspected.stderr) == (2, True)


@pytest.mark.parametrize("harm", ["cut", "cut before a crash", "overwritten"])
def test_a_part_that_lost_samples_is_a_failure(study, cli, tmp_path, harm):
    part = record(study, "P3", ended=None if harm == "cut before a crash" else "finished")
    if harm == "cut before a crash":
        record(study, "P3", 2)
    whole = part.read_bytes()
    third = len(whole) // 3
    part.write_bytes(whole[:third] + (whole[2 * third :] if harm == "overwritten" else b""))
    done = cli("inspect", study, "--json")
    [failure] = json.loads(done.stdout)["failures"]
    assert done.returncode == 1
    assert all(words in failure for words in ("data/P3/1/part-001.xdf", "Restore it from the backup"))


@pytest.mark.parametrize("zeroed", [False, True])
def test_the_answers_of_a_session_without_any_xdf_come_from_its_journal(study, tmp_path, zeroed):
    form = at(1, "questionnaire", instrument="sleep", answers={"hours": 7})
    parts = [record(study, "P3", ended=None, answers="15", more=[form]), record(study, "P3", 2, answers="32")]
    for part in parts:
        part.write_bytes(bytes(5000)) if zeroed else part.unlink()
    written = engagekit.write_tables(study, tmp_path / "tables")
    probes = pd.read_csv(tmp_path / "tables/probes.csv").query("participant == 'P3'")
    assert (probes.rating.tolist(), probes.eeg_log_alpha.isna().all()) == ([1, 5, 3, 2], True)
    exported = engagekit.export(study, tmp_path / "bids", "bids")
    events = pd.concat(map(tsv, sorted(exported.out.glob("sub-P3/beh/*_events.tsv"))))
    assert events.rating.dropna().tolist() == [1, 5, 3, 2]
    assert tsv(exported.out / "phenotype/sleep.tsv").hours.dropna().tolist() == [7]
    assert len(written.failures) == len(exported.failures) == 2
