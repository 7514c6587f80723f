"""Labels typed in the replay window, as pandas reads them."""

import pandas as pd
import pytest

from tests.support.desktop import Desktop


@pytest.mark.button("Annotate")
def test_each_second_gets_the_label_in_force(engagekit, study):
    with Desktop(engagekit) as app:
        app.press("Replay a recording")
        app.choose_file(study / "data" / "P3" / "1" / "part-001.xdf")
        app.press("Annotate")
        app.fill("", "AB\n")
        app.wait_to_show("A label holds until the next.")
        app.key("Home")
        app.key("Q", "2", "Right", "Right", "W", "1", "Right", "N", "Backspace", "Right", "Shift+Right", "4")
        app.quit()

    (path,) = (study / "annotations").iterdir()
    labels = pd.read_csv(path)
    assert (set(labels.participant), set(labels.annotator)) == ({"P3"}, {"AB"})
    assert list(labels.second) == list(range(len(labels)))
    assert len(labels) > 180
    assert list(labels.behaviour) == ["On-Task"] * 10 + ["Off-Task"] * (len(labels) - 10)
    affects = ["Calm/Satisfied"] * 10 + ["Bored"] * 11 + ["Motivated/Excited"] * (len(labels) - 21)
    assert list(labels.affect) == affects
