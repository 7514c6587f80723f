"""Sessions written event by event, with a signal whose value is the time."""

import pandas as pd
import pytest

import engagekit
from engagekit.core import event_kinds as kinds
from engagekit.core.errors import InputError, OutputError
from tests.support.handmade import save
from tests.support.showings import ABOUT, asked, part, pressed, shown

MOOD = (
    kinds.AskedItem(
        "calm", "How calm?", "scale", levels=5, low="Not", high="Very", score="ease", reverse=True
    ),
    kinds.AskedItem("why", "Why?", "text"),
    kinds.AskedItem("age", "How old?", "number"),
)
FORMS = {
    "questionnaires": {"mood": MOOD},
    "questionnaire_headings": {"mood": kinds.AskedForm(scores=("ease",))},
}


def tables_of(folder, *parts):
    """As they are on disk, with "" for a missing value."""
    for each in parts:
        save(each, folder / "data" / each.participant / each.session / f"part-{each.part:03}.xdf")
    written = engagekit.write_tables(folder / "data", folder / "tables")
    tables = {
        name: pd.read_csv(folder / "tables" / f"{name}.csv", keep_default_na=False, na_values="")
        for name in written.tables
    }
    return {name: table.astype(object).where(table.notna(), "") for name, table in tables.items()}, written


def rows(table, *columns):
    return list(map(tuple, table[list(columns)].to_numpy().tolist()))


def rating(onset_s, index, answer, **more):
    closed = [
        (onset_s + 2, kinds.Answer("a", index, answer, 2.0)),
        (onset_s + 2, kinds.VideoResume("a", 0.0)),
    ]
    return [(onset_s, kinds.ProbeShown("a", 0.0, index, **more)), *(closed if answer else [])]


def quiz(time_s, video, phase, right, about=None, count=""):
    answers = {f"q{n}": "yes" if n < right else "no" for n in range(4)}
    step, key = f"quiz_{phase}:{video}{count}", dict.fromkeys(answers, "yes")
    return [(time_s, kinds.QuizAnswers(video, phase, right, 4, video, answers, key, step=step, about=about))]


def test_features_are_of_the_window_before_each_probe_and_corrected_by_the_rest(tmp_path):
    rest = [(5, kinds.BaselineStart(30)), (35, kinds.StepEnd("baseline"))]
    events = shown("a", 50, 150, load="high"), asked("a", 80, 0, "Else", 30), pressed("a", 120, first_index=1)
    silent = part(ABOUT, rest, *events, participant="P3", seconds=60)
    bare = part(ABOUT, *events, participant="P4")
    bare.streams.clear()

    tables, _ = tables_of(
        tmp_path, part(ABOUT, rest, *events), part(ABOUT, *events, participant="P2"), silent, bare
    )
    probes = tables["probes"]

    assert list(probes.counter_time_mean[:4]) == pytest.approx([75, 115, 75, 115], abs=0.1)
    assert list(probes.counter_time_mean_corrected[:2]) == pytest.approx([55, 95], abs=0.1)
    assert set(probes.counter_time_mean_corrected[2:]) == set(probes.counter_time_mean[4:]) == {""}
    assert rows(probes[::2], "counter_coverage", "counter_withheld", "counter_baseline_withheld") == [
        (1, "", ""),
        (1, "", "no baseline"),
        (0, "too little data", ""),
        (0, "not recorded", "no baseline"),
    ]
    assert rows(probes[:2], "load", "label", "positive", "window_id", "since_last_s") == [
        ("high", "Else", 1, "P1:1:1:a:0", ""),
        ("high", "", "", "", 40),
    ]
    assert rows(tables["trials"], "duration_s", "probes", "presses") == [(97, 1, 1)] * 4
    assert list(tables["trials"].counter_usable_share) == pytest.approx([1, 1, 0.1, 0])


