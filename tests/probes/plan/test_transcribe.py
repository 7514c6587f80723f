"""Planning from a transcript, with a stand-in for Whisper that has its faults. Journeys run the real one."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from engagekit.analysis.speech.heard import RATE_HZ, HeardWord
from engagekit.core import errors
from engagekit.probes.plan import transcribe
from engagekit.probes.plan.audio import ClipReader
from engagekit.probes.plan.clips import passage_of
from engagekit.probes.plan.lecture import analyse, plan_probes
from engagekit.probes.plan.transcribe import stored_transcript, transcript_path
from tests.support import speech

STORED = Path(__file__).parents[2] / "stored/transcript-format-1.json"
SECONDS = 150
ENDS_S = (41, 63, 107)
PAUSES_S = {**dict.fromkeys(ENDS_S, 0.4), 57: 1.4, 119: 1.4}
NO_PAUSES = np.empty((0, 2))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    count = SECONDS * speech.RATE_HZ
    sound = speech.noise(count) * (0.1 + 0.06 * np.sin(np.arange(count) / speech.RATE_HZ * 25))
    for start_s, length_s in PAUSES_S.items():
        sound[start_s * speech.RATE_HZ : round((start_s + length_s) * speech.RATE_HZ)] = 0
    sound[np.arange(count) / speech.RATE_HZ % 1 > 0.88] = 0  # between words
    return speech.write_video(tmp_path_factory.mktemp("lecture") / "a.mp4", SECONDS, sound, fps=1)


@pytest.fixture
def video(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(transcribe, "cache_folder", lambda name: tmp_path / name)
    return Path(shutil.copy(recorded, tmp_path))


@pytest.fixture
def clips(monkeypatch):
    """The start of each clip that is heard. The word of second 40 is "W40", and every clip ends in a stop."""
    starts_s, read = [], ClipReader.read

    def noted(reader, start_s, end_s, working):
        starts_s.append(start_s)
        return read(reader, start_s, end_s, working)

    def hear(samples, working):
        working()
        start_s = starts_s[-1]
        seconds = range(round(start_s), int(start_s + len(samples) / RATE_HZ))
        ends = [second + 1 in ENDS_S or second == seconds[-1] for second in seconds]
        return [
            HeardWord(f" W{second}" + "." * end, second + 0.55 - start_s, 0.9 * end)
            for second, end in zip(seconds, ends, strict=True)
        ]

    monkeypatch.setattr(ClipReader, "read", noted)
    monkeypatch.setattr(transcribe, "load_whisper", lambda *_: hear)
    return starts_s


def test_sentence_ends_win_and_the_far_reach_is_heard_only_where_none_is_near(video, clips):
    assert plan_probes(video, 60, 30).probes_s == pytest.approx([57.3, 119.3], abs=0.2)
    assert clips == []

    plan = plan_probes(video, 60, 30, transcribe=True)

    assert plan.probes_s == pytest.approx([63.15, 107.15], abs=0.15)
    assert [stop.sentence[-8:] for stop in plan.stops] == ["W61 W62.", "05 W106."]
    assert clips == pytest.approx([51, 113, 101], abs=3)
    assert plan_probes(video, 60, 30, transcribe=True) == plan
    assert len(clips) == 3
    plan_probes(video, 60, 30, transcribe="another/model")
    assert len(clips) == 6


def test_a_sentence_belongs_to_its_own_place_and_video(video, clips):
    plan_probes(video, 60, 30, transcribe=True)
    renamed = video.rename(video.with_name("b.mp4"))

    lecture = analyse(renamed).with_transcript(stored_transcript(renamed))

    said = [stop.sentence for stop in lecture.stops_at([20, 66, 79.9, 95])]
    assert said == ["", "W63 W64 W65 …", "", ""]
    assert stored_transcript(speech.write_video(video, 3)).passages == ()


def test_cancelling_keeps_what_was_heard(video, clips):
    def cancel(done, total, what):
        if len(clips) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        plan_probes(video, 60, 30, progress=cancel, transcribe=True)

    assert len(stored_transcript(video).passages) == 1


def test_a_clip_that_whisper_gives_up_on_is_tried_again(video, clips, monkeypatch):
    hear = transcribe.load_whisper()
    monkeypatch.setattr(
        transcribe, "load_whisper", lambda *_: lambda *clip: hear(*clip)[: 1 if len(clips) == 1 else None]
    )

    assert plan_probes(video, 60, 30, transcribe=True).probes_s[0] == pytest.approx(63.15, abs=0.15)


def test_a_few_words_for_a_long_sound_are_not_believed(video, clips, monkeypatch):
    invented = [HeardWord(" Thank", 5, 0), HeardWord(" you.", 5.5, 1)]
    monkeypatch.setattr(transcribe, "load_whisper", lambda *_: lambda *clip: invented)

    plan = plan_probes(video, 60, 30, transcribe=True)

    assert [stop.sentence for stop in plan.stops] == ["", ""]
    assert "No words" in plan.notes[-1]


def test_subtitles_and_silence_need_no_model(cli, video, clips, tmp_path):
    video.with_suffix(".srt").write_text("1\n00:00:58,000 --> 00:01:03,000\n冰会融化。\n", encoding="utf-8")

    said = cli("plan", video, "--transcribe")
    silent = cli("plan", speech.write_video(tmp_path / "silent.mp4", 3), "--transcribe")

    assert "冰会融化。" in said.stdout
    assert "subtitles give the sentences" in said.stderr
    assert "no speech to transcribe" in silent.stderr
    assert clips == []


def test_the_missing_extra_and_an_unused_language_are_explained(cli, video, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)

    lacking, unused = cli("plan", video, "--transcribe"), cli("plan", video, "--language", "de")

    assert (lacking.returncode, unused.returncode) == (2, 2)
    assert "torch" in lacking.stderr
    assert "--transcribe" in unused.stderr


def test_the_first_stored_format_opens_and_a_damaged_one_counts_as_none(video):
    (path := transcript_path(video)).parent.mkdir()
    shutil.copy(STORED, path)
    assert stored_transcript(video).sentence_before(8.3, NO_PAUSES) == "Ice flows."
    assert stored_transcript(video).ends().tolist() == [[8.3, 0.9]]

    path.write_bytes(STORED.read_bytes()[:50])
    assert stored_transcript(video).passages == ()


@pytest.mark.parametrize(
    ("words", "ends_s"),
    [
        ([(" melts.", 9.6, 0.9), (" So", 10.8, 0)], [10.3]),
        ([(" melts.", 10.2, 0.9), (" So", 10.9, 0)], [10.3]),
        ([("化", 9.4, 0), ("吗\uff1f", 9.8, 0), ("冰", 10.8, 0)], [10.3]),
        ([(" melts.", 4.7, 0.9), (" So", 5.6, 0)], [5.0]),
        ([(" Dr.", 9.6, 0.9), (" Ng", 10.8, 0)], []),
        ([(" etc.", 9.6, 0.9), (" and", 10.8, 0)], []),
        ([(" melts.", 9.6, 0.9)], []),
        ([(" melts.", 9.6, 0.9), (" So", 14, 0)], []),
        ([(" Thank", 19, 0), (" you.", 21, 0.9)], []),
        ([(" melts.", 27.8, 0.9), (" So", 28.8, 0)], []),
    ],
    ids=["pause", "late", "chinese", "no pause", "title", "etc", "gave up", "skipped", "invented", "cut"],
)
def test_which_full_stops_are_believed_and_where_they_go(words, ends_s):
    pauses_s = np.array([[10, 10.6], [16, 24], [28, 28.5]])
    change = np.ones(6000)
    change[496:505] = 0

    passage = passage_of([HeardWord(*word) for word in words], 0, 30, pauses_s, change)

    assert [time_s for time_s, chance in passage.ends if chance >= 0.5] == ends_s
    assert all(word.text != " you." for word in passage.words)


def test_the_sentence_from_subtitles_follows_the_time(tmp_path):
    video = speech.write_video(tmp_path / "a.mp4", 40, fps=1)
    captions = [
        (1, 3, "Snow falls. Dr. Ng says"),
        (3, 7, "Snow falls. Dr. Ng says\nit is <i>pressed</i> into ice."),
    ]
    text = "".join(f"{a}\n00:00:0{a},000 --> 00:00:0{b},000\n{words}\n\n" for a, b, words in captions)
    video.with_suffix(".srt").write_text(text, encoding="utf-8")

    said = [stop.sentence for stop in analyse(video).stops_at([0.5, 5.3, 7.3, 30])]

    assert said == ["", "Dr. Ng says it is pressed …", "Dr. Ng says it is pressed into ice.", ""]
