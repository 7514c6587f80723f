"""No button that makes or changes something is without a journey."""

import ast
from pathlib import Path

from tests.support.rig import ROOT

MAKE_NOTHING = {
    *("Open", "Close", "Cancel", "Close the study", "Discard them", "Next participant", "Scan again"),
    *("Check this computer", "Show the folder", "Open the folder", "Open the report", "Show", "Hide"),
    *("Replay", "Replay a recording", "Own video", "Play", "Audition", "Participant’s screen (F12)"),
    *("Preview", "Preview all", "Previous", "Next", "Zoom in", "Zoom out"),
    *("Measures", "Their curves", "Show the notes", "Analyse now", "Outputs are up to date"),
    *("Replay one person", "Gaze", "Back to the study"),
    *("Look for units in range", "Go on without the rest"),
    # These only move a session to a step, or a device to a state.
    *("Continue anyway", "Show this step again", "Reconnect", "Switch off"),
    *("Simulate a fault", "Show conditions", "Hide conditions", "Show the details"),
}
QT = {"QPushButton": 0, "QToolButton": 0, "QCheckBox": 0, "addButton": 0}
"""What takes a button's label, and at which position."""


def name_of(node):
    return getattr(node, "attr", getattr(node, "id", ""))


def nodes(trees, kind):
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, kind)]


def label_arguments(tree, makers):
    for call in nodes([tree], ast.Call):
        if (position := makers.get(name_of(call.func))) is not None:
            yield from call.args[position : position + 1]


def button_makers(trees):
    """Qt's own, and every function that hands one of its parameters on to a maker as the label."""
    makers, known = dict(QT), 0
    while known < (known := len(makers)):
        for function in nodes(trees, ast.FunctionDef):
            parameters = [each.arg for each in function.args.args if each.arg != "self"]
            for name in nodes(label_arguments(function, makers), ast.Name):
                if name.id in parameters and function.name != "__init__":
                    makers.setdefault(function.name, parameters.index(name.id))
    return makers


def label_expressions(tree, makers):
    """Labels given to a maker, set on what it made, or listed with an action: ``[("Start", begin)]``."""
    yield from label_arguments(tree, makers)
    buttons = set()
    for assignment in nodes([tree], ast.Assign):
        sides = (getattr(side, "elts", [side]) for side in (assignment.targets[0], assignment.value))
        for target, value in zip(*sides, strict=False):
            if isinstance(value, ast.Call) and name_of(value.func) in makers:
                buttons.add(name_of(target))
    for call in nodes([tree], ast.Call):
        if name_of(call.func) == "setText" and name_of(call.func.value) in buttons:
            yield call.args[0]
    for listed in nodes([tree], ast.List):
        for pair in listed.elts:
            if (
                isinstance(pair, ast.Tuple)
                and len(pair.elts) == 2
                and not isinstance(pair.elts[1], ast.Constant)
            ):
                yield pair.elts[0]


def texts_in(expression, constants):
    match expression:
        case ast.Constant(value=str(text)) if text:
            yield text.removesuffix("…")
        case ast.Name(id=name) if name.isupper() and name in constants:
            yield from texts_in(constants[name], constants)
        case ast.IfExp(body=first, orelse=second):
            yield from (*texts_in(first, constants), *texts_in(second, constants))


def labels_in_the_source():
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "engagekit").rglob("*.py"))
    trees = [ast.parse(source) for source in sources if "PyQt6" in source or "button(" in source]
    makers = button_makers(trees)
    constants = {name_of(each.targets[0]): each.value for each in nodes(trees, ast.Assign)}
    expressions = (expression for tree in trees for expression in label_expressions(tree, makers))
    return {text for expression in expressions for text in texts_in(expression, constants)}


def claimed_labels():
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in Path(__file__).parent.glob("test_*.py")]
    marks = (call for call in nodes(trees, ast.Call) if ast.unparse(call.func) == "pytest.mark.button")
    return {ast.literal_eval(label) for mark in marks for label in mark.args}


def test_every_button_has_a_journey_or_makes_nothing():
    labels = labels_in_the_source()
    assert sorted(labels - claimed_labels() - MAKE_NOTHING) == []
    assert sorted(MAKE_NOTHING - labels) == [], "these are gone, or the search has stopped finding buttons"
