import shutil

from engagekit.probes.study.file import load_study
from engagekit.sync.reading import read_recording
from tests.support.sittings import sit
from tests.support.studies import clip, make_study


def test_a_video_replaced_before_a_resume_can_be_declared_the_same(operator, tmp_path):
    make_study(tmp_path)
    sit(tmp_path, "P1", probes=1)
    shutil.copy(clip(3), tmp_path / "a.mp4")

    console = operator.open(tmp_path, "P1")
    assert "The video a is not what P1 had" in operator.choose(console, "They mean the same")
    operator.at(console, "welcome_back").finish_step()
    operator.until(lambda: console.session.state.open_probe)
    console.stop()
    operator.until(lambda: console.end_page)

    assert len(load_study(tmp_path).same) == 1
    assert read_recording(tmp_path / "data" / "P1" / "1" / "part-002.xdf").info.videos == ("a",)
