"""``engagekit daisee``: the emotion-based method, from the dataset's folder to the paper's tables."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engagekit.cli.common import (
    Force,
    Jobs,
    Json,
    ModelsFolder,
    Out,
    ResultOptions,
    Seed,
    exit_if_failed,
    print_table,
    progress_bar,
    warn,
    with_option_groups,
)
from engagekit.core.errors import InputError, require_extra

if TYPE_CHECKING:
    from engagekit.analysis.vision.daisee.recipe import Recipe

app = typer.Typer(help="Engagement from facial emotions (the DAiSEE method).", no_args_is_help=True)
_POLICIES = "E, C, F, E+B, E+C, E+F, C+F or C+F+E"
_CLASSIFIERS = "knn, xgboost, mlp, svm or logistic"
ClipsFile = Annotated[Path, typer.Argument(metavar="CLIPS", help="A file from `daisee extract`.")]
Policy = Annotated[str, typer.Option(help=f"The label policy: {_POLICIES}.")]
Classifier = Annotated[str, typer.Option(help=f"{_CLASSIFIERS}.")]
FaceFrames = Annotated[int, typer.Option(min=1, max=100_000, help="The face frames that a clip must have.")]
Drop = Annotated[
    list[str] | None,
    typer.Option(metavar="EMOTION", help="An emotion to leave out, or none. [default: angry]"),
]
Parameters = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="For the classifier, such as n_neighbors=7.")
]
Repeats = Annotated[int, typer.Option(min=1, max=10_000, help="How many random balancings to average.")]


@dataclass
class FrameOptions:
    """Which of a clip's frames are used. Named as the fields of a ``Recipe``."""

    step: Annotated[int, typer.Option(min=1, help="Keep every STEP-th face frame.")] = 30
    evenly: Annotated[int, typer.Option(min=0, help="Keep this many evenly spaced face frames instead.")] = 0
    face_frames: FaceFrames = 300


@dataclass
class RecipeOptions(FrameOptions):
    """All of a ``Recipe`` but its classifier."""

    drop: Drop = None
    weight: Annotated[
        list[str] | None, typer.Option(metavar="EMOTION=W", help="An emotion's weight, such as happy=0.9.")
    ] = None
    weight_after_scaling: Annotated[
        bool,
        typer.Option("--weight-after-scaling", help="Weight after standardising, so that weights count."),
    ] = False
    parameter: Parameters = None


def _pairs(given: list[str] | None) -> dict[str, Any]:
    """From ``NAME=VALUE``. A value that is not JSON, such as a word, stays text."""
    pairs: dict[str, Any] = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{pair!r} has no value. Write NAME=VALUE.")
        pairs[name] = value
        with suppress(ValueError):
            pairs[name] = json.loads(value)
    return pairs


def _recipe(
    classifier: str,
    parameter: list[str] | None,
    drop: list[str] | None = None,
    weight: list[str] | None = None,
    **fields: Any,
) -> "Recipe":
    from engagekit.analysis.vision.daisee.recipe import Recipe

    dropped = tuple(name for name in drop or ["angry"] if name.lower() != "none")
    return Recipe(
        classifier=classifier, drop=dropped, weights=_pairs(weight), parameters=_pairs(parameter), **fields
    )


@app.command()
@with_option_groups
def labels(
    *,
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="AllLabels.csv, or another of DAiSEE's label files.")
    ],
    output: ResultOptions,
) -> None:
    """Count the clips at each level and under each label policy. These are the paper's Tables 2 and 4."""
    from engagekit.analysis.vision.daisee.dataset import read_ratings
    from engagekit.analysis.vision.daisee.policies import count_labels

    output.present(lambda _: count_labels(read_ratings(table).to_numpy()), [table])


@app.command()
def extract(
    dataset: Annotated[
        Path, typer.Argument(metavar="DATASET", help="The folder that holds DataSet and Labels.")
    ],
    out: Out,
    step: Annotated[
        list[int] | None, typer.Option(min=1, metavar="N", help="A frame step to prepare for. [default: 30]")
    ] = None,
    evenly: Annotated[int, typer.Option(min=0, help="Also prepare this many evenly spaced frames.")] = 0,
    face_frames: FaceFrames = 300,
    emotions: Annotated[str, typer.Option(help="The emotion model: fer, emotieff or a model file.")] = "fer",
    models: ModelsFolder = None,
    jobs: Jobs = 0,
    force: Force = False,
) -> None:
    """Read each clip's emotions.

    It also counts the clips by face frames (the paper's Table 1), and resumes if interrupted.
    """
    from engagekit.analysis.vision.daisee.dataset import extract_clips

    with progress_bar() as progress:
        clips, failures = extract_clips(
            dataset,
            out,
            steps=step or [30],
            evenly=evenly,
            face_frames=face_frames,
            emotions=emotions,
            models=models,
            jobs=jobs,
            force=force,
            progress=progress,
        )
    typer.echo(f"{out}: {len(clips.names)} clips of {len(set(clips.people))} people")
    counts = [
        (f"at least {least}", (clips.face_frames >= least).sum()) for least in (301, 300, 200, 100, 60, 40)
    ]
    print_table(("Face frames", "Clips"), counts)
    for note in clips.facts["notes"]:
        warn(note)
    exit_if_failed(failures)


