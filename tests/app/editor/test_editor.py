import shutil
from pathlib import Path

import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtWidgets import QLabel

from engagekit.probes.plan.transcribe import transcript_path
from engagekit.probes.study.document import save_study

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def editor(user, window, lecture, tmp_path):
    save_study(tmp_path, {"window_s": 5, "videos": [{"file": str(lecture)}]})
    window.open_study(tmp_path)
    page = window.workspace.show_page("Probes")
    user.wait(lambda: page.lecture and page.video.duration_s)
    page.every.setValue(10)
    return page


def test_probes_are_proposed_dragged_added_auditioned_and_removed(user, window, editor, qtbot):
    def at(time_s):
        return QPoint(round(editor.overview.x_of(time_s)), 60)

    def probes_s():
        return user.saved(window).stimuli[0].probes_s

    user.click(editor, "Propose")
    assert probes_s() == pytest.approx([9.45, 21.45], abs=0.1)

    qtbot.mousePress(editor.overview, LEFT, pos=at(21.45))
    qtbot.mouseMove(editor.overview, at(25.6))
    qtbot.mouseRelease(editor.overview, LEFT, pos=at(25.6))
    qtbot.mouseDClick(editor.overview, LEFT, pos=at(1))
    assert probes_s() == pytest.approx([1, 9.45, 25.45], abs=0.1)
    assert "pause" in editor.probes.table.topLevelItem(2).text(2)

    with qtbot.waitSignal(editor.video.reached, timeout=60_000) as stopped:
        user.click(editor, "Audition")
    assert stopped.args[0] == pytest.approx(1, abs=0.5)

    user.click(editor, "Remove")
    assert probes_s() == pytest.approx([9.45, 25.45], abs=0.1)
    assert not editor.overview.grab().isNull()


def test_a_probe_list_is_imported(user, window, editor, tmp_path):
    (tmp_path / "cues.csv").write_text("video;time\nice;0:08\nice;20,5\nsnow;3\n")
    user.will_choose(tmp_path / "cues.csv")

    user.click(editor, "Import…")

    assert user.saved(window).stimuli[0].probes_s == [8, 20.5]


def test_proposing_for_all_leaves_placed_probes_alone(user, window, editor, lecture, tmp_path):
    save_study(
        tmp_path, {"videos": [{"file": str(lecture), "probes_s": [7]}, {"file": str(lecture), "id": "b"}]}
    )
    window.workspace.catch_up()

    user.click(editor, "Propose for all")
    user.wait(lambda: window.workspace.state.study.stimuli[1].probes_s)

    assert [len(video.probes_s) for video in user.saved(window).stimuli] == [1, 2]


def test_proposing_for_all_names_a_lecture_in_which_no_probe_fits(user, window, editor, lecture, tmp_path):
    save_study(tmp_path, {"window_s": 44, "videos": [{"file": str(lecture), "id": "short"}]})
    window.workspace.catch_up()
    user.click(editor, "Propose for all")
    user.wait(lambda: any("No probe fits in short" in each.text() for each in editor.findChildren(QLabel)))
    assert editor.note.text().endswith("or the window of 44 s under Design > Study.")
    assert user.saved(window).stimuli[0].probes_s == []


def test_variants_get_the_same_probes_until_unlinked_and_only_videos_are_offered(
    user, window, editor, lecture, tmp_path
):
    variants = [{"file": str(lecture), "id": name, "topic": "ice"} for name in "ab"]
    save_study(tmp_path, {"stimuli": [{"id": "rest", "duration_s": 9}, *variants]})
    window.workspace.catch_up()
    assert [editor.chooser.itemText(n) for n in range(editor.chooser.count())] == ["a", "b"]

    def counts():
        return [len(stimulus.probes_s) for stimulus in user.saved(window).stimuli]

    user.click(editor, "Propose")
    assert counts() == [0, 2, 2]
    editor.shared.click()
    editor.select(0)
    user.click(editor, "Remove")
    assert counts() == [0, 1, 2]
    editor.shared.click()
    assert counts() == [0, 2, 2]


def test_a_stored_transcript_shows_each_probes_own_sentence(user, window, editor, lecture, tmp_path):
    (path := transcript_path(lecture)).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).parents[2] / "stored/transcript-format-1.json", path)
    try:
        save_study(tmp_path, {"window_s": 5, "videos": [{"file": str(lecture), "probes_s": [8.3]}]})
        window.workspace.catch_up()
        user.wait(lambda: editor.lecture)
    finally:
        path.unlink()
    editor.select(0)
    assert editor.probes.sentence.text() == "“Ice flows.”"

    editor.overview.dropped.emit(0, 28)

    assert editor.probes.table.topLevelItem(0).text(3) == ""
    assert "not been transcribed" in editor.probes.sentence.text()


def test_probes_that_the_block_would_never_ask_are_told_where_they_are_placed(
    user, window, editor, lecture, tmp_path
):
    design = {"window_s": 5, "stimuli": [{"file": str(lecture), "id": "ice"}]}
    design["probes"] = [{"id": "sample", "on": "interval", "every_s": 10, "ask": "probe"}]
    design["blocks"] = [{"id": "watch", "steps": ["ice"], "probes": ["sample"]}]
    (tmp_path / "study.toml").unlink()
    save_study(tmp_path, {"version": 2} | design)
    window.workspace.catch_up()

    user.click(editor, "Propose for all")
    user.wait(editor.mistakes.isVisible)
    assert "Under Design > Blocks, tick “The rating, at each stimulus's set times" in editor.mistakes.text()
    assert editor.note.text() == "Proposed probes for 1 lecture."

    window.workspace.state.undo()
    user.wait(editor.mistakes.isHidden)
