"""Who gets what in a study with conditions, judged by the steps that each enrolled person is given."""

import math
import random
from collections import Counter
from itertools import product

import pytest

from engagekit.core.errors import InputError
from engagekit.core.roster import read_roster
from engagekit.probes.session.steps import StepKind, steps_for
from engagekit.probes.study import roster
from engagekit.probes.study.allocation import Allocator
from engagekit.probes.study.check import check_study
from engagekit.probes.study.document import save_study

TOPICS_FOR_ORDERS = {1: 4, 2: 2, 4: 4, 6: 3}
"""Three topics have six orders. One order is a fixed one."""


def activity(name, **more):
    return {"id": name, "duration_s": 60, **more}


def design(between=(), orders=1, within=(), variants=1):
    """Factors b0, b1... and w0, w1..., with as many levels as given, and a variant for each within cell."""
    factors = [{"id": f"b{n}", "levels": [*"uvwxyz"[:size]]} for n, size in enumerate(between)]
    inner = [
        {"id": f"w{n}", "levels": [*"uvwxyz"[:size]], "assign": "within"} for n, size in enumerate(within)
    ]
    topics = [*"ABCD"[: TOPICS_FOR_ORDERS[orders]]]
    stimuli = [
        activity(f"{topic}{''.join(cell)}{n}", topic=topic, only={f"w{k}": v for k, v in enumerate(cell)})
        for topic, cell, n in product(topics, product(*(f["levels"] for f in inner)), range(variants))
    ]
    block = {"id": "main", "over": topics, "steps": ["play"], "order": "fixed" if orders == 1 else "williams"}
    return {"version": 2, "factors": factors + inner, "stimuli": stimuli, "blocks": [block]}


def shown(study, assignment, session=1):
    return [step for step in steps_for(study, assignment, session) if step.kind == StepKind.STIMULUS]


def enrolled(study, participant, session=1):
    return shown(study, roster.assignment_of(study, roster.enrol(study, participant)), session)


def dials_of(steps):
    """Each between level, the order, and each within level of topic A."""
    levels = next(step.levels for step in steps if step.subject[0] == "A")
    between, within = ([level for name, level in sorted(levels.items()) if name[0] == kind] for kind in "bw")
    return *between, "".join(step.subject[0] for step in steps), *within


def is_even(counts, cells):
    return max(counts.values()) - (min(counts.values()) if len(counts) == cells else 0) <= 1


def assert_balanced_at_every_n(people, sizes):
    alone, crossed = [Counter() for _ in sizes], [Counter() for _ in sizes]
    for count, dials in enumerate(people, 1):
        for k, size in enumerate(sizes):
            alone[k][dials[k]] += 1
            crossed[k][dials[: k + 1]] += 1
            assert is_even(alone[k], size), (count, k)
            assert is_even(crossed[k], math.prod(sizes[: k + 1])), (count, k)
    assert len(crossed[-1]) == math.prod(sizes)


def seeded_designs(count, most_cells):
    rng, found = random.Random(16), []
    while len(found) < count:
        between, within = (tuple(rng.choices([2, 3, 4, 6], k=rng.randint(0, 2))) for _ in range(2))
        orders = rng.choice([1, 2, 4, 6])
        if (
            4 <= math.prod([*between, orders, *within]) <= most_cells
            and (between, orders, within) not in found
        ):
            found.append((between, orders, within))
    return found


@pytest.mark.parametrize(("between", "orders", "within"), [((2,), 2, (2,)), ((2, 3), 2, ())], ids=str)
def test_people_who_are_enrolled_are_balanced_at_every_n_over_two_cycles(tmp_path, between, orders, within):
    study, sizes = save_study(tmp_path, design(between, orders, within)), [*between, orders, *within]

    assert_balanced_at_every_n(
        [dials_of(enrolled(study, f"P{n}")) for n in range(2 * math.prod(sizes))], sizes
    )


