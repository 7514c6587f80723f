import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from engagekit.probes.session.status import participant_status
from engagekit.sync.windows import open_windows
from tests.support.studies import journal_of, make_full_study

DEATHS = [
    ("consent", ""),
    ("form_answer", '"hand"'),
    ("form_answer", '"quiz_pre:a", "item": "q2"'),  # the last answer is in, but the quiz is not closed
    ("step_start", "start_check"),
    ("baseline_start", ""),
    ("probe", '"try"'),
    ("answer", '"a"'),
    ("probe", '"probe_index": 1'),
    ("step_start", "break"),
    ("video_start", '"b"'),
    ("step_start", "devices_off"),
    ("form_answer", "quiz_post"),
    ("session_end", ""),
]


def run(folder, kind, text):
    command = [sys.executable, "-m", "tests.app.console.doomed", str(folder), kind, text]
    return subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, check=False)


@pytest.mark.timeout(900)
def test_a_session_killed_at_each_kind_of_step_loses_and_repeats_nothing(tmp_path, cli):
    folder = tmp_path / "study"
    make_full_study(folder, devices=[{"device": "esense"}])
    session = folder / "data" / "P1" / "1"
    parts = {}
    for kind, text in DEATHS:
        killed = run(folder, kind, text)
        assert killed.returncode != 0, killed.stderr
        assert "Traceback" not in killed.stderr
        assert kind in [event.kind for event in journal_of(folder)[-2:]]
        assert participant_status(folder, "P1").state == "interrupted"
        assert {name: (session / name).read_bytes() for name in parts} == parts
        parts = {path.name: path.read_bytes() for path in session.glob("*.xdf")}
    assert run(folder, "nothing", "").returncode == 0
    assert participant_status(folder, "P1").summary == "Finished; 3 of 3 probes"
    assert len(parts) == len(DEATHS)

    given = Counter(
        (event.kind, *(event.data.get(name) for name in ("step", "item", "video", "probe_index", "phase")))
        for event in journal_of(folder)
        if event.kind in {"consent", "form_answer", "answer", "questionnaire", "quiz"}
    )
    assert set(given.values()) == {1}
    assert Counter(key[0] for key in given) == {
        "consent": 1,
        "form_answer": 7,
        "answer": 4,
        "questionnaire": 1,
        "quiz": 2,
    }

    cut = cli("windows", folder, "-o", tmp_path / "windows.h5")
    assert cut.returncode == 0, cut.stderr
    table = open_windows(tmp_path / "windows.h5").table
    rated = table[table.rating > 0]
    assert list(zip(rated.video, rated.probe_index, rated.rating, rated.part.astype(int), strict=True)) == [
        *(("a", 0, 2, 7), ("a", 1, 3, 9), ("b", 0, 4, 11))
    ]
