import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.core.errors import InputError, OutputError
from engagekit.core.numbers import parse_time, split_numbers
from engagekit.core.text import clock_text
from engagekit.probes.study.document import StudyDocument, save_study
from engagekit.probes.study.file import StudyFileError, examine, load_study, located
from engagekit.probes.study.lines import line_numbers
from engagekit.probes.study.model import Study
from engagekit.probes.study.template import template

MINIMAL = '[[videos]]\nfile = "videos/Ice ages.mp4"\nprobes_s = [120, "1:00"]\n'


def load(folder, text, encoding="utf-8"):
    (folder / "study.toml").write_bytes(text.encode(encoding))
    return load_study(folder)


def mistakes(folder, text):
    with pytest.raises(StudyFileError) as refused:
        load(folder, text)
    return {problem.line: problem.message for problem in refused.value.problems}


def test_a_video_and_its_probes_are_enough(tmp_path):
    study = load(tmp_path, MINIMAL)

    assert [(v.id, v.probes_s) for v in study.stimuli] == [("Ice-ages", [60, 120])]
    assert (study.window_s, study.lsl, study.probe.answers) == (44, "machine", [*"12345X"])
    assert study.path(study.stimuli[0].file) == tmp_path / "videos" / "Ice ages.mp4"
    assert study.source == MINIMAL


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = "lsl = 'Off'\n" + MINIMAL.replace('"videos/Ice ages.mp4"', r"'videos\Ice ages.mp4'")
    study = load(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig")

    assert study.path(study.stimuli[0].file) == tmp_path / "videos" / "Ice ages.mp4"
    assert (study.lsl, study.stimuli[0].id) == ("off", "Ice-ages")


def test_every_mistake_is_reported_at_once_on_its_line(tmp_path):
    found = mistakes(
        tmp_path,
        """windows_s = 30
mains_hz = 55
instructions = '''
[[videos]]
is only text here'''
quiz_positions = [3]
[probe]
levels = 12
[[videos]]
file = "a.mp4"
probes_s = [
  60,
  "soon",
]
seed = 4
[[videos]]
file = "b\\new.mp4"
id = "A"
quiz = [
  {text = "?", options = ["Snow", "Rain"], correct = "Snow"},
  {text = "?", options = ["Snow", "Rain"], correct = "snow"},
]
""",
    )

    expected = {
        1: "Did you mean 'window_s'?",
        2: "50 or 60",
        6: "no place 3",
        8: "less than or equal to 9",
        13: "'soon' is not a time",
        15: "belongs at the top",
        17: "backslash",
        18: "'A' is used twice",
        21: "Did you mean 'Snow'?",
    }
    assert found.keys() == expected.keys()
    assert all(words in found[line] for line, words in expected.items()), found


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("title = \u201cIce\u201d", "straight quotes"),
        ('backup = "C:\\Users\\lab"', "with /"),
        ("window_s = 44,5", "decimals a point"),
        ("window_s = nan", "finite"),
        ("window_s = true", "time in seconds"),
        ("practice = 3", "a table"),
    ],
)
def test_typing_slips_are_named(tmp_path, line, advice):
    assert advice in mistakes(tmp_path, f"seed = 2\n{line}\n{MINIMAL}")[2]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("version = 3\n" + MINIMAL, "utf-8", "newer engagekit"),
        (MINIMAL, "utf-16", "UTF-8"),
        ("#" * 2**21, "utf-8", "limit"),
        ("a = " + "[" * 5000, "utf-8", "nest"),
    ],
    ids=["newer", "utf-16", "huge", "deep"],
)
def test_files_that_cannot_be_read_are_refused(tmp_path, text, encoding, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text, encoding)


KEYS = st.sampled_from(
    [*Study.model_fields, "file", "quiz", "items", "options", "id", "probes_s", "levels", "x"]
)
VALUES = st.recursive(
    st.booleans() | st.integers(-2, 99) | st.floats(allow_nan=False) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(KEYS.filter("version".__ne__), VALUES, max_size=5))
def test_any_toml_gives_a_study_and_placed_problems_never_a_crash(data):
    document = StudyDocument(Path())
    for key, value in data.items():
        document.set((key,), value)

    study, problems = examine(document.text, Path())

    assert tomllib.loads(document.text) == {"version": 2} | data
    assert study is not None
    assert all(p.line for p in located(problems, document.text) if p.place[0] in data)


