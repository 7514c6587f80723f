"""Small synthetic windows in which one modality, or none, carries the rating."""

import numpy as np

from engagekit.sync.windows import windows_from_arrays

RATES_HZ = {"wrist": 8, "chest": 20, "ear": 2}


def planted_windows(carrier="chest", people=8, each=18, levels=5, strength=1.0, seed=0, ratings=None):
    """The carrier's amplitude grows with the rating. Each person has their own level in every channel."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), each)
    rating = rng.integers(1, levels + 1, len(person)) if ratings is None else ratings(person)
    signals = {}
    for name, rate_hz in RATES_HZ.items():
        gain = np.exp(rng.normal(0, 0.1, len(person)) + (name == carrier) * 0.3 * strength * rating)
        noise = rng.normal(size=(len(person), 2, 4 * rate_hz)) * gain[:, None, None]
        signals[name] = noise + rng.normal(0, 3, (people, 2, 1))[person]
    probe = np.tile(np.arange(each), people)
    return windows_from_arrays(
        signals,
        rates_hz=RATES_HZ,
        participant=[f"P{number + 1}" for number in person],
        rating=rating,
        present={name: rng.random(len(person)) > 0.05 for name in signals},
        columns={
            "video": np.where(probe < each // 2, "first", "second"),
            "probe_index": probe % (each // 2),
            "video_position_s": 60.0 * (1 + probe % (each // 2)),
        },
        rating_levels=levels,
        high_from=min(3, levels),
    )
