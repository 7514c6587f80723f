"""Commands for the rig: stream, record, decode, replay, scan, doctor and simulate."""

from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engagekit.cli.common import (
    Force,
    Jobs,
    Json,
    Out,
    Shift,
    Signal,
    print_json,
    print_table,
    progress_bar,
    warn,
)
from engagekit.core.errors import InputError
from engagekit.core.folder import STUDY_AS_RUN
from engagekit.core.text import counted

if TYPE_CHECKING:
    from engagekit.acquisition.lsl.setup import LslMode
    from engagekit.acquisition.rig import RigSettings

app = typer.Typer()


class LslOption(StrEnum):
    machine = "machine"
    network = "network"
    off = "off"


_LSL_HELP = "Who can read the streams: programs on this computer (default), the whole network, or nobody."
StudyArgument = Annotated[Path | None, typer.Argument(metavar="STUDY", help="Use this study's devices.")]
Devices = Annotated[
    list[str] | None,
    typer.Option(
        "--device", metavar="NAME[=UNIT]", help="A device; UNIT is its name, its address, or `any`."
    ),
]
Streams = Annotated[
    list[str] | None, typer.Option("--lsl-stream", metavar="NAME", help="Another program's LSL stream.")
]
Simulate = Annotated[bool, typer.Option("--simulate", help="Use simulated devices.")]
Lsl = Annotated[LslOption | None, typer.Option("--lsl", help=_LSL_HELP, case_sensitive=False)]
Seconds = Annotated[float | None, typer.Option(min=0, help="Stop after this long, not at Ctrl-C.")]
Adapter = Annotated[str, typer.Option(help="The Bluetooth adapter on Linux, such as hci1.")]


def _settings(
    study: Path | None,
    devices: list[str] | None,
    streams: list[str] | None,
    simulate: bool,
    lsl: LslOption | None,
    adapter: str,
) -> "RigSettings":
    from engagekit.acquisition.rig import RigSettings
    from engagekit.devices.registry import STUDY_DEVICES, choose_devices, device_names

    settings = RigSettings(simulate=simulate)
    if study:
        from engagekit.probes.study.file import load_study
        from engagekit.sync.channels.corrections import Corrections

        loaded = load_study(study)
        outside = () if simulate else loaded.lsl_streams
        settings = RigSettings(
            loaded.device_settings,
            loaded.lsl,
            outside,
            loaded.adapter,
            loaded.mains_hz,
            simulate,
            corrections=Corrections.given(loaded.signals, loaded.shifts),
        )
    if simulate and not (devices or settings.devices):
        devices = list(STUDY_DEVICES)
    settings = replace(
        settings,
        devices=choose_devices(devices, settings.devices) if devices else settings.devices,
        lsl_streams=[*settings.lsl_streams, *(streams or ())],
        lsl=lsl.value if lsl else settings.lsl,
        adapter=adapter or settings.adapter,
    )
    if not (settings.devices or settings.lsl_streams):
        raise InputError(
            f"{f'{study} lists no devices' if study else 'No device was named'}. Give a study that has some, "
            f"--simulate, or --device with one of: {', '.join(device_names())}."
        )
    return settings


@app.command()
def stream(
    study: StudyArgument = None,
    device: Devices = None,
    simulate: Simulate = False,
    lsl: Lsl = None,
    seconds: Seconds = None,
    adapter: Adapter = "",
    json: Json = False,
) -> None:
    """Publish devices to LSL, and store nothing."""
    from engagekit.acquisition.lsl.outlets import check_publishable
    from engagekit.cli.picking import with_units_picked
    from engagekit.cli.terminal import run_rig

    settings = _settings(study, device, None, simulate, lsl, adapter)
    check_publishable(settings.lsl)
    run_rig(with_units_picked(replace(settings, lsl_streams=())), None, seconds, json)


