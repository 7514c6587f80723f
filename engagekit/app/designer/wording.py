"""The study file's keys, values and places in a researcher's words."""

import re
from collections.abc import Callable

from engagekit.core.errors import EngagekitError
from engagekit.core.languages import LANGUAGE_NAMES
from engagekit.devices.registry import get_device
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.references import value_at
from engagekit.probes.study.rules import Problem

_UNITS = {"s": "s", "cm": "cm", "hz": "Hz", "px": "pixels", "g": "g"}
_TITLES = {
    "id": "Name",
    "lsl": "Share over LSL",
    "lsl_streams": "Other LSL streams",
    "signals": "What they measure",
    "shifts": "Clock shifts",
    "same": "Mean the same",
    "sync_check": "Nod and tap",
    "allow_distracted": "Offer X",
    "distracted_label": "Label of X",
    "low": "Low end",
    "high": "High end",
    "hard_end": "Hard to attend at",
    "correct": "Right answer",
    "only": "Only when",
    "set": "Counts as",
    "until": "Ends",
    "external": "Another program",
    "baseline": "Resting baseline",
    "baseline_s": "Rest first (s)",
    "break_s": "Shortest break (s)",
    "quiz_positions": "Quizzed places",
    "probe_pages": "Probes after pages",
    "image": "Picture",
    "first": "First value",
    "step": "Step size",
    "reverse": "Reversed",
    "total": "Scores are",
    "assign": "Varies",
    "on": "Set off",
    "ask": "Asks",
    "match": "Pattern",
    "lead_s": "Lead (s)",
    "above": "Threshold",
    "gap_s": "Least gap (s)",
    "back": "Go back",
    "over": "Repeat for",
    "positions": "Only in rounds",
    "shuffle": "Shuffle questions",
    "after_days": "Days since the last",
    "repeat": "Times",
    "from": "Comes from",
    "positive": "Counts as high",
    "ignore": "Gives no label",
    "cuts": "Class borders",
    "items": "Questions",
    "opt_ins": "Opt-ins",
    "preset": "Channels",
    "acc": "Acceleration",
    "acc_rate_hz": "Acceleration rate (Hz)",
    "acc_range_g": "Acceleration range (g)",
    "gyro_range": "Gyroscope range (°/s)",
    "listen": "Listen on",
    "led_current": "Light strength",
    "height_px": "Picture height (pixels)",
    "keep_frames_hz": "Frames kept a second",
}
OPTION_HELP = {
    "preset": "What a Muse S Athena sends. Older headbands ignore this. More channels need a better link.",
    "listen": "This computer's address. 127.0.0.1 accepts only programs on this computer.",
    "port": "As set in the program that sends.",
    "low_pass_hz": "The earbud smooths away what is faster than this.",
    "fast_link": "Asks for a quicker connection. The earbud keeps this setting.",
    "led_current": "0 to 50, in steps of 0.392 mA.",
    "screen_width": "Of the participant's screen, in pixels.",
    "screen_height": "Of the participant's screen, in pixels.",
    "camera": "0 is the first camera.",
    "video": "A video to play in place of a camera. Empty: the camera.",
    "models": "A folder of model files. Empty: the usual one.",
    "ppi": "The time between pulses. With this on, heart rate changes only every 5 s.",
    "board": "EmotiBit, Crown, Notion, Galea, BioListener and the WiFi boards use the network, unencrypted.",
    "serial_port": "For a board with a dongle or cable, such as COM3.",
    "inputs": "What the amplifier's inputs are wired to.",
    "electrodes": "Where each input's electrode is, in order, such as Fp1, Fp2, O1, O2.",
    "ppg_rate_hz": "100 for an EmotiBit with the faster firmware.",
    "ip_port": "A free port on this computer, for a WiFi board.",
    "file": "The full path of a BrainFlow file to play in place of the board. Empty: the board.",
    "file_aux": "The same for its auxiliary signals, such as an EmotiBit's PPG.",
    "file_anc": "The same for its ancillary signals, such as an EmotiBit's EDA.",
    "keep_frames_hz": "0 stores no pictures of the participant.",
}
_HELP = {
    **dict.fromkeys(["id", "text", "until", "assign", "kind", "on", "ask", "from", "total", "when"], ""),
    "window_s": "The length of signal that one label covers: before a probe, or a slice of a stimulus.",
    "order": "The order in which each participant gets the topics.",
    "every_s": "Playing time between two probes: one number, or the least and the most, as in 60 to 120.",
    "after_days": "One number, or the least and the most, as in 6 to 8. Empty: any.",
    "hard_end": "The hardest moments need it, unless you ask the default question. Set it at any time.",
    "only": "With nothing ticked: in every condition.",
    "score": "A name of your choice. Questions with the same one make up a score.",
    "baseline": "Features can be corrected by what is recorded during it.",
    "match": r"A regular expression for its markers. In probe focus=(?P<focus>\d+) the number is the answer "
    "called focus. A group that is named after a factor sets that factor.",
}
"""In place of a key's own help, where that speaks of the file or the field says it all."""
_HELP_IN = {
    "blocks": {
        "over": "A round for each of these topics. With none, the steps run once.",
        "probes": "They run in every stimulus of this block.",
        "order": "",
        "session": "",
    },
    "stimuli": {
        "topic": "What blocks call it and its variants.",
        "text": "What the screen shows meanwhile.",
        "duration_s": 'In seconds, or as "minutes:seconds".',
        "file": "The app does not copy it, so keep it in the study's folder.",
    },
    "questionnaires": {"title": ""},
    "factors": {"levels": ""},
}
_PRESETS = {
    "4 EEG, 4 optical, as in EduGage": ["p1035"],
    "4 EEG, 8 optical": ["p1034"],
    "8 EEG, 4 optical": ["p1045", "p1046", "p4129"],
    "8 EEG, 8 optical": ["p1043", "p1044"],
    "8 EEG, 16 optical": ["p1041", "p1042"],
    "4 EEG, no optical": ["p20", "p21", "p50", "p51", "p60", "p61"],
}
VALUE_WORDS: dict[str, dict[object, str]] = {
    "order": {"williams": "Counterbalanced", "fixed": "As listed", "random": "Random for each person"},
    "lsl": {"machine": "With this computer", "network": "With the whole network", "off": "With nobody"},
    "language": dict(LANGUAGE_NAMES.items()),
    "when": {"before": "Before the stimuli", "after": "After the stimuli"},
    "hard_end": {"unstated": "Not stated", "high": "The high end", "low": "The low end"},
    "total": {"mean": "The mean of their questions", "sum": "The sum of their questions"},
    "until": {
        None: "After a fixed time",
        "participant": "When the participant says so",
        "operator": "When the operator says so",
    },
    "kind": {
        "scale": "A scale",
        "slider": "A slider",
        "choice": "One of several options",
        "multiple": "Any of several options",
        "text": "Free text",
        "number": "A number",
    },
    "assign": {
        "between": "Between people: each gets one level",
        "within": "Within people: a level for each topic",
        "set": "With the stimulus or block",
    },
    "on": {
        "cues": "At set times or pages",
        "interval": "At intervals",
        "key": "By the participant, with a key",
        "marker": "By another program's marker",
        "estimate": "By the live estimate",
    },
    "mode": {"auto": "Automatic", "a": "As the makers' app starts it", "b": "As OpenEarable starts it"},
    "preset": {
        code: f"{words} (alternative {number})" if number else words
        for words, codes in _PRESETS.items()
        for number, code in enumerate(codes)
    },
}
ENTRY_NOUNS = {
    "stimuli": "stimulus",
    "factors": "factor",
    "questionnaires": "questionnaire",
    "probes": "probe",
    "blocks": "block",
    "sessions": "session",
    "opt_ins": "opt-in",
}
RATING_AT_CUES = "The rating, at each stimulus's set times or pages"
_PHRASES: dict[str, Callable[[re.Match[str]], str]] = {
    r"(?<=under )(positive|cuts)\b": lambda found: f"“{_TITLES[found[1]]}”",
    r"\bpositive (or|and) (ignore|cuts)\b": lambda found: (
        f"“{_TITLES['positive']}” {found[1]} “{_TITLES[found[2]]}”"
    ),
    r"(?<=the step )quiz(?::(.+))?\.$": lambda found: (
        f"“Ask its quiz{f', part {found[1]}' if found[1] else ''}”."
    ),
    r"Let the block '.*' run over topics": lambda _: f"Add a topic beside “{_TITLES['over']}”",
    r"Plan some\.$": lambda _: "Type some, or place a video's on the Probes page.",
    r"Add such a probe to the block": lambda _: f"Under Design > Blocks, tick “{RATING_AT_CUES}”",
}
"""Keys and steps that are ordinary words too, so are known only by what stands around them."""
_SECTIONS = {"probe": "Rating", "practice": "Practice clip"}


