"""Commands that read recordings: inspect, repair, windows, features and export."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from engagekit.cli.common import (
    Force,
    Inputs,
    Jobs,
    Json,
    Modalities,
    Out,
    Participant,
    Shift,
    Signal,
    WindowsFile,
    exit_if_failed,
    participants_text,
    print_json,
    print_notes,
    print_table,
    progress_bar,
)
from engagekit.core.text import counted

app = typer.Typer()


@app.command()
def inspect(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="An XDF file, or a folder: of such files, a study or raw EduGage data."
        ),
    ],
    signal: Signal = None,
    shift: Shift = None,
    participant: Participant = None,
    as_json: Json = False,
) -> None:
    """List a recording's streams, markers, probes and problems."""
    from engagekit.sync.channels.corrections import Corrections
    from engagekit.sync.inputs import find_sessions, map_sessions
    from engagekit.sync.summary import summarise_session

    sessions = find_sessions([file], Corrections.given(signal, shift), participant)
    failures = list(sessions.failures)
    summaries = [one for _, parts in map_sessions(summarise_session, sessions, failures) for one in parts]
    if as_json:
        print_json(
            {
                "streams": [{**row, "file": one["file"]} for one in summaries for row in one["streams"]],
                "problems": [problem for one in summaries for problem in one["problems"]] + failures,
                "recordings": [{key: one[key] for key in one if key != "streams"} for one in summaries],
                "notes": sessions.notes,
                "failures": failures,
            }
        )
    else:
        for summary in summaries:
            _print_recording(summary)
        print_notes(sessions.notes)
    exit_if_failed(failures)


def _stream_row(stream: dict[str, Any]) -> list[object]:
    rate = f"{stream['rate_hz']:g}" if stream["rate_hz"] else "irregular"
    timing = [
        "" if stream[k] is None else f"{stream[k]:.2f}" for k in ("measured_hz", "start_s", "duration_s")
    ]
    gaps = f"{stream['gaps']} ({stream['gap_s']:.2f} s)" if stream["gaps"] else ""
    return [
        stream["key"],
        stream["type"],
        stream["kind"],
        len(stream["channels"]),
        f"{stream['samples']:,}",
        rate,
        *timing,
        gaps,
    ]


def _print_recording(summary: dict[str, Any]) -> None:
    from engagekit.sync.contents import channel_row, markers_in_words
    from engagekit.sync.summary import protocol_in_words

    timing = "Nominal Hz", "Measured Hz", "Starts at s", "Lasts s", "Gaps"
    title = f"{summary['file']} (simulated)" if summary["simulated"] else summary["file"]
    print_table(
        ["Stream", "Type", "Read as", "Channels", "Samples", *timing],
        map(_stream_row, summary["streams"]),
        title,
    )
    if groups := summary["channel_groups"]:
        print_table(["Stream", "Channels", "Labels", "Read as", "Unit"], map(channel_row, groups))
    for markers in summary["markers"]:
        typer.echo(markers_in_words(markers))
    if happened := protocol_in_words(summary):
        typer.echo(happened)
    typer.echo("\n".join(f"Problem: {problem}" for problem in summary["problems"]) or "No problems found.")


