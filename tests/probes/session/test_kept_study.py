"""What a session keeps of its study, and what it looks for before it starts."""

import json
import shutil
from collections import namedtuple

import pytest

from engagekit.core.errors import OutputError
from engagekit.probes.session import triggers
from engagekit.probes.session.options import SessionOptions
from engagekit.probes.session.session import Session
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import examine, load_study
from tests.support.studies import make_study, video

FIRST_RELEASE = [
    {
        "kind": "session_start",
        "participant": "P1",
        "session": "1",
        "part": 1,
        "videos": ["a", "b"],
        "probes": 5,
    },
    {"kind": "step_end", "step": "instructions"},
    {
        "kind": "video_start",
        "video": "a",
        "position_s": 0.0,
        "duration_s": 2.5,
        "practice": False,
        "order": 1,
    },
    {"kind": "video_end", "video": "a", "position_s": 2.45, "practice": False},
    {"kind": "step_end", "step": "break:b"},
    {"kind": "step_start", "step": "video:b", "title": "Video 2: b"},
    {
        "kind": "video_start",
        "video": "b",
        "position_s": 0.0,
        "duration_s": 2.5,
        "practice": False,
        "order": 2,
    },
    {"kind": "probe", "video": "b", "probe_index": 0, "position_s": 1.0, "cue_s": 1.0, "practice": False},
    {"kind": "answer", "video": "b", "probe_index": 0, "answer": "3", "response_time_s": 0.19},
    {"kind": "video_resume", "video": "b", "position_s": 1.05},
    {"kind": "probe", "video": "b", "probe_index": 1, "position_s": 2.0, "cue_s": 2.0, "practice": False},
]
"""As version 0.1.0 journals a session that is killed at a probe, less what does not bear on resuming."""


def opened(folder):
    return Session(load_study(folder), "P1", SessionOptions())


def text_study(folder, **values):
    (folder / "bees.md").write_text("One\n---\nTwo", encoding="utf-8")
    question = '[[items]]\ntext = "Which?"\noptions = ["this", "that"]\ncorrect = "this"\n'
    (folder / "quiz.toml").write_text(question, encoding="utf-8")
    slider = 'total = "sum"\n[[items]]\ntext = "How \\"calm\\"?\\nNow"\nkind = "slider"\nscore = "calm"\n'
    (folder / "mood.toml").write_text(slider, encoding="utf-8")
    study = {
        "version": 2,
        "lsl": "off",
        "stimuli": [{"pages": "bees.md", "quiz": "quiz.toml", "probe_pages": [2]}],
        "questionnaires": [{"id": "mood", "file": "mood.toml"}],
    }
    return save_study(folder, study | values)


def test_a_session_of_the_first_release_resumes_at_its_open_probe(tmp_path):
    make_study(tmp_path, videos=[video(tmp_path, name, 2.5, [1, 2]) for name in "ab"])
    (folder := tmp_path / "data" / "P1" / "1").mkdir(parents=True)
    shutil.copy(tmp_path / "study.toml", folder / "study-as-run.toml")
    lines = (json.dumps({"v": 1, **line, "in_part": 1, "time_s": n}) for n, line in enumerate(FIRST_RELEASE))
    (folder / "journal.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (tmp_path / "roster.csv").write_text(
        "participant,slot,videos,dropout,note,version\nP1,1,a b,,,1\n", "utf-8"
    )

    session = opened(tmp_path)
    session.close()
    step, lecture, state = session.step, session.study.stimulus("b"), session.state
    assert (session.number, step.key) == (1, "video:b")
    assert triggers.resume_position_s(step, lecture, state, 1) == 1
    coming = triggers.next_timed(step, lecture, state)
    assert coming.cue_s == 2


def test_questions_from_files_are_kept_and_moved_pages_are_found(tmp_path):
    asked = text_study(tmp_path)
    session = opened(tmp_path)
    session.begin()
    session.close()
    (tmp_path / "bees.md").rename(tmp_path / "moved.md")
    (tmp_path / "mood.toml").unlink()
    (tmp_path / "quiz.toml").unlink()
    save_study(tmp_path, {"stimuli": [{"id": "bees", "pages": "moved.md"}], "questionnaires": []})

    resumed = opened(tmp_path)
    resumed.close()
    assert resumed.unplayable == []
    assert resumed.study.stimulus("bees").quiz == asked.stimulus("bees").quiz != []
    assert resumed.study.questionnaires == [asked.questionnaires[0].model_copy(update={"file": ""})]
    kept = (session.folder / "study-as-run.toml").read_text(encoding="utf-8")
    assert [problem for problem in examine(kept, tmp_path)[1] if not problem.warning] == []


def test_short_pages_and_a_missing_picture_are_found_before_the_start(tmp_path):
    text_study(tmp_path, questionnaires=[{"id": "sam", "items": [{"text": "Which?", "image": "sam.png"}]}])
    (tmp_path / "bees.md").write_text("Only one", encoding="utf-8")
    session = opened(tmp_path)
    session.close()
    pages, picture = session.unplayable
    assert "has 1 page, so a probe after page 2 would never appear" in pages
    assert "sam.png" in picture


def test_the_disk_must_have_room_for_a_long_activity(tmp_path, monkeypatch):
    usage = namedtuple("usage", "free")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage(0))
    needed = []
    for hours in (1, 11):
        study = {"version": 2, "lsl": "off", "devices": [{"device": "band"}]}
        save_study(tmp_path, study | {"stimuli": [{"id": "class", "duration_s": hours * 3600}]})
        session = Session(load_study(tmp_path), "P1", SessionOptions(simulate=True))
        with pytest.raises(OutputError, match="may need") as refusal:
            session.begin()
        session.close()
        needed.append(int(str(refusal.value).split("may need ")[1].split()[0].replace(",", "")))
    assert needed[1] > needed[0]
