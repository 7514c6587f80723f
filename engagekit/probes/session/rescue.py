"""Keeping a session's data outside its folder when the disk fails, where the end check will find it."""

import time
from dataclasses import dataclass
from pathlib import Path

from engagekit.acquisition.rig import Rig
from engagekit.core.events import session_info_of
from engagekit.core.folder import JOURNAL, rescue_folder
from engagekit.core.ledger import note_stray
from engagekit.probes.session.store import Journal


@dataclass(frozen=True, slots=True)
class Rescue:
    study_folder: Path
    participant: str
    number: int
    journal: Journal

    def move(self, rig: Rig, folder: Path) -> None:
        """The recording and the journal get a folder of their own inside ``folder``."""
        own = folder / f"{self.study_folder.name}-{self._stamped_name()}"
        self.note(own)
        moved = rig.move_recording(own)
        self.journal.copy_to(moved.with_name(f"{moved.stem}.{JOURNAL}"))

    def note(self, path: Path) -> None:
        """Write down that the participant has data there."""
        began = session_info_of(entry.event for entry in self.journal.entries).wall_time
        note_stray(path, self.study_folder, self.participant, began or "")

    def save_journal(self) -> bool:
        """Whether it is now whole on some disk."""
        self.journal.flush()
        if not self.journal.complete_copy:
            copy = rescue_folder() / f"{self._stamped_name()}.{JOURNAL}"
            copy.parent.mkdir(parents=True, exist_ok=True)
            self.note(copy)
            self.journal.copy_to(copy)
        return bool(self.journal.complete_copy)

    def _stamped_name(self) -> str:
        return f"{self.participant}-{self.number}-{time.strftime('%Y%m%d-%H%M%S')}"
