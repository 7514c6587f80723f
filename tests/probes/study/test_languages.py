import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from engagekit.probes.session.store import describe_session
from engagekit.probes.study.allocation import assignment_for
from engagekit.probes.study.file import examine
from engagekit.sync.meaning.asking import asking_in

VIDEO = 'stimuli = [{file = "a.mp4", probes_s = [60]}, {id = "rest", baseline = true, duration_s = 60}]\n'
PAGES = 'stimuli = [{pages = "a.md", probe_pages = [1]}]\n'
LECTURE_WORDS = {"en": "lecture|video|clip", "de": "vortr|video", "es": "clase|vídeo", "zh": "课程|视频"}


def examined(language, text):
    return examine(f'version = 2\nlanguage = "{language}"\n{text}', Path())


def wording(language, text):
    study = examined(language, text)[0]
    probe = {key: value for key, value in study.probe if isinstance(value, str) and key != "hard_end"}
    return {"instructions": study.instructions, **probe, **dict(study.texts)}


@pytest.mark.parametrize("stimuli", [VIDEO, PAGES], ids=["video", "pages"])
@pytest.mark.parametrize("language", ["de", "ES", "zh"])
def test_every_text_is_translated_and_marked_as_unreviewed(language, stimuli):
    english = {*wording("en", VIDEO).values(), *wording("en", PAGES).values()}

    assert [key for key, text in wording(language, stimuli).items() if text in english] == []
    (problem,) = examined(language, stimuli)[1]
    assert problem.warning
    assert "not been reviewed by a native speaker" in problem.message


@pytest.mark.parametrize("language", LECTURE_WORDS)
def test_only_a_study_of_videos_talks_of_lectures(language):
    def lectures_in(stimuli):
        return re.findall(LECTURE_WORDS[language], " ".join(wording(language, stimuli).values()).lower())

    assert lectures_in(VIDEO)
    assert lectures_in(PAGES) == []


def test_a_session_keeps_the_wording_of_its_language_and_the_studys_own_words_win():
    study = examined("de", f'{PAGES}[probe]\nlow = "Leicht"')[0]
    info = describe_session(study, "P1", assignment_for(study, 1), 1, 1, True, datetime.now(UTC), {})

    assert info.probe_question.text.startswith("Wie schwer")
    assert (info.probe_question.low, info.probe_question.high) == ("Leicht", "Sehr mühsam")
    assert asking_in(study.source, Path()).probe == study.probe


@pytest.mark.parametrize(
    ("language", "texts", "flagged"),
    [
        ("de", 'next_page = "Next page"', "(next_page)"),
        ("de", 'calibration_title = "Eye tracking set-up"', ""),
        ("en", 'welcome = "Merci de votre participation."\ncontinue_button = "Continuer"', "(instructions)"),
        ("en", 'welcome = "欢迎参加"', "(instructions)"),
        ("en", 'welcome = "Thanks for coming to our lab."\ncontinue_button = "Next"', ""),
    ],
)
def test_a_text_that_is_shown_and_left_in_english_is_flagged(language, texts, flagged):
    found = [p for p in examined(language, f"{PAGES}[texts]\n{texts}")[1] if "still in English" in p.message]

    assert [(flagged in p.message, p.warning) for p in found] == [(True, True)] * bool(flagged)