@app.command()
def record(
    out: Out,
    study: StudyArgument = None,
    device: Devices = None,
    lsl_stream: Streams = None,
    simulate: Simulate = False,
    lsl: Lsl = None,
    seconds: Seconds = None,
    adapter: Adapter = "",
    json: Json = False,
) -> None:
    """Record devices and LSL streams to XDF, with no protocol."""
    from engagekit.cli.picking import with_units_picked
    from engagekit.cli.terminal import run_rig

    if out.suffix.lower() != ".xdf":
        raise InputError(f"{out} should end in .xdf, so that other commands find it. Try {out}.xdf.")
    settings = _settings(study, device, lsl_stream, simulate, lsl, adapter)
    run_rig(with_units_picked(settings), out, seconds, json)


@app.command()
def decode(
    device: Annotated[
        str, typer.Argument(metavar="DEVICE", help="The device that sent the packets, such as muse.")
    ],
    capture: Annotated[
        Path, typer.Argument(metavar="CAPTURE", help="Raw packets, as kept beside each recording.")
    ],
    out: Out,
    study: Annotated[
        Path | None, typer.Option(help="Use this study's delay and options for the device.")
    ] = None,
    merge: Annotated[
        Path | None, typer.Option(help="Copy the events and other streams of the capture's own recording.")
    ] = None,
    json: Json = False,
) -> None:
    """Decode a device's raw packets into XDF, as a session does."""
    from engagekit.acquisition.decode import decode_capture

    if study is None and (as_run := capture.parent / STUDY_AS_RUN).exists():
        study = as_run
    [settings] = _settings(study, [device], None, False, None, "").devices
    with progress_bar() as progress:
        decoded = decode_capture(settings, capture, out, merge=merge, progress=progress)
    if json:
        print_json(asdict(decoded))
        return
    print_table(["Stream", "Samples"], [(name, f"{count:,}") for name, count in decoded.samples.items()])
    faults = "{lost:,} samples lost; {duplicated:,} packets duplicated, {short:,} short, {garbled:,} garbled"
    typer.echo(f"Decoded {decoded.packets:,} packets into {out}: {faults.format(**decoded.counts)}.")
    for problem in decoded.problems:
        warn(problem)


@app.command()
def replay(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="An XDF file, or one participant's folder in the EduGage layout."
        ),
    ],
    speed: Annotated[float, typer.Option(help="How many times faster than it was recorded.")] = 1.0,
    headless: Annotated[bool, typer.Option("--headless", help="Only publish; open no window.")] = False,
    lsl: Lsl = None,
    model: Annotated[
        Path | None, typer.Option(help="Show and publish this trained model's estimate.")
    ] = None,
    wait: Annotated[float, typer.Option(min=0, help="Headless: seconds to wait for a first inlet.")] = 10.0,
    signal: Signal = None,
    shift: Shift = None,
) -> None:
    """Play a recording to LSL, and with its video in the app."""
    from engagekit.acquisition.replay import check_speed

    mode: LslMode = lsl.value if lsl else "machine"
    check_speed(speed)
    if headless:
        from engagekit.cli.terminal import run_replay

        run_replay(file, speed, mode, model, wait, signal=signal, shift=shift)
    else:
        from engagekit.app import main_window as desktop

        desktop.replay(file, speed, mode, model, signal=signal, shift=shift)


@app.command()
def scan(
    seconds: Annotated[float, typer.Option(min=0.1, max=600, help="How long to listen.")] = 5.0,
    lsl: Annotated[
        LslOption, typer.Option("--lsl", help="Where to look for LSL streams.")
    ] = LslOption.machine,
    adapter: Adapter = "",
    everything: Annotated[bool, typer.Option("--all", help="List other Bluetooth devices too.")] = False,
    json: Json = False,
) -> None:
    """Find Bluetooth devices and LSL streams."""
    from engagekit.acquisition.scan import scan

    found = scan(seconds, adapter, lsl.value)
    found = replace(found, devices=[seen for seen in found.devices if seen.device or everything])
    if json:
        print_json(asdict(found))
        return
    if found.devices:
        rows = [(seen.device or "-", seen.name, seen.address, seen.rssi) for seen in found.devices]
        print_table(["Device", "Name", "Address", "Signal (dBm)"], rows, "Bluetooth")
        typer.echo("Put a unit's name in the study file, so that no other is recorded by accident.")
    elif not found.problems:
        typer.echo("No device was found. Switch them on, wear the chest strap, and close their phone apps.")
    if found.streams:
        streams = [
            (s.name, s.type, s.channels, f"{s.rate_hz:g}" if s.rate_hz else "irregular", s.host)
            for s in found.streams
        ]
        print_table(["Name", "Type", "Channels", "Rate (Hz)", "Computer"], streams, "LSL streams")
    elif lsl != LslOption.off:
        further = " To search the network too, add --lsl network." if lsl == LslOption.machine else ""
        typer.echo(f"No LSL stream was found.{further}")
    for problem in found.problems:
        warn(problem)


