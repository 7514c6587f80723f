"""Three small version 2 studies that between them use every table. Each function writes one, ready to run.

Keywords replace top-level values. ``simulated`` gives a study that people have been through.
"""

from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.document import save_study
from tests.support.studies import video

SHARED = {"version": 2, "window_s": 4, "lsl": "off", "devices": [{"device": "band"}]}
OPEN_ENDED_S = 24
"""How long ``simulated`` lets an activity last that someone ends."""


def lecture_study(folder, **values):
    """Two groups, a test or a page between two videos of 24 s, and random and self-caught probes."""
    outliers = {"text": "Which resists outliers?", "options": ["Mean", "Median"], "correct": "Median"}
    thoughts = ["The lecture", "Something else", "A noise in the room"]
    stimuli = [
        video(folder, "part1", 24, []),
        video(folder, "part2", 24, [], quiz=[outliers]),
        {"id": "review", "pages": "review.md", "only": {"activity": "restudy"}},
    ]
    (folder / "review.md").write_text("The mean of 2 and 4 is 3.\n---\nSo is the median.\n", encoding="utf-8")
    check = [{"text": "The mean of 2 and 4?", "options": ["3", "6"], "correct": "3"}]
    thought = [
        {"id": "about", "text": "What were you thinking about?", "options": thoughts},
        {"id": "sleepy", "text": "How sleepy are you?", "levels": 7},
    ]
    study = {
        "label": {"from": "thought.about", "positive": [thoughts[1]], "ignore": [thoughts[2]]},
        "factors": [{"id": "activity", "assign": "between", "levels": ["test", "restudy"]}],
        "stimuli": stimuli,
        "questionnaires": [
            {"id": "check", "only": {"activity": "test"}, "items": check},
            {"id": "thought", "items": thought},
        ],
        "probes": [
            {"id": "sample", "on": "interval", "every_s": [5, 8], "ask": "thought"},
            {"id": "caught", "on": "key"},
        ],
        "blocks": [
            {"id": "first", "steps": ["part1"], "probes": ["sample", "caught"]},
            {"id": "stop", "steps": ["check", "review"]},
            {"id": "second", "over": ["part2"], "steps": ["play", "quiz"], "probes": ["sample", "caught"]},
        ],
    }
    return save_study(folder, SHARED | study | values)


def reading_study(folder, **values):
    """Two texts of six pages, easy or hard, a live prompt in one group, and a test a week later.

    The live model that it names is not there.
    """
    folder.mkdir(parents=True, exist_ok=True)
    stimuli = []
    for topic, probe_pages in {"bees": [2, 5], "tides": [3, 6]}.items():
        question = f'text = "About {topic}?"\noptions = ["right", "wrong"]\ncorrect = "right"\n'
        quiz = f'[[items]]\n{question}\n[[items]]\n{question}part = "late"\n'
        (folder / f"{topic}.toml").write_text(quiz, encoding="utf-8")
        for level in ("easy", "hard"):
            name = f"{topic}-{level[0]}"
            pages = (f"Page {page}. " + f"{level} {topic} " * 5 for page in range(1, 7))
            (folder / f"{name}.md").write_text("\n\n---\n\n".join(pages), encoding="utf-8")
            stimulus = {"id": name, "topic": topic, "pages": f"{name}.md", "only": {"text": level}}
            stimuli.append(stimulus | {"probe_pages": probe_pages, "quiz": f"{topic}.toml"})
    nudge = {"on": "estimate", "above": 0.7, "gap_s": 10, "ask": "explain", "back": 1}
    reading = {"steps": ["play", "quiz", "break"], "probes": ["turn", "nudge"]}
    study = {
        "live_model": "reading.model",
        "label": {"from": "mind.away", "positive": ["Yes"]},
        "sessions": [{"id": "lab"}, {"id": "week", "after_days": [6, 8]}],
        "factors": [
            {"id": "text", "assign": "within", "levels": ["easy", "hard"]},
            {"id": "arm", "assign": "between", "levels": ["live", "control"]},
        ],
        "stimuli": stimuli,
        "questionnaires": [
            {"id": "mind", "items": [{"id": "away", "text": "Had it wandered?", "options": ["No", "Yes"]}]},
            {"id": "explain", "items": [{"text": "Explain the last page.", "kind": "text"}]},
        ],
        "probes": [
            {"id": "turn", "on": "cues", "ask": "mind"},
            {"id": "nudge", **nudge, "only": {"arm": "live"}},
        ],
        "blocks": [
            {"id": "read", "over": ["bees", "tides"], **reading},
            {"id": "recall", "session": "week", "over": ["bees", "tides"], "steps": ["quiz:late"]},
        ],
    }
    return save_study(folder, SHARED | study | values)


def task_study(folder, **values):
    """Four blocks of an outside task with its own probes, each after a rest of 8 s and before a form."""
    scale = {"levels": 21, "first": 0, "step": 5, "score": "total"}
    workload = [
        {"id": "hard", "text": "How hard was that?", **scale},
        {"id": "calm", "text": "How calm were you?", **scale, "reverse": True},
    ]
    rounds = {"over": ["n0", "n2", "n2", "n0"], "order": "fixed"}
    study = {
        "lsl_streams": ["Task"],
        "label": {"from": "load", "positive": ["2-back"], "ignore": ["rest"]},
        "factors": [{"id": "load", "assign": "set", "levels": ["rest", "0-back", "2-back"]}],
        "stimuli": [
            {"id": "rest", "text": "+", "duration_s": 8, "set": {"load": "rest"}},
            {"id": "n0", "external": True, "until": "operator", "set": {"load": "0-back"}},
            {"id": "n2", "external": True, "until": "operator", "set": {"load": "2-back"}},
        ],
        "questionnaires": [{"id": "workload", "items": workload}],
        "probes": [{"id": "task", "on": "marker", "stream": "Task", "match": r"probe focus=(?P<focus>\d+)"}],
        "blocks": [{"id": "nback", **rounds, "steps": ["rest", "play", "workload"], "probes": ["task"]}],
    }
    return save_study(folder, SHARED | study | values)


def simulated(design, folder, participants=2, seed=0, faults=(), **values):
    """Write a design in ``folder/study``, simulate it into ``folder/simulated``, and give the latter."""
    study = design(folder / "study", **values)
    options = {"seed": seed, "faults": faults, "assume_minutes": OPEN_ENDED_S / 60, "jobs": 1}
    return simulate_study(folder / "simulated", participants, study=study.folder, **options)
