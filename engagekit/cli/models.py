"""``evaluate``, ``ablate``, ``train`` and ``predict``."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engagekit.cli.common import (
    Force,
    Jobs,
    Json,
    Modalities,
    Out,
    WindowsFile,
    print_json,
    print_table,
    progress_bar,
    warn,
)

if TYPE_CHECKING:
    from engagekit.analysis.models import Options

app = typer.Typer()

OneModel = Annotated[
    str, typer.Option("--model", metavar="NAME", help="See `evaluate --help` for the names.")
]
Folds = Annotated[
    str | None,
    typer.Option(metavar="paper|lopo|K", help="How to split the people; lopo leaves one out. [default: 5]"),
]
Normalise = Annotated[
    str,
    typer.Option(
        metavar="none|participant|session",
        help="Z-score the inputs within each. This uses the test person's unlabelled data.",
    ),
]
NoContext = Annotated[bool, typer.Option("--no-context", help="Hide the place in the video from the models.")]
Results = Annotated[
    list[Path] | None,
    typer.Option("--out", "-o", metavar="FILE", help="Also write a report (.html) or the results (.json)."),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
# These are named as the fields of Options, whose defaults they leave alone unless given.
Seed = Annotated[int | None, typer.Option(min=0, max=2**30, help="For folds and training. [default: 42]")]
Features = Annotated[
    str | None, typer.Option(metavar="ours|paper", help="For the statistical models. [default: ours]")
]
Epochs = Annotated[int | None, typer.Option(min=1, help="The most epochs for a network.")]
Encoder = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="For frozen-*: a Chronos-Bolt on Hugging Face, or its folder."),
]
Embeddings = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="For frozen-*: <modality>.npz files, in place of an encoder."),
]


def _options(context: typer.Context) -> "Options":
    from engagekit.analysis.models import Options

    names = {field.name for field in fields(Options)}
    return Options(**{key: v for key, v in context.params.items() if key in names and v is not None})


def _check(outs: list[Path] | None, force: bool) -> None:
    for out in outs or ():
        from engagekit.analysis.results.page import check_results_path

        check_results_path(out, force=force)


def _show(result: Mapping[str, Any], source: Path, outs: list[Path] | None, force: bool, json: bool) -> None:
    from engagekit.analysis.results import tables

    if json:
        print_json({key: value for key, value in result.items() if key not in ("predictions", "viewings")})
    else:
        typer.echo(tables.method_of(result) + "\n")
        for table in tables.summary_tables(result):
            print_table(table.columns, table.rows, table.title)
        typer.echo(tables.how_to_read(result))
    if result["simulated"]:
        warn("Note: These windows are simulated. The scores say nothing about accuracy on people.")
    for note in tables.notes_of(result):
        warn(f"Note: {note}")
    for out in outs or ():
        from engagekit.analysis.results.page import write_results

        write_results(result, out, sources=[source], force=force)
        warn(f"Wrote {out}.")


@app.command()
def evaluate(
    context: typer.Context,
    windows: WindowsFile,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="May be repeated: gated, gated-published, mean, mode, random, peer, ridge, svm, forest, "
            "lightgbm, deepconvlstm, deepconvlstm-attention, tinyhar, frozen-concat, frozen-gated, llm, "
            "last, history, history+NAME, or a plug-in's. [default: gated]",
        ),
    ] = None,
    folds: Folds = None,
    normalise: Normalise = "none",
    no_context: NoContext = False,
    modality: Modalities = None,
    out: Results = None,
    seed: Seed = None,
    features: Features = None,
    epochs: Epochs = None,
    encoder: Encoder = None,
    embeddings: Embeddings = None,
    llm_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="For llm: an OpenAI-compatible server, which gets the features."),
    ] = None,
    llm_model: Annotated[str | None, typer.Option(metavar="NAME", help="The model to ask it for.")] = None,
    llm_scale: Annotated[str | None, typer.Option(help="What the ratings mean. [default: EduGage's]")] = None,
    llm_shots: Annotated[
        int | None, typer.Option(min=0, help="Examples of each rating. [default: 1]")
    ] = None,
    llm_timeout_s: Annotated[
        float | None, typer.Option("--llm-timeout", min=0.01, help="Seconds for one reply. [default: 120]")
    ] = None,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Score models on people they have never seen. Run it again to resume after an interruption."""
    from engagekit.analysis import evaluation

    _check(out, force)
    with progress_bar() as progress:
        result = evaluation.evaluate(
            windows,
            model or ["gated"],
            folds=folds,
            normalise=normalise,
            context=not no_context,
            modalities=modality,
            options=_options(context),
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    _show(result, windows, out, force, json)


@app.command()
def ablate(
    context: typer.Context,
    windows: WindowsFile,
    model: OneModel = "gated",
    by: Annotated[
        str, typer.Option(metavar="modality|device", help="What is added or removed.")
    ] = "modality",
    search: Annotated[
        str, typer.Option(metavar="greedy|backward|all", help="Add one at a time, remove one, or try all.")
    ] = "greedy",
    folds: Folds = None,
    normalise: Normalise = "none",
    no_context: NoContext = False,
    modality: Modalities = None,
    out: Results = None,
    seed: Seed = None,
    features: Features = None,
    epochs: Epochs = None,
    encoder: Encoder = None,
    embeddings: Embeddings = None,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Find which sensors are worth wearing. Run it again to resume after an interruption."""
    from engagekit.analysis import ablation

    _check(out, force)
    with progress_bar() as progress:
        result = ablation.ablate(
            windows,
            model,
            by=by,
            search=search,
            folds=folds,
            normalise=normalise,
            context=not no_context,
            modalities=modality,
            options=_options(context),
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    _show(result, windows, out, force, json)


@app.command()
def train(
    context: typer.Context,
    windows: WindowsFile,
    out: Out,
    model: OneModel = "gated",
    normalise: Normalise = "none",
    no_context: NoContext = False,
    modality: Modalities = None,
    seed: Seed = None,
    features: Features = None,
    epochs: Epochs = None,
    encoder: Encoder = None,
    embeddings: Embeddings = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Fit a model on all rated windows, and save it. Use it with `predict`, or for live estimates."""
    from engagekit.analysis import trained

    with progress_bar() as progress:
        saved = trained.train(
            windows,
            out,
            model,
            normalise=normalise,
            context=not no_context,
            modalities=modality,
            options=_options(context),
            force=force,
            progress=progress,
        )
    names, people = [one.name for one in saved.modalities], saved.participants
    if json:
        print_json(
            {
                "out": out,
                "model": model,
                "participants": people,
                "modalities": names,
                "simulated": saved.simulated,
            }
        )
    else:
        typer.echo(
            f"Wrote {out}: {model}, trained on {len(people)} {'simulated ' * saved.simulated}participants "
            f"with {', '.join(names) or 'no sensor'}."
        )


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
        print_json({"model": loaded.name, "predictions": rows, "notes": frame.attrs["notes"]})
    elif out:
        typer.echo(f"Wrote {out}: {len(frame)} windows.")
    else:
        shown = frame.filter(["window_id", "rating", "predicted", "estimate", "sd", "p_high"]).round(2)
        print_table(list(shown), shown.astype(object).where(shown.notna(), "–").to_numpy().tolist())
    for note in frame.attrs["notes"]:
        warn(f"Note: {note}")
