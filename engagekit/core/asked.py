"""What a session stores of its study: the questions, probes, label and stimuli as they were.

These are part of the stored schema, as ``event_kinds`` is: fields can be added but never renamed.
"""

from msgspec import Struct


class AskedItem(Struct, frozen=True):
    """A question in the words that the participant saw."""

    id: str
    text: str
    kind: str
    options: tuple[str, ...] = ()
    """The choices; or for a scale, a label for each level if it had them."""
    levels: int = 0
    low: str = ""
    high: str = ""
    first: int = 1
    step: int = 1
    """A scale's stored values are ``first``, ``first + step`` and so on."""
    score: str = ""
    reverse: bool = False
    part: str = ""
    """Of a quiz."""
    recorded_as: str = ""
    """Added on reading, if it was renamed to keep it apart: its id in the session's own study file."""
    minimum: float | None = None
    maximum: float | None = None
    image: str = ""
    """A digest of its picture."""
    answer_key: str = ""
    """A digest of a test item's right answers, which shows that they changed and does not spell them out."""

    @property
    def values(self) -> range:
        """What is stored for each step of a scale or slider."""
        return range(self.first, self.first + self.levels * self.step, self.step)

    @property
    def ends(self) -> tuple[str, str]:
        """The words at a scale's low and high end."""
        return (self.options[0], self.options[-1]) if self.options else (self.low, self.high)


class AskedForm(Struct, frozen=True):
    """What stood above a questionnaire's items, and whether it came ``before`` or ``after`` the lectures.

    For one that blocks or probes ask elsewhere, or in several places, ``when`` says so in words.
    """

    title: str = ""
    intro: str = ""
    when: str = "before"
    total: str = "mean"
    scores: tuple[str, ...] = ()
    """The names of those that it gives."""
    recorded_as: dict[str, str] | None = None
    """Added on reading: for each score that was renamed to keep it apart, its name in the study file."""


class AskedProbe(Struct, frozen=True):
    """What sets off a kind of probe, and the questionnaire that it asks."""

    on: str
    ask: str = ""
    groups: tuple[str, ...] = ()
    """The names under which a marker's text gives answers."""
    stream: str = ""
    """The other program's marker stream."""
    match: str = ""
    """The regular expression that its markers hold."""


class AskedLabel(Struct, frozen=True):
    """The study file's ``label``."""

    source: str
    positive: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    cuts: tuple[float, ...] = ()
    levels: int = 0
    high_from: int = 0


class StimulusFile(Struct, frozen=True):
    """What tells one video, set of pages or activity from another."""

    size_bytes: int
    sampled_sha256: str
    """Of blocks from all through the file, which is quick however large it is."""
    sha256: str | None = None
    """Of the whole file, once that has been read."""
    pages: int | None = None
    text: str | None = None
    """What an activity showed. None for a video or pages."""
    duration_s: float | None = None
    """An activity's fixed length."""
    external: bool = False
