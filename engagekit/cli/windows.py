"""``windows``, ``features`` and ``report``."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engagekit.cli.common import (
    Force,
    Inputs,
    Jobs,
    Json,
    Modalities,
    Out,
    WindowsFile,
    exit_if_failed,
    print_json,
    print_table,
    progress_bar,
    warn,
)
from engagekit.core.text import counted

if TYPE_CHECKING:
    from engagekit.sync.windows import Windows

app = typer.Typer()


@app.command()
def windows(
    inputs: Inputs,
    out: Out,
    seconds: Annotated[
        float | None, typer.Option(help="The length of a window. [default: the study's, or else 44]")
    ] = None,
    markers: Annotated[
        str | None,
        typer.Option(metavar="STREAM", help="End windows at this stream's markers, not at probes."),
    ] = None,
    match: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="Only markers that contain this. (?P<rating>...) labels them."),
    ] = None,
    rating_levels: Annotated[
        int | None, typer.Option(help="The highest rating that --match can find. [default: 5]")
    ] = None,
    high_from: Annotated[
        int | None,
        typer.Option(help="The lowest of those that counts as high. [default: over half the scale]"),
    ] = None,
    stride: Annotated[
        float | None, typer.Option(help="Also slide back from each probe in steps of so many seconds.")
    ] = None,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Ignore probes, and cut at even steps throughout.")
    ] = False,
    alignment: Annotated[
        str, typer.Option(metavar="onset|published", help="`published` is the EduGage authors' timing rule.")
    ] = "onset",
    jobs: Jobs = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Cut a window that ends at each probe, into one HDF5 file."""
    from engagekit.sync.windows import write_windows

    with progress_bar() as progress:
        written = write_windows(
            inputs,
            out,
            seconds=seconds,
            markers=markers,
            match=match,
            stride_s=stride,
            unlabelled=unlabelled,
            rating_levels=rating_levels,
            high_from=high_from,
            alignment=alignment,
            jobs=jobs,
            force=force,
            progress=progress,
        )
    summary = _summary(written.windows)
    if json:
        print_json({"out": out, **summary, "notes": written.notes, "failures": written.failures})
    else:
        _print_summary(summary, out)
        for note in written.notes:
            warn(f"Note: {note}")
    exit_if_failed(written.failures)


def _summary(cut: "Windows") -> dict[str, Any]:
    return {
        "windows": len(cut),
        "labelled": int((cut.columns["rating"] > 0).sum()),
        "participants": len(set(cut.columns["participant"])),
        "window_s": cut.window_s,
        "simulated": cut.simulated,
        "modalities": {
            name: {
                "source": signal.source,
                "channels": len(signal.channels),
                "rate_hz": signal.rate_hz,
                "present": int(signal.present.sum()),
                "reasons": dict(Counter(signal.reasons[~signal.present]).most_common()),
            }
            for name, signal in cut.signals.items()
        },
    }


def _print_summary(summary: dict[str, Any], out: Path) -> None:
    rows = [
        (
            name,
            one["source"],
            f"{one['channels']} at {one['rate_hz']:g} Hz",
            f"{one['present']} of {summary['windows']}",
            ", ".join(f"{count} {reason}" for reason, count in one["reasons"].items()),
        )
        for name, one in summary["modalities"].items()
    ]
    if rows:
        print_table(["Modality", "Stream", "Channels", "Usable", "Not usable"], rows)
    count = summary["windows"]
    people = counted(summary["participants"], "simulated " * summary["simulated"] + "participant")
    typer.echo(
        f"Wrote {out}: {counted(count, 'window')} of {summary['window_s']:g} s "
        f"({summary['labelled']} labelled) from {people}."
    )


@app.command()
def features(
    source: WindowsFile,
    out: Annotated[Path, typer.Option("--out", "-o", help="A .csv or .parquet file.", show_default=False)],
    modality: Modalities = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a table of interpretable features for each window."""
    from engagekit.analysis.features import write_features

    with progress_bar() as progress:
        table = write_features(source, out, modality or None, force=force, progress=progress)
    if json:
        print_json({"out": out, "windows": len(table), "columns": list(table.columns)})
    else:
        typer.echo(f"Wrote {out}: {len(table)} windows, {len(table.columns)} columns.")


@app.command()
def report(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="A study, recordings, or results saved as JSON."),
    ],
    out: Out,
    jobs: Jobs = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write an HTML report on signals, ratings and model results."""
    from engagekit.analysis.report import write_report

    with progress_bar() as progress:
        failures = write_report(inputs, out, jobs=jobs, force=force, progress=progress)
    if json:
        print_json({"out": out, "failures": failures})
    else:
        typer.echo(f"Wrote {out}.")
    exit_if_failed(failures)
