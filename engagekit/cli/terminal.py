"""Running the rig, or a replay, with a terminal in place of a window."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import typer

from engagekit.acquisition.lsl.outlets import check_publishable
from engagekit.acquisition.lsl.setup import LslError, LslMode
from engagekit.acquisition.replay import Replay
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.cli.common import exit_if_failed, print_json, print_table, progress_bar, warn
from engagekit.core.text import clock_text
from engagekit.probes.session.awake import KeepAwake
from engagekit.sync.reading import read_recording

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def _until_interrupted() -> Iterator[Callable[[], bool]]:
    """Ctrl-C, a kill and a closed terminal only ask to stop, so none can break into the clean-up."""
    received: list[int] = []
    hangup = getattr(signal, "SIGHUP", None)
    numbers = (
        [*_SIGNALS, hangup] if hangup and signal.getsignal(hangup) != signal.SIG_IGN else _SIGNALS
    )  # nohup
    previous = {number: signal.signal(number, lambda got, _: received.append(got)) for number in numbers}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _follow(rig: Rig, seconds: float | None, interrupted: Callable[[], bool]) -> None:
    """Tell the terminal of each change until it is time to stop."""
    start_s = rig.clock()
    told: dict[str, object] = {}
    while not interrupted() and (seconds is None or rig.clock() - start_s < seconds):
        news: dict[str, tuple[object, str]] = {
            alarm.key: (alarm.message if alarm.key.startswith("device") else alarm.since_s, alarm.message)
            for alarm in rig.alarms()
        }
        for device in rig.status():
            if device.state == "streaming":
                unit = f" The unit is {device.unit!r}." if device.unit else ""
                news[device.name] = True, f"{device.title} is streaming.{unit}"
        if told.get("disk") and "disk" not in news:
            news["disk"] = None, "The disk works again, and everything that was held has been written."
        for key, (token, message) in news.items():
            if told.get(key) != token:
                warn(f"{clock_text(rig.clock() - start_s):>5}  {message}")
        told = {key: token for key, (token, _) in news.items()}
        time.sleep(0.05)


def _sum_up(rig: Rig, as_json: bool, reasons: dict[str, str]) -> None:
    devices, recording = rig.status(), rig.recording()
    if as_json:
        fields = "name", "samples", "counts", "reconnections"
        rows = [{field: getattr(device, field) for field in fields} for device in devices]
        print_json({"devices": rows, "recording": asdict(recording) if recording else None})
    else:
        columns = "Device", "Samples", "Lost samples", "Duplicated", "Short", "Garbled", "Reconnections"
        print_table(
            columns, [(d.name, f"{d.samples:,}", *d.counts.values(), d.reconnections) for d in devices]
        )
        if recording:
            typer.echo(f"Recorded {recording.path}")
    silent = [d for d in devices if d.required and not d.samples and reasons[d.name]]
    failures = [f"{device.title} sent nothing. {reasons[device.name]}" for device in silent]
    exit_if_failed(failures + ([recording.problem] if recording and recording.problem else []))


def run_rig(settings: RigSettings, out: Path | None, seconds: float | None, as_json: bool) -> None:
    rig, awake = Rig(settings), KeepAwake()
    with _until_interrupted() as interrupted:
        try:
            if out:
                rig.start_recording(out, 3600.0 if seconds is None else seconds)
                rig.start_publishing()
                rig.describe_session(out.stem)
            rig.start()
            stop = "" if seconds is not None else " Press Ctrl-C to stop."
            warn(f"Recording to {out}.{stop}" if out else f"Streaming, with LSL set to {settings.lsl}.{stop}")
            _follow(rig, seconds, interrupted)
            reasons = {device.name: device.reason for device in rig.status()}
        finally:
            rig.stop()
            awake.release()
    _sum_up(rig, as_json, reasons)


def _estimating(model: Path | None) -> Callable[[Replay], str]:
    """A function that publishes the model's estimate for the moment, and returns it as text."""
    if model is None:
        return lambda _: ""
    from engagekit.analysis.live import LiveEstimator

    estimator = LiveEstimator(model)

    def estimate(player: Replay) -> str:
        end_s = player.time_s
        recent = player.recent_recording(estimator.history_s)
        if (found := estimator.estimate(recent.streams, end_s, recent.events)) is None:
            return ""
        player.publish(found.chunk())
        return f"{end_s - player.start_s:8.1f} s  {found.text()}"

    return estimate


def run_replay(file: Path, speed: float, mode: LslMode, model: Path | None, wait_s: float) -> None:
    check_publishable(mode)
    recording = read_recording(file)
    estimate = _estimating(model)
    with _until_interrupted() as interrupted, Replay(recording, speed, mode) as player:
        if player.problem:
            raise LslError(player.problem)
        for note in [*recording.problems, *player.notes]:
            warn(note)
        if mode != "off":
            warn(f"The outlets are open. Waiting up to {wait_s:g} s for a program to listen.")
            warn(f"Playing. Streams with a listener: {player.wait_for_listeners(wait_s, interrupted)}.")
        player.play()
        estimated_s = player.time_s
        with progress_bar() as progress:
            while player.playing and not interrupted():
                progress(player.time_s - player.start_s, player.end_s - player.start_s, "Replaying")
                if player.time_s >= estimated_s + 1:
                    estimated_s = player.time_s
                    if text := estimate(player):
                        typer.echo(text)
                time.sleep(0.05)
        player.pause()
    typer.echo(f"Replayed {player.time_s - player.start_s:.1f} of {player.end_s - player.start_s:.1f} s.")
