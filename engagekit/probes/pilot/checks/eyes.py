"""Gaze goes where it is asked, eyelids close at a blink, and the head is at a desk's distance."""

import numpy as np

from engagekit.core.streams import Floats
from engagekit.probes.pilot.checks.evidence import AGAIN, DRIVER, CheckSubject, Findings, Sensed
from engagekit.probes.pilot.steps import BLINK, LOOK, STILL
from engagekit.probes.pilot.verdict import PilotCheck
from engagekit.sync.channels.screen import POINT, WEBCAM
from engagekit.sync.quality.verdict import NO_FACE, advice_for

_HEAD = ("head_x", "head_y", "head_z")
_IRISES = ("iris_left_x", "iris_left_y", "iris_right_x", "iris_right_y")
_EYELIDS = ("eyelid_left", "eyelid_right")
_HEAD_M = (0.2, 1.5)
_EYELID_OPENING = (0.1, 0.6)
_IRIS_TRAVEL = (0.03, 0.8)
_FINDING_S = 1.0
"""To read a cue and move the eyes."""
_FOLLOWED = 0.8
"""The share of the gaze's movement that the targets must explain, for the wearer to have followed them."""
_TRAVEL = (0.6, 1.5)
_LARGEST_MISS = 0.2
_BLINK_WITHIN_S, _SHUT_SHARE, _FEWEST_BLINKS = 1.3, 0.6, 4
_LOOK_AGAIN = f"{AGAIN}. Keep the head still, and look at each place until the next is named."


def check_gaze(sensed: Sensed) -> Findings:
    if sensed.has(_HEAD) and sensed.unit_of("head_z") == "meters":
        yield sensed.untested("the exact scale of its head distance")
        yield _head_distance(sensed)
    if sensed.stream.name == WEBCAM and not len(sensed.between(-np.inf, np.inf, POINT)[0]):
        yield sensed.untested("its gaze on the screen, which each session calibrates and measures")
    elif sensed.has(POINT):
        yield _gaze(sensed)
        if _screen_size(sensed) is None:
            yield sensed.untested("the scale of its gaze, since it does not state the screen's size")
    else:
        yield sensed.untested("its gaze, which has no point on the screen")


def check_face(sensed: Sensed) -> Findings:
    if sensed.has(_EYELIDS):
        yield _blinks(sensed)
    if sensed.has(_IRISES):
        yield _irises(sensed)
    yield sensed.untested("the expressions that it reads")


def _faceless(subject: CheckSubject) -> PilotCheck:
    return subject.unsure(f"no clear signal: {NO_FACE}", advice_for("face", NO_FACE))


def _head_distance(sensed: Sensed) -> PilotCheck:
    subject = sensed.subject("head distance")
    if (still := sensed.taken(STILL)) is None:
        return subject.skipped(STILL)
    _, positions = sensed.between(still.start_s, still.end_s, _HEAD)
    if len(positions) < 10:
        return _faceless(subject)
    metres = float(np.median(np.linalg.norm(positions, axis=1)))
    return subject.within(metres, _HEAD_M, f"{metres:.2f} m", f"Sit at the screen. If you did: {DRIVER}")


def _screen_size(sensed: Sensed) -> Floats | None:
    """In the gaze's own unit."""
    if sensed.unit_of(POINT[0]) == "normalized":
        return np.ones(2)
    stated = [sensed.stream.info.meta.get(name, "") for name in ("screen_width", "screen_height")]
    return np.array(stated, float) if all(map(str.isdecimal, stated)) else None


def _looks(
    sensed: Sensed, subject: CheckSubject, labels: tuple[str, ...]
) -> tuple[Floats, Floats] | PilotCheck:
    """The targets (n, 2), and the channels' medians at each."""
    if (taken := sensed.taken(LOOK)) is None:
        return subject.skipped(LOOK)
    cues = taken.cues("look")
    looks = [sensed.between(start_s + _FINDING_S, end_s, labels)[1] for start_s, end_s, _ in cues]
    if min(map(len, looks)) < 3:
        return _faceless(subject)
    return np.array([cue.target for *_, cue in cues]), np.array([np.median(look, axis=0) for look in looks])


