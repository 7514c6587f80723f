"""A stale hit is a wrong number that looks right, so each way to go stale is tried here."""

import errno
import os
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from engagekit.analysis import session_cache
from engagekit.analysis.session_cache import map_cached, stamps, work_ahead
from engagekit.core.errors import InputError
from engagekit.core.folder import SESSIONS, alignment_path, cache_folder
from engagekit.core.journal import append_entry
from engagekit.sync import inputs, reading
from engagekit.sync.channels.corrections import Corrections
from engagekit.sync.inputs import find_sessions
from tests.support import recorded
from tests.support.edugage_raw import Cue, Video, write_session
from tests.support.handmade import eeg
from tests.support.recorded import at, write_roster

QUESTION = {"id": "rating", "text": "How hard?", "kind": "scale", "levels": 5}
record = partial(recorded.record, videos=["tides"], probe_question=QUESTION)
worked = []
_real_code = stamps._code


def videos(session):
    worked.append(session.name)
    return [part.info.videos for part in reading.read_parts(session)]


def problems(session, more=""):
    worked.append(session.name)
    [part] = reading.read_parts(session)
    part.problems.append(more)
    return part.problems


def run(study, function=videos, corrections=Corrections(), jobs=1):  # noqa: B008
    """Whose sessions had to be worked on, the outcomes, and the failures."""
    worked.clear()
    failures = []
    found = map_cached(function, find_sessions([study], corrections), failures, jobs)
    outcomes = {session.name: outcome for session, outcome in found}
    return [name.partition("/")[0] for name in worked], outcomes, failures


