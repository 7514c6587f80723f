"""A window that shows one page at a time, and a waiting page while something slow runs."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PyQt6.QtWidgets import QMainWindow, QProgressBar, QStackedWidget, QWidget

from engagekit.app.tasks import in_background
from engagekit.app.widgets import column, label, panel, row


class PagedWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self._busy = self._closing = False
        self._doing, bar = label("", "heading"), QProgressBar()
        bar.setMaximum(0)
        bar.setFixedWidth(320)
        self._waiting = panel(
            column(None, row(None, self._doing, None), row(None, bar, None), None, spacing=16)
        )
        self._pages = QStackedWidget()
        self.setCentralWidget(self._pages)

    def _show(self, page: QWidget) -> None:
        self._pages.addWidget(page)
        self._pages.setCurrentWidget(page)

    def _wait_for(
        self,
        doing: str,
        work: Callable[[], Any],
        done: Callable[[Any], object],
        failed: Callable[[Any], object],
    ) -> None:
        """Run something slow behind the waiting page. A close asked for meanwhile follows it."""
        self._busy = True
        self._doing.setText(doing)
        self._show(self._waiting)

        def then(handle: Callable[[Any], object], result: object) -> None:
            self._busy = False
            handle(result)
            if self._closing and not self._busy:
                self._closing = False
                self.close()

        in_background(self, lambda _: work(), partial(then, done), partial(then, failed))
