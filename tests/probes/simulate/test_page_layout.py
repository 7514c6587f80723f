import pytest
from PIL import Image

from engagekit import read_recording
from engagekit.core.event_kinds import PictureShown
from engagekit.core.events import all_of, session_info_of
from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.document import save_study


def test_an_upright_page_keeps_its_proportions_in_the_middle_of_the_screen(tmp_path):
    (source := tmp_path / "source").mkdir()
    for name in ("sheet.pdf", "photo.png"):
        Image.new("RGB", (100, 200), "white").save(source / name)
    stimuli = [{"pages": "sheet.pdf"}, {"pages": "photo.png"}]
    save_study(source, {"version": 2, "stimuli": stimuli, "devices": [{"device": "beam"}]})
    study = simulate_study(tmp_path / "study", 1, study=source, jobs=1)
    events = read_recording(study / "data" / "P1" / "1" / "part-001.xdf").events
    width, height = session_info_of(events).screen_px
    wanted = pytest.approx([width / 2 - height / 4, 0, height / 2, height], abs=1)
    assert [list(shown.rect_px) for shown in all_of(events, PictureShown)] == [wanted, wanted]
