from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.core.errors import InputError
from engagekit.core.roster import RosterEntry, read_roster
from engagekit.probes.session.steps import steps_for
from engagekit.probes.study import roster
from engagekit.probes.study.allocation import Assignment, playlist_for, playlists
from engagekit.probes.study.check import check_study
from engagekit.probes.study.dealing import williams_orders
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study
from engagekit.probes.study.model import Study


def videos(variants):
    topics = zip("ABCDEFGH", variants, strict=False)
    return [{"file": f"{topic}{n}.mp4", "topic": topic} for topic, count in topics for n in range(count)]


def order_of(playlist):
    return "".join(name[0] for name in playlist)


def spread(counts, names):
    return max(counts[name] for name in names) - min(counts[name] for name in names)


@pytest.fixture
def study(tmp_path):
    return save_study(tmp_path, {"videos": videos([2, 2, 2, 2])})


@pytest.mark.parametrize("count", range(2, 10))
def test_each_topic_takes_each_place_and_follows_each_other_equally_often(count):
    orders, repeats = williams_orders(count), 1 + count % 2
    places = Counter(pair for order in orders for pair in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))

    assert (len(places), set(places.values())) == (count * count, {repeats})
    assert (len(neighbours), set(neighbours.values())) == (count * (count - 1), {repeats})


def test_the_edugage_example_gives_the_studys_four_orders_in_sixteen_playlists():
    study = load_study(Path(__file__).parents[3] / "examples" / "edugage")
    found = playlists(study)
    orders = ["".join(study.stimulus(name).topic[0].upper() for name in playlist) for playlist in found]

    assert Counter(orders) == dict.fromkeys(["EBAX", "BXEA", "XABE", "AEXB"], 4)
    assert set(Counter(pair for playlist in found for pair in enumerate(playlist)).values()) == {2}
    assert set(
        Counter(pair for playlist in found for pair in combinations(sorted(playlist), 2)).values()
    ) == {4}
    assert [s.subject for s in steps_for(study, Assignment(found[0])) if s.kind == "quiz_pre"] == list(
        found[0][2:]
    )


@given(st.lists(st.integers(1, 3), min_size=1, max_size=5), st.integers(0, 99))
def test_orders_and_variants_are_balanced_at_every_number_of_participants(variants, seed):
    study = Study(videos=videos(variants), seed=seed)
    every_order = {"".join("ABCDE"[topic] for topic in order) for order in williams_orders(len(variants))}
    orders, watched, within = Counter(), Counter(), Counter()
    for slot in range(1, 6 * len(every_order) + 1):
        playlist = playlist_for(study, slot)
        orders[order_of(playlist)] += 1
        watched.update(playlist)
        within.update((order_of(playlist), name) for name in playlist)

        assert spread(orders, every_order) <= 1
        assert all(spread(watched, [video.id for video in topic]) <= 1 for topic in study.topics.values())
    for topic in study.topics.values():
        assert spread(within, [(order, video.id) for order in every_order for video in topic]) == 0


def test_the_seed_decides_and_a_fixed_order_is_as_listed():
    firsts = {playlist_for(Study(videos=videos([2] * 4), seed=seed), 1) for seed in range(20)}

    assert len(firsts) > 8
    assert playlists(Study(videos=videos([1, 1, 1]), order="fixed")) == [("A0", "B0", "C0")]


def test_a_dropouts_playlist_goes_to_the_next_participant(study):
    first, second, third = (roster.enrol(study, name) for name in ("P01", "P02", "P03"))
    roster.set_dropout(study.folder, "p02")

    assert roster.enrol(study, roster.next_id(study.folder)) == RosterEntry("P04", 2, second.videos)
    assert roster.enrol(study, "P05").slot == 4
    assert roster.enrol(study, " p01 ") == first
    assert len({first.videos, second.videos, third.videos}) == 3


def test_a_playlist_once_given_survives_changes_to_the_study(study):
    given_out = roster.enrol(study, "P01").videos

    assert roster.enrol(save_study(study.folder, {"seed": 5}), "P01").videos == given_out
    assert any("no longer those of their slots" in problem.message for problem in check_study(study.folder))
    with pytest.raises(InputError, match="which the study does not have"):
        roster.enrol(save_study(study.folder, {"videos": videos([1])}), "P01")


def test_videos_assigned_without_a_slot_still_count_towards_the_balance(study):
    (study.folder / "roster.csv").write_text(
        f"participant,videos\nP1,{' '.join(playlist_for(study, 1))}\n", encoding="utf-8"
    )

    assert roster.enrol(study, "P2").slot == 2


def test_copies_enrolling_at_once_never_share_a_slot(study):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: roster.enrol(study, f"P{number % 8}"), range(16)))

    assert sorted(entry.slot for entry in read_roster(study.folder)) == list(range(1, 9))


@pytest.mark.parametrize(
    "name", ["", "..", "../P1", "P 1", "CON", "lpt1", "P1.", "-P", "=1+1", "P" * 65, "Pé"]
)
def test_ids_that_some_system_would_mishandle_are_refused(study, name):
    with pytest.raises(InputError, match="cannot be a participant's id"):
        roster.enrol(study, name)


def test_a_roster_back_from_a_spreadsheet_means_the_same_and_keeps_the_labs_columns(study):
    (study.folder / "data" / "007").mkdir(parents=True)
    path = study.folder / "roster.csv"
    rows = "Pilot roster;;;;\r\n\r\nParticipant;Slot;Videos;Dropout;Room\r\n"
    rows += "7;1,0;a0 B1;;=A1\r\n;;;;\r\nNA;2;B0;TRUE;\r\nP9\r\nTotal;3\r\n"
    path.write_bytes(rows.encode("utf-8-sig"))

    assert roster.next_id(study.folder) == "P9"
    assert roster.enrol(study, "p9").slot == 2
    assert roster.enrol(study, "7") == RosterEntry("007", 1, ("A0", "B1"), extra={"room": "=A1"})
    assert [(e.participant, e.dropout) for e in read_roster(study.folder)][1:] == [
        ("NA", True),
        ("P9", False),
    ]
    assert ",=A1" not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("participant\nP1\np1\n", "twice"),
        ("participant,slot\nP1,first\n", "whole number"),
        ("participant,dropout\nP1,maybe\n", "Write yes"),
        ("participant,slot\n,3\n", "no participant"),
        ("participant,version\nP1,2\n", "newer engagekit"),
    ],
)
def test_an_unclear_roster_is_refused_and_left_alone(study, rows, message):
    (study.folder / "roster.csv").write_text(rows, encoding="utf-8")

    with pytest.raises(InputError, match=message):
        roster.enrol(study, "P2")
    assert (study.folder / "roster.csv").read_text(encoding="utf-8") == rows