def _response(targets: Floats, seen: Floats) -> Floats | None:
    """(2, 2): how far x and y move (columns) as the target goes right and down (rows). None unless the
    targets explain both, as they do when the wearer follows them, however the axes are mixed up."""
    targets, seen = targets - targets.mean(axis=0), seen - seen.mean(axis=0)
    response = np.linalg.lstsq(targets, seen, rcond=None)[0]
    explained = 1 - ((seen - targets @ response) ** 2).sum(axis=0) / (seen**2).sum(axis=0)
    return np.asarray(response) if (explained > _FOLLOWED).all() else None


def _wrong_way(response: Floats) -> str:
    """Empty if x grows to the right and y downwards."""
    if abs(response[0, 1] * response[1, 0]) > abs(response[0, 0] * response[1, 1]):
        return "x and y are swapped"
    wrong = [
        name
        for name, gain in zip(("left and right", "up and down"), response.diagonal(), strict=True)
        if gain < 0
    ]
    return f"reversed: {'; '.join(wrong)}" if wrong else ""


def _gaze(sensed: Sensed) -> PilotCheck:
    subject = sensed.subject("follows the eyes")
    if isinstance(looks := _looks(sensed, subject, POINT), PilotCheck):
        return looks
    targets, seen = looks
    if (response := _response(targets, seen)) is None:
        return subject.unsure("the gaze did not follow the places asked for", _LOOK_AGAIN)
    if wrong := _wrong_way(response):
        return subject.failed(wrong)
    if (size := _screen_size(sensed)) is None:
        return subject.passed("it moves the right way")
    across, down = response.diagonal() / size
    miss = float(np.linalg.norm(seen / size - targets, axis=1).mean())
    found = f"moves {across:.0%} of the way across and {down:.0%} down, and is {miss:.0%} of the screen off"
    if _TRAVEL[0] <= min(across, down) and max(across, down) <= _TRAVEL[1] and miss <= _LARGEST_MISS:
        return subject.passed(found, miss)
    advice = (
        "Calibrate the tracker in its own program, on this screen, and check that its screen size is set to "
        f"this screen's pixels. If so: {DRIVER}"
    )
    return subject.failed(found, miss, advice)


def _irises(sensed: Sensed) -> PilotCheck:
    subject = sensed.subject("follows the eyes")
    if isinstance(looks := _looks(sensed, subject, _IRISES), PilotCheck):
        return looks
    targets, seen = looks
    # The camera faces the wearer, so a look to the right moves the irises to the picture's left.
    eyes = [_response(targets, eye * (-1, 1)) for eye in (seen[:, :2], seen[:, 2:])]
    if wrong := next(filter(None, (_wrong_way(eye) for eye in eyes if eye is not None)), ""):
        advice = f"Switch off any mirroring of the camera's picture. If it is off: {DRIVER}"
        return subject.failed(wrong, advice=advice)
    if eyes[0] is None or eyes[1] is None:
        return subject.unsure("the irises did not follow the places asked for", _LOOK_AGAIN)
    travel = float(eyes[0][0, 0] + eyes[1][0, 0]) / 2
    return subject.within(travel, _IRIS_TRAVEL, f"the irises cross {travel:.2f} of an eye's width")


def _blinks(sensed: Sensed) -> PilotCheck:
    subject = sensed.subject("blinks")
    if (taken := sensed.taken(BLINK)) is None:
        return subject.skipped(BLINK)
    times_s, eyelids = sensed.between(taken.start_s, taken.end_s, _EYELIDS)
    if len(times_s) < 30:
        return _faceless(subject)
    opening, cues = eyelids.mean(axis=1), taken.cues("blink")
    usual = float(np.median(opening))
    if usual > _EYELID_OPENING[1]:
        return subject.within(usual, _EYELID_OPENING, f"the eyes are open by {usual:.2f} of their width")
    shut_s = times_s[opening < _SHUT_SHARE * usual]
    seen = sum(((shut_s >= cue_s) & (shut_s < cue_s + _BLINK_WITHIN_S)).any() for cue_s, *_ in cues)
    found = f"the eyelids closed at {seen} of {len(cues)}"
    if seen >= _FEWEST_BLINKS and usual >= _EYELID_OPENING[0]:
        return subject.passed(found, seen)
    return subject.unsure(found, f"{AGAIN}. Open the eyes wide between blinks, and light the face.", seen)