def entries():
    return sorted(cache_folder(SESSIONS).glob("*/*"))


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    for name in ("XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "cache"))
    monkeypatch.setattr(stamps, "_code", lambda search: "the code")


@pytest.fixture
def study(tmp_path):
    """P2 and P3 have been worked on."""
    for person in ("P2", "P3"):
        record(tmp_path / "study", person)
    write_roster(tmp_path / "study", ["P2", "P3"])
    assert run(tmp_path / "study")[0] == ["P2", "P3"]
    return tmp_path / "study"


def test_a_second_run_does_no_work_starts_no_process_and_leaves_the_study_alone(study, monkeypatch):
    monkeypatch.setattr(inputs, "_attempt_in_parallel", lambda *_: pytest.fail("It started processes."))
    monkeypatch.chdir(study.parent)
    assert run(Path("study"), jobs=2) == ([], {"P2/1": [("tides",)], "P3/1": [("tides",)]}, [])
    assert {path.suffix for path in study.rglob("*.*")} == {".toml", ".csv", ".xdf", ".jsonl"}


def test_one_more_participant_costs_one_participant(study):
    record(study, "P4")
    write_roster(study, ["P2", "P3", "P4"], waiting=["P5"])
    assert run(study)[0] == ["P4"]


def _one_sample_differs(study):
    """With the same size and date."""
    path = study / "data/P3/1/part-001.xdf"
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


OF_ONE = {
    "a sample": _one_sample_differs,
    "another part": lambda study: record(study, "P3", part=2),
    "the journal": lambda study: append_entry(study / "data/P3/1/journal.jsonl", 1, at(9, "note", text="Hi")),
    "the journal is lost": lambda study: (study / "data/P3/1/journal.jsonl").unlink(),
    "a saved alignment": lambda study: alignment_path(study / "data/P3/1/part-001.xdf").write_text("\n"),
    "the study as run": lambda study: (study / "data/P3/1/study-as-run.toml").write_text("# kept"),
    "a dropout": lambda study: write_roster(study, ["P2", "P3"], dropouts=["P3"]),
    "a slot": lambda study: write_roster(study, ["P2", "P9", "P3"]),
}


@pytest.mark.parametrize("change", OF_ONE)
def test_a_change_to_one_session_costs_that_one(study, change):
    OF_ONE[change](study)
    assert run(study)[0] == ["P3"]
    assert run(study)[0] == []


def test_a_large_file_goes_by_its_date(tmp_path):
    path = record(tmp_path / "long", "P1", streams=[eeg(seconds=120)])
    assert path.stat().st_size > 2**20
    assert run(tmp_path / "long")[0] == ["P1"]
    assert run(tmp_path / "long")[0] == []
    os.utime(path, (1e9, 1e9))
    assert run(tmp_path / "long")[0] == ["P1"]
    shutil.copy2(shutil.copy2(path, tmp_path / "backup"), path)
    assert run(tmp_path / "long")[0] == ["P1"]


def test_the_study_file_corrections_arguments_and_code_cost_everyone(study, monkeypatch):
    everyone = ["P2", "P3"]
    (study / "study.toml").write_text('shifts = ["muse_eeg=0.1"]')
    assert run(study)[0] == everyone
    assert run(study, corrections=Corrections.given(shift="muse_eeg=0.2"))[0] == everyone
    for word in ("one", "another"):
        assert run(study, partial(problems, more=word))[1]["P2/1"][-1] == word
    assert run(study)[0] == []
    monkeypatch.setattr(stamps, "_code", lambda search: "newer code")
    assert run(study)[0] == everyone


def test_code_is_known_by_its_source_its_libraries_and_a_change_under_the_running_program(
    tmp_path, monkeypatch
):
    installed = stamps._installed.__wrapped__
    monkeypatch.setattr(stamps, "code_digest", lambda: "one source")
    monkeypatch.syspath_prepend(tmp_path)
    first = installed()
    assert installed() == first
    (tmp_path / "scipy-99.0.dist-info").mkdir()
    assert (second := installed()) != first
    monkeypatch.setattr(stamps, "code_digest", lambda: "another source")
    assert installed() not in (first, second)

    monkeypatch.setattr(stamps, "_installed", installed)
    monkeypatch.setattr(stamps.engagekit, "__file__", str(source := tmp_path / "__init__.py"))
    source.touch()
    upgraded = _real_code.__wrapped__("")
    os.utime(source, (1e9, 1e9))
    assert _real_code.__wrapped__("") != upgraded


def test_an_earlier_participant_with_another_file_renames_everyone_elses_video(tmp_path):
    def seeing(person, content):
        file = {"size_bytes": 9, "sampled_sha256": content * 64}
        record(tmp_path / "study", person, stimuli={"tides": file})

    seeing("P2", "a")
    assert run(tmp_path / "study")[1] == {"P2/1": [("tides",)]}
    seeing("P3", "b")
    assert run(tmp_path / "study")[:2] == (["P3"], {"P2/1": [("tides",)], "P3/1": [("tides_v2",)]})
    seeing("P1", "b")  # copied in from another computer
    assert run(tmp_path / "study")[1] == {"P1/1": [("tides",)], "P2/1": [("tides_v2",)], "P3/1": [("tides",)]}


def test_a_file_that_the_study_names_counts_where_sessions_take_their_wording_from_it(study):
    record(study, "P4", probe_question=None)
    (study / "study.toml").write_text('version = 2\n[[questionnaires]]\nid = "mood"\nfile = "mood.toml"')
    for wording, who in {"How are you?": ["P2", "P3", "P4"], "How were you?": ["P4"]}.items():
        (study / "mood.toml").write_text(f'[[items]]\ntext = "{wording}"\nlevels = 5')
        assert run(study)[0] == who


def test_an_edugage_session_follows_its_own_files(tmp_path):
    folder = tmp_path / "EduGage"
    for person in (4, 5):
        write_session(folder, person, [Video("healthcare", 20, (Cue(10, "2"),))], devices=["band"])
    assert run(folder)[0] == ["P4", "P5"]
    assert run(folder)[0] == []
    next(path for path in folder.rglob("5_*.csv") if "log" not in path.name).unlink()
    assert run(folder)[0] == ["P5"]


def test_a_damaged_part_is_named_again_on_a_hit(study):
    record(study, "P3", part=2).write_bytes(b"not a recording")
    _, outcomes, failures = run(study)
    assert "part-002.xdf is empty or damaged" in failures[0]
    assert run(study) == ([], outcomes, failures)


def test_what_was_made_while_a_file_could_not_be_read_is_not_kept(study, monkeypatch):
    record(study, "P3", part=2)
    read = reading.read_xdf

    def in_use(path, *more):
        if path.name == "part-002.xdf":
            raise PermissionError(errno.EACCES, "Another program has it open", str(path))
        return read(path, *more)

    with monkeypatch.context() as patch:
        patch.setattr(reading, "read_xdf", in_use)
        assert len(run(study)[1]["P3/1"]) == 1
    who, outcomes, failures = run(study)
    assert (who, len(outcomes["P3/1"]), failures) == (["P3"], 2, [])


def still_recording(session):
    append_entry(session.parts[0].journals[0], 1, at(9, "note", text="Hi"))


def test_what_changed_during_the_work_is_not_kept(study):
    before = entries()
    run(study, still_recording)
    assert entries() == before


@pytest.mark.parametrize("damage", ["cut", "a flipped bit", "empty", "someone else's", "a bare pickle"])
def test_a_damaged_or_foreign_entry_is_a_miss(study, damage):
    one, other = entries()
    whole = one.read_bytes()
    one.write_bytes(
        {
            "cut": whole[:-5],
            "a flipped bit": whole.replace(b"tides", b"tidds"),
            "empty": b"",
            "someone else's": other.read_bytes(),
            "a bare pickle": pickle.dumps((["wrong"], [])),
        }[damage]
    )
    who, outcomes, _ = run(study)
    assert (len(who), list(outcomes.values())) == (1, [[("tides",)]] * 2)
    assert run(study)[0] == []


def test_a_cache_that_cannot_be_written_costs_only_time(study, monkeypatch):
    shutil.rmtree(cache_folder(SESSIONS))

    def full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        worked.clear()
        work_ahead([videos, problems], find_sessions([study]), 1)
        assert worked == ["P2/1"] * 2
        assert run(study)[:2] == (["P2", "P3"], {"P2/1": [("tides",)], "P3/1": [("tides",)]})
    assert entries() == []
    shutil.rmtree(cache_folder(SESSIONS))
    cache_folder(SESSIONS).write_text("a file in the folder's place")
    assert run(study)[0] == ["P2", "P3"]


def test_runs_at_the_same_time_agree(study):
    shutil.rmtree(cache_folder(SESSIONS))
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda _: run(study)[1], range(8)))
    assert outcomes == [{"P2/1": [("tides",)], "P3/1": [("tides",)]}] * 8
    assert len(entries()) == 2