@app.command()
def repair(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A cut or damaged XDF file.")], out: Out
) -> None:
    """Copy all that is whole to a file that any reader opens."""
    from engagekit.core.xdf import repair_xdf

    contents = repair_xdf(file, out)
    for problem in contents.problems:
        typer.echo(problem)
    samples = sum(len(stream.stamps_s) for stream in contents.streams)
    what = f"{counted(samples, 'sample')} in {counted(len(contents.streams), 'stream')}"
    typer.echo(f"Wrote {what} to {out}. {file} is unchanged.")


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
    after: Annotated[
        float, typer.Option(metavar="S", help="End each window so many seconds after its marker.")
    ] = 0.0,
    between: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="START END", help="Fill the time between two markers (regular expressions)."),
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option(metavar="WORD,WORD", help="Only markers with these words, labelled 1, 2... in order."),
    ] = None,
    rating_levels: Annotated[
        int | None, typer.Option(help="The highest rating that --match can find. [default: 5]")
    ] = None,
    high_from: Annotated[
        int | None,
        typer.Option(
            help="The lowest of those that counts as high. With --classes, it declares them steps of a "
            "scale, from low to high. [default: over half the scale]"
        ),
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
    signal: Signal = None,
    shift: Shift = None,
    participant: Participant = None,
    jobs: Jobs = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Cut labelled windows from a study or XDF files, into HDF5."""
    from engagekit.sync.summary import summarise_windows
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
            after_s=after,
            between=between,
            classes=None if classes is None else classes.split(","),
            signal=signal,
            shift=shift,
            participant=participant,
            alignment=alignment,
            jobs=jobs,
            force=force,
            progress=progress,
        )
    summary = summarise_windows(written.windows)
    if label := written.windows.label:
        ratings = written.windows.columns["rating"].tolist()
        counts = {name: ratings.count(rating) for rating, name in enumerate(label.classes, 1)}
        summary["label"] = {"from": label.source, "kind": label.kind, "classes": counts}
        summary["label"] |= {"ordered": False} if label.categories else {}
    if json:
        print_json({"out": out, **summary, "notes": written.notes, "failures": written.failures})
    else:
        _print_windows(summary, out)
        print_notes(written.notes)
    exit_if_failed(written.failures)


def _print_windows(summary: dict[str, Any], out: Path) -> None:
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
    people = participants_text(summary["participants"], summary["simulated"])
    typer.echo(
        f"Wrote {out}: {counted(count, 'window')} of {summary['window_s']:g} s "
        f"({summary['labelled']} labelled) from {people}."
    )
    if label := summary.get("label"):
        classes = [f"{name} ({n})" for name, n in label["classes"].items() if n or len(label["classes"]) < 10]
        order = "from low to high" if label.get("ordered", True) else "in classes that have no order"
        typer.echo(f"Labelled by {label['from']}, {order}: {', '.join(classes)}.")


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
        typer.echo(f"Wrote {out}: {counted(len(table), 'window')}, {len(table.columns)} columns.")


class ExportFormat(StrEnum):
    EDUGAGE = "edugage"
    EDUGAGE_RAW = "edugage-raw"
    BIDS = "bids"


class ExportAlignment(StrEnum):
    ONSET = "onset"
    PUBLISHED = "published"


@app.command()
def export(
    inputs: Inputs,
    out: Out,
    format: Annotated[
        ExportFormat,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="edugage: the authors' preprocessed_data/ and model inputs. edugage-raw: their recorders' "
            "layout. bids: a BIDS dataset.",
        ),
    ],
    alignment: Annotated[
        ExportAlignment,
        typer.Option(
            case_sensitive=False,
            help="onset: a window ends when its probe appeared. published: the authors' timing rule, with no "
            "repairs, for comparison with their results (edugage only).",
        ),
    ] = ExportAlignment.ONSET,
    signal: Signal = None,
    shift: Shift = None,
    participant: Participant = None,
    force: Force = False,
    jobs: Jobs = 0,
    as_json: Json = False,
) -> None:
    """Write recordings as an EduGage or BIDS folder."""
    from engagekit.sync.formats.export import export as write

    with progress_bar() as progress:
        result = write(
            inputs,
            out,
            format.value,
            alignment.value,
            force,
            jobs,
            progress,
            signal=signal,
            shift=shift,
            participant=participant,
        )
    if as_json:
        print_json(asdict(result))
    else:
        who = participants_text(len(result.participants), result.simulated)
        typer.echo(f"Wrote {who} to {result.out} ({format.value}).")
        print_notes(result.notes)
    exit_if_failed(result.failures)
