"""Asking which speech model to transcribe a lecture with."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QComboBox, QDialog, QFileDialog, QFormLayout, QLineEdit, QWidget

from engagekit.app.widgets import button, column, label, row
from engagekit.core.text import unquoted
from engagekit.probes.plan.transcribe import DEFAULT_MODEL, Transcriber

_MODELS = (DEFAULT_MODEL, "openai/whisper-small", "openai/whisper-tiny")
_ABOUT = (
    "Whisper writes down what is said around each place where a probe could go, so that probes can wait "
    "for the end of a sentence. It runs on this computer: the lecture is sent nowhere."
)
_DOWNLOAD = (
    "A model given by name is downloaded from Hugging Face the first time. whisper-base (290 MB) takes "
    "about a minute for ten minutes of lecture. whisper-small (970 MB) takes three, and is better at "
    "languages other than English."
)


class TranscribeDialog(QDialog):
    def __init__(
        self, parent: QWidget, model: str, language: str | None, chosen: Callable[[Transcriber], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Transcribe")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFixedWidth(560)
        self._chosen = chosen
        self.model = QComboBox()
        self.model.setLineEdit(name := QLineEdit())
        self.model.addItems(_MODELS)
        self.model.setCurrentText(model or DEFAULT_MODEL)
        self.language = QLineEdit(language or "")
        self.language.setPlaceholderText("Detected, or a code such as en, de or zh")
        name.setAccessibleName("Model")
        self.language.setAccessibleName("Language")
        start = button("Start transcribing", self._start, "primary")
        start.setDefault(True)
        self.model.currentTextChanged.connect(lambda text: start.setEnabled(bool(text.strip())))
        form = QFormLayout()
        form.addRow("Model", models := row(self.model, button("Browse…", self._browse)))
        models.setStretch(0, 1)
        form.addRow("Language", self.language)
        parts = (
            label("Transcribe", "heading"),
            label(_ABOUT, wrap=True),
            form,
            label(_DOWNLOAD, "muted", wrap=True),
        )
        self.setLayout(column(*parts, row(None, button("Cancel", self.reject), start), spacing=12, margin=20))
        self.setFixedHeight(self.heightForWidth(self.width()))

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "A folder with a Whisper model"):
            self.model.setCurrentText(folder)

    def _start(self) -> None:
        transcriber = Transcriber(unquoted(self.model.currentText().strip()), self.language.text().strip())
        self.accept()
        self._chosen(transcriber)
