"""``--signal`` and ``--shift``, on the command line and in the study file."""

import subprocess
import sys

import numpy as np
import pytest

import engagekit
from engagekit.acquisition.replay import Replay
from engagekit.cli import terminal
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.probes.data.review import load_review
from engagekit.sync.channels import corrected_live, describe_streams
from engagekit.sync.channels.corrections import Corrections
from tests.support import handmade
from tests.support.bridges import START_S, Outlet, brain, noise, record
from tests.support.labrecorder import header, marker


def kinds(recording, key):
    return " ".join(channel.kind for channel in recording[key].info.channels)


@pytest.mark.parametrize(
    ("name", "signals", "expected"),
    [
        ("Box", "Box=eeg:uV", "eeg eeg eeg eeg spare"),
        ("Box", "Box[1-2, 4]=EEG", "eeg eeg other eeg spare"),
        ("Box", ["Box[a,b [2]]=ecg:uV", "Box[aux]=eda:uS"], "ecg ecg other other eda"),
        ("Box", ["Box=eeg:uV", "Box[C]=spare"], "eeg eeg spare eeg spare"),
        ("Box", "Box/Data[d]=respiration", "other other other respiration spare"),
        ("Box 0A1B", "Box *[1]=ppg", "ppg other other other spare"),
        ("Box [1]", "Box [1]=ppg", "ppg ppg ppg ppg spare"),
        ("a=b: [c]", "a=b: [c][3-4]=ppg", "other other ppg ppg spare"),
    ],
)
def test_channels_are_named_by_label_number_or_range(tmp_path, name, signals, expected):
    path = record(tmp_path / "in.xdf", Outlet(name, "Data", 256, brain(256, 5, 2), "a,b [2],c,d,AUX"))
    assert kinds(engagekit.read_recording(path, signal=signals), name) == expected


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("--signal", "Box", "needs a stream, '=' and a kind"),
        ("--signal", "=eeg", "needs a stream, '=' and a kind"),
        ("--signal", "Box=eegg", "Did you mean 'eeg'?"),
        ("--signal", "Box=eeg:kg", "which eeg cannot be converted from"),
        ("--signal", "Box[0]=eeg", "Count from 1"),
        ("--signal", "Box[2-9]=eeg", "has 3 channels"),
        ("--signal", "Box[Czz]=eeg", "Did you mean 'Cz'?"),
        ("--signal", "M=eeg", "holds markers"),
        ("--shift", "Box=soon", "the seconds to add"),
        ("--shift", "Box=inf", "the seconds to add"),
        (
            "--signal",
            "Bax[1]=eeg",
            "names no stream of this recording, and was not applied. Did you mean 'Box'?",
        ),
        ("--shift", "Bax=1", "names no stream"),
    ],
)
def test_a_mistake_is_named(cli, tmp_path, option, text, message):
    cues = header(2, "M", 1, 0, "string", "Markers") + marker(2, START_S, "go")
    path = record(tmp_path / "in.xdf", Outlet("Box", "Data", 256, brain(256, 3, 2), "Fz,Cz,Pz"), extra=cues)
    done = cli("inspect", path, option, text)
    assert message in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(("kind", "rate_hz"), [("Data", 250), ("EEG", 500), ("Data", 500)])
def test_eight_eeg_channels_among_seventeen(cli, tmp_path, kind, rate_hz):
    values = np.hstack([7e5 + brain(rate_hz, 8), noise(rate_hz, 9, sd=0.01)])
    path = record(tmp_path / "in.xdf", Outlet("data", kind, rate_hz, values))
    options = "--unlabelled", "--seconds", 10, "--signal", "data[1-8]=eeg:uV"
    assert cli("windows", path, *options, "-o", tmp_path / "w.h5").returncode == 0
    windows = engagekit.open_windows(tmp_path / "w.h5")
    [name] = [name for name, signal in windows.signals.items() if signal.modality.kind == "eeg"]
    assert windows[name].shape == (1, 8, 10 * rate_hz)
    assert engagekit.feature_table(windows)[f"{name}_log_alpha"][0] == pytest.approx(1.70, abs=0.03)


@pytest.mark.parametrize("signal", [None, "data[1-8]=eeg:uV"])
def test_the_shared_erp_file_has_eight_eeg_channels(shared, signal):
    raw = engagekit.to_mne(
        engagekit.read_recording(shared("data/cases/erp-and-blocks/in.xdf"), signal=signal)
    )
    assert raw.get_channel_types() == ["eeg"] * 8


