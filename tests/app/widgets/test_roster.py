from engagekit.app.widgets.roster import DistanceBox, RosterView
from engagekit.probes.study.file import load_study


def test_a_resumed_participant_keeps_their_distance_unless_another_is_entered(qtbot, tmp_path):
    (session := tmp_path / "data" / "P1" / "1").mkdir(parents=True)
    (session / "study-as-run.toml").touch()
    start = '"kind": "session_start", "simulated": true, "viewing_distance_m": 0.57'
    (session / "journal.jsonl").write_text(f'{{"v": 1, {start}, "in_part": 1, "time_s": 5}}\n', "utf-8")
    qtbot.addWidget(box := DistanceBox(60))
    assert box.take(tmp_path, "P1", simulated=False) == 60  # only a rehearsal had this id
    box.setValue(70)
    assert box.take(tmp_path, "P2", simulated=True) == 70
    assert box.take(tmp_path, "p1", simulated=True) == box.value() == 57
    box.stepUp()
    assert box.take(tmp_path, "P1", simulated=True) == 58


def test_the_roster_says_what_starting_each_id_would_do(user, qtbot, study):
    qtbot.addWidget(view := RosterView("A study", load_study(study)))
    view.refresh()
    user.wait(view.table.topLevelItemCount)
    assert (view.participant.text(), view.preview.text()) == ("P01", "Slot 1: lecture-1")

    user.type(view.participant, "P2")
    assert view.preview.text().endswith("P2 was a rehearsal: tick the box to go back to it.")
    assert view.start.text() == "Start"
    view.simulate.setChecked(True)
    assert view.preview.text() == "P2 has been here already. Finished; 2 of 2 probes."
    assert (view.participant.text(), view.start.text()) == ("P2", "Check again")
