"""The look of every window: a few colours and one style sheet. Widgets pick a style by their ``role``."""

from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QApplication

INK = "#1d2733"
MUTED = "#5f6b7a"
PAPER = "#f4f5f7"
CARD = "#ffffff"
LINE = "#dce0e6"
ACCENT = "#1f6f8b"
ACCENT_SOFT = "#e2f0f4"
GOOD = "#257a4f"
WARN = "#a16207"
BAD = "#b93a32"
NIGHT = "#17222e"
SERIES = ("#1f6f8b", "#c9702a", "#4c8c4a", "#8a5aa6", "#b9485e", "#5b6f86", "#a08a1f", "#2f9c95")

_STYLE = f"""
QLabel[role="brand"] {{ font-size: 30pt; font-weight: 600; color: {ACCENT}; }}
QLabel[role="title"] {{ font-size: 19pt; font-weight: 600; }}
QLabel[role="heading"] {{ font-size: 12pt; font-weight: 600; }}
QLabel[role="strong"] {{ font-weight: 600; }}
QLabel[role="muted"] {{ color: {MUTED}; }}
QLabel[role="hint"] {{ color: {MUTED}; font-size: 9pt; }}
QLabel[role="small"] {{ color: {MUTED}; font-size: 8pt; }}
QLabel[role="good"] {{ color: {GOOD}; }}
QLabel[role="warn"] {{ color: {WARN}; }}
QLabel[role="bad"] {{ color: {BAD}; }}
QLabel[role="badge"] {{
    background: #fdf0dc; color: {WARN}; font-weight: 600; border-radius: 6px; padding: 0 8px; }}
QFrame[role="card"] {{ background: {CARD}; border: 1px solid {LINE}; border-radius: 10px; }}
QPushButton {{ background: {CARD}; border: 1px solid #c5ccd5; border-radius: 6px; padding: 7px 14px; }}
QPushButton:hover, QPushButton:checked {{ background: {ACCENT_SOFT}; }}
QPushButton:focus, QPushButton:checked {{ border-color: {ACCENT}; outline: none; }}
QPushButton[role="primary"] {{
    background: {ACCENT}; border-color: {ACCENT}; color: white; font-weight: 600; }}
QPushButton[role="primary"]:hover, QPushButton[role="primary"]:focus {{ background: #185a71; }}
QPushButton[role="danger"] {{ color: {BAD}; }}
QPushButton[role="danger"]:hover {{ background: #fbeceb; border-color: {BAD}; }}
QPushButton:disabled, QPushButton[role="primary"]:disabled, QPushButton[role="danger"]:disabled {{
    background: {PAPER}; border-color: {LINE}; color: #9aa3af; }}
QPushButton[role="link"] {{ background: transparent; border: none; color: {ACCENT}; padding: 4px 6px; }}
QPushButton[role="link"]:hover, QPushButton[role="link"]:focus {{ text-decoration: underline; }}
QPushButton[role="link"]:disabled {{ color: #b5bcc6; }}
QLineEdit, QPlainTextEdit {{
    background: {CARD}; border: 1px solid #c5ccd5; border-radius: 6px; padding: 5px; }}
QLineEdit:focus, QPlainTextEdit:focus {{ border-color: {ACCENT}; }}
QComboBox, QSpinBox, QDoubleSpinBox {{ min-height: 28px; }}
QListWidget, QTableView, QTreeView {{
    background: {CARD}; border: 1px solid {LINE}; border-radius: 8px; outline: none;
    selection-background-color: {ACCENT_SOFT}; selection-color: {INK}; }}
QListWidget::item, QTreeView::item {{ padding: 6px; }}
QListWidget::item:selected, QTreeView::item:selected {{ background: {ACCENT_SOFT}; color: {INK}; }}
QHeaderView {{ background: transparent; }}
QHeaderView::section {{
    background: transparent; color: {MUTED}; border: none; border-bottom: 1px solid {LINE}; padding: 7px; }}
QScrollArea {{ border: none; }}
QScrollArea[role="on-card"], QScrollArea[role="on-card"] > QWidget > QWidget {{ background: {CARD}; }}
QListWidget[role="on-card"] {{ border: none; }}
QListWidget[role="on-card"]::item {{ padding: 3px 0; }}
QListWidget[role="on-card"]::item:hover {{ background: {PAPER}; }}
QAbstractScrollArea::corner {{ background: transparent; border: none; }}
QScrollBar:vertical {{ background: transparent; width: 10px; }}
QScrollBar:horizontal {{ background: transparent; height: 10px; }}
QScrollBar::handle {{
    background: #c5ccd5; border-radius: 3px; margin: 2px; min-height: 28px; min-width: 28px; }}
QScrollBar::handle:vertical {{ min-width: 0; }}
QScrollBar::handle:horizontal {{ min-height: 0; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
QProgressBar {{ background: {LINE}; border: none; border-radius: 4px; max-height: 8px; color: transparent; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 4px; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {LINE}; }}
QTabBar::tab {{ padding: 8px 14px; color: {MUTED}; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {ACCENT}; border-bottom-color: {ACCENT}; }}
QToolTip {{ background: {INK}; color: white; border: none; padding: 5px; }}
QFrame[role="sidebar"] {{ background: {NIGHT}; }}
QFrame[role="sidebar"] QLabel {{ color: white; }}
QFrame[role="sidebar"] QPushButton {{
    background: transparent; border: none; color: #b9c5d2; text-align: left; padding: 10px 12px; }}
QFrame[role="sidebar"] QPushButton:hover, QFrame[role="sidebar"] QPushButton:focus {{ color: white; }}
QFrame[role="sidebar"] QPushButton:checked {{ background: {ACCENT}; color: white; font-weight: 600; }}
"""


def apply_theme(app: QApplication) -> None:
    """The same light look on every system, whatever the desktop's own theme."""
    app.setStyle("Fusion")
    role = QPalette.ColorRole
    palette = QPalette(QColor(CARD), QColor(PAPER))
    colours = {
        INK: (role.WindowText, role.Text, role.ButtonText),
        CARD: (role.Base, role.HighlightedText),
        PAPER: (role.AlternateBase,),
        ACCENT: (role.Highlight, role.Link, role.Accent),
        "#8f99a6": (role.PlaceholderText,),
    }
    for colour, roles in colours.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in colours[INK]:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor("#9aa3af"))
    app.setPalette(palette)
    font = app.font()
    font.setPointSizeF(max(font.pointSizeF(), 10.0))
    app.setFont(font)
    app.setStyleSheet(_STYLE)
