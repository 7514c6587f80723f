"""What the editor has learned of each video, so that none is analysed twice. Its methods are slow."""

from collections.abc import Mapping

from engagekit.core.progress import Progress
from engagekit.core.sections import Stimulus
from engagekit.probes.plan.lecture import Lecture, analyse, propose, transcribed
from engagekit.probes.plan.subtitles import subtitles_beside
from engagekit.probes.plan.transcribe import Transcriber, stored_transcript
from engagekit.probes.study.model import Study


class LectureShelf:
    def __init__(self) -> None:
        self._analysed: dict[object, Lecture] = {}
        self.transcriber: Transcriber | None = None
        """Once the user has transcribed one lecture, proposals use the same model."""

    def open(self, study: Study, video: Stimulus, progress: Progress) -> Lecture:
        """With whatever was transcribed of it before, here or by ``plan``."""
        path = study.path(video.file)
        subtitles = study.path(video.subtitles) if video.subtitles else subtitles_beside(path)
        key = tuple((file, file.exists() and file.stat().st_mtime_ns) for file in (path, subtitles) if file)
        if key not in self._analysed:
            self._analysed[key] = analyse(path, subtitles, progress)
        return self._analysed[key].with_transcript(stored_transcript(path))

    def propose_for(
        self, study: Study, videos: Mapping[int, Stimulus], every_s: float, progress: Progress
    ) -> dict[int, list[float]]:
        plans = {}
        for count, (number, video) in enumerate(videos.items()):

            def part(done: float, total: float, what: str, count: int = count, name: str = video.id) -> None:
                progress(count + done / total, len(videos), f"{name}: {what}")

            lecture = self.open(study, video, part)
            if self.transcriber:
                lecture = transcribed(lecture, self.transcriber, every_s, study.window_s, progress=part)
            plans[number] = propose(lecture, every_s, study.window_s).probes_s
        return plans
