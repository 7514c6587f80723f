"""``evaluate``, ``ablate``, ``train`` and ``predict``."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from engagekit.cli.common import (
    Force,
    Jobs,
    Json,
    Modalities,
    Out,
    WindowsFile,
    present,
    print_json,
    print_notes,
    print_table,
    progress_bar,
    with_option_groups,
)

app = typer.Typer()

OneModel = Annotated[
    str, typer.Option("--model", metavar="NAME", help="See `evaluate --help` for the names.")
]
Folds = Annotated[
    str | None,
    typer.Option(metavar="paper|lopo|K", help="How to split the people; lopo leaves one out. [default: 5]"),
]
Results = Annotated[
    list[Path] | None,
    typer.Option(
        "--out",
        "-o",
        metavar="FOLDER|FILE",
        help="Write a folder with the report, tables, predictions, figures and methods. Or one file: "
        "the report (.html), the scores (.csv) or all results (.json). May be repeated.",
    ),
]
_ENDINGS = (".html", ".json", ".csv", "")
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Embeddings = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="For frozen-*: <modality>.npz files, in place of an encoder."),
]


@dataclass
class InputOptions:
    """What the models get to see."""

    normalise: Annotated[
        str,
        typer.Option(
            metavar="none|baseline|participant|session",
            help="baseline subtracts each session's resting baseline, and also works live. participant and "
            "session z-score the inputs within each, which uses the test person's unlabelled data.",
        ),
    ] = "none"
    no_context: Annotated[
        bool, typer.Option("--no-context", help="Hide the place in the video from the models.")
    ] = False
    modality: Modalities = None


@dataclass
class FitOptions:
    """Named as the fields of the models' ``Options``, whose defaults they leave alone unless given."""

    seed: Annotated[
        int | None, typer.Option(min=0, max=2**30, help="For folds and training. [default: 42]")
    ] = None
    features: Annotated[
        str | None, typer.Option(metavar="ours|paper", help="For the statistical models. [default: ours]")
    ] = None
    epochs: Annotated[int | None, typer.Option(min=1, help="The most epochs for a network.")] = None
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="default|class_mae_091|ablation", help="For gated-published: its authors' settings."
        ),
    ] = None
    loss: Annotated[
        str | None,
        typer.Option(metavar="default|multitask|binary", help="For gated-published: its authors' losses."),
    ] = None
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For frozen-*: a Chronos-Bolt on Hugging Face, or its folder."),
    ] = None
    embeddings: Embeddings = None


@dataclass
class FitOptionsWithLlm(FitOptions):
    llm_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="For llm: an OpenAI-compatible server, which gets the features."),
    ] = None
    llm_model: Annotated[str | None, typer.Option(metavar="NAME", help="The model to ask it for.")] = None
    llm_scale: Annotated[
        str | None, typer.Option(help="What the ratings mean. [default: the study's question]")
    ] = None
    llm_shots: Annotated[int | None, typer.Option(min=0, help="Examples of each rating. [default: 1]")] = None
    llm_timeout_s: Annotated[
        float | None, typer.Option("--llm-timeout", min=0.01, help="Seconds for one reply. [default: 120]")
    ] = None


def _arguments(inputs: InputOptions, fitting: FitOptions) -> dict[str, Any]:
    """The keyword arguments that ``evaluate``, ``ablate`` and ``train`` have in common."""
    from engagekit.analysis.models import Options

    given = {name: value for name, value in asdict(fitting).items() if value is not None}
    return {
        "normalise": inputs.normalise,
        "context": not inputs.no_context,
        "modalities": inputs.modality,
        "options": Options(**given),
    }


