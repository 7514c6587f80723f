"""The participant's window, and the screen that it goes on.

It shows one page at a time, and never a signal or an earlier rating.
"""

from PyQt6.QtCore import QObject, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QCloseEvent, QGuiApplication, QKeyEvent, QResizeEvent, QScreen
from PyQt6.QtWidgets import QApplication, QDialog, QWidget

from engagekit.app.application import application
from engagekit.app.console.keys import Repeats
from engagekit.app.console.pages import Page, TextPage
from engagekit.app.widgets import column, label, on_key, theme
from engagekit.probes.study.texts import Texts

SWITCH_KEYS = ("F12", "Ctrl+Shift+O")
"""They switch between the two windows."""


def _style(unit: float) -> str:
    """Dark, so that no page flashes after a video, and sized by the window, whatever its resolution."""

    def px(size: float) -> str:
        return f"{max(1, round(size * unit))}px"

    return f"""
    ParticipantScreen, Page, QScrollArea, QScrollArea > QWidget > QWidget {{ background: {theme.NIGHT}; }}
    QLabel {{ color: #e8edf3; font-size: {px(20)}; }}
    QLabel[role="title"] {{ font-size: {px(38)}; }}
    QLabel[role="question"] {{ font-size: {px(27)}; font-weight: 600; }}
    QLabel[role="digit"] {{ font-size: {px(34)}; font-weight: 600; }}
    QLabel[role="step"] {{ font-size: {px(16)}; }}
    QLabel[role="key"] {{ font-weight: 600; color: #7fd3e3; }}
    QLabel[role="caption"], QLabel[role="aside"] {{ font-size: {px(16)}; color: #b3c1d1; }}
    QLabel[role="complaint"] {{ font-size: {px(16)}; color: #f5c26b; }}
    QLabel[role="camera"] {{ font-size: {px(11)}; color: #66778a; }}
    QLabel[role="call"] {{ font-size: {px(14)}; color: white;
        padding: {px(5)} {px(12)}; border-radius: {px(11)}; background: {theme.WARN}; }}
    QLabel[role="noted"] {{ font-size: {px(16)}; color: #b3c1d1; background: #243444;
        padding: {px(2)} {px(8)}; border-radius: {px(8)}; }}
    QLabel[role="box"] {{ font-size: {px(16)}; border: 2px solid #b3c1d1; border-radius: {px(4)};
        min-width: {px(18)}; max-width: {px(18)}; min-height: {px(18)}; max-height: {px(18)}; }}
    QFrame[role="veil"] {{ background: rgba(8, 13, 20, 150); }}
    QFrame[role="cover"] {{ background: {theme.NIGHT}; }}
    QFrame[role="card"] {{ background: {theme.NIGHT}; border: 1px solid #3a4b5e; border-radius: {px(16)}; }}
    QPushButton {{ font-size: {px(19)}; color: #e8edf3; background: #243444; border: 2px solid #3a4b5e;
        border-radius: {px(10)}; padding: {px(13)} {px(34)}; }}
    QPushButton:hover, QPushButton:focus {{ background: #2c4257; border-color: #7fd3e3; }}
    QPushButton:checked, QPushButton[role="primary"] {{
        background: {theme.ACCENT}; border-color: #4fa9c2; }}
    QPushButton[role="framed"], QPushButton[role="framed"]:checked {{ border-color: #f5c26b; }}
    QPushButton[role="quiet"] {{ font-size: {px(16)}; padding: {px(8)} {px(22)}; }}
    QPushButton[role="primary"]:disabled {{ background: #243444; border-color: #3a4b5e; color: #b3c1d1; }}
    QLineEdit, QPlainTextEdit {{
        font-size: {px(22)}; padding: {px(12)}; color: {theme.INK}; background: #e8edf3; }}
    _Line {{ font-size: {px(20)}; }}
    """


