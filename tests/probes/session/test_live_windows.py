"""The console counts the very windows that ``engagekit windows`` cuts afterwards."""

from functools import partial

import numpy as np
import pytest

from engagekit.core.event_kinds import SessionEnd, SessionInfo
from engagekit.core.events import Event
from engagekit.core.journal import JournalEntry, read_journal
from engagekit.core.recording import Recording
from engagekit.probes.session import flow
from engagekit.probes.session.monitor import Monitor
from engagekit.probes.session.steps import steps_for
from engagekit.probes.session.store import assignment_in
from engagekit.probes.session.usable import standing
from engagekit.probes.study.file import load_study
from engagekit.sync.reading import read_recording
from engagekit.sync.windows import open_windows
from tests.support.designs import lecture_study, reading_study, simulated, task_study


class PlayedAgain:
    """A simulated session as the rig and the journal had it at each moment."""

    def __init__(self, folder):
        self.session, self.entries, self.state = folder / "data" / "P1" / "1", [], flow.State()
        self.journal = read_journal(self.session / "journal.jsonl")
        study = load_study(folder, draft=True)
        steps = steps_for(study, assignment_in(self.journal[0].event.fields))
        self.new_monitor = partial(
            Monitor, study, steps, self, self.entries.copy, lambda: self.state.done, self.record
        )

    def play(self):
        for entry in self.journal:
            if isinstance(entry.event.fields, SessionInfo):
                part = self.session / f"part-{entry.part:03}.xdf"
                self.streams = read_recording(part).streams
                self.monitor = self.new_monitor()
                self.monitor.start(part)
            else:
                for now_s in np.arange(self.now_s + 1, entry.event.time_s, 2):
                    self.now_s = now_s
                    self.monitor.judge()
            self.now_s = entry.event.time_s
            if isinstance(entry.event.fields, SessionEnd):
                self.monitor.stop()
                self.monitor.judge()
            self.entries.append(entry)
            self.state = flow.apply(self.state, entry.event)
        return [entry.event for entry in self.entries]

    def record(self, fields):
        self.entries.append(JournalEntry(self.state.part, Event.of(self.now_s, fields)))

    def clock(self):
        return self.now_s

    def recent_recording(self, seconds):
        return Recording(self.streams, [])

    def alarms(self):
        return []

    status = alarms


@pytest.mark.parametrize(
    ("design", "label", "fault"),
    [
        (reading_study, None, "drop"),
        (lecture_study, {"from": "caught"}, "drop"),
        (task_study, None, "drop"),
        (task_study, None, "crash:activity"),
        (task_study, {"from": "task.focus", "levels": 5}, "drop"),
        (task_study, {"from": "workload.total", "cuts": [50]}, "drop"),
    ],
)
def test_the_live_count_is_that_of_the_windows_file(cli, tmp_path, design, label, fault):
    folder = simulated(design, tmp_path, 1, faults=[fault], **({"label": label} if label else {}))
    live = standing(PlayedAgain(folder).play()).values()

    cut = cli("windows", folder, "-o", tmp_path / "windows.h5")
    assert cut.returncode == 0, cut.stderr
    windows = open_windows(tmp_path / "windows.h5")
    assert sorted((each.video, each.probe_index) for each in live) == sorted(
        zip(windows.table.video, windows.table.get("probe_index", [-1] * len(windows)), strict=True)
    )
    assert sum(each.signals["eda"] is None for each in live) == windows.signals["eda"].present.sum() > 0
