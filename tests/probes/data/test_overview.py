"""Who is done, and which sensor is failing for whom."""

import pytest

import engagekit
from engagekit.core import catalog
from tests.support.designs import reading_study, simulated
from tests.support.handmade import eeg, gaze, stream, wave
from tests.support.recorded import record, write_roster


def test_each_person_has_their_state_and_the_share_of_each_sensor_with_its_reason(tmp_path):
    def worn(headband):
        return [headband, gaze("beam_gaze")]

    flat_later = stream("muse_eeg", catalog.EEG, 256, lambda t: wave(t) * (t < 5075), kind="EEG")
    record(tmp_path, "P1", streams=worn(eeg()))
    record(tmp_path, "P2", streams=worn(flat_later))
    record(tmp_path, "P3", streams=worn(eeg(gaps=[(20, 70)])))
    record(tmp_path, "P4", streams=[eeg()])
    record(tmp_path, "P5").write_bytes(b"not a recording")
    write_roster(tmp_path, ["P1", "P2", "P3", "P4", "P5"], dropouts=["P4"], waiting=["P6"])

    overview = engagekit.study_overview(tmp_path)
    whole, flat, gapped, bare, damaged, waiting = overview.people

    assert overview.sensors == ("muse_eeg", "beam_gaze")
    shares = [
        (person.sensors["muse_eeg"].share, person.sensors["muse_eeg"].reason) for person in (flat, gapped)
    ]
    assert shares == [
        (pytest.approx(0.75, abs=0.1), "flat"),
        (pytest.approx(0.5, abs=0.1), "too little data"),
    ]
    assert [person.sensors["muse_eeg"].tone for person in (whole, flat, gapped)] == ["good", "fair", "poor"]
    assert (bare.sensors["beam_gaze"].share, bare.sensors["beam_gaze"].reason) == (0, "not recorded")
    assert (whole.state, whole.sessions_done, whole.probes_answered, whole.probes_asked) == (
        "finished",
        1,
        2,
        2,
    )
    assert (bare.dropout, damaged.sensors, waiting.state, waiting.sessions_done) == (True, {}, "new", 0)
    assert [failure[:5] for failure in overview.failures] == ["P5/1:"]


def test_a_study_with_groups_and_two_sessions(tmp_path):
    study = simulated(reading_study, tmp_path)
    (study / "data/P2/2").rename(tmp_path / "not yet")
    first, second = engagekit.study_overview(study).people

    assert {first.conditions["arm"], second.conditions["arm"]} == {"live", "control"}
    assert [(one.state, one.sessions_done, one.sessions_due) for one in (first, second)] == [
        ("finished", 2, 2),
        ("returning", 1, 2),
    ]
    assert first.probes_answered >= 4  # those of the first session


def test_a_study_that_has_not_begun_has_no_failures_but_one_that_lost_its_data_has(tmp_path):
    (tmp_path / "study.toml").touch()
    write_roster(tmp_path, [], waiting=["P1"])
    assert engagekit.study_overview(tmp_path).failures == ()
    write_roster(tmp_path, ["P1"])
    assert "P1 has started" in engagekit.study_overview(tmp_path).failures[0]
