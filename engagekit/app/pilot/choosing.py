"""The pilot's first page: which devices, and which unit of each."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from PyQt6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit, QWidget

from engagekit.acquisition.rig import RigSettings
from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import button, card, column, label, panel, row, say, scrolling
from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.progress import Progress
from engagekit.devices.base import Device, DeviceSettings
from engagekit.devices.registry import device_names, get_device
from engagekit.devices.units import require_named
from engagekit.probes.pilot.settings import pilot_settings
from engagekit.probes.study.model import Study

if TYPE_CHECKING:
    from engagekit.acquisition.scan import Scan

_ABOUT = (
    "One person wears the devices and follows a few steps, for about five minutes. Each signal is then "
    "tested against physics and against the other sensors. Do this before the first participant, and after "
    "any update of a device."
)


class _DeviceChoice:
    def __init__(self, device: Device, in_study: DeviceSettings | None) -> None:
        self.device = device
        self.tick = QCheckBox(device.title.replace("&", "&&"))
        self.tick.setChecked(in_study is not None)
        self._given = in_study.address or in_study.name if in_study else ""
        self.line = QLineEdit()
        self.units: QComboBox | None = None
        """Of a Bluetooth device, those that were found in range."""
        if device.advertised:
            self.units = QComboBox()
            self.units.setLineEdit(self.line)
            self.units.activated.connect(lambda _: self.tick.setChecked(True))
        self.line.setText(self._given)
        self.line.setAccessibleName(f"{device.title} unit")
        self.line.setPlaceholderText("The name of your unit" if device.advertised else _example(device))
        self.line.textEdited.connect(lambda _: self.tick.setChecked(True))

    def offer(self, units: list[str]) -> None:
        if self.units is not None:
            typed = self.line.text()
            self.units.clear()
            self.units.addItems(units)
            self.units.setCurrentIndex(-1)
            self.line.setText(typed)

    def typed(self) -> str:
        """As ``--device`` takes it."""
        text = self.line.text().strip()
        if text == self._given:
            return self.device.name
        is_option = "=" in text.partition(",")[0]
        return f"{self.device.name}{',' if is_option else '='}{text}"


def _example(device: Device) -> str:
    first = [f"{name}={'…' if value == '' else value}" for name, value in device.options.items()][:2]
    return f"Options, such as {','.join(first)}" if first else ""


class DevicesPage(QWidget):
    def __init__(
        self, study: Study | None, start: Callable[[RigSettings], object], close: Callable[[], object]
    ) -> None:
        super().__init__()
        self._study, self._start = study, start
        self._problem = label(wrap=True)
        self._problem.hide()
        self._choices: list[_DeviceChoice] = []
        in_study = {entry.device: entry for entry in study.device_settings} if study else {}
        grid = QGridLayout()
        grid.setHorizontalSpacing(24)
        grid.setVerticalSpacing(6)
        grid.setColumnStretch(1, 1)
        for name in device_names():
            try:
                choice = _DeviceChoice(get_device(name), in_study.get(name))
            except EngagekitError as error:  # a broken plug-in must not keep the others from being tried
                say(self._problem, str(error), "warn")
                continue
            grid.addWidget(choice.tick, len(self._choices), 0)
            grid.addWidget(choice.line if choice.units is None else choice.units, len(self._choices), 1)
            self._choices.append(choice)
        self._simulate = QCheckBox("Rehearse on simulated devices")
        heading = row(label("Devices", "heading"), None, button("Look for units in range", self._scan))
        buttons = row(
            self._simulate, None, button("Close", close), button("Connect", self._connect, "primary")
        )
        about = column(label("Try out devices", "title"), label(_ABOUT, "muted", wrap=True), spacing=4)
        listed = scrolling(column(card(heading, grid), None))
        middle = panel(column(about, listed, self._problem, buttons, spacing=12))
        middle.setFixedWidth(800)
        self.setLayout(row(None, middle, None, margin=20))

    def _connect(self) -> None:
        try:
            if not (typed := [choice.typed() for choice in self._choices if choice.tick.isChecked()]):
                raise InputError("Tick at least one device.")
            settings = pilot_settings(self._study, typed, simulate=self._simulate.isChecked())
            if not settings.simulate:
                require_named(settings.devices)
        except EngagekitError as error:
            say(self._problem, str(error), "bad")
        else:
            say(self._problem, "", "")
            self._start(replace(settings, lsl_streams=self._study.lsl_streams if self._study else ()))

    def _scan(self) -> None:
        adapter = self._study.adapter if self._study else ""

        def work(progress: Progress) -> "Scan":
            from engagekit.acquisition.scan import scan

            progress(0, 0, "Listening for five seconds. Switch the devices on.")
            return scan(adapter=adapter, lsl="off")

        run_with_progress(self, "Scanning", work, self._offer)

    def _offer(self, found: "Scan") -> None:
        """None is filled in, even a lone one: if yours is off, the lone one is someone else's."""
        seen = []
        for choice in self._choices:
            units = [unit for unit in found.devices if unit.device == choice.device.name]
            names = [unit.name for unit in units]
            choice.offer([u.name if u.name and names.count(u.name) == 1 else u.address for u in units])
            seen += [choice.device.title] * bool(units)
        if seen:
            say(
                self._problem,
                f"In range: {', '.join(seen)}. Pick your unit from the list beside each.",
                "good",
            )
        else:
            nothing = "Nothing was found. Switch the devices on and close their phone apps."
            say(self._problem, " ".join(found.problems) or nothing, "warn")
