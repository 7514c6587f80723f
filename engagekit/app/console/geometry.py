"""Where the participant's screen and the picture on it are, in the physical pixels that trackers report."""

import sys
from typing import Any

from PyQt6.QtCore import QPointF, QRectF
from PyQt6.QtGui import QScreen

from engagekit.app.widgets.page_view import PageView
from engagekit.app.widgets.video import VideoView
from engagekit.core.event_kinds import PictureShown, Rect, ScreenChange
from engagekit.probes.study.model import Screen


def place_of(screen: QScreen) -> ScreenChange:
    """Under display scaling Qt shrinks a screen's size, and leaves its corner in physical pixels.

    macOS arranges its displays in points, so there only the primary one has a corner in pixels.
    """
    ratio, geometry = screen.devicePixelRatio(), screen.geometry()
    origin = geometry.x(), geometry.y()
    is_known = sys.platform != "darwin" or origin == (0, 0)
    size = round(geometry.width() * ratio), round(geometry.height() * ratio)
    return ScreenChange(size, origin if is_known else None)


def screen_facts(screen: QScreen, stated: Screen, distance_cm: float) -> dict[str, Any]:
    """For ``session_start``. A size in the study file wins over the one the monitor reports."""
    place, millimetres = place_of(screen), screen.physicalSize()
    reported_m = [round(millimetres.width() / 1000, 3), round(millimetres.height() / 1000, 3)]
    facts = {
        "screen_px": place.screen_px,
        "screen_origin_px": place.screen_origin_px,
        "screen_size_m": stated.size_m or (reported_m if min(reported_m) > 0 else None),
        "viewing_distance_m": distance_cm / 100,
    }
    return {name: value for name, value in facts.items() if value}


def picture_in(view: VideoView | PageView, stimulus: str, page: int | None) -> PictureShown:
    """It has no rectangle while none of it can be seen."""
    screen, window = view.screen(), view.window()
    if not (screen and window and view.isVisible()) or window.isMinimized():
        return PictureShown(stimulus, page)
    corner = view.mapToGlobal(QPointF()) - QPointF(screen.geometry().topLeft())
    whole, room = (rect.translated(corner) for rect in view.picture_place())
    visible = whole & room & QRectF(0, 0, screen.size().width(), screen.size().height())

    def in_pixels(rect: QRectF) -> Rect:
        ratio = screen.devicePixelRatio()
        left, top, width, height = (
            round(value * ratio, 1) for value in (rect.x(), rect.y(), rect.width(), rect.height())
        )
        return left, top, width, height

    whole_px, visible_px = in_pixels(whole), in_pixels(visible)
    if min(visible_px[2:]) <= 0:
        return PictureShown(stimulus, page)
    return PictureShown(stimulus, page, whole_px, None if visible_px == whole_px else visible_px)
