"""A small study with a video and pictures, in which everyone looks at one known region for a while."""

from PIL import Image

from engagekit.probes.simulate import simulate_study
from engagekit.probes.simulate.lecture import make_lecture

REGION = [0.6, 0.1, 0.3, 0.3]
_STUDY = """
version = 2
title = "Tides"
window_s = 10
consent = "Agreed?"
factors = [{id = "pace", assign = "between", levels = ["calm", "hurried"]}]
devices = [{device = "beam"}]
stimuli = [{file = "film.mp4", probes_s = [15, 35]}, {pages = "slides"}]
"""


def glanced_study(folder, participants=4):
    """The region is looked at from 10 to 25 s of the video, which has bars at its sides, and on page 2."""
    source = folder / "source"
    (source / "slides").mkdir(parents=True)
    make_lecture(source / "film.mp4", 40, (160, 120), fps=2)
    for number in (1, 2):
        Image.new("RGB", (320, 180), "white").save(source / "slides" / f"{number}.png")
    (source / "study.toml").write_text(_STUDY, "utf-8")
    looks = [f"{place}={','.join(map(str, REGION))}" for place in ("film@10-25", "slides@2")]
    return simulate_study(folder / "study", participants, study=source, gaze=looks, jobs=1)
