"""Where the video or the pages are that people were shown."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.folder import STUDY_AS_RUN, STUDY_FILE
from engagekit.core.sections import Stimulus
from engagekit.core.stimuli import identify_stimulus
from engagekit.core.study_data import path_in, read_source, stimuli_key_in
from engagekit.core.toml import parse_toml

_NAMING = "file", "pages", "id", "title", "topic"


class StimulusFinder:
    """For one study, or for recordings that are in none. A damaged study file costs titles and pictures."""

    def __init__(self, study: Path | None) -> None:
        self._study = study
        self.listed = _stimuli_in(study / STUDY_FILE) if study else {}
        """By id, in the order of today's study file. They have only their names and their files."""

    def find(self, name: str, sessions: Iterable[tuple[Path, SessionInfo]]) -> tuple[str, Path | None]:
        """The title and the file of a stimulus, by its name in the (recording, info) that showed it.

        The file is where the study has it today, or else where it was then. It is given only if it is still
        what was shown: a frame of another cut would be of the wrong moment.
        """
        recordings, infos = zip(*sessions, strict=True)
        written = (infos[0].recorded_as or {}).get(name, name)
        today = self.listed.get(written)
        title = today.title if today and today.title and written == name else name
        shown = {file.sampled_sha256 for info in infos if (file := (info.stimuli or {}).get(name))}
        path = self._if_unchanged(today, shown)
        if path is None and self._study:
            path = self._if_unchanged(_stimuli_in(recordings[0].with_name(STUDY_AS_RUN)).get(written), shown)
        return title, path

    def _if_unchanged(self, stimulus: Stimulus | None, shown: set[str]) -> Path | None:
        """Sessions of the first release may not say what they showed."""
        if self._study and stimulus and stimulus.medium != "activity":
            with suppress(OSError, ValueError, InputError):
                if identify_stimulus(stimulus, self._study).sampled_sha256 in shown or not shown:
                    return path_in(self._study, stimulus.file or stimulus.pages)
        return None


def _stimuli_in(study_file: Path) -> dict[str, Stimulus]:
    found = {}
    with suppress(OSError, ValueError, TypeError, InputError):
        data = parse_toml(read_source(study_file))
        for entry in data.get(stimuli_key_in(data), ()):
            stimulus = Stimulus.model_validate({key: entry[key] for key in _NAMING if key in entry})
            found[stimulus.id] = stimulus
    return found
