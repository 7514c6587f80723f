"""``engagekit open``: HELP annotations, samples and the OPEN benchmark's models."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engagekit.cli.common import Force, Jobs, Out, ResultOptions, Seed, progress_bar, warn, with_option_groups
from engagekit.core.progress import Progress

if TYPE_CHECKING:
    from engagekit.analysis.report.result import Result
    from engagekit.analysis.vision.open.samples import LabelledSamples

app = typer.Typer(help="Engagement from gaze, pose and landmarks (the OPEN method).", no_args_is_help=True)
_MODELS = "minirocket, rocket, lstm, transformer or st-gcn"
AnnotationFiles = Annotated[
    list[Path], typer.Argument(metavar="ANNOTATIONS...", help="CSV files, or folders.")
]
Tables = Annotated[
    Path,
    typer.Argument(metavar="TABLES", help="A folder of frame tables, with a folder for each participant."),
]
Annotations = Annotated[
    list[Path] | None,
    typer.Option(
        "--annotations",
        "-a",
        metavar="PATH",
        help="HELP annotations. Without them, each table is a labelled sample.",
    ),
]
Features = Annotated[str, typer.Option(help="eg-hp-va, eg-hp-va-au, landmarks, eg-hp or eg-hp-au.")]
Task = Annotated[str, typer.Option(help="detect, predict (the next sample) or components.")]
Rename = Annotated[Path | None, typer.Option(help="A table of from and to, for other headings and codes.")]


@dataclass
class SamplingOptions:
    """Named as the fields of ``Sampling``."""

    seconds: Annotated[int, typer.Option(help="A sample's length; 0 for one sample per run of a state.")] = 10
    strategy: Annotated[
        int, typer.Option(help="1: the majority behaviour. 2: Off-Task if any second is.")
    ] = 2
    fps: Annotated[int, typer.Option(help="Frames per second that the model sees.")] = 8


@dataclass
class TrainingOptions:
    """Named as the fields of a model's settings."""

    kernels: Annotated[int, typer.Option(max=100_000, help="Random kernels, for rocket and minirocket.")] = (
        10_000
    )
    iterations: Annotated[int, typer.Option(help="Boosting rounds, for rocket.")] = 1000
    epochs: Annotated[int, typer.Option(help="Passes over the samples, for the networks.")] = 1000
    learning_rate: Annotated[float, typer.Option(help="The first step size, for the networks.")] = 1e-4
    seed: Seed = 0


def _samples(
    tables: Path,
    annotations: list[Path] | None,
    features: str,
    rename: Path | None,
    options: SamplingOptions,
    progress: Progress,
) -> "LabelledSamples":
    from engagekit.analysis.vision.annotations import read_annotations
    from engagekit.analysis.vision.open.dataset import load_samples, read_renames
    from engagekit.analysis.vision.open.samples import Sampling

    labels = read_annotations(annotations) if annotations else None
    renames = read_renames(rename) if rename else None
    sampling = Sampling(**asdict(options))
    return load_samples(tables, labels, sampling, features, rename=renames, progress=progress)


@app.command()
@with_option_groups
def agreement(
    *,
    annotations: AnnotationFiles,
    context: Annotated[
        Path | None, typer.Option(help="A table of session, start_s, end_s and context.")
    ] = None,
    output: ResultOptions,
) -> None:
    """Report the annotators' agreement, and what they labelled.

    That is transitions (the paper's Table II), run lengths and engagement by context.
    """
    from engagekit.analysis.vision.annotations import read_annotations
    from engagekit.analysis.vision.open.agreement import describe

    output.present(lambda _: describe(read_annotations(annotations), context), annotations)


@app.command()
def merge(annotations: AnnotationFiles, out: Out, force: Force = False) -> None:
    """Write each second's majority labels to one CSV file."""
    from engagekit.analysis.vision.annotations import write_merged

    typer.echo(f"{out}: {write_merged(annotations, out, force=force)} seconds")


@app.command()
@with_option_groups
def samples(*, annotations: AnnotationFiles, output: ResultOptions) -> None:
    """Count the samples of each label, length and strategy. This is the paper's Table III."""
    from engagekit.analysis.vision import annotations as help_labels
    from engagekit.analysis.vision.open.samples import count_samples

    merged = help_labels.merge(help_labels.read_annotations(annotations))
    output.present(lambda _: count_samples(merged), annotations)


@app.command()
@with_option_groups
def evaluate(
    *,
    tables: Tables,
    annotations: Annotations = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"{_MODELS}. [default: minirocket]")
    ] = None,
    features: Features = "eg-hp-va",
    task: Task = "detect",
    folds: Annotated[str, typer.Option(help="lopo, or the paper's leaky 11-fold.")] = "lopo",
    sampling: SamplingOptions,
    positive: Annotated[
        str, typer.Option(help="The class that precision and recall are for.")
    ] = "Not-Engaged",
    rename: Rename = None,
    training: TrainingOptions,
    jobs: Jobs = 0,
    output: ResultOptions,
) -> None:
    """Score models and baselines on people they have not seen. It resumes if interrupted."""
    from engagekit.analysis.vision.open import evaluation
    from engagekit.analysis.vision.open.detector import DetectorSettings

    models = [DetectorSettings(name, task, **asdict(training)) for name in model or ["minirocket"]]
    protocol = "11-fold" if folds == "11" else folds

    def compute(progress: Progress) -> "Result":
        cut = _samples(tables, annotations, features, rename, sampling, progress)
        return evaluation.evaluate(
            cut, models, protocol=protocol, positive=positive, jobs=jobs, progress=progress
        )

    output.present(compute, [tables, *(annotations or ())])


@app.command()
@with_option_groups
def train(
    *,
    tables: Tables,
    out: Out,
    annotations: Annotations = None,
    model: Annotated[str, typer.Option(help=f"{_MODELS}.")] = "minirocket",
    features: Features = "eg-hp-va",
    task: Task = "detect",
    sampling: SamplingOptions,
    rename: Rename = None,
    training: TrainingOptions,
    force: Force = False,
) -> None:
    """Fit on every sample, and save the model. Use it with `face timeline` or `face live`."""
    from engagekit.analysis.vision.open import evaluation
    from engagekit.analysis.vision.open.detector import DetectorSettings
    from engagekit.core.register import check_target

    settings = DetectorSettings(model, task, **asdict(training))
    check_target(out, force=force)
    with progress_bar() as progress:
        cut = _samples(tables, annotations, features, rename, sampling, progress)
        sources = [tables, *(annotations or ())]
        count = evaluation.train(cut, settings, out, sources=sources, force=force, progress=progress)
    for note in cut.notes:
        warn(note)
    typer.echo(f"{out}: {settings.model}, from {count} samples; {cut.dropped} were mostly without a face")
