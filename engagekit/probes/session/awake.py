"""Keeping the computer and its screen awake while nobody touches it."""

import threading


class KeepAwake:
    """Asking the desktop can take seconds, so it is done on a thread. ``refused`` is set if it fails."""

    def __init__(self) -> None:
        self.refused = False
        self._released = threading.Event()
        threading.Thread(target=self._hold, name="keep-awake", daemon=True).start()

    def release(self) -> None:
        self._released.set()

    def _hold(self) -> None:
        from wakepy import keep

        with keep.presenting(on_fail="pass") as mode:
            self.refused = not mode.active
            self._released.wait()
