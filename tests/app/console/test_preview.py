from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel

from engagekit.app.console.preview import screens_of
from engagekit.probes.session.steps import steps_for
from engagekit.probes.study.document import save_study
from engagekit.probes.study.roster import assignment_of, preview
from tests.support.studies import make_full_study


def steps_of(study):
    return {step.key: step for step in steps_for(study, assignment_of(study, preview(study, "P1")))}


def opened(qtbot, make):
    screen = make()
    qtbot.addWidget(screen)
    screen.resize(960, 540)
    screen.show()
    return screen


def words_on(screen):
    return " ".join(each.text() for each in screen.findChildren(QLabel) if each.isVisible())


def test_every_step_has_screens_and_nothing_is_stored(qtbot, tmp_path):
    study = make_full_study(tmp_path, devices=[{"device": "polar"}, {"device": "esense"}])
    before = set(tmp_path.rglob("*"))
    seen = {
        key: [words_on(opened(qtbot, make)) for _, make in screens_of(study, step)]
        for key, step in steps_of(study).items()
    }
    assert all(seen.values())
    assert "May we record you?" in seen["consent"][0]
    assert all(
        q in words for q, words in zip(("Age?", "Hand?", "Sleepy?"), seen["questionnaire:about"], strict=True)
    )
    assert [study.probe.question in words for words in seen["video:a"]] == [False, True]
    assert set(tmp_path.rglob("*")) == before


def test_a_long_page_is_scrolled_before_it_turns_and_a_lost_file_is_explained(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr("engagekit.app.console.pages.SETTLING_S", 0)
    (tmp_path / "text.md").write_text("A line.\n\n" * 16 + "---\n\nThe end.", encoding="utf-8")
    study = save_study(tmp_path, {"version": 2, "stimuli": [{"pages": "text.md", "probe_pages": [1]}]})
    step = steps_of(study)["video:text"]
    screens = dict(screens_of(study, step))
    assert list(screens) == ["Page 1", "Page 2", "Probe"]
    screen = opened(qtbot, screens["Page 1"])
    for place in ("1 / 2", "2 / 2"):
        qtbot.keyClick(screen, Qt.Key.Key_Space)
        assert place in words_on(screen)
    (tmp_path / "text.md").unlink()
    assert "text.md" in words_on(opened(qtbot, screens_of(study, step)[0][1]))
