"""What a lab does between sessions, with no terminal."""

import json

import pytest

from tests.support.desktop import Desktop
from tests.support.sessions import digests_of, open_participants, roster_of


def moves_saved(session):
    lines = (session / "part-001.alignment.jsonl").read_text(encoding="utf-8").splitlines()
    return {move["stream"]: move["add_s"][0] for move in json.loads(lines[-1])["moves"]}


@pytest.mark.button("Line up the devices", "Save the corrections", "Undo the corrections")
@pytest.mark.button("Add people", "Add to the roster", "Back up again", "Back up everyone")
def test_a_late_clock_is_corrected_and_all_is_backed_up(engagekit, study):
    text = (study / "study.toml").read_text(encoding="utf-8")
    top = 'backup = "../drive"\nshifts = ["muse_ppg=5"]\n'
    (study / "study.toml").write_text(top + text, encoding="utf-8")
    session, copy = study / "data/P2/1", study.parent / "drive" / study.name / "data"

    with Desktop(engagekit) as app:
        open_participants(app, study)
        app.choose("P2")
        app.press("Back up again")
        app.wait_to_show("Backed up: 1 of 1 session")
        app.press("Close")
        assert [path.name for path in copy.iterdir()] == ["P2"]

        app.press("Line up the devices")
        app.wait_to_show("P2: the devices do not line up")
        app.press("Save the corrections")
        app.wait_to_show("P2: the signals that could be compared line up")
        moves = moves_saved(session)
        assert moves.get("muse_ppg", 0) - moves.get("polar_ecg", 0) == pytest.approx(-5, abs=0.1)
        assert moves_saved(copy / "P2/1") == moves
        app.press("Undo the corrections")
        app.wait_to_show("P2: the devices do not line up")
        app.press("Close")
        assert moves_saved(session) == {}

        app.press("Back up everyone")
        app.wait_to_show("Backed up: 4 of 4 sessions")
        app.press("Close")

        app.press("Add people")
        app.fill("Ids", "S1\np3")
        app.press("Add to the roster")
        app.wait_to_show("P3 is in the study already")
        app.fill("Ids", "S1\nS2")
        app.press("Add to the roster")
        app.wait_to_show("4 of 6 finished")
        app.quit()

    assert list(roster_of(study).index) == ["P1", "P2", "P3", "P4", "S1", "S2"]
    for name in ("P1", "P2", "P3", "P4"):
        assert digests_of(copy / name / "1") == digests_of(study / "data" / name / "1")