def test_shifting_a_signal_or_its_markers_moves_the_window(cli, tmp_path):
    ramp = np.arange(1200)[:, None] / 100  # its value is its time
    cues = header(2, "M", 1, 0, "string", "Markers") + marker(2, START_S + 8, "go")
    path = record(tmp_path / "in.xdf", Outlet("belt", "Data", 100, ramp), extra=cues)
    for shift, first in [("belt=0", 6), ("belt=1,5", 4.5), ("M=-0.25s", 5.75)]:
        options = "--markers", "M", "--seconds", 2, "--shift", shift, "--force"
        assert cli("windows", path, *options, "-o", tmp_path / "w.h5").returncode == 0
        assert engagekit.open_windows(tmp_path / "w.h5")["belt"][0, 0, 0] == pytest.approx(first, abs=1e-3)


def test_a_shift_takes_spoiled_stretches_and_events_with_it(tmp_path):
    stream = handmade.eeg(seconds=2)
    stream.spoiled_s = [(1.0, 2.0)]
    recording = Recording([stream])
    describe_streams(recording, Corrections.given(shift={"muse_eeg": 10}))
    assert recording["muse_eeg"].spoiled_s == [(11.0, 12.0)]
    path = handmade.save(handmade.recording([handmade.eeg(seconds=2)]), tmp_path / "in.xdf")
    assert engagekit.read_recording(path, shift="engagekit_events=3").events[0].time_s == handmade.START_S + 3


def test_the_studys_corrections_apply_and_the_command_line_wins(tmp_path):
    outlet = Outlet("Box", "Data", 256, brain(256, 2, 2) / 1e3)
    path = record(tmp_path / "data" / "P1" / "1" / "lab.xdf", outlet)
    study = tmp_path / "study.toml"
    study.write_text('signals = ["Box=eeg:mV"]\nshifts = ["Box=2"]\n', encoding="utf-8")
    for recording in (engagekit.read_recording(path), load_review(path).recording):
        assert recording["Box"].values.std() == pytest.approx(8.1, rel=0.05)
        assert recording["Box"].times_s[0] == pytest.approx(START_S + 2)
    recording = engagekit.read_recording(path, signal="Box[2]=spare", shift={"Box": -1})
    assert (kinds(recording, "Box"), recording["Box"].times_s[0]) == ("eeg spare", pytest.approx(START_S - 1))

    for text, problem in [
        ('signals = ["Box[3]=eeg"]', "was not applied"),
        ("shifts = 2", "list of texts"),
        ("[", "could not be read"),
    ]:
        study.write_text(text, encoding="utf-8")
        assert any(problem in one and "study.toml" in one for one in engagekit.read_recording(path).problems)


def test_live_samples_get_the_same_corrections_once():
    corrections = Corrections.given(["Box=eeg:mV", "Box[7]=ecg"], "Box=2")
    live = Stream(
        StreamInfo("Box", "Data", (Channel("a"),), 256), np.arange(512) / 256, brain(256, 1, 2) / 1e3
    )
    twice = corrected_live(corrected_live(live, corrections), corrections)
    assert (twice.times_s[0], twice.values.std()) == (2, pytest.approx(8.1, rel=0.05))


def test_checking_a_study_file_loads_no_large_library():
    code = "import sys, engagekit.sync.channels.corrections; print({'scipy', 'pandas'} & set(sys.modules))"
    assert (
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.strip()
        == "set()"
    )


def test_replay_plays_the_corrected_recording(cli, tmp_path, monkeypatch):
    played = []

    def replay(recording, *settings):
        played.append(recording["Box"])
        return Replay(recording, *settings)

    monkeypatch.setattr(terminal, "Replay", replay)
    path = record(tmp_path / "in.xdf", Outlet("Box", "Data", 256, brain(256, 2, 2) / 1000))
    options = "--signal", "Box=eeg:mV", "--shift", "Box=-7"
    done = cli("replay", path, "--headless", "--lsl", "off", "--speed", 100, *options)
    assert done.returncode == 0, done.stderr
    assert played[0].times_s[0] == START_S - 7
    np.testing.assert_allclose(played[0].values, brain(256, 2, 2), atol=1e-4)
