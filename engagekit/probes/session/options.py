"""What the operator and the computer bring to a session, and the rig that follows from that and the study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from engagekit.acquisition.lsl.privacy import privacy_doubt
from engagekit.acquisition.lsl.setup import TOO_SLOW, Doubt, LslMode
from engagekit.acquisition.rig import RigSettings
from engagekit.devices.base import Simulator
from engagekit.probes.session.flow import State, needs_devices
from engagekit.probes.session.steps import Step
from engagekit.probes.session.visits import local_time
from engagekit.probes.study.file import load_study
from engagekit.probes.study.model import Study
from engagekit.sync.channels.corrections import Corrections

_PRIVACY_CHECK_S = 5.0
"""The longest that a start waits to hear whether its LSL streams would stay on this computer."""


@dataclass(frozen=True, slots=True)
class SessionOptions:
    simulate: bool = False
    lsl: LslMode | None = None
    """None: as the study says."""
    screen: Mapping[str, Any] = field(default_factory=dict)
    """``screen_px``, ``screen_origin_px``, ``screen_size_m`` and ``viewing_distance_m``, where known."""
    simulators: Mapping[str, Simulator] = field(default_factory=dict)
    """By device, in place of the usual simulator: a capture, say."""
    has_sound: Callable[[], bool] = lambda: True
    """Whether the computer has a sound output now."""
    now: Callable[[], datetime] = local_time
    number: int | None = None
    """A finished session, to open for its end check. None: the one that is due."""

    @property
    def simulated(self) -> bool:
        return self.simulate or bool(self.simulators)


def rig_settings(study: Study, steps: Sequence[Step], state: State, options: SessionOptions) -> RigSettings:
    """Without devices or outside streams if no step that is left needs them."""
    needed = needs_devices(steps, state)
    markers = [rule.stream for step in steps for rule in step.rules if rule.on == "marker"]
    lead_s = max((rule.lead_s for rule in study.probes), default=0.0)
    return RigSettings(
        devices=study.device_settings if needed else (),
        lsl=options.lsl or study.lsl,
        lsl_streams=[*study.lsl_streams, *markers] if needed else (),
        streams_required=not options.simulate,
        adapter=study.adapter,
        mains_hz=study.mains_hz,
        simulate=options.simulate,
        history_s=max(120.0, study.window_s + lead_s + 30),
        corrections=Corrections.given(study.signals, study.shifts),
    )


def doubt_before_session(study: Path) -> Doubt | None:
    """What to ask about, if anything. No session waits for a slow check, since its outlets make their own."""
    if load_study(study).lsl != "machine":
        return None
    doubt = privacy_doubt(_PRIVACY_CHECK_S)
    return None if doubt == TOO_SLOW else doubt