def test_entries_do_not_pile_up(study, tmp_path):
    (study / "study.toml").write_text("# changed")
    run(study)
    assert len(entries()) == 2
    shutil.rmtree(study / "data/P3")  # as a withdrawal on another computer leaves it
    run(study)
    [unused] = entries()
    os.utime(unused, (time.time() - 31 * 86400,) * 2)
    run(record(tmp_path / "other", "P7").parent)
    assert len(entries()) == 1
    assert not unused.parent.exists()


def test_several_kinds_of_work_share_one_reading_and_do_not_see_each_other(study, monkeypatch):
    read, opened = reading.read_xdf, []
    monkeypatch.setattr(reading, "read_xdf", lambda path, *more: opened.append(path) or read(path, *more))
    kinds = [videos, partial(problems, more="one"), partial(problems, more="another")]
    work_ahead(kinds, find_sessions([study]), 1)
    assert len(opened) == 2
    who, outcomes, _ = run(study, kinds[2])
    assert who == []
    assert "another" in outcomes["P2/1"]
    assert "one" not in outcomes["P2/1"]


def test_if_no_session_can_be_read_that_is_an_error_each_time(study):
    for path in study.glob("data/*/1/*.xdf"):
        path.write_bytes(b"not a recording")
    for _ in range(2):
        with pytest.raises(InputError, match="empty or damaged"):
            run(study)


def test_a_function_without_a_name_of_its_own_is_refused(study):
    with pytest.raises(TypeError, match="module's own"):
        list(session_cache.map_cached(lambda session: 1, find_sessions([study]), []))