@app.command()
def doctor(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where recordings will go.")] = Path(),
    adapter: Adapter = "",
    lsl_config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the settings that LabRecorder and mne-lsl need."),
    ] = None,
    add_rule: Annotated[
        bool,
        typer.Option("--add-firewall-rule", help="On Windows, block other computers from our LSL ports."),
    ] = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Check this computer's Bluetooth, LSL, Qt, camera and disk."""
    from engagekit.acquisition.doctor import diagnose, write_lsl_config
    from engagekit.acquisition.lsl.privacy import add_firewall_rule
    from engagekit.acquisition.lsl.setup import LslError

    if add_rule and (doubt := add_firewall_rule()):
        raise LslError(f"LSL streams still cannot be kept to this computer. {doubt}")
    if lsl_config:
        advice = write_lsl_config(lsl_config, force=force)
        if json:
            print_json({"lsl_config": lsl_config, "advice": advice})
        else:
            typer.echo(advice)
        return
    findings = diagnose(folder, adapter)
    if json:
        print_json({"findings": [asdict(finding) for finding in findings]})
        return
    for finding in findings:
        verdict = "ok" if finding.ok else "optional" if finding.optional else "PROBLEM"
        typer.echo(f"{finding.topic:<10} {verdict:<9} {finding.detail}")
        if finding.advice:
            typer.echo(f"{'':<20} {finding.advice}")


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The study folder to make.")],
    participants: Annotated[int, typer.Option(help="How many people.", show_default=False)],
    study: Annotated[
        Path | None,
        typer.Option("--study", metavar="STUDY", help="Follow this study of yours, which is only read."),
    ] = None,
    assume_minutes: Annotated[
        float | None,
        typer.Option(help="With --study: the length of a missing video or an untimed activity. Default: 5."),
    ] = None,
    videos: Annotated[int | None, typer.Option(help="Lectures for each. Default: 4.")] = None,
    minutes: Annotated[float | None, typer.Option(help="The length of each lecture. Default: 10.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same data.")] = 0,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND[:DEVICE]",
            help="drop, stall, restart, hang, duplicate, garbage, short, off, missing, crash[:STEP] or all.",
        ),
    ] = None,
    device: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="In place of the usual six.")
    ] = None,
    baseline: Annotated[float | None, typer.Option(help="Seconds of rest before the lectures.")] = None,
    effect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHERE", help="Harder to attend: FACTOR=LEVEL, STIMULUS@FROM-TO, both, or none."
        ),
    ] = None,
    gaze: Annotated[
        list[str] | None,
        typer.Option(metavar="WHERE", help="All look there: STIMULUS@FROM-TO=LEFT,TOP,WIDTH,HEIGHT."),
    ] = None,
    jobs: Jobs = 0,
) -> None:
    """Make a recorded study of simulated people and devices.

    The ground truth is stored beside each recording.
    """
    from engagekit.probes.simulate import simulate_study

    with progress_bar() as progress:
        simulate_study(
            folder,
            participants,
            videos,
            minutes,
            seed,
            fault or (),
            device,
            baseline_s=baseline,
            study=study,
            assume_minutes=assume_minutes,
            effects=effect or (),
            gaze=gaze or (),
            jobs=jobs,
            progress=progress,
            note=warn,
        )
    people = counted(participants, "participant")
    typer.echo(f"Simulated {people} in {folder}. Next: engagekit windows {folder} -o windows.h5")