@pytest.mark.parametrize(("between", "orders", "within"), seeded_designs(16, 72), ids=str)
def test_slots_are_balanced_at_every_n_over_two_cycles(tmp_path, between, orders, within):
    sizes = [*between, orders, *within]
    study = save_study(tmp_path, design(between, orders, within) | {"seed": sum(sizes)})
    slots = map(Allocator(study).assignment, range(1, 2 * math.prod(sizes) + 1))

    assert_balanced_at_every_n([dials_of(shown(study, each)) for each in slots], sizes)


@pytest.mark.parametrize(
    ("groups", "orders", "variants"), [(2, 6, 2), (2, 4, 2), (3, 4, 3), (2, 2, 4), (4, 6, 2)]
)
def test_variants_that_name_no_factor_are_even_in_each_group_at_every_n(tmp_path, groups, orders, variants):
    study = save_study(tmp_path, design([groups], orders, variants=variants))
    allocator = Allocator(study)
    people = [allocator.assignment(slot) for slot in range(1, groups * orders * variants**2 + 1)]

    for topic in study.topics:
        given = [next(name for name in each.playlist if name[0] == topic) for each in people]
        in_groups = [(each.levels["b0"], name) for each, name in zip(people, given, strict=True)]
        assert_balanced_at_every_n(in_groups, [groups, variants])
        orders_given = ("".join(name[0] for name in each.playlist) for each in people)
        assert set(Counter(zip(in_groups, orders_given, strict=True)).values()) == {variants}


def test_variants_that_name_no_factor_meet_each_within_level_equally(tmp_path):
    allocator = Allocator(save_study(tmp_path, design([2], 2, [2], variants=2)))

    counts = Counter(name for slot in range(1, 9) for name in allocator.assignment(slot).playlist)

    assert counts == {"".join(name): 2 for name in product("AB", "uv", "01")}


@pytest.mark.parametrize("seed", range(3))
def test_two_lectures_in_two_versions_never_give_one_person_the_same_version_twice(tmp_path, seed):
    lectures = [
        {"file": f"{t}-{v}.mp4", "topic": t, "only": {"version": v}} for t in ("ice", "sea") for v in "ab"
    ]
    factor = {"id": "version", "assign": "within", "levels": ["a", "b"]}
    study = save_study(tmp_path, {"version": 2, "seed": seed, "factors": [factor], "stimuli": lectures})

    people = Counter(
        tuple((s.subject, s.levels["version"]) for s in enrolled(study, f"P{n}")) for n in range(8)
    )

    assert set(people.values()) == {2}
    assert {(first[0], second[0]) for first, second in people} == {
        ("ice-a", "sea-b"),
        ("ice-b", "sea-a"),
        ("sea-a", "ice-b"),
        ("sea-b", "ice-a"),
    }
    assert all(name[-1] == level for person in people for name, level in person)


def test_two_within_factors_are_crossed_in_each_person(tmp_path):
    study = save_study(tmp_path, design(orders=4, within=[2, 2]))

    for slot in range(1, 17):
        steps = shown(study, Allocator(study).assignment(slot))
        assert {(step.levels["w0"], step.levels["w1"]) for step in steps} == set(product("uv", "uv"))


def test_dropouts_are_replaced_and_those_who_stay_are_balanced(tmp_path):
    study, rng, staying = save_study(tmp_path, design([3], 2, [2])), random.Random(1), {}
    for name in map("P{}".format, range(18)):
        staying[name] = dials_of(enrolled(study, name))
        if name in ("P2", "P4", "P5", "P9", "P13", "P14"):
            roster.set_dropout(tmp_path, gone := rng.choice(list(staying)))
            del staying[gone]

    assert len(staying) == len(set(staying.values())) == 12


def test_levels_typed_into_the_roster_are_kept_and_the_others_make_up_for_them(tmp_path):
    values = design([2], 2)
    values["factors"][0] |= {"id": "Pre-Test", "levels": ["Yes", "No"]}
    study = save_study(tmp_path, values)
    (tmp_path / "roster.csv").write_text("Participant;Factor Pre-Test\nP1;no\nP2;NO\nP3;\n", encoding="utf-8")

    people = [enrolled(study, name) for name in ("P1", "P2", "P3", "P4")]

    assert [steps[0].levels["Pre-Test"] for steps in people] == ["No", "No", "Yes", "Yes"]
    assert len({(steps[0].levels["Pre-Test"], steps[0].subject) for steps in people}) == 4
    assert [list(entry.levels.values()) for entry in read_roster(tmp_path)] == [["No"]] * 2 + [["Yes"]] * 2


