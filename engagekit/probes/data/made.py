"""The outputs that hold a participant's data, whether a list names them or not."""

import filecmp
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engagekit.core.folder import STUDY_FILE
from engagekit.core.ledger import CACHE, UNFINISHED, Output, read_ledger
from engagekit.core.provenance.folders import MANIFEST, contents_of, holds_output
from engagekit.core.provenance.marks import marked_kind
from engagekit.core.register import is_ours
from engagekit.core.scratch import recoverable
from engagekit.probes.data.person import Subject
from engagekit.probes.data.recognition import output_holds
from engagekit.probes.data.sessions import starts_in

ERASED_ANYWHERE = (UNFINISHED, CACHE)
"""The kinds of output that nobody asked for, and that nobody could find."""


def outputs_of(study: Path, subject: Subject, files: Collection[Path]) -> tuple[list[Output], set[Path]]:
    """Those that include them, and which of ``files`` are no output of this study's.

    ``files`` are all in the study and its backups but recordings, which say for themselves whose they are.
    """
    ids, rest = subject.unshared_ids, set(files)
    theirs = []
    for output in read_ledger(study):
        rest -= {*output.files, output.path / MANIFEST}
        if output.kind == UNFINISHED:
            rest -= recoverable(output.path).keys()
        if output.participants is not None and output.participants.isdisjoint(ids):
            continue
        if output.kind in ERASED_ANYWHERE or not output.path.is_relative_to(study):
            theirs.append(output)
        else:
            theirs.append(replace(output, files=tuple(file for file in output.files if file in files)))
    copies = list(_copied_tables(theirs, rest))
    theirs += [Output(copy, "tables", None, (copy,)) for copy in copies]
    rest -= set(copies)
    foreign = _other_studies(study, subject, files)
    ours = (file for file in sorted(rest) if is_ours(file) and not any(map(file.is_relative_to, foreign)))
    for path, its_files in _grouped(ours).items():
        if any(output_holds(file, ids) for file in its_files):
            kind = "export" if path.is_dir() else marked_kind(path) or ""
            edited = contents_of(path, kind).edited if path.is_dir() else []
            erased = (file for file in its_files if not (edited and file.name == MANIFEST))
            theirs.append(Output(path, kind, None, tuple(erased), tuple(edited)))
            rest -= set(its_files)
        elif not any(output_holds(file, subject.ids - ids) for file in its_files if subject.ids - ids):
            rest -= set(its_files)  # otherwise it has an id that was theirs and is someone else's too
    return [output for output in theirs if output.files or output.edited], rest


def _copied_tables(outputs: Iterable[Output], files: Collection[Path]) -> Iterator[Path]:
    """A table bears no mark of ours, so a copy is known only by being the same as one that is erased."""
    tables = [
        file
        for output in outputs
        if output.kind == "tables"
        for file in output.files
        if file.suffix == ".csv" and file.stem != "codebook"
    ]
    for file in sorted(files) if tables else ():
        with suppress(OSError):  # looking through it will list it
            if any(filecmp.cmp(file, table, shallow=False) for table in tables):
                yield file


def _other_studies(study: Path, subject: Subject, files: Iterable[Path]) -> list[Path]:
    """Studies that are kept inside this one, and whose ids mean other people."""
    inner = (file.parent for file in files if file.name == STUDY_FILE and file.parent != study)
    return [
        each
        for each in inner
        if (starts := starts_in(each)) and starts.isdisjoint(subject.fingerprint.starts)
    ]


def _grouped(files: Iterable[Path]) -> dict[Path, list[Path]]:
    """An export's files belong together."""
    exports: dict[Path, bool] = {}
    groups: dict[Path, list[Path]] = {}
    for file in files:
        for folder in set(file.parents) - exports.keys():
            exports[folder] = holds_output(folder)
        groups.setdefault(next((folder for folder in file.parents if exports[folder]), file), []).append(file)
    return groups
