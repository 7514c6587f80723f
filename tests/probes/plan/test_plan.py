import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.core.errors import InputError
from engagekit.probes.plan.audio import find_pauses, listen
from engagekit.probes.plan.choose import Hints, choose_probes
from engagekit.probes.plan.lecture import analyse, plan_probes
from engagekit.probes.plan.lists import read_probe_list
from engagekit.probes.plan.subtitles import sentence_ends
from tests.support import speech

SRT = """1
00:00:01,000 --> 00:00:03,000
As shown by Dr.

2
00:00:03,000 --> 00:00:07,000
<i>Ng, it melts.</i>

3
00:00:08,000 --> 00:00:10,000
And then...

4
00:00:10,000 --> 00:00:18,500
"Does it grow?"
"""


@pytest.fixture(scope="module")
def lecture():
    if not shutil.which("espeak-ng"):
        pytest.skip("generating speech needs espeak-ng")
    return speech.speech(300, seed=7)


@pytest.mark.parametrize("condition", ["clean", "noise", "music", "quiet"])
def test_probes_fall_between_sentences(lecture, tmp_path, condition):
    voice, gaps = lecture
    heard = {
        "clean": lambda: voice,
        "noise": lambda: speech.mixed(voice, speech.noise(len(voice)), 10),
        "music": lambda: speech.mixed(voice, speech.music(len(voice)), 10),
        "quiet": lambda: voice / 100,
    }[condition]()
    sound = listen(speech.write_sound(tmp_path / "a.wav", heard), 300)

    stops = choose_probes(Hints(300, find_pauses(sound.change)), 60, 44)

    assert [stop.time_s for stop in stops[:4]] == pytest.approx([60, 120, 180, 240], abs=15)
    assert speech.in_gaps([stop.time_s for stop in stops], gaps).all()


def test_pauses_are_on_the_videos_time_line_when_the_sound_starts_late(lecture, tmp_path):
    voice, gaps = lecture
    video = speech.write_video(tmp_path / "a.mkv", 33, voice[: 30 * speech.RATE_HZ], audio_from_s=3)

    pauses = analyse(video).hints.pauses_s

    for gap in gaps[gaps[:, 1] < 29] + 3:
        assert pauses[np.abs(pauses - gap).sum(axis=1).argmin()] == pytest.approx(gap, abs=0.2)


@pytest.mark.parametrize(
    "sound", [None, np.zeros, lambda count: speech.noise(count) / 10], ids=["none", "silent", "hiss"]
)
def test_without_speech_probes_come_just_before_slide_changes(cli, tmp_path, sound):
    slides_s = [3, 11.2, 13.6, 19, 33]
    video = speech.write_video(tmp_path / "a.mp4", 36, sound and sound(36 * speech.RATE_HZ), slides_s)

    plan = json.loads(cli("plan", video, "--every", 10, "--window", 6, "--json").stdout)

    assert plan["reasons"][:2] == ["slide change"] * 2
    assert plan["probes_s"][:2] == pytest.approx([10.9, 18.7], abs=0.3)
    assert analyse(video).hints.slides_s == pytest.approx(np.array(slides_s) - 0.4, abs=0.41)
    assert plan["notes"]


def test_an_animation_is_not_a_run_of_slide_changes(tmp_path):
    video = speech.write_video(tmp_path / "a.mp4", 20, slides_s=[4.2, 5.8, 7.4, 9, 10.6, 12.2, 17])

    assert analyse(video).hints.slides_s == pytest.approx([4, 12, 16.8], abs=0.21)


def test_subtitles_beside_the_video_are_used_and_a_bare_video_gets_even_probes(tmp_path):
    video = speech.write_video(tmp_path / "a [1].mp4", 21)
    assert plan_probes(video, 9, 5).probes_s == [9, 18]
    assert "never closer than one window" in plan_probes(video, 2, 5).notes[-1]
    assert "too short" in plan_probes(video).notes[-1]

    (tmp_path / "a [1].en.SRT").write_text(SRT, encoding="utf-8")

    assert plan_probes(video, 9, 5).probes_s == [7.3, 18.8]
    with pytest.raises(InputError, match="1 s or more"):
        plan_probes(video, 0)


@pytest.mark.parametrize(
    "content",
    [
        SRT.encode(),
        SRT.replace("\n", "\r\n").encode("utf-8-sig"),
        SRT.replace("melts", "fondé").encode("cp1252"),
        ("WEBVTT\n\n" + SRT.replace(",0", ".0").replace(",5", ".5").replace("00:00:", "00:")).encode(),
    ],
    ids=["srt", "windows", "cp1252", "vtt"],
)
def test_sentence_ends_skip_titles_and_trailing_dots(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)

    assert sentence_ends(tmp_path / "a.txt") == [7.3, 18.8]


def test_the_names_of_cues_in_real_subtitles_are_not_their_text(shared):
    ends_s = sentence_ends(shared("data/reference/speech/printing.vtt"))

    assert len(ends_s) == 12
    assert ends_s[:2] == pytest.approx([11.955 + 0.2, 36.071 + 0.2])


def test_unreadable_subtitles_are_refused(tmp_path):
    (tmp_path / "a.srt").write_bytes(SRT.encode("utf-16"))

    with pytest.raises(InputError, match="UTF-8"):
        sentence_ends(tmp_path / "a.srt")


@given(
    st.lists(st.tuples(st.floats(0.3, 40), st.floats(0.25, 5)), max_size=60),
    st.integers(10, 60),
    st.integers(0, 40),
)
def test_probes_are_never_closer_than_a_window_nor_past_the_end(talk_and_pause_s, window_s, extra_s):
    pauses = np.cumsum(talk_and_pause_s).reshape(-1, 2)

    times_s = [stop.time_s for stop in choose_probes(Hints(400, pauses), window_s + extra_s, window_s)]

    assert len(times_s) >= 400 / (window_s + extra_s) / 2 - 1
    assert np.diff([0, *times_s]).min() >= window_s
    assert times_s[-1] < 400


def test_the_best_pause_gives_way_when_it_would_crowd_the_next():
    pauses = np.array([[55, 55.8], [72, 73], [108, 109.2]])

    assert [stop.time_s for stop in choose_probes(Hints(130, pauses), 60, 44)] == [55.4, 108.4]


@pytest.mark.parametrize(
    "text",
    [
        "57\n116.5\n",
        "57\r\n\r\n116,5\r\n",
        "0:57, 1:56.5",
        "video,time\nice.,5.7E+01\n\uff49ce,116.5\n",
        '{"probes_s": [116.5, 57]}',
        "Probe;Time (s)\n1;57\n2;116,5\n;\n",
        "Cues of the pilot\nVideo,Cue\nother,30\nICE,00:57\n,1:56.5\n",
    ],
)
def test_probe_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode("utf-8-sig"))

    assert read_probe_list(tmp_path / "a.csv", "ice") == [57, 116.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1;57\n2;116\n", "no header"),
        ("", "no times"),
        ("57\n1,176\n", "decimals or thousands"),
        ("time\n-3\n", "not a time"),
        ("{}", "JSON"),
        ("video,time\nicy,3\n", "'icy'"),
    ],
)
def test_unclear_probe_lists_are_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")

    with pytest.raises(InputError, match=message):
        read_probe_list(tmp_path / "a.csv", "ice")