def test_an_x_a_crash_and_the_practice_give_missing_values_and_never_zero(tmp_path):
    practice = [
        (1, kinds.VideoStart("try", 0.0, practice=True)),
        (3, kinds.ProbeShown("try", 2.0, 0, practice=True)),
    ]
    practice += [(4, kinds.Answer("try", 0, "5")), (5, kinds.VideoEnd("try", 3.0, practice=True))]
    first = part(None, practice, shown("a", 10), rating(30, 0, "4"), rating(50, 1, "X"), rating(70, 2, ""))
    second = part(None, shown("a", 10), rating(30, 2, "1"), rating(50, 3, ""), number=2)

    tables, _ = tables_of(tmp_path, first, second)

    assert rows(tables["probes"], "part", "probe_index", "practice", "rating", "status", "positive") == [
        (1, 0, 1, 5, "answered", ""),
        (1, 0, 0, 4, "answered", 1),
        (1, 1, 0, "", "ignored", ""),
        (2, 2, 0, 1, "answered", 0),
        (2, 3, 0, "", "cut short", ""),
    ]
    assert rows(tables["answers"], "answer", "value") == [("4", 4), ("X", ""), ("1", 1), ("", "")]
    assert rows(tables["trials"], "completed", "probes", "presses", "mean_rating", "share_positive") == [
        (0, 4, "", 2.5, 0.5)
    ]
    assert rows(tables["participants"], "sessions_done", "mean_rating", "gain") == [(0, 2.5, "")]
    assert not [name for name in tables["probes"] if name.endswith("_corrected")]


def test_quizzes_go_to_their_own_trials_across_sessions(tmp_path):
    end = [(190, kinds.SessionEnd("finished"))]
    before = quiz(1, "a", "pre", 1) + quiz(2, "b", "pre", 4)
    after = quiz(90, "a", "post", 3, "video:a") + quiz(91, "b", "post", 3, "video:b")
    again = quiz(92, "a", "post", 4, "video:a", "#2")
    lab = part(
        None, before, shown("b", 10, 40), shown("a", 50, 80), after, again, end, wall_time="2026-03-01T23:00"
    )
    week = part(None, quiz(5, "a", "delayed", 2), end, session="2", videos=(), wall_time="2026-03-08T09:00")

    tables, _ = tables_of(tmp_path, lab, week)

    scores = "pre_right", "post_right", "post_asked", "delayed_right", "gain"
    assert rows(tables["trials"], "stimulus", "trial", *scores) == [
        ("b", 1, 4, 3, 4, "", ""),
        ("a", 2, 1, 3, 4, 2, pytest.approx(2 / 3)),
    ]
    assert rows(tables["participants"], "sessions_done", "days_before_session_2", *scores) == [
        (2, 7, 5, 6, 8, 2, pytest.approx(1 / 3))
    ]
    right = tables["answers"].groupby(["questionnaire", "phase", "asking"]).correct.sum()
    assert dict(right["a"]) == {("pre", 1): 1, ("post", 1): 3, ("post", 2): 4, ("delayed", 1): 2}
    assert tables["probes"].empty


def test_answers_are_reversed_timed_worded_and_stay_text(tmp_path):
    step, answers = "questionnaire:mood", {"calm": 2, "why": "=1+1", "age": None}
    typed = [(5, kinds.FormAnswer(step, "calm", 5, 1.0)), (9, kinds.FormAnswer(step, "calm", 2, 1.5))]
    done = [(20, kinds.QuestionnaireAnswers("mood", answers, step, scores={"ease": 4.0}))]
    note = [(21, kinds.Note("Jo Bloggs sneezed"))]

    tables, written = tables_of(
        tmp_path, part(None, typed, done, note, **FORMS), part(None, typed, participant="P2", **FORMS)
    )

    assert rows(tables["answers"], "item", "answer", "value", "shown_at", "response_time_s", "submitted") == [
        ("calm", "2", 4, 7.5, 1.5, 1),
        ("why", "'=1+1", "", "", "", 1),
        ("age", "", "", "", "", 1),
        ("calm", "2", 4, 7.5, 1.5, 0),
    ]
    assert rows(tables["participants"], "mood.calm", "mood.age", "mood.ease") == [(2, "", 4), ("", "", "")]
    book = tables["codebook"].set_index(["table", "column", "item"]).sort_index()
    calm = ["integer", "", "1 = Not | 2 | 3 | 4 | 5 = Very", "How calm?"]
    assert (
        list(book.loc["participants", "mood.calm", ""])
        == calm
        == list(book.loc["answers", "answer", "mood.calm"])
    )
    assert book.description["participants", "mood.ease", ""] == "The mean of “How calm?” (reversed)."
    assert any("typed for mood.why" in note for note in written.notes)
    assert not any("Bloggs" in path.read_text(encoding="utf-8") for path in (tmp_path / "tables").iterdir())