def title_of(place: Place) -> str:
    """Of the key that a place ends in. ``window_s`` gives "Window (s)"."""
    key = str(place[-1])
    if key == "levels" and place[0] != "factors":
        return "Top rating" if place[0] == "label" else "Steps"
    if place[0] == "texts":
        return key.replace("_", " ").capitalize()
    name, _, unit = key.rpartition("_")
    plain = f"{name} ({_UNITS[unit]})" if name and unit in _UNITS else key
    return _TITLES.get(key) or plain[:1].upper() + plain[1:].replace("_", " ")


def help_of(place: Place, own: str) -> str:
    if place[2:3] == ("items",) and place[-1] in ("levels", "low", "high", "first", "step", "required"):
        return ""
    special = _HELP_IN.get(str(place[0]), {}) if len(place) == 3 else {}
    return (_HELP | special).get(str(place[-1]), own)


def device_title(name: str) -> str:
    try:
        return get_device(name).title
    except EngagekitError:
        return name or "No device"


def place_in_words(study: Study, place: Place) -> str:
    """``("stimuli", 0, "quiz", 1, "correct")`` gives "Stimulus ice, question 2, Right answer"."""
    match place:
        case ():
            return ""
        case ("devices", int(), *_):
            first, done = device_title(value_at(study, (*place[:2], "device")) or ""), 2
        case (str(table), int(number), *_) if table in ENTRY_NOUNS:
            name = value_at(study, (table, number, "id"))
            first, done = f"{ENTRY_NOUNS[table].capitalize()} {f'“{name}”' if name else number + 1}", 2
        case _:
            first, done = _SECTIONS.get(str(place[0])) or title_of(place[:1]), 1
    match place[done:]:
        case ("quiz" | "items", int(number), *_):
            first, done = f"{first}, question {number + 1}", done + 2
        case ("options", str(), *_):
            done += 1
    named = place[done:] and isinstance(place[done], str)
    return f"{first}, {title_of(place[: done + 1])}" if named else first


def message_in_words(message: str) -> str:
    """Keys such as ``window_s`` become the titles of their fields. Quoted names stay as they are."""

    def titled(found: re.Match[str]) -> str:
        key = found[1] or found[2]
        return f"“{title_of((key,))}”" if key else found[0]

    for phrase, in_words in _PHRASES.items():
        message = re.sub(phrase, in_words, message)
    keys = r"\b([a-z]+_(?:s|hz|cm|end|from|days|pages|positions|streams|model))\b"
    return re.sub(
        rf""""(\w+)"(?= has no effect)|(?<!\w)'[^']*'|"[^"]*"|\S*[/\\]\S*|{keys}""", titled, message
    )


def problem_in_words(study: Study, problem: Problem) -> str:
    where = place_in_words(study, problem.place) or (problem.line and f"Line {problem.line} of the file")
    return f"{where}: {message_in_words(problem.message)}" if where else message_in_words(problem.message)