@app.command()
@with_option_groups
def evaluate(
    *,
    windows: WindowsFile,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="May be repeated: gated, gated-published, mean, median, context, mode, random, peer, "
            "ridge, svm, forest, "
            "lightgbm, deepconvlstm, deepconvlstm-attention, tinyhar, frozen-concat, frozen-gated, llm, "
            "last, history, history+NAME, or a plug-in's. [default: gated]",
        ),
    ] = None,
    folds: Folds = None,
    repeats: Annotated[
        int, typer.Option(min=1, help="Split and train this many times, each with a new seed, and average.")
    ] = 1,
    hold_out_videos: Annotated[
        bool, typer.Option("--hold-out-videos", help="Also keep each test window's video out of training.")
    ] = False,
    inputs: InputOptions,
    out: Results = None,
    fitting: FitOptionsWithLlm,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Score models on people they have never seen. Run it again to resume after an interruption."""
    from engagekit.analysis import evaluation

    arguments = _arguments(inputs, fitting)
    arguments.update(folds=folds, repeats=repeats, hold_out_videos=hold_out_videos)
    arguments.update(jobs=jobs, scheduler=scheduler)
    present(
        lambda progress: evaluation.evaluate(windows, model or ["gated"], progress=progress, **arguments),
        [windows],
        out or [],
        force=force,
        as_json=json,
        endings=_ENDINGS,
    )


@app.command()
@with_option_groups
def ablate(
    *,
    windows: WindowsFile,
    model: OneModel = "gated",
    by: Annotated[
        str, typer.Option(metavar="modality|device", help="What is added or removed.")
    ] = "modality",
    search: Annotated[
        str, typer.Option(metavar="greedy|backward|all", help="Add one at a time, remove one, or try all.")
    ] = "greedy",
    folds: Folds = None,
    inputs: InputOptions,
    out: Results = None,
    fitting: FitOptions,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Find which sensors are worth wearing. Run it again to resume after an interruption."""
    from engagekit.analysis import ablation

    arguments = _arguments(inputs, fitting)
    arguments.update(folds=folds, jobs=jobs, scheduler=scheduler)
    present(
        lambda progress: ablation.ablate(
            windows, model, by=by, search=search, progress=progress, **arguments
        ),
        [windows],
        out or [],
        force=force,
        as_json=json,
        endings=_ENDINGS,
    )


@app.command()
@with_option_groups
def train(
    *,
    windows: WindowsFile,
    out: Out,
    model: OneModel = "gated",
    inputs: InputOptions,
    fitting: FitOptions,
    force: Force = False,
    json: Json = False,
) -> None:
    """Fit a model on all rated windows, and save it. Use it with `predict`, or for live estimates."""
    from engagekit.analysis import trained

    with progress_bar() as progress:
        saved = trained.train(
            windows, out, model, force=force, progress=progress, **_arguments(inputs, fitting)
        )
    names, people = [one.name for one in saved.modalities], saved.participants
    if json:
        facts: dict[str, Any] = {"participants": people, "modalities": names, "simulated": saved.simulated}
        facts |= {"label": asdict(saved.label)} if saved.label else {}
        print_json({"out": out, "model": model, **facts})
    else:
        who = "simulated participants" if saved.simulated else "participants"
        typer.echo(
            f"Wrote {out}: {model}, trained on {len(people)} {who} with {', '.join(names) or 'no sensor'}."
        )
        if saved.label:
            typer.echo(f"It predicts {saved.label}.")
    print_notes(saved.notes)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file made by `train`.")],
    windows: WindowsFile,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Write a .csv or .parquet file.")] = None,
    embeddings: Embeddings = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Predict the rating of each window with a saved model."""
    from engagekit.analysis import trained

    with progress_bar() as progress:
        loaded = trained.load_trained(model, embeddings=embeddings)
        frame = trained.predict(loaded, windows, out=out, force=force, progress=progress)
    if json:
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        label = {"label": asdict(loaded.label)} if loaded.label else {}
        print_json({"model": loaded.name, **label, "predictions": rows, "notes": frame.attrs["notes"]})
    elif out:
        typer.echo(f"Wrote {out}: {len(frame)} windows.")
    else:
        place = (
            ["video", "video_position_s"] if frame.filter(["video_position_s"]).notna().any(axis=None) else []
        )
        given = "label" if "label" in frame else "rating"
        predicted = "predicted_label" if loaded.label else "predicted"
        shown = frame.filter(["window_id", *place, given, predicted, "estimate", "sd", "p_high"]).round(2)
        print_table(list(shown), shown.astype(object).where(shown.notna(), "–").to_numpy().tolist())
    print_notes(frame.attrs["notes"])
