"""Commands for a study: run, demo, init, check, plan, withdraw and rename."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engagekit.cli.common import Json, print_json, print_table, progress_bar, warn
from engagekit.cli.rig import Lsl
from engagekit.core.errors import OutputError
from engagekit.core.text import clock_text

if TYPE_CHECKING:
    from engagekit.probes.data.finishing import Backlog

app = typer.Typer()
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder, or its study.toml.")]


@app.command()
def run(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.", show_default=False)],
    participant: Annotated[
        str | None, typer.Option(metavar="ID", help="Start or resume this person, in place of the roster.")
    ] = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="Rehearse on simulated devices.")] = False,
    lsl: Lsl = None,
) -> None:
    """Run a participant, or resume one who was interrupted."""
    from engagekit.probes.study.file import load_study
    from engagekit.probes.study.roster import clean_id

    load_study(study)  # a mistake in the file matters more than a missing display
    from engagekit.app.console.console import run_study

    run_study(
        study, None if participant is None else clean_id(participant), simulate, lsl.value if lsl else None
    )


@app.command()
def demo(
    headless: Annotated[bool, typer.Option("--headless", help="Open no window.")] = False,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Where to write.")] = Path(
        "engagekit-demo"
    ),
) -> None:
    """Run a short study on simulated devices. It goes through to windows, an export and a report."""
    from engagekit.app.console.demo import run_demo, watchable
    from engagekit.probes.simulate.demo import make_demo_study

    def made(outputs: dict[str, Path]) -> None:
        typer.echo("\nThe devices were simulated, and every file says so.")
        for name, path in outputs.items():
            typer.echo(f"{name + ':':16}{path}")

    typer.echo("Making a short lecture. The whole demo takes about a minute.")
    run_demo(make_demo_study(out), watched=watchable() and not headless, say=typer.echo, made=made)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or existing folder.")],
    template: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The design to start from: edugage, two-conditions, reading, workload, live-class or empty.",
        ),
    ] = "empty",
) -> None:
    """Make a study folder with a commented study.toml."""
    from engagekit.probes.study.template import create_study, starter_named

    starter = starter_named(template)
    videos = create_study(folder, starter)
    typer.echo(
        f"Made {folder / 'study.toml'}" + (f", with the {len(videos)} videos found." if videos else ".")
    )
    wanted = f"supply {starter.to_supply}," if starter.values else "add stimuli, probes and devices"
    typer.echo(f"Next, {wanted} in that file or in the app (run: engagekit).")


@app.command()
def check(study: StudyPath, as_json: Json = False) -> None:
    """Find every mistake in a study, its stimuli and its roster."""
    from engagekit.probes.study.check import check_study
    from engagekit.probes.study.file import StudyFileError, load_study, study_file
    from engagekit.probes.study.rules import Problem, contents_of, ready_to, why_only_rehearse

    waiting = _finish_pending(study, quietly=True).waiting
    problems = check_study(study) + [Problem((), text, warning=True) for text in waiting]
    mistakes = [problem for problem in problems if not problem.warning]
    if as_json:
        listed = [
            {"line": p.line, "key": p.key, "message": p.message, "warning": p.warning} for p in problems
        ]
        print_json({"ok": not mistakes, "problems": listed})
        raise typer.Exit(2 if mistakes else 0)
    for problem in problems:
        if problem.warning:
            warn(f"Warning: {problem}")
    if mistakes:
        raise StudyFileError(study_file(study), mistakes)
    loaded = load_study(study)
    verdict = f"{loaded.name} is ready to {ready_to(loaded)}: {contents_of(loaded)}."
    typer.echo(f"{verdict} {why_only_rehearse(loaded)}".strip())


@app.command()
def plan(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A lecture.")],
    every: Annotated[float, typer.Option(help="Seconds between probes, roughly.")] = 60,
    window: Annotated[
        float | None,
        typer.Option(help="The least seconds between probes. Default: the study's window, or 44."),
    ] = None,
    subtitles: Annotated[
        Path | None,
        typer.Option(help="An SRT or VTT file. Default: the study's, or one named like the video."),
    ] = None,
    transcribe: Annotated[
        bool,
        typer.Option(
            "--transcribe",
            help="Without subtitles, find sentence ends with Whisper. Its model is downloaded once (290 MB).",
        ),
    ] = False,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Transcribe with this model: a folder or a Hugging Face name. Default: openai/whisper-base.",
        ),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="The lecture's, such as de or zh. Default: detected.")
    ] = None,
    save: Annotated[
        bool, typer.Option("--save", help="Put the probes in the study that holds VIDEO.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="With --save, replace probes it has already.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Propose probe times at natural stopping points."""
    from engagekit.probes.plan.lecture import plan_in_study

    with progress_bar() as progress:
        made = plan_in_study(
            video,
            every,
            window,
            subtitles,
            save=save,
            force=force,
            transcribe=transcribe if model is None else model,
            language=language,
            progress=progress,
        )
    if as_json:
        reasons = [stop.reason for stop in made.stops]
        print_json(
            {
                "probes_s": made.probes_s,
                "reasons": reasons,
                "sentences": [stop.sentence for stop in made.stops],
                "duration_s": made.duration_s,
                "notes": made.notes,
            }
        )
        return
    if made.stops:
        rows = [(n, clock_text(stop.time_s, 2), stop.reason) for n, stop in enumerate(made.stops, 1)]
        if any(stop.sentence for stop in made.stops):
            said = [(*cells, stop.sentence) for cells, stop in zip(rows, made.stops, strict=True)]
            print_table(["Probe", "At", "Why there", "Said before it"], said)
        else:
            print_table(["Probe", "At", "Why there"], rows)
    typer.echo(f"probes_s = {made.probes_s}")
    for note in made.notes:
        warn(note)