@app.command()
@with_option_groups
def evaluate(
    *,
    clips: ClipsFile,
    policy: Annotated[
        list[str] | None, typer.Option(metavar="POLICY", help=f"{_POLICIES}; or all. [default: E+C]")
    ] = None,
    classifier: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"{_CLASSIFIERS}; or all. [default: knn]")
    ] = None,
    options: RecipeOptions,
    repeats: Repeats = 20,
    seed: Seed = 0,
    output: ResultOptions,
) -> None:
    """Score classifiers on the test split.

    They learn from the training and validation splits, as in the paper's Tables 5 to 7.
    """
    from engagekit.analysis.vision.daisee import evaluation
    from engagekit.analysis.vision.daisee.dataset import load_clips
    from engagekit.analysis.vision.daisee.policies import POLICIES
    from engagekit.analysis.vision.daisee.recipe import CLASSIFIERS

    names = CLASSIFIERS if classifier == ["all"] else classifier or ["knn"]
    recipes = [_recipe(name, **asdict(options)) for name in names]
    policies = POLICIES if policy == ["all"] else policy or ["E+C"]
    output.present(
        lambda progress: evaluation.evaluate(
            load_clips(clips), recipes, policies, repeats=repeats, seed=seed, progress=progress
        ),
        [clips],
    )


@app.command()
@with_option_groups
def search(
    *,
    clips: ClipsFile,
    step: Annotated[
        list[int],
        typer.Option(min=1, metavar="N", help="A frame step to try; repeat it.", show_default=False),
    ],
    policy: Policy = "E+C",
    classifier: Classifier = "knn",
    face_frames: FaceFrames = 300,
    drop: Drop = None,
    parameter: Parameters = None,
    repeats: Repeats = 20,
    seed: Seed = 0,
    output: ResultOptions,
) -> None:
    """Compare frame steps, without using the test split.

    They are scored on people held out from the training data.
    """
    from engagekit.analysis.vision.daisee.dataset import load_clips
    from engagekit.analysis.vision.daisee.evaluation import search_step

    recipe = _recipe(classifier, parameter, drop, face_frames=face_frames)
    output.present(
        lambda progress: search_step(
            load_clips(clips), step, recipe, policy, repeats=repeats, seed=seed, progress=progress
        ),
        [clips],
    )


@app.command()
@with_option_groups
def ablate(
    *,
    clips: ClipsFile,
    policy: Policy = "E+C",
    classifier: Classifier = "knn",
    frames: FrameOptions,
    parameter: Parameters = None,
    repeats: Repeats = 20,
    seed: Seed = 0,
    output: ResultOptions,
) -> None:
    """Leave out each emotion in turn. Each is scored on people held out from the training data."""
    from engagekit.analysis.vision.daisee.dataset import load_clips
    from engagekit.analysis.vision.daisee.evaluation import ablate_emotions

    recipe = _recipe(classifier, parameter, **asdict(frames))
    output.present(
        lambda progress: ablate_emotions(
            load_clips(clips), recipe, policy, repeats=repeats, seed=seed, progress=progress
        ),
        [clips],
    )


@app.command()
@with_option_groups
def train(
    *,
    clips: ClipsFile,
    out: Out,
    policy: Policy = "E+C",
    classifier: Classifier = "knn",
    options: RecipeOptions,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Fit on all splits, and save the model. Use it with `face timeline` or `face live`."""
    from engagekit.analysis.store import check_model_path
    from engagekit.analysis.vision.daisee import evaluation
    from engagekit.analysis.vision.daisee.dataset import load_clips

    recipe = _recipe(classifier, **asdict(options))
    check_model_path(out, clips, force=force)
    count = evaluation.train(load_clips(clips), recipe, policy, out, seed=seed, sources=[clips], force=force)
    typer.echo(f"{out}: {recipe.classifier}, from {count} balanced clips")


@app.command()
def train_cnn(
    fer2013: Annotated[Path, typer.Argument(metavar="FER2013", help="The file fer2013.csv.")],
    out: Out,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the training faces.")] = 100,
    hidden: Annotated[int, typer.Option(min=1, max=4096, help="Units in the fully connected layer.")] = 3072,
    second_pool: Annotated[
        bool, typer.Option("--second-pool", help="Pool again: a quarter of the weights.")
    ] = False,
    learning_rate: Annotated[
        float, typer.Option(min=1e-9, help="The step size of gradient descent.")
    ] = 0.001,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train the paper's emotion network. Use the result with --emotions."""
    require_extra("vision", "torch")
    from engagekit.analysis.vision.daisee import cnn

    network: dict[str, Any] = {"hidden": hidden, "second_pool": second_pool}
    training: dict[str, Any] = {"epochs": epochs, "learning_rate": learning_rate, "seed": seed}
    ResultOptions(as_json=as_json).present(
        lambda progress: cnn.train_cnn(fer2013, out, force=force, progress=progress, **network, **training),
        [fer2013],
    )
