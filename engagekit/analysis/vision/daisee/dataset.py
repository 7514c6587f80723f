"""DAiSEE as it is given out, and the file that holds its clips' emotions once they are extracted."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engagekit.analysis.tasks import resumable_beside
from engagekit.analysis.vision.cells import files_in, numbers, texts
from engagekit.analysis.vision.daisee.policies import RATINGS
from engagekit.analysis.vision.face.measurements import choose_measurements
from engagekit.analysis.vision.face.workers import read_part, run_parts
from engagekit.core.errors import InputError, require_version
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import check_target, output
from engagekit.core.streams import Array
from engagekit.core.tables import read_table
from engagekit.core.video import VIDEO_SUFFIXES

SPLITS = ("train", "validation", "test")
FORMAT = "engagekit-daisee-clips"
FORMAT_VERSION = 1
_MEASURE = "engagekit.analysis.vision.face.measure:clip_emotions"
_MAX_CLIPS = 10**6


def read_ratings(path: Path) -> pd.DataFrame:
    """The four ratings, indexed by the clip's name without its ending.

    A table of counts, with a ``clips`` column in place of ``ClipID``, gives that many rows for each line.
    """
    table = read_table(path, required=RATINGS, text=["clipid"], aliases={"clip id": "clipid"})
    ratings = pd.DataFrame(
        {name: numbers(table, name, path, 0, 3, whole=True).astype(int) for name in RATINGS}
    )
    if "clipid" in table:
        return ratings.set_axis([Path(name).stem for name in texts(table, "clipid", path)])
    if "clips" not in table:
        raise InputError(f"{path} has no ClipID column. Give one of the files in DAiSEE's Labels folder.")
    counts = numbers(table, "clips", path, 0, _MAX_CLIPS, whole=True).astype(int)
    if counts.sum() > _MAX_CLIPS:
        raise InputError(f"{path} counts more than {_MAX_CLIPS} clips, the limit. Check the clips column.")
    return ratings.loc[ratings.index.repeat(counts)]


def _subfolder(root: Path, name: str) -> Path:
    for folder in root.glob("*"):
        if folder.is_dir() and folder.name.casefold() == name.casefold():
            return folder
    raise InputError(f"{root} has no {name} folder. Give the folder that holds DataSet and Labels.")


def find_clips(root: Path) -> tuple[pd.DataFrame, list[str]]:
    """The ``video``, ``split``, ``person`` and ratings of each labelled clip, and notes on the misses."""
    dataset = _subfolder(root, "DataSet")
    files = files_in(_subfolder(root, "Labels"), ("labels.csv",), "label files")
    # AllLabels.csv lacks some test clips, so it only fills in for the files of the splits.
    files.sort(key=lambda file: file.name.lower().startswith("all"))
    ratings = pd.concat(map(read_ratings, files))
    ratings = ratings[~ratings.index.duplicated()]
    rows = {}
    for video in files_in(dataset, VIDEO_SUFFIXES, "videos"):
        split, *below = video.relative_to(dataset).parts
        if split.lower() in SPLITS and len(below) > 1:
            rows[video.stem] = video, split.lower(), below[0]
    videos = pd.DataFrame.from_dict(rows, orient="index", columns=["video", "split", "person"])
    clips = videos.join(ratings, how="inner")
    if clips.empty:
        raise InputError(
            f"No video in {dataset} has a label. Clips belong in Train, Validation or Test, then a "
            "folder for each person, under the names that ClipID gives."
        )
    notes = []
    for what, table in (("Videos without a label", videos), ("Labels without a video", ratings)):
        if len(missed := table.index.difference(clips.index)):
            notes.append(f"{what}: {len(missed)}, such as {missed[0]}.")
    return clips, notes


@dataclass(frozen=True, slots=True, eq=False)
class Clips:
    emotions: Sequence[Array]
    """For each clip (face frames, 7), NaN in the frames that were not extracted."""
    names: Array
    people: Array
    splits: Array
    ratings: Array
    """(clips, 4), in the order of ``RATINGS``."""
    facts: dict[str, Any]
    """The ``emotion_model``, its ``sha256``, and the ``notes`` of the extraction."""

    @property
    def face_frames(self) -> Array:
        return np.array([len(clip) for clip in self.emotions])

    def save(self, path: Path, *, sources: Sequence[Path] = (), force: bool = False) -> None:
        with output(path, "clips", sources, force=force) as draft, draft.path.open("wb") as file:
            np.savez_compressed(
                file,
                description=json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, **self.facts}),
                emotions=np.concatenate(self.emotions),
                face_frames=self.face_frames,
                ratings=self.ratings,
                **{name: getattr(self, name).astype(str) for name in ("names", "people", "splits")},
            )


def load_clips(path: Path) -> Clips:
    if path.is_dir():
        raise InputError(f"{path} is a folder. First run: engagekit daisee extract {path} -o clips.npz")
    try:
        with path.open("rb") as file, np.load(file) as stored:
            facts = json.loads(str(stored["description"]))
            if facts.pop("format") != FORMAT:
                raise KeyError("format")
            require_version(facts.pop("format_version"), FORMAT_VERSION, path)
            emotions = np.split(stored["emotions"], np.cumsum(stored["face_frames"])[:-1])
            return Clips(
                emotions, stored["names"], stored["people"], stored["splits"], stored["ratings"], facts
            )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is damaged, or not a file that 'daisee extract' wrote. Extract again."
        ) from error


def extract_clips(
    root: Path,
    out: Path,
    *,
    steps: Iterable[int] = (30,),
    evenly: int = 0,
    face_frames: int = 300,
    emotions: str = "fer",
    models: Path | None = None,
    jobs: int = 0,
    force: bool = False,
    progress: Progress = no_progress,
) -> tuple[Clips, list[str]]:
    """Read emotions from just the frames that these frame filters keep. Also returns the failures."""
    check_target(out, force=force)
    table, notes = find_clips(root)
    files = choose_measurements(emotions=emotions, models=models)
    assert files.emotions
    kept = tuple(sorted({index for step in steps for index in range(0, face_frames, step)}))
    tasks = {name: (video, files.face, files.emotions, kept, evenly) for name, video in table.video.items()}
    with resumable_beside(out, [root], jobs, progress) as runner:
        parts, failures = run_parts(_MEASURE, tasks, runner)
        if not parts:
            raise InputError(next(iter(failures.values())))
        table = table.loc[list(parts)]
        if failures:
            notes.append(f"Videos that could not be read: {len(failures)}.")
        clips = Clips(
            [read_part(part)["emotions"] for part in parts.values()],
            table.index.to_numpy(str),
            table.person.to_numpy(str),
            table.split.to_numpy(str),
            table[list(RATINGS)].to_numpy(),
            {"emotion_model": Path(emotions).name, "sha256": files.emotions.sha256, "notes": notes},
        )
        clips.save(out, sources=[root], force=force)
    return clips, list(failures.values())
