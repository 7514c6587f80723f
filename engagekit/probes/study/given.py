"""The names that the roster, the allocation and the recordings of a begun study go by."""

from engagekit.core.folder import DATA
from engagekit.core.roster import level_key, listed_in_roster
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study, topic_key
from engagekit.sync.meaning.sessions import sessions_in


def is_given_out(study: Study, place: Place) -> bool:
    """Whether real participants were assigned by the stimulus, topic, factor or level at a place."""
    return _is_in_roster(study, place) and any(
        not session.info.simulated for session in sessions_in(study.folder / DATA)
    )


def _is_in_roster(study: Study, place: Place) -> bool:
    if place[0] not in ("stimuli", "factors"):
        return False
    entries = listed_in_roster(study.folder)
    playlists = {name for entry in entries for name in entry.videos}
    shown = [stimulus for stimulus in study.stimuli if stimulus.id in playlists]
    match place:
        case ("stimuli", int(number), "id"):
            return study.stimuli[number].id in playlists
        case ("stimuli", int(number), "topic"):
            return topic_key(study.stimuli[number].topic) in {topic_key(each.topic) for each in shown}
        case ("factors", int(number), *within):
            factor = study.factors[number]
            levels = {entry.levels.get(level_key(factor.id), "") for entry in entries}
            for stimulus in shown:
                levels |= {*stimulus.only.get(factor.id, ()), stimulus.set.get(factor.id, "")}
            return factor.levels[int(within[1])] in levels if within[1:] else any(levels)
    return False
