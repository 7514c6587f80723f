import json
import tomllib

import numpy as np
import pytest

from tests.support.speech import RATE_HZ, write_video

PAUSES_S = [(52.0, 53.5), (127.0, 128.5)]
SLIDES_S = [66.0, 113.0]
SUBTITLES = """1
00:00:40,000 --> 00:00:59,000
The snow that falls in winter, year after year,

2
00:00:59,000 --> 00:01:09,000
is pressed into ice.

3
00:01:09,000 --> 00:01:40,000
The ice flows
"""
MISTAKES = """\
windw_s = 30

[[videos]]
file = "gone.mp4"

[[videos]]
file = "ice.mp4"
probes_s = [50, "9:00"]

[[devices]]
device = "polr"
"""


def voice(seconds):
    """Ten syllables a second, each with a pitch and loudness of its own, and silence in the pauses."""
    random, times_s = np.random.default_rng(0), np.arange(seconds * RATE_HZ) / RATE_HZ
    pitch_hz, loudness = (
        random.uniform(*span, 10 * seconds).repeat(RATE_HZ // 10) for span in ((150, 450), (0.03, 0.15))
    )
    sound = loudness * sum(np.sin(2 * np.pi * k * pitch_hz * times_s) / k for k in range(1, 7))
    for from_s, to_s in PAUSES_S:
        sound[round(from_s * RATE_HZ) : round(to_s * RATE_HZ)] = 0
    return sound + random.normal(0, 1e-4, len(sound))


def read_study(folder):
    return tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))


@pytest.mark.journey("init", "plan --save", "plan --save --force", "check")
def test_from_a_folder_with_a_lecture_to_a_study_that_is_ready(engagekit, tmp_path):
    study = tmp_path / "Zoë's study"
    (study / "videos").mkdir(parents=True)
    video = write_video(study / "videos/ice.mp4", 150, voice(150))

    engagekit.run("init", study)
    template = (study / "study.toml").read_text(encoding="utf-8")
    assert [video["file"] for video in read_study(study)["videos"]] == ["videos/ice.mp4"]
    assert (read_study(study)["window_s"], read_study(study)["lsl"]) == (44, "machine")

    engagekit.run("plan", video, "--save")
    planned = (study / "study.toml").read_text(encoding="utf-8")
    probes_s = read_study(study)["videos"][0]["probes_s"]
    assert all(start <= at_s <= end for at_s, (start, end) in zip(probes_s, PAUSES_S, strict=True))
    assert all(line in planned for line in template.splitlines() if line.startswith("#"))
    assert "1 video, 2 probes" in engagekit.run("check", study).stdout

    engagekit.run("init", study, status=2)
    assert "--force" in engagekit.run("plan", video, "--every", 120, "--save", status=2).stderr
    assert (study / "study.toml").read_text(encoding="utf-8") == planned

    engagekit.run("plan", video, "--every", 120, "--save", "--force")
    assert read_study(study)["videos"][0]["probes_s"] == probes_s[1:]


@pytest.mark.journey("init")
def test_a_new_folder_gets_a_template_with_the_manuals_defaults(engagekit, tmp_path):
    engagekit.run("init", "new", cwd=tmp_path)
    study = read_study(tmp_path / "new")

    assert [study[key] for key in ("version", "order", "mains_hz")] == [2, "williams", 50]
    assert study["probe"]["levels"] == 5
    assert study["texts"] == {}, "a text that is written would not follow the language"


@pytest.mark.journey("init --template")
def test_a_template_is_a_whole_design_that_says_what_it_lacks(engagekit, tmp_path):
    said = engagekit.run("init", tmp_path, "--template", "reading").stdout
    assert "four texts" in said
    assert "4 mistakes" in engagekit.run("check", tmp_path, status=2).stderr

    for stimulus in read_study(tmp_path)["stimuli"]:
        (tmp_path / stimulus["pages"]).write_text("\n---\n".join("abcde"), encoding="utf-8")

    assert "ready to run" in engagekit.run("check", tmp_path).stdout
    assert "live-class" in engagekit.run("init", tmp_path / "b", "--template", "live-clas", status=2).stderr


@pytest.mark.journey("check", "check --json")
def test_every_mistake_is_found_at_once_with_its_line(engagekit, tmp_path):
    write_video(tmp_path / "ice.mp4", 60)
    (tmp_path / "study.toml").write_text(MISTAKES, encoding="utf-8")

    told = json.loads(engagekit.run("check", tmp_path, "--json", status=2).stdout)
    said = engagekit.run("check", tmp_path / "study.toml", status=2).stderr
    mistakes = {problem["line"]: problem["message"] for problem in told["problems"] if not problem["warning"]}

    assert told["ok"] is False
    assert sorted(mistakes) == [1, 4, 8, 11]
    for line, word in ((1, "window_s"), (4, "gone.mp4"), (11, "polar")):
        assert word in mistakes[line]
        assert word in said


@pytest.mark.journey("check --json")
def test_warnings_do_not_stop_a_study(engagekit, tmp_path):
    write_video(tmp_path / "silent.mp4", 60)
    (tmp_path / "study.toml").write_text(
        '[[videos]]\nfile = "silent.mp4"\nprobes_s = [45, 50]\n', encoding="utf-8"
    )

    told = json.loads(engagekit.run("check", tmp_path, "--json").stdout)

    assert told["ok"] is True
    assert {(2, True), (3, True)} <= {(problem["line"], problem["warning"]) for problem in told["problems"]}


@pytest.mark.journey("plan --json", "plan --every --window")
def test_without_sound_probes_go_to_slide_changes_but_never_closer_than_a_window(engagekit, tmp_path):
    video = write_video(tmp_path / "slides.mp4", 150, slides_s=SLIDES_S)

    usual = json.loads(engagekit.run("plan", video, "--json").stdout)
    dense = json.loads(engagekit.run("plan", video, "--every", 10, "--window", 20, "--json").stdout)

    assert usual["probes_s"] == pytest.approx(SLIDES_S, abs=1)
    assert len(dense["probes_s"]) >= 5
    assert np.diff([0, *dense["probes_s"]]).min() >= 20


@pytest.mark.journey("plan --subtitles")
def test_subtitles_named_or_lying_beside_the_video_put_a_probe_at_the_sentences_end(engagekit, tmp_path):
    video = write_video(tmp_path / "ice.mp4", 100)
    (subtitles := tmp_path / "words.srt").write_text(SUBTITLES, encoding="utf-8")

    named = engagekit.run("plan", video, "--subtitles", subtitles)
    subtitles.rename(tmp_path / "ice.srt")
    beside = engagekit.run("plan", video)

    for said in (named, beside):
        to_paste = tomllib.loads(said.stdout.splitlines()[-1])
        assert to_paste["probes_s"] == pytest.approx([69], abs=0.5)
