import json
import re
from pathlib import Path

import numpy as np
import pytest

from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study, section_at
from tests.support.speech import RATE_HZ, write_video


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(
        tmp_path_factory.mktemp("clip") / "a.mp4", 30, np.zeros(30 * RATE_HZ), range(30)
    ).read_bytes()


def test_from_a_folder_of_videos_to_a_study_that_is_ready(cli, clip, tmp_path):
    video, file = tmp_path / "ice.mp4", tmp_path / "study.toml"
    video.write_bytes(clip)

    assert cli("init", tmp_path).returncode == 0
    assert "has no probes" in cli("check", tmp_path).stderr
    file.write_text(
        file.read_text(encoding="utf-8").replace("window_s = 44", "window_s = 5  # short"), encoding="utf-8"
    )
    planned = json.loads(cli("plan", video, "--every", 8, "--save", "--json").stdout)["probes_s"]

    assert load_study(tmp_path).stimuli[0].probes_s == planned == pytest.approx([8, 16, 24], abs=2)
    assert "window_s = 5  # short" in file.read_text(encoding="utf-8")
    assert "ready to run: 1 video, 3 probes, 1 playlist" in cli("check", file).stdout
    assert "--force" in cli("plan", video, "--save").stderr
    assert cli("init", tmp_path).returncode == 2


def test_check_names_every_file_and_device_at_fault(cli, clip, tmp_path):
    for name, content in {
        "lecture.mp4": clip,
        "second.mp4": clip,
        "cut.mp4": clip[: len(clip) // 2],
        "text.mp4": b"hello",
    }.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "study.toml").write_text(
        """live_model = "gone.model"
[[videos]]
file = "secnd.mp4"
[[videos]]
file = "lecture.mp4"
probes_s = [10, 31]
[[videos]]
file = "cut.mp4"
[[videos]]
file = "text.mp4"
[[devices]]
device = "pollar"
[[devices]]
device = "Band"
[devices.options]
vibrat = true
[[devices]]
device = "muse"
[[devices]]
device = "muse-osc"
"""
    )

    plain, result = cli("check", tmp_path), cli("check", tmp_path, "--json")

    found = {p["line"]: p["message"] for p in json.loads(result.stdout)["problems"] if not p["warning"]}
    expected = {
        1: "no file",
        3: "Did you mean 'second.mp4'?",
        6: "a probe at 31 s would never appear",
        8: "its end is missing",
        10: "cannot be played",
        12: "Did you mean 'polar'?",
        16: "Did you mean 'vibrate'?",
        20: "would both record",
    }
    assert found.keys() == expected.keys()
    assert all(words in found[line] for line, words in expected.items()), found
    assert (plain.returncode, result.returncode) == (2, 2)
    assert "line 6, videos[2].probes_s" in plain.stderr


@pytest.mark.parametrize("arguments", [["check"], ["plan"], ["withdraw", "P1"]])
def test_a_missing_input_is_one_message(cli, tmp_path, arguments):
    result = cli(arguments[0], tmp_path / "nothing", *arguments[1:])

    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "nothing" in result.stderr


@pytest.mark.parametrize(
    "place",
    [
        *[(), ("probe",), ("screen",), ("stimuli",), ("stimuli", "quiz"), ("devices",), ("opt_ins",)],
        *[("questionnaires",), ("questionnaires", "items"), ("factors",), ("probes",), ("blocks",)],
        *[("sessions",), ("label",)],
    ],
)
def test_the_manual_lists_every_key(place):
    manual = (Path(__file__).parents[3] / "docs" / "study-file.md").read_text(encoding="utf-8")

    keys = {field.alias or name for name, field in section_at(place).model_fields.items()} - {"quiz_file"}

    assert keys <= set(re.findall(r"`\[*(?:\w+\.)?(\w+)\]*`", manual))


def test_check_finds_a_moved_video_an_unnamed_unit_and_a_variant_without_its_quiz(cli, tmp_path):
    videos = [{"file": f"ice {variant}.mp4"} for variant in "ABC"]
    quiz = [{"text": "?", "options": ["a", "b"], "correct": "a"}]
    videos[:2] = videos[0] | {"topic": "ice", "quiz": quiz}, videos[1] | {"topic": "ice"}
    save_study(tmp_path, {"videos": videos, "devices": [{"device": "beam"}, {"device": "muse"}]})
    (tmp_path / "moved").mkdir()
    for name in ("ice A.mp4", "moved/ice B.mp4"):
        (tmp_path / name).touch()

    found = {p["key"]: p for p in json.loads(cli("check", tmp_path, "--json").stdout)["problems"]}

    assert "Did you mean 'moved/ice B.mp4'?" in found["videos[2].file"]["message"]
    assert "Did you mean" not in found["videos[3].file"]["message"]
    assert [(key, p["warning"]) for key, p in found.items() if "devices" in key] == [
        ("devices[2].name", True)
    ]
    assert [key for key in found if key.endswith("quiz")] == ["videos[2].quiz"]
