"""Made-up sessions with a rest. Skin conductance is the person's own level plus a step for each rating."""

import numpy as np

from engagekit.core import catalog
from engagekit.core.events import Event
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import StreamInfo

WINDOW_S = 12.0
STEP = 0.2
RATINGS = [1, 4, 2, 5, 3, 5, 1, 3, 2, 4]
LECTURE_S = 100.0
"""When it begins."""


def rest(start_s=10.0, planned_s=40.0, end_s=None, **more):
    end_s = start_s + planned_s + 0.02 if end_s is None else end_s
    return [
        Event(start_s, "baseline_start", {"duration_s": planned_s}),
        Event(end_s, "step_end", {"step": "baseline", **more}),
    ]


def sitting(participant, level, before=None, *, lecture=True, part=1, session="1", silent=()):
    """``before`` are the events ahead of the lecture. The ``silent`` streams begin only with it."""
    rng = np.random.default_rng([round(100 * level), part])
    about = {"participant": participant, "session": session, "part": part, "window_s": WINDOW_S}
    events = [Event(0, "session_start", about), *(rest() if before is None else before)]
    knots_s, steps = [0.0], [0]
    if lecture:
        events.append(Event(LECTURE_S, "video_start", {"video": "v", "position_s": 0.0, "duration_s": 130.0}))
        for k, rating in enumerate(RATINGS):
            onset_s = LECTURE_S + 13 + 15 * k
            place = {"video": "v", "probe_index": k, "position_s": 13.0 * (k + 1)}
            events += [
                Event(onset_s, "probe", place),
                Event(onset_s + 2, "answer", place | {"answer": str(rating)}),
                Event(onset_s + 2, "video_resume", place),
            ]
            knots_s.append(onset_s - 14)
            steps.append(rating)
    streams = []
    for name, channels, rate_hz in (("muse_imu", catalog.IMU, 52), ("band_eda", catalog.EDA, 5)):
        times_s = 0.004 + np.arange(255 * rate_hz) / (rate_hz * 1.0002)
        times_s = times_s[times_s > (LECTURE_S if name in silent else 0)]
        values = rng.normal(0, 0.004, (len(times_s), len(channels)))
        if name == "band_eda":
            values += level + STEP * np.array(steps)[np.searchsorted(knots_s, times_s) - 1, None]
        else:
            values += 3**-0.5  # gravity
        streams.append(Stream(StreamInfo(name, "", channels, rate_hz), times_s, values.astype(np.float32)))
    return Recording(streams, events)
