"""A video widget that stops on an exact frame.

It paints the frames of a ``QVideoSink`` itself. ``QVideoWidget`` would hide anything laid over it, and
``QMediaPlayer.position()`` lags the picture by up to 100 ms, so every position here is a frame's own time.
"""

from pathlib import Path

from PyQt6.QtCore import QElapsedTimer, QRectF, QSizeF, Qt, QUrl, pyqtSignal
from PyQt6.QtGui import QImage, QPainter, QPaintEvent
from PyQt6.QtMultimedia import QAudioOutput, QMediaPlayer, QVideoFrame, QVideoSink
from PyQt6.QtWidgets import QWidget

from engagekit.app.widgets import every
from engagekit.core.errors import InputError
from engagekit.core.video import STILL_S, playable_from

_ROUNDING_S = 0.001
"""Containers round frame times, some to a millisecond."""
_TICK_MS = 20
_PREVIEW_PX = 800
"""A picture that is narrower than this is the researcher's preview, and not the participant's screen."""


def _shrunk(frame: QVideoFrame, whole: QSizeF, size: QSizeF) -> QImage:
    """Painting a frame small skips pixels, which breaks up a slide's type. This is too slow for playing."""
    image = QImage(whole.toSize(), QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        frame.paint(painter, QRectF(image.rect()), QVideoFrame.PaintOptions())
    return image.scaled(size.toSize(), transformMode=Qt.TransformationMode.SmoothTransformation)


def _playable_from(path: Path, position_s: float) -> float:
    try:
        return playable_from(path, position_s) if position_s > 0 else position_s
    except InputError:  # the player reports it
        return position_s


class VideoView(QWidget):
    loaded = pyqtSignal(float)
    """The first frame is showing; carries the duration."""
    moved = pyqtSignal(float)
    started = pyqtSignal(float)
    """Frames are moving again after :meth:`play`."""
    reached = pyqtSignal(float)
    """Playback has stopped on the frame asked for with :meth:`stop_at`, which is not painted yet."""
    ended = pyqtSignal(float)
    failed = pyqtSignal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(160, 90)
        self.position_s = 0.0
        self._frame: QVideoFrame | None = None
        self._frame_size = QSizeF()
        """Upright, and with square pixels. The sink forgets it at the end, while the last frame stays."""
        self._frame_end_s = 0.0
        self._cue_s: float | None = None
        self._opening_at_s: float | None = None
        self._seeking_s: float | None = None
        self._starting = False
        self._overran = False
        self._still = False
        self._path = Path()
        self._since_frame = QElapsedTimer()
        self._frame_due_s = 0.0
        """The position when ``_since_frame`` was started."""
        self._silent_timer = every(_TICK_MS, self._count_silent_time, self)
        self.playing = False

        self._audio = QAudioOutput(self)
        self._sink = QVideoSink(self)
        self._player = QMediaPlayer(self)
        self._player.setAudioOutput(self._audio)
        self._player.setVideoSink(self._sink)
        self._sink.videoFrameChanged.connect(self._on_frame)
        self._player.positionChanged.connect(self._on_position)
        self._player.mediaStatusChanged.connect(self._on_status)
        self._player.errorOccurred.connect(self._on_error)

    @property
    def playing(self) -> bool:
        return self._playing

    @playing.setter
    def playing(self, playing: bool) -> None:
        self._playing = playing
        if playing:
            self._silent_timer.start()
        else:
            self._silent_timer.stop()

    @property
    def duration_s(self) -> float:
        return self._player.duration() / 1000

    def open(self, path: Path, position_s: float = 0.0) -> None:
        """Load a video and show the frame at ``position_s``, paused. Some files go on from earlier."""
        self.unload()
        self._path = path
        self.position_s = self._opening_at_s = _playable_from(path, position_s)
        self._player.setSource(QUrl.fromLocalFile(str(path.resolve())))

    def unload(self) -> None:
        self.playing = self._starting = self._overran = self._still = False
        self._frame = self._cue_s = self._opening_at_s = self._seeking_s = None
        self._player.setSource(QUrl())
        self.update()

    def play(self) -> None:
        if self.playing:
            return
        self.playing = self._starting = True
        if self._overran:
            next_s = self.position_s if self._still else max(self.position_s, self._frame_end_s)
            self.seek(_playable_from(self._path, next_s))
        self._count_from(self.position_s)
        if self._opening_at_s is None:
            self._player.play()

    def pause(self) -> None:
        if self.playing:
            self.playing = self._starting = False
            if self._opening_at_s is None:
                self._player.pause()
            self.update()

    def seek(self, position_s: float) -> None:
        if self._opening_at_s is not None:
            self._opening_at_s = position_s
            return
        self._overran = False
        self._seeking_s = position_s = max(0.0, min(position_s, self.duration_s - 2 * _ROUNDING_S))
        if self._player.playbackState() == QMediaPlayer.PlaybackState.StoppedState:
            self._player.pause()  # a stopped player shows no frame
        self._player.setPosition(round((position_s + _ROUNDING_S) * 1000))

    def stop_at(self, cue_s: float | None) -> None:
        """Pause, once, on the frame that is due at ``cue_s``."""
        self._cue_s = cue_s

    def set_speed(self, speed: float) -> None:
        self._count_from(self.position_s)
        self._player.setPlaybackRate(speed)

    def set_muted(self, muted: bool) -> None:
        self._audio.setMuted(muted)

    def picture_place(self) -> tuple[QRectF, QRectF]:
        """The picture without its black bars, which is empty until there is one, and the room it has."""
        room = QRectF(self.rect())
        size = self._frame_size
        if self._frame is None or size.isEmpty():
            return QRectF(), room
        place = QRectF(room.topLeft(), size.scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(room.center())
        return place, room

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), Qt.GlobalColor.black)
        place = QRectF(self.picture_place()[0].toRect())
        size_px = place.size() * self.devicePixelRatio()
        is_preview = 0 < size_px.width() < min(_PREVIEW_PX, self._frame_size.width() / 1.5)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if self._frame is not None and is_preview and not self.playing:
            painter.drawImage(place, _shrunk(self._frame, self._frame_size, size_px))
        elif self._frame is not None:
            # Unlike toImage(), paint() turns a phone's video upright.
            self._frame.paint(painter, QRectF(self.rect()), QVideoFrame.PaintOptions())
        painter.end()

    def _on_status(self, status: QMediaPlayer.MediaStatus) -> None:
        if status == QMediaPlayer.MediaStatus.LoadedMedia and self._opening_at_s is not None:
            position_s, self._opening_at_s = self._opening_at_s, None
            if not self._player.hasVideo():
                self._on_error(QMediaPlayer.Error.FormatError, "It has no picture.")
                return
            if position_s > 0:
                self.seek(position_s)
            else:  # some containers, such as a camcorder's, play well but seek badly
                self._seeking_s = 0.0
                self._player.pause()
            if self.playing:
                self._player.play()
        elif status == QMediaPlayer.MediaStatus.EndOfMedia:
            if self.playing:
                self.playing = self._starting = False
                self.ended.emit(self.position_s)
            else:
                self._overran = True

    def _on_error(self, error: QMediaPlayer.Error, message: str) -> None:
        self.playing = self._starting = False
        self.failed.emit(message or error.name)

    def _on_frame(self, frame: QVideoFrame) -> None:
        if not frame.isValid() or self._opening_at_s is not None or self._player.source().isEmpty():
            return
        start_s, end_s = frame.startTime() / 1e6, max(frame.endTime(), frame.startTime()) / 1e6
        if self._seeking_s is not None:
            # Frames from before the seek may still be queued; the sink has moved on from those.
            arrived = start_s - _ROUNDING_S <= self._seeking_s + _ROUNDING_S < end_s
            if not arrived and frame.startTime() != self._sink.videoFrame().startTime():
                return
            if arrived or abs(start_s - self._seeking_s) < 1.0:
                self._seeking_s = None
        elif not self.playing:
            # A busy computer pauses late. Hold the frame we stopped on, and go back to it to play on.
            self._overran |= start_s > self.position_s
            return
        first = self._frame is None
        if not (size := self._sink.videoSize()).isEmpty():
            self._frame_size = QSizeF(size)
        self._frame, self.position_s, self._frame_end_s = QVideoFrame(frame), start_s, end_s
        self._still = end_s - start_s > STILL_S
        self._count_from(start_s)
        self.update()
        if first:
            self.loaded.emit(self.duration_s)
        self._advance(start_s, start_s if self._still else end_s)

    def _count_from(self, position_s: float) -> None:
        self._frame_due_s = position_s
        self._since_frame.start()

    def _count_silent_time(self) -> None:
        """Without sound, the player's clock moves only when a frame comes."""
        if self.playing and not self._player.hasAudio():
            played_s = self._since_frame.elapsed() / 1000 * self._player.playbackRate()
            self._on_position(round(min(self._frame_due_s + played_s, self.duration_s) * 1000))

    def _on_position(self, position_ms: int) -> None:
        if not self.playing or self._frame is None or self._seeking_s is not None:
            return
        # Screen recorders store no frames while nothing moves, and need not say how long the last one lasts.
        overdue = position_ms / 1000 > self._frame_end_s + STILL_S
        if (self._still or overdue) and self._sink.videoFrame().startTime() == self._frame.startTime():
            self.position_s = max(self.position_s, position_ms / 1000)
            self._advance(self.position_s, self.position_s)

    def _advance(self, position_s: float, until_s: float) -> None:
        """Announce that the video shows ``position_s``, and will until ``until_s``."""
        if self._starting:
            self._starting = False
            self.started.emit(position_s)
        self.moved.emit(position_s)
        if self.playing and self._cue_s is not None and until_s > self._cue_s + _ROUNDING_S:
            self._cue_s = None
            self.pause()
            self.reached.emit(position_s)
