"""Setting what was found against each study's roster and the names of its folders."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from engagekit.core.errors import EngagekitError
from engagekit.core.folder import DATA
from engagekit.core.names import is_safe_name
from engagekit.core.origin import Origin
from engagekit.core.roster import ROSTER, RosterEntry, id_key, listed_in_roster
from engagekit.core.text import in_natural_order
from engagekit.sync.finding.files import study_of
from engagekit.sync.finding.parts import Account, Part, shown


def roster_of(study: Path, account: Account) -> list[RosterEntry] | None:
    """None if there is none to go by. A mistake in it must not cost anyone's results."""
    try:
        return listed_in_roster(study) if (study / ROSTER).exists() else None
    except (EngagekitError, OSError) as error:
        account.failures.append(f"{error} Until then, nobody who is missing or dropped out is noticed.")
        return None


def reconcile(
    parts: Sequence[Part], study: Path, roster: list[RosterEntry] | None, account: Account
) -> Iterator[Part]:
    """The parts, with this study's flagged and noted, less any that would put two people under one id."""
    places: dict[Part, tuple[str, ...]] = {}
    with_origin: dict[Origin, list[Part]] = {}
    for part in parts:
        if (within := study_of(part.folder)) and within[0] == study and not part.origin.from_name:
            places[part] = within[1]
            with_origin.setdefault(part.origin, []).append(part)
    dropouts = {id_key(entry.participant) for entry in roster or [] if entry.dropout}
    for part in parts:
        if part not in places:
            yield part
            continue
        origin, folders, notes = part.origin, places[part], part.notes
        rivals = [other for other in with_origin[origin] if other.folder != part.folder]
        if folders and id_key(folders[0]) != id_key(origin.participant):
            new = folders[0] if is_safe_name(folders[0]) else "NEW"
            advice = f"engagekit rename STUDY {origin.participant} {new}"
            if rivals:
                account.failures.append(
                    f"{shown(part.path)} was recorded as {origin.participant}, but so was another session, "
                    f"{shown(rivals[0].path)}. It was left out, since they may be two people. If it is "
                    f"{folders[0]}'s, run: {advice}"
                )
                continue
            if len(folders) > 2:  # such as data/excluded/P2/1
                remedy = f"To leave it out, move it out of {DATA}."
            else:
                remedy = f"To correct an id, run: {advice}"
            notes += (
                f"The folder {DATA}/{folders[0]} holds a recording of {origin.participant}, and counts as "
                f"{origin.participant}'s. {remedy}",
            )
        elif folders[1:] and any(places[other][:1] == folders[:1] for other in rivals):
            origin = replace(origin, session=folders[1])  # a second visit, moved beside the first
        origin = replace(origin, dropout=id_key(origin.participant) in dropouts)
        yield replace(part, origin=origin, notes=notes)


def account_for_roster(study: Path, roster: Sequence[RosterEntry], account: Account) -> None:
    absent = [entry for entry in roster if (study, id_key(entry.participant)) not in account.people]
    account.failures += [
        f"{entry.participant} has started, says {study / ROSTER}, but {DATA}/{entry.participant} holds no "
        "recording of theirs. Restore it from the backup. If they have not started, or are left out on "
        "purpose, write no in the column has_started."
        for entry in absent
        if entry.should_have_data
    ]
    if waiting := [entry.participant for entry in absent if not entry.should_have_data]:
        account.notes.append(f"In {ROSTER}, but not yet recorded: {', '.join(waiting)}.")
    folders = in_natural_order(path.name for path in (study / DATA).glob("[!.]*") if path.is_dir())
    listed = {id_key(entry.participant) for entry in roster}
    if unknown := [f"{DATA}/{name}" for name in folders if id_key(name) not in listed]:
        account.notes.append(f"Not in {ROSTER}: {', '.join(unknown)}.")