@app.command()
def withdraw(
    study: StudyPath,
    participant: Annotated[str, typer.Argument(metavar="ID", help="Whom to erase.")],
    yes: Yes = False,
    skip_backup: Annotated[
        bool,
        typer.Option("--skip-backup", help="If a drive with a copy is away, erase that when it is back."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Erase a participant from a study.

    Their backup goes too, and everything in the study that was made from their data.
    """
    from engagekit.core.roster import find, id_key, read_roster
    from engagekit.probes.data.withdraw import carry_out, plan_withdrawal
    from engagekit.probes.study.file import study_file

    backlog = _finish_pending(study)
    if earlier := [done for name, done in backlog.withdrawn.items() if id_key(name) == id_key(participant)]:
        # The command was given again for the drive's sake, and the id may be someone else's by now.
        enrolled = find(read_roster(study_file(study).parent), participant)
        if not (all(earlier) or enrolled or skip_backup):
            raise OutputError(
                f"The erasure of {participant} cannot be finished until its drive is connected."
            )
        if all(earlier) or not enrolled:
            if enrolled:
                warn(f"The study has a {participant} now. To withdraw them too, give this command again.")
            if as_json:
                print_json({"participant": participant, "finished": backlog.done, "pending": backlog.waiting})
            return
    withdrawal = plan_withdrawal(study, participant)
    withdrawal.require_backup(skip_backup)
    if not yes:
        warn(withdrawal.question())
        typer.confirm("Erase them? This cannot be undone", abort=True, err=True)
    carry_out(withdrawal, skip_backup=skip_backup)
    if as_json:
        print_json(withdrawal.as_json())
    else:
        typer.echo(withdrawal.outcome())


@app.command()
def rename(
    study: StudyPath,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The id that they were run under.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The id that it should have been.")],
    swap: Annotated[bool, typer.Option("--swap", help="Exchange the ids of two people.")] = False,
    yes: Yes = False,
) -> None:
    """Correct a participant's id.

    The roster, the folder and the backup follow. Recordings are not rewritten.
    """
    from engagekit.core.roster import id_key
    from engagekit.probes.data.rename import carry_out_renaming, plan_renaming

    # Given again after a crash, a swap would otherwise be undone.
    if id_key(new) in map(id_key, _finish_pending(study).renamed):
        return
    renaming = plan_renaming(study, old, new, swap=swap)
    if renaming.erased and not yes:
        warn(renaming.question())
        typer.confirm("Go on?", abort=True, err=True)
    typer.echo(carry_out_renaming(renaming))


def _finish_pending(study: Path, *, quietly: bool = False) -> "Backlog":
    """Say what was finished and, unless ``quietly``, what still waits."""
    from engagekit.probes.data.finishing import finish_pending

    backlog = finish_pending(study)
    for text in backlog.done if quietly else backlog.done + backlog.waiting:
        warn(text)
    return backlog