def test_a_typed_playlist_decides_the_group_and_a_contradiction_is_refused(tmp_path):
    stimuli = [activity(arm, topic="task", only={"arm": arm}) for arm in ("live", "control")]
    factors = [{"id": "arm", "levels": ["live", "control"]}]
    study = save_study(tmp_path, {"version": 2, "factors": factors, "stimuli": stimuli})
    rows = (
        "participant,videos,factor_arm,factor_amr\nP1,live,\nP2,live,\nP3,live,control\nP4,,,live\nP5,,liev\n"
    )
    (tmp_path / "roster.csv").write_text(rows, encoding="utf-8")

    assert [enrolled(study, name)[0].levels for name in ("P1", "P2")] == [{"arm": "live"}] * 2
    with pytest.raises(InputError, match="only for 'live'"):
        roster.enrol(study, "P3")
    with pytest.raises(InputError, match="Did you mean 'live'"):
        roster.enrol(study, "P5")
    found = {problem.message: problem.warning for problem in check_study(tmp_path)}
    assert [warning for text, warning in found.items() if "gives P3 the arm 'control'" in text] == [False]
    assert any("factor_amr" in text and "Did you mean 'arm'" in text for text in found)


@pytest.mark.parametrize("edit", ["seed", "levels", "factor", "listing", "random"])
def test_later_edits_move_nobody(tmp_path, edit):
    def given(study):
        people = (enrolled(study, f"P{n}") for n in range(6))
        return [[(s.subject, s.levels["b0"], s.levels["w0"]) for s in steps] for steps in people]

    values = design([2], 4, [2], variants=2)
    before = given(save_study(tmp_path, values))
    edits = {
        "seed": {"seed": 77},
        "levels": {"factors": [{"id": "b0", "levels": ["w", "v", "u"]}, values["factors"][1]]},
        "factor": {"factors": [{"id": "site", "levels": ["x", "y", "z"]}, *values["factors"]]},
        "listing": {"stimuli": values["stimuli"][::-1]},
        "random": {"blocks": [values["blocks"][0] | {"order": "random", "over": [*"DCBA"]}]},
    }

    assert given(save_study(tmp_path, edits[edit])) == before


def test_a_renamed_factor_is_refused_for_those_who_have_a_group(tmp_path):
    enrolled(save_study(tmp_path, design([2])), "P1")
    renamed = save_study(tmp_path, {"factors": [{"id": "arm", "levels": ["u", "v"]}]})

    with pytest.raises(InputError, match="factor_b0, but none for arm"):
        enrolled(renamed, "P1")
    assert enrolled(renamed, "P2")[0].levels.keys() == {"arm"}


def test_a_second_pass_is_in_the_persons_own_random_order_even_after_the_seed_is_changed(tmp_path):
    passes = [
        {"id": "first", "over": [*"abcde"], "steps": ["play"], "set": {"state": "attentive"}},
        {
            "id": "again",
            "over": [*"edcba"],
            "steps": ["play"],
            "set": {"state": "distracted"},
            "session": "two",
        },
    ]
    values = {
        "version": 2,
        "order": "random",
        "factors": [{"id": "state", "assign": "set", "levels": ["attentive", "distracted"]}],
        "sessions": [{"id": "one"}, {"id": "two"}],
        "stimuli": [*map(activity, "abcde")],
        "blocks": passes,
    }
    study = save_study(tmp_path, values)
    firsts = [[step.subject for step in enrolled(study, f"P{n}")] for n in range(6)]

    study = save_study(tmp_path, {"seed": 9})
    seconds = [enrolled(study, f"P{n}", session=2) for n in range(6)]

    assert len(set(map(tuple, firsts))) > 3
    assert [[step.subject for step in steps] for steps in seconds] == firsts
    assert {step.levels["state"] for steps in seconds for step in steps} == {"distracted"}