class ParticipantScreen(QWidget):
    """It styles the page on show and hands it the keys."""

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(480, 270)
        self.page: QWidget = Page()
        self._pages = column(self.page)
        self.setLayout(self._pages)
        self._unit = 0.0
        self._repeats = Repeats()

    def show_page(self, page: QWidget, *, keep_last: bool = False) -> None:
        """The page it replaces is deleted, unless it is to be shown again."""
        if page is not self.page:
            self.setFocus()  # or a button of the next page would inherit it, and take a stray Space
            self.page.hide()
            self._pages.removeWidget(self.page)
            if not keep_last:
                self.page.deleteLater()
            self.page = page
            self._pages.addWidget(page)
            page.show()
        self._focus_page()

    def _focus_page(self) -> None:
        if self.page.focusProxy() or not isinstance(self.page, Page):
            self.page.setFocus()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and not self._repeats.is_repeat(event) and isinstance(self.page, Page):
            self.page.press(event)

    def keyReleaseEvent(self, event: QKeyEvent | None) -> None:
        if event:
            self._repeats.note_release(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        if (unit := round(min(self.height() / 720, self.width() / 1100), 1)) != self._unit:
            self._unit = unit
            self.setStyleSheet(_style(unit))


class ParticipantWindow(ParticipantScreen):
    operator_wanted = pyqtSignal()
    close_refused = pyqtSignal()
    """Quitting and Ctrl-C get no further than this window, so the console must take them up."""

    def __init__(self, texts: Texts) -> None:
        super().__init__()
        self.setWindowTitle(texts.welcome_title)
        self.closable = False
        self.note: QWidget | None = None
        """The box of the operator's open note. It gets the keys even if a touch makes this window active."""
        self.cover = TextPage("", texts.please_wait)
        self.cover.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.camera_sign = label(f"● {texts.camera_on}", "camera")
        """Small, grey and still, because anything brighter draws the gaze that is being measured."""
        self.call_sign = label(texts.call_researcher, "call")
        for sign in (self.cover, self.camera_sign, self.call_sign):
            sign.setParent(self)
            sign.hide()
        for keys in SWITCH_KEYS:
            on_key(keys, self.operator_wanted.emit, self)
        self.resize(1280, 720)

    @property
    def takes_keys(self) -> bool:
        """The page on show is waiting for the participant to press something."""
        return getattr(self.page, "takes_keys", False)

    @property
    def covered(self) -> bool:
        return not self.cover.isHidden()

    def show_page(self, page: QWidget, *, keep_last: bool = False) -> None:
        super().show_page(page, keep_last=keep_last)
        self._place_signs()

    def set_covered(self, covered: bool) -> None:
        """Under the cover a page gets neither keys nor clicks. What was typed or chosen on it stays."""
        self.cover.setVisible(covered)
        if covered:
            self.setFocus()
            self.page.setEnabled(False)
        elif not self.page.isEnabled():
            self.page.setEnabled(True)
            self._focus_page()

    def settle(self) -> None:
        """What is pressed in the next moment was meant for what had the keyboard before."""
        for page in self.findChildren(Page):
            page.appeared()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if self.note:
            QApplication.sendEvent(self.note, event)
        elif not self.covered:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._place_signs()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and not self.closable:
            event.ignore()
            self.operator_wanted.emit()
            self.close_refused.emit()

    def _place_signs(self) -> None:
        self.cover.setGeometry(self.rect())
        self.cover.raise_()
        for sign in (self.camera_sign, self.call_sign):
            sign.ensurePolished()
            sign.adjustSize()
            sign.raise_()
        self.camera_sign.move(self.width() - self.camera_sign.width() - 16, 6)
        self.call_sign.move(14, 14)


def participant_screen(console: QWidget) -> QScreen:
    """Another than the console's, if there is one."""
    screens = QGuiApplication.screens()
    return next((screen for screen in screens if screen is not console.screen()), screens[0])


class Stage(QObject):
    """With two screens each window has its own. With one they take turns."""

    switched = pyqtSignal()

    def __init__(self, console: QWidget, window: ParticipantWindow, *, full_screen: bool = True) -> None:
        super().__init__(window)
        self.window = window
        self.lent = False
        """Another program has the participant's screen."""
        self._console, self._full_screen = console, full_screen
        for signal in (application().screenAdded, application().screenRemoved):
            signal.connect(self._screens_changed)

    @property
    def shared(self) -> bool:
        """The participant can see the console whenever the operator can."""
        return self._full_screen and len(QGuiApplication.screens()) == 1

    @property
    def operator_has_keyboard(self) -> bool:
        """For a note, or for one of the console's dialogs."""
        dialog = QApplication.activeModalWidget()
        return bool(self.window.note or (dialog and dialog in self._console.findChildren(QDialog)))

    def to_participant(self) -> None:
        if self.lent:
            self.window.hide()
            if self.shared:
                self._console.showMinimized()
        elif not self.window.isVisible():
            self._place()
            self.switched.emit()
        self.give_keyboard()

    def lend(self, lent: bool) -> None:
        """Give the participant's screen to another program, or take it back."""
        if lent != self.lent:
            self.lent = lent
            self.to_participant()
            self.switched.emit()

    def to_operator(self) -> None:
        if self.shared:
            self.window.hide()
        elif not self.window.isVisible() and not self.lent:
            self._place()
        self._console.setWindowState(self._console.windowState() & ~Qt.WindowState.WindowMinimized)
        self._console.raise_()
        self._console.activateWindow()
        self.switched.emit()

    def give_keyboard(self) -> None:
        """Not while the operator is in the middle of something: their typing must not become an answer."""
        if self.window.isVisible() and not self.window.note and not QApplication.activeModalWidget():
            self.window.raise_()
            self.window.activateWindow()

    def _place(self) -> None:
        if self._full_screen:
            screen = participant_screen(self._console)
            self.window.setScreen(screen)
            self.window.setGeometry(screen.geometry())
            self.window.showFullScreen()
        else:
            self.window.show()

    def _screens_changed(self) -> None:
        QTimer.singleShot(0, self._place_again)  # once Qt has moved the windows off a screen that has gone

    def _place_again(self) -> None:
        if self.window.isVisible() or not (self.shared or self.lent):
            self._place()
        self.switched.emit()
