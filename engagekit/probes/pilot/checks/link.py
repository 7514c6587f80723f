"""Whether a device connects, sends packets that can be read, and comes back after leaving the range."""

from collections.abc import Sequence

import numpy as np

from engagekit.core.catalog import signal_title
from engagekit.core.event_kinds import DeviceState, PacketCounts
from engagekit.core.events import Event, all_of
from engagekit.core.recording import Stream
from engagekit.core.text import counted
from engagekit.devices.base import Device
from engagekit.probes.pilot.checks.evidence import AGAIN, DRIVER, CheckSubject, Findings, find_step
from engagekit.probes.pilot.steps import WALK, TakenStep, is_wireless
from engagekit.probes.pilot.verdict import PilotCheck, Untested

_MOST_UNREADABLE = 10
"""Packets. A link that breaks can cut a few."""


def check_link(
    device: Device,
    streams: Sequence[Stream],
    events: Sequence[Event],
    steps: Sequence[TakenStep],
    *,
    waited: bool,
) -> Findings:
    name = device.name
    yield _connection(device, streams, events, waited=waited)
    if not streams:
        return
    absent = sorted(device.optional_silence_s.keys() - {stream.name for stream in streams})
    if absent and not device.fitted:  # that kind lists every stream that any of its models has
        yield Untested(name, f"{' and '.join(map(signal_title, absent))}, which it did not send")
    if is_wireless(name):
        yield _return(device, streams, find_step(steps, WALK))
    else:
        yield Untested(name, "whether it returns after a lost link")


def _connection(
    device: Device, streams: Sequence[Stream], events: Sequence[Event], *, waited: bool
) -> PilotCheck:
    subject = CheckSubject(device.name, "", "connection")
    counts = [each for each in all_of(events, PacketCounts) if each.device == device.name]
    if (unreadable := counts[-1].garbled + counts[-1].short if counts else 0) > _MOST_UNREADABLE:
        return subject.failed(f"{counted(unreadable, 'packet')} could not be read", unreadable, DRIVER)
    missing = sorted(device.silence_s.keys() - {stream.name for stream in streams})
    if streams and not missing:
        return subject.passed(f"sends {counted(len(streams), 'stream')}", len(streams))
    found = f"sent no {', '.join(map(signal_title, missing))}" if streams else "sent nothing"
    told = [each for each in all_of(events, DeviceState) if each.device == device.name and each.reason]
    latest = {each.remark: each.reason for each in told}  # the last failure, and the driver's last remark
    advice = " ".join(latest.values()) or "Check that it is on, charged and near the computer."
    if not waited:
        return subject.unsure(f"had {found} when the wait was cut short", advice)
    return subject.failed(found, advice=advice)


def _return(device: Device, streams: Sequence[Stream], walk: TakenStep | None) -> PilotCheck:
    subject = CheckSubject(device.name, "", "link returns")
    if walk is None:
        return subject.skipped(WALK)
    limits_s = {**device.optional_silence_s, **device.silence_s}
    longest_s, gone, watched = 0.0, [], 0
    for stream in streams:
        times_s, limit_s = stream.times_s[stream.times_s <= walk.end_s], limits_s.get(stream.name)
        if limit_s is None or not (np.abs(times_s - walk.start_s) < limit_s).any():
            continue
        watched += 1
        if walk.end_s - times_s[-1] > limit_s:
            gone.append(signal_title(stream.name))
        silence_s = np.diff(times_s[times_s > walk.start_s - limit_s]).max(initial=0)
        if silence_s > limit_s:
            longest_s = max(longest_s, silence_s)
    if not watched:
        return subject.silent()
    if gone:
        advice = (
            "If the wearer was back, and the device on, a session would lose the rest of its data after "
            "such a break. Send the maintainers the pilot's file."
        )
        return subject.failed(f"did not come back: {', '.join(gone)}", advice=advice)
    if not longest_s:
        return subject.unsure("the link never broke", f"{AGAIN}, and walk further or past more walls.")
    return subject.passed(f"came back after a break of {longest_s:.0f} s", longest_s)
