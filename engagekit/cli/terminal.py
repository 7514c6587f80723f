"""Running the rig, or a replay, with a terminal in place of a window."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import typer

from engagekit.acquisition.lsl.outlets import check_publishable
from engagekit.acquisition.lsl.setup import LslError, LslMode
from engagekit.acquisition.replay import Replay
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.acquisition.status import DeviceStatus
from engagekit.cli.common import exit_if_failed, print_json, print_table, progress_bar, warn
from engagekit.core.interrupts import deferred_stop
from engagekit.core.recording import Recording
from engagekit.core.text import clock_text
from engagekit.probes.session.awake import KeepAwake
from engagekit.sync.channels.corrections import ShiftsGiven, SignalsGiven
from engagekit.sync.reading import read_recording

_POLL_S = 0.05
_USUAL_LENGTH_S = 3600.0  # a recording without an end needs disk space for this long
_READERS = {
    "machine": "Publishing to LSL, for programs on this computer.",
    "network": "Publishing to LSL, for anyone on the network.",
    "off": "LSL is off, so the devices are only watched.",
}
_COUNTS = {"lost": "Lost samples", "duplicated": "Duplicated", "short": "Short", "garbled": "Garbled"}


def _news(rig: Rig) -> dict[str, tuple[object, str]]:
    """For each alarm and device: its state, and the message to print when that changes."""
    news: dict[str, tuple[object, str]] = {}
    for alarm in rig.alarms():
        if alarm.key == "lsl" and rig.recording() is None:  # publishing was the only job
            raise LslError(alarm.message)
        state = alarm.message if alarm.key.startswith("device") else alarm.since_s
        news[alarm.key] = state, alarm.message
    for device in rig.status():
        if device.state == "streaming":
            unit = f" The unit is {device.unit!r}." if device.unit else ""
            news[device.name] = True, f"{device.title} is streaming.{unit}"
        elif device.activity and not device.reason:  # with a reason, the alarm includes it
            news[device.name] = device.activity, f"{device.title}: {device.activity}"
    return news


def _follow(rig: Rig, seconds: float | None, signals: list[int]) -> None:
    """Tell the terminal of each change until it is time to stop."""
    start_s = rig.clock()
    told: dict[str, object] = {}
    while not signals and (seconds is None or rig.clock() - start_s < seconds):
        news = _news(rig)
        if told.get("disk") and "disk" not in news:
            news["disk"] = None, "The disk works again, and everything that was held has been written."
        for key, (state, message) in news.items():
            if told.get(key) != state:
                warn(f"{clock_text(rig.clock() - start_s):>5}  {message}")
        told = {key: state for key, (state, _) in news.items()}
        time.sleep(_POLL_S)


def _summary_row(device: DeviceStatus) -> list[object]:
    counts = [device.counts.get(name, "not known") for name in _COUNTS]
    return [device.name, f"{device.samples:,}", *counts, device.reconnections]


def _sum_up(rig: Rig, as_json: bool, reasons: dict[str, str]) -> None:
    devices, recording = rig.status(), rig.recording()
    if as_json:
        fields = "name", "samples", "counts", "reconnections"
        rows = [{field: getattr(device, field) for field in fields} for device in devices]
        print_json({"devices": rows, "recording": asdict(recording) if recording else None})
    else:
        print_table(["Device", "Samples", *_COUNTS.values(), "Reconnections"], map(_summary_row, devices))
        if recording:
            typer.echo(f"Recorded {recording.path}")
    silent = [d for d in devices if d.required and not d.samples and reasons[d.name]]
    failures = [f"{device.title} sent nothing. {reasons[device.name]}" for device in silent]
    exit_if_failed(failures + ([recording.problem] if recording and recording.problem else []))


def run_rig(settings: RigSettings, out: Path | None, seconds: float | None, as_json: bool) -> None:
    rig, awake = Rig(settings), KeepAwake()
    with deferred_stop() as signals:
        try:
            if out:
                rig.start_recording(out, _USUAL_LENGTH_S if seconds is None else seconds)
            rig.start_publishing()
            if out:
                rig.describe_session(out.stem)
            rig.start()
            stop = "" if seconds is not None else " Press Ctrl-C to stop."
            warn(f"Recording to {out}.{stop}" if out else f"{_READERS[settings.lsl]}{stop}")
            _follow(rig, seconds, signals)
            reasons = {device.name: device.reason for device in rig.status()}
        finally:
            rig.stop()
            awake.release()
    _sum_up(rig, as_json, reasons)


def _estimating(model: Path | None, recording: Recording) -> Callable[[Replay], str]:
    """A function that publishes the model's estimate for the moment, and returns it as text."""
    if model is None:
        return lambda _: ""
    from engagekit.analysis.live import LiveEstimator

    estimator = LiveEstimator(model)
    estimator.prepare_replay(recording)

    def estimate(player: Replay) -> str:
        end_s = player.time_s
        recent = player.recent_recording(estimator.history_s)
        if (found := estimator.estimate(recent.streams, end_s, recent.events)) is None:
            return ""
        player.publish(found.chunk())
        return f"{end_s - player.start_s:8.1f} s  {found.text()}"

    return estimate


def run_replay(
    file: Path,
    speed: float,
    mode: LslMode,
    model: Path | None,
    wait_s: float,
    *,
    signal: SignalsGiven = None,
    shift: ShiftsGiven = None,
) -> None:
    check_publishable(mode)
    recording = read_recording(file, signal=signal, shift=shift)
    estimate = _estimating(model, recording)
    with deferred_stop() as signals, Replay(recording, speed, mode) as player:
        if player.problem:
            raise LslError(player.problem)
        for note in [*recording.problems, *player.notes]:
            warn(note)
        if mode != "off":
            warn(f"The outlets are open. Waiting up to {wait_s:g} s for a program to listen.")
            heard = player.wait_for_listeners(wait_s, lambda: bool(signals))
            warn(f"Playing. Streams with a listener: {heard}.")
        player.play()
        estimated_s = player.time_s
        with progress_bar() as progress:
            while player.playing and not signals and not player.problem:
                progress(player.time_s - player.start_s, player.end_s - player.start_s, "Replaying")
                if player.time_s >= estimated_s + 1:
                    estimated_s = player.time_s
                    if text := estimate(player):
                        typer.echo(text)
                time.sleep(_POLL_S)
        player.pause()
        if player.problem:
            raise LslError(player.problem)
    typer.echo(f"Replayed {player.time_s - player.start_s:.1f} of {player.end_s - player.start_s:.1f} s.")
