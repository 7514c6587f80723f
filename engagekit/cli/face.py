"""``engagekit face``: tables from videos, timelines from models, and the model files."""

import math
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from engagekit.cli.common import (
    Force,
    Jobs,
    Json,
    ModelsFolder,
    Out,
    exit_if_failed,
    present,
    print_json,
    progress_bar,
    warn,
)
from engagekit.core.errors import InputError

app = typer.Typer(help="Measure faces in videos, and apply a trained camera model.", no_args_is_help=True)
Emotions = Annotated[str | None, typer.Option(help="The emotion model: fer, emotieff or a model file.")]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file from `daisee train` or `open train`.")
]


@app.command()
def extract(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A video, or a folder of them.")],
    out: Out,
    hands: Annotated[bool, typer.Option("--hands", help="Add 21 landmarks for each hand.")] = False,
    body: Annotated[bool, typer.Option("--body", help="Add 33 body landmarks.")] = False,
    emotions: Emotions = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Hands, body, emotions, valence and arousal.")
    ] = False,
    landmarks: Annotated[bool, typer.Option(help="Keep the 478 face and iris landmarks.")] = True,
    faces: Annotated[int, typer.Option(help="How many faces to follow, each with a row per frame.")] = 1,
    tiles: Annotated[
        Path | None, typer.Option(help="A table of where each person is, and their consent.")
    ] = None,
    parquet: Annotated[bool, typer.Option("--parquet", help="Fill a folder with Parquet, not CSV.")] = False,
    models: ModelsFolder = None,
    jobs: Jobs = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write each frame's head pose, gaze, expression and landmarks.

    If it is interrupted, the same command carries on where it stopped.
    """
    from engagekit.analysis.vision.face import extract as extracting
    from engagekit.analysis.vision.face.measurements import choose_measurements

    emotions = emotions or ("emotieff" if everything else None)
    hands, body = hands or everything, body or everything
    files = choose_measurements(
        landmarks=landmarks, hands=hands, body=body, emotions=emotions, faces=faces, models=models
    )
    with progress_bar() as progress:
        done = extracting.extract(
            video, out, files, tiles=tiles, parquet=parquet, jobs=jobs, force=force, progress=progress
        )
    if as_json:
        print_json(asdict(done))
    else:
        for table in done.tables:
            counts = f"{table['frames']} frames, {table['frames_without_face']} without a face"
            typer.echo(f"{table['table']}: {counts}")
    for note in done.notes:
        warn(note)
    exit_if_failed(done.failures)


@app.command()
def timeline(
    model: ModelFile,
    video: Annotated[
        Path, typer.Argument(metavar="VIDEO", help="One person's video or frame table, or a folder of them.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="Also write .csv, .html or .json. For a folder, a folder."),
    ] = None,
    html: Annotated[bool, typer.Option("--html", help="Fill a folder with pages, not CSV.")] = False,
    every: Annotated[
        float | None, typer.Option(help="Seconds between estimates. [default: no overlap]")
    ] = None,
    emotions: Emotions = None,
    models: ModelsFolder = None,
    jobs: Jobs = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Estimate engagement over a new video, or over each in a folder."""
    from engagekit.analysis.vision import timeline as timelines

    if video.is_dir():
        if out is None:
            raise InputError(f"{video} is a folder. Say where its timelines go, with -o FOLDER.")
        with progress_bar() as progress:
            done = timelines.timelines(
                model,
                video,
                out,
                ending=".html" if html else ".csv",
                every_s=every,
                emotions=emotions,
                models=models,
                jobs=jobs,
                force=force,
                progress=progress,
            )
        if as_json:
            print_json(asdict(done))
        else:
            for one in done.written:
                counts = f"{one['estimates']} estimates, {one['estimates_without_face']} without a face"
                typer.echo(f"{one['timeline']}: {counts}")
        for note in done.notes:
            warn(note)
        exit_if_failed(done.failures)
        return
    if html:
        raise InputError("--html is for a folder. For one video, give -o a name that ends in .html.")
    present(
        lambda progress: timelines.timeline(
            model, video, every_s=every, emotions=emotions, models=models, jobs=jobs, progress=progress
        ),
        [video, model],
        [out] if out else [],
        as_json=as_json,
        force=force,
        endings=timelines.ENDINGS,
    )


@app.command()
def live(
    model: ModelFile,
    camera: Annotated[int, typer.Option(min=0, max=99, help="The camera's number.")] = 0,
    video: Annotated[Path | None, typer.Option(help="Play this file in place of a camera.")] = None,
    every: Annotated[float, typer.Option(help="Seconds between estimates.")] = 1.0,
    seconds: Annotated[float | None, typer.Option(help="Stop after this long. [default: at Ctrl-C]")] = None,
    emotions: Emotions = None,
    models: ModelsFolder = None,
) -> None:
    """Estimate engagement from a camera, storing no frame. Each estimate is printed as a row of CSV."""
    from engagekit.analysis.vision import timeline as timelines

    header = ["start_s,end_s,engaged,state"]

    def show(estimate: dict[str, Any]) -> None:
        typer.echo("\n".join([*header, ",".join(map(str, estimate.values()))]))
        header.clear()

    with suppress(KeyboardInterrupt):
        timelines.live(
            model,
            show,
            camera=video or camera,
            every_s=every,
            seconds=seconds or math.inf,
            emotions=emotions,
            models=models,
        )


@app.command("models")
def fetch_models(out: Out) -> None:
    """Download every model file, for a computer that is offline."""
    from engagekit.analysis.vision.face.measurements import DOWNLOADS
    from engagekit.core.downloads import download_into
    from engagekit.devices.webcam.models import LANDMARKERS

    failures = []
    for download in (*LANDMARKERS.values(), *DOWNLOADS.values()):
        try:
            typer.echo(download_into(download, out))
        except InputError as error:
            failures.append(str(error))
    exit_if_failed(failures)


@app.command()
def frames(
    capture: Annotated[
        Path, typer.Argument(metavar="CAPTURE", help="A session's part-001.webcam.packets.txt.")
    ],
    out: Out,
    force: Force = False,
) -> None:
    """Turn the camera frames that a study kept into a video."""
    from engagekit.devices.webcam.pictures import export_pictures

    count, first_s = export_pictures(capture, out, force=force)
    typer.echo(f"{out}: {count} frames, the first at {first_s:.3f} s on the recording's clock")
