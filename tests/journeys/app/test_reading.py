"""Pages, a probe with questions and an activity, across a crash."""

from tests.support.desktop import Desktop
from tests.support.sessions import events_of, journalled

STUDY = """
version = 2
lsl = "off"
language = "de"
instructions = "Lesen Sie genau."
stimuli = [
  {id = "text", pages = "Übung.md", probe_pages = [2]},
  {id = "sums", text = "Rechnen Sie im Kopf.", until = "participant"},
]
probes = [{id = "turn", on = "cues", ask = "mind"}]
blocks = [{id = "main", steps = ["text", "sums", "check"], probes = ["turn"]}]

[[questionnaires]]
id = "mind"
items = [
  {id = "away", text = "Abgeschweift?", options = ["Nein", "Ja"]},
  {id = "tired", text = "Wie müde?", levels = 7},
]

[[questionnaires]]
id = "check"
items = [{text = "Drei mal vier?", options = ["7", "12"], correct = "12"}]
"""


def test_a_reader_is_interrupted_in_a_probe_and_carries_on_from_that_page(engagekit, tmp_path):
    (study := tmp_path / "Studie für alle").mkdir()
    (study / "study.toml").write_text(STUDY, encoding="utf-8")
    (study / "Übung.md").write_text("Eins\n\n---\n\nZwei\n\n---\n\nDrei", encoding="utf-8")
    session = study / "data" / "P01" / "1"
    journal = session / "journal.jsonl"

    def press_on(text, key):
        app.wait_to_show(text)
        app.key(key)

    with Desktop(engagekit, "run", study, "--participant", "P01", screens=1) as app:
        press_on("Lesen Sie genau.", "Space")
        press_on("1 / 3", "Right")
        press_on("2 / 3", "Right")
        press_on("Abgeschweift?", "1")
        app.wait_to_show("Wie müde?")
        app.wait_until(lambda: journalled(journal, "probe"), "the probe")
        app.running.kill()

    with Desktop(engagekit, "run", study, "--participant", "P01", screens=1) as app:
        press_on("Entschuldigen Sie die Unterbrechung", "Space")
        press_on("2 / 3", "Right")
        press_on("Abgeschweift?", "2")
        press_on("Wie müde?", "6")
        press_on("3 / 3", "Right")
        press_on("Rechnen Sie im Kopf.", "Return")
        press_on("Drei mal vier?", "2")
        app.key("Return")
        press_on("Vielen Dank", "Space")
        app.wait_to_show("1 of 1 probes answered")
        assert app.shows("Test check: 1 of 1.")
        app.quit()

    second = session / "part-002.xdf"
    assert [(each["probe_index"], each["page"]) for each in journalled(journal, "probe")] == [(0, 2)] * 2
    assert [each["answers"] for each in events_of(second, "answer")] == [{"away": "Ja", "tired": 6}]
    assert [each["page"] for each in events_of(second, "page")] == [3]
    assert [(each["video"], each["skipped"]) for each in events_of(second, "video_end")] == [
        ("text", False),
        ("sums", False),
    ]