@pytest.mark.parametrize(("other", "warned"), [("Climate ", False), ("climte", True), ("climate 2", False)])
def test_a_misspelt_topic_is_pointed_out(other, warned):
    text = f"videos = [{{file = 'a.mp4', topic = 'climate'}}, {{file = 'b.mp4', topic = '{other}'}}]"

    assert any("Should they be the same" in p.message for p in examine(text, Path())[1]) == warned


def test_lines_of_nested_tables():
    lines = line_numbers("a.b = 1\n[[v]]\n[[v.q]]\nt = 1\n\n[[v]]\n[[v.q]]\n[[v.q]]\n't' = 2\n[v.o]\nk = 3\n")

    assert lines["a", "b"] == 1
    assert [lines["v", 0, "q", 0, "t"], lines["v", 1], lines["v", 1, "q", 1, "t"]] == [4, 6, 9]
    assert lines["v", 1, "o", "k"] == 11


def test_the_template_holds_the_defaults_and_its_examples_are_valid(tmp_path):
    assert examine(template(), tmp_path)[0].model_dump() == Study(version=2).model_dump()

    examples = "\n".join(line[4:] for line in template().splitlines() if line.startswith("#   "))
    study = load(tmp_path, template() + examples)

    assert study.stimuli[0].probes_s == [58, 121, 183]
    assert [item.kind for item in study.questionnaires[0].items] == ["scale", "choice", "number"]
    assert [(question.id, question.correct) for question in study.stimuli[0].quiz] == [("q1", "Snow")]


EDITS = st.tuples(st.sampled_from(["add", "ask", "remove", "move", "top", "option"]), st.integers(0, 9))


@given(
    st.lists(EDITS, max_size=12), st.sampled_from(["", "quiz = [\n  {text = 'a'},\n]\n", "[[videos.quiz]]\n"])
)
def test_editing_the_document_is_like_editing_its_values(edits, quiz):
    start = f"# mine\nseed = 3  # lucky\n{MINIMAL}{quiz}[[devices]]\ndevice = 'muse'\n[probe]\nlevels = 7\n"
    document, plain = StudyDocument(Path(), start), tomllib.loads(start)
    for number, (edit, pick) in enumerate(edits):
        videos = plain["videos"]
        at = pick % len(videos)
        if edit == "add":
            document.append(("videos",), {"file": f"{number}.mp4"})
            videos.append({"file": f"{number}.mp4"})
        elif edit == "ask":
            document.append(("videos", at, "quiz"), {"text": f'"{number}"\n\\'})
            videos[at].setdefault("quiz", []).append({"text": f'"{number}"\n\\'})
        elif edit == "remove" and len(videos) > 1:
            document.remove(("videos", at))
            del videos[at]
        elif edit == "move":
            document.move(("videos",), at, 0)
            videos.insert(0, videos.pop(at))
        elif edit == "top":
            document.set(("consent",), f"\n{pick}\n")
            plain["consent"] = f"\n{pick}\n"
        elif edit == "option":
            document.set(("devices", 0, "options", "x"), pick)
            document.set(("videos", at, "title"), "t")
            plain["devices"][0]["options"], videos[at]["title"] = {"x": pick}, "t"

    assert tomllib.loads(document.text) == plain
    assert document.text.startswith("# mine\nseed = 3  # lucky\n")


def test_saving_never_overwrites_an_outside_edit_or_writes_a_mistake(tmp_path):
    load(tmp_path, MINIMAL)
    document = StudyDocument.open(tmp_path)
    save_study(tmp_path, {"title": "Theirs"})

    with pytest.raises(OutputError, match="another program"):
        document.save()
    with pytest.raises(StudyFileError):
        save_study(tmp_path, {"lsl": "everywhere"})
    assert load_study(tmp_path).title == "Theirs"


@given(st.integers(0, 10**6))
def test_times_read_back(hundredths):
    assert parse_time(clock_text(hundredths / 100, 2)) == pytest.approx(hundredths / 100)


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("57, 116.5,176", [57, 116.5, 176]),
        ("57,116", [57, 116]),
        ("57,5; 116,25", [57.5, 116.25]),
        ('[57 "1:56"]', [57, "1:56"]),
    ],
)
def test_typed_lists(typed, values):
    assert split_numbers(typed) == values
