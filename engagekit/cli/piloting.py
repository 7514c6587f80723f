"""The command that tries new devices out."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from engagekit.cli.common import Force, Json, print_json, warn
from engagekit.cli.rig import Adapter, Devices, StudyArgument
from engagekit.core.errors import InputError

app = typer.Typer()

_STATUS = {"pass": 0, "fail": 1, "could not tell": 4}


@app.command()
def pilot(
    study: StudyArgument = None,
    device: Devices = None,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="A simulated person wears simulated devices, at full speed.")
    ] = False,
    real_time: Annotated[
        bool, typer.Option("--real-time", help="With --simulate: go through the drivers, at the real pace.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The maintainers' file. Default: a new zip file here.")
    ] = None,
    wait: Annotated[float, typer.Option(min=1, max=600, help="Seconds that devices get to connect.")] = 90.0,
    adapter: Adapter = "",
    force: Force = False,
    json: Json = False,
) -> None:
    """Test new devices against physics, in five guided minutes.

    The exit status is 0 if every check passed, 1 if any failed, and 4 if some could not tell.
    """
    from engagekit.cli.picking import with_units_picked
    from engagekit.cli.pilot_terminal import TerminalGuide, print_result
    from engagekit.core.interrupts import deferred_stop
    from engagekit.core.register import check_target
    from engagekit.probes.pilot.running import run_pilot
    from engagekit.probes.pilot.settings import pilot_settings
    from engagekit.probes.pilot.sharing import KIND, unused_name
    from engagekit.probes.study.file import load_study

    if out and out.suffix.lower() != ".zip":
        raise InputError(f"{out} should end in .zip. Try {out}.zip.")
    if math.isnan(wait):
        raise InputError("--wait needs a number of seconds.")
    check_target(out or unused_name(Path()), KIND, force=force)
    settings = pilot_settings(load_study(study) if study else None, device or (), simulate=simulate)
    settings = with_units_picked(replace(settings, adapter=adapter or settings.adapter))
    with deferred_stop() as signals:
        guide = TerminalGuide(signals, brief=simulate and not real_time)
        result, file = run_pilot(settings, guide, speed=1 if real_time else math.inf, wait_s=wait)
    saved = None
    try:
        file.save(out := out or unused_name(Path()), force=force)
        saved = out
    finally:  # a full disk must not cost the verdict too
        if json:
            print_json(result.to_dict() | {"file": saved, "file_holds": file.description})
        else:
            print_result(result)
    warn(f"\nWrote {out}, for the maintainers if you choose to share it:\n{file.description}")
    raise typer.Exit(128 + signals[0] if signals else _STATUS[result.verdict])
