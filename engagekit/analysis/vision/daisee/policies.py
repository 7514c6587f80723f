"""The eight ways of turning DAiSEE's four ratings into engaged or disengaged.

They take the middle levels of confusion and frustration as signs of effort, and both ends of those
scales as its absence. In each policy the first rule that matches decides.
"""

import numpy as np

from engagekit.analysis.report.result import Result, camera_result
from engagekit.analysis.vision.cells import choose
from engagekit.core.streams import Array

RATINGS = ("boredom", "engagement", "confusion", "frustration")
POLICIES = ("E", "C", "F", "E+B", "E+C", "E+F", "C+F", "C+F+E")
CLASSES = ("disengaged", "engaged")
UNDETERMINED = -1


def apply_policy(policy: str, ratings: Array) -> Array:
    """1 (engaged), 0 or ``UNDETERMINED`` for each row of boredom, engagement, confusion and frustration."""
    boredom, engagement, confusion, frustration = np.asarray(ratings).T
    policy = choose(policy, POLICIES, "The label policy")
    if policy == "E+B":
        return np.select([engagement == 0, engagement == 3, boredom >= 2], [0, 1, 0], UNDETERMINED)
    very_low, low = engagement == 0, engagement == 1
    extreme_confusion, extreme_frustration = np.isin(confusion, (0, 3)), np.isin(frustration, (0, 3))
    disengaged = {
        "E": very_low | low,
        "C": confusion == 0,
        "F": frustration == 0,
        "E+C": very_low | (low & extreme_confusion),
        "E+F": very_low | (low & extreme_frustration),
        "C+F": (confusion == 0) & (frustration == 0),
        "C+F+E": very_low | (low & (extreme_confusion | extreme_frustration)),
    }
    return np.where(disengaged[policy], 0, 1)


def balance(labels: Array, rows: Array, random: np.random.Generator) -> Array:
    """Of ``rows``, all of the smaller class and as many of the larger, drawn at random."""
    classes = [rows[labels[rows] == label] for label in (0, 1)]
    size = min(map(len, classes))
    return np.sort(np.concatenate([random.permutation(members)[:size] for members in classes]))


def count_labels(ratings: Array) -> Result:
    """The paper's Table 2 (clips at each level) and Table 4 (clips in each class under each policy)."""
    policies = {}
    for policy in POLICIES:
        labels = apply_policy(policy, ratings).tolist()
        engaged, disengaged = labels.count(1), labels.count(0)
        policies[policy] = {
            "engaged": engaged,
            "disengaged": disengaged,
            "undetermined": labels.count(UNDETERMINED),
            "balanced": 2 * min(engaged, disengaged),
        }
    levels = {
        name: np.bincount(column, minlength=4).tolist()
        for name, column in zip(RATINGS, ratings.T, strict=True)
    }
    return camera_result("daisee-labels", clips=len(ratings), levels=levels, policies=policies)
