"""Commands that look inside a recording and mend it."""

from pathlib import Path
from typing import Annotated

import typer

from engagekit.cli.common import Json, Out, exit_if_failed, print_json, print_table

app = typer.Typer()


@app.command()
def inspect(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="An XDF file, a study or a folder of raw EduGage data."),
    ],
    as_json: Json = False,
) -> None:
    """List a recording's streams, probes and problems."""
    from engagekit.sync.inputs import find_sessions, map_sessions
    from engagekit.sync.summary import summarise_session

    failures: list[str] = []
    sessions = map_sessions(summarise_session, find_sessions([file]), failures)
    summaries = [summary for _, parts in sessions for summary in parts]
    if as_json:
        print_json(
            {
                "streams": [{**row, "file": one["file"]} for one in summaries for row in one["streams"]],
                "problems": [problem for one in summaries for problem in one["problems"]] + failures,
                "recordings": [{key: one[key] for key in one if key != "streams"} for one in summaries],
            }
        )
    for summary in () if as_json else summaries:
        print_table(
            [
                "Stream",
                "Type",
                "Channels",
                "Samples",
                "Nominal Hz",
                "Measured Hz",
                "Starts at s",
                "Lasts s",
                "Gaps",
            ],
            (
                [
                    *(row["key"], row["type"], len(row["channels"]), f"{row['samples']:,}"),
                    f"{row['rate_hz']:g}" if row["rate_hz"] else "irregular",
                    *(
                        "" if row[key] is None else f"{row[key]:.2f}"
                        for key in ("measured_hz", "start_s", "duration_s")
                    ),
                    f"{row['gaps']} ({row['gap_s']:.2f} s)" if row["gaps"] else "",
                ]
                for row in summary["streams"]
            ),
            title=summary["file"] + " (simulated)" * summary["simulated"],
        )
        if summary["probes"]:
            typer.echo(
                f"Participant {summary['participant']}: {summary['probes']} probes, {summary['rated']} rated."
            )
        typer.echo(
            "\n".join(f"Problem: {problem}" for problem in summary["problems"]) or "No problems found."
        )
    exit_if_failed(failures)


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
    typer.echo(f"Wrote {samples:,} samples in {len(contents.streams)} streams to {out}. {file} is unchanged.")