def test_an_item_that_was_covered_keeps_the_time_at_which_it_was_shown(tmp_path):
    def cover(start_s, end_s):
        return [(start_s, kinds.Cover(True)), (end_s, kinds.Cover(False))]

    def answer(time_s, item, value, in_sight_s):
        return [(time_s, kinds.FormAnswer("questionnaire:mood", item, value, in_sight_s))]

    came_under_a_cover = cover(2, 10) + answer(12, "calm", 2, 2.0)
    covered_twice = cover(13, 20) + cover(21, 30) + answer(33, "why", "tired", 5.0)
    never_covered = answer(37, "age", 23, 4.0)

    tables, _ = tables_of(tmp_path, part(None, came_under_a_cover, covered_twice, never_covered, **FORMS))

    assert rows(tables["answers"], "shown_at", "response_time_s") == [(10, 2), (12, 5), (33, 4)]


def test_a_form_scores_the_showing_before_it_but_not_one_of_another_round(tmp_path):
    def mood(time_s, count, about, position, ease):
        place = f"questionnaire:mood{count}", about, "b", position
        return [(time_s, kinds.QuestionnaireAnswers("mood", {}, *place, scores={"ease": ease}))]

    first, second = (
        shown(name, at_s, at_s + 20, block="b", position=n) for name, at_s, n in (("a", 10, 1), ("c", 50, 2))
    )
    forms = mood(5, "", None, 1, 1.0), mood(40, "#2", "video:a", 2, 2.0), mood(80, "#3", "video:c", 2, 3.0)

    tables, _ = tables_of(tmp_path, part(None, first, second, *forms, **FORMS))

    assert list(tables["trials"]["mood.ease"]) == ["", 3]
    assert "mood.ease" not in tables["participants"]


def test_a_factor_keeps_its_own_column_and_has_no_one_level_where_markers_changed_it(tmp_path):
    change = [(50, kinds.LevelsSet("a", 40.0, {"load": "high"}))]
    design = {"factors": {"load": ("low", "high"), "status": ("new", "old")}, "levels": {"status": "old"}}
    events = shown("a", 10, 90, load="low"), change, rating(30, 0, "2"), rating(70, 1, "3")

    tables, _ = tables_of(tmp_path, part(None, *events, **design))

    assert rows(tables["probes"], "load", "factor_status", "status") == [
        ("low", "old", "answered"),
        ("high", "old", "answered"),
    ]
    assert rows(tables["trials"], "load", "factor_status") == [("", "old")]
    assert list(tables["participants"].factor_status) == ["old"]


def test_signals_on_another_clock_do_not_cost_the_answers(tmp_path):
    recording = part(None, shown("a", 10, 90), rating(30, 0, "2"))
    recording.streams[0].times_s += 1e6

    tables, written = tables_of(tmp_path, recording)

    assert list(tables["probes"].rating) == [2]
    assert any("unrelated clocks" in note for note in written.notes)


@pytest.mark.parametrize(
    ("other", "said"), [({"simulated": True}, "simulated"), ({"rating_levels": 7, "high_from": 4}, "P2")]
)
def test_unlike_sessions_are_not_pooled(tmp_path, other, said):
    events = shown("a", 10, 90), rating(30, 0, "2")
    with pytest.raises(InputError, match=said):
        tables_of(tmp_path, part(None, *events), part(None, *events, participant="P2", **other))
    assert not (tmp_path / "tables").exists()


def test_the_name_of_a_table_is_not_taken_for_a_folder(tmp_path):
    with pytest.raises(OutputError, match="name of a folder"):
        engagekit.write_tables(tmp_path, tmp_path / "probes.csv")
