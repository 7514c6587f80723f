import tomllib

import pytest

from tests.support.desktop import Desktop
from tests.support.fetch_models import whisper_folder
from tests.support.speech import PRINTING, printing_lecture


@pytest.mark.button("Transcribe", "Start transcribing")
def test_a_lecture_is_transcribed_and_its_probe_waits_for_the_sentence(engagekit, shared, tmp_path):
    pytest.importorskip("safetensors")
    model = whisper_folder()
    printing_lecture(tmp_path / "printing.mp4", shared(PRINTING))
    study = tmp_path / "study.toml"
    study.write_text('lsl = "off"\nwindow_s = 10\nvideos = [{file = "printing.mp4"}]', encoding="utf-8")

    with Desktop(engagekit) as app:
        app.press("Open")
        app.choose_file(tmp_path)
        app.press("Probes")
        app.fill("", 18)
        app.press("Transcribe")
        app.press("Browse")
        app.choose_file(model)
        app.press("Start transcribing")
        app.wait_to_show("by means of movable types.")
        app.quit()

    stored = tomllib.loads(study.read_text(encoding="utf-8"))
    assert (stored.get("stimuli") or stored["videos"])[0]["probes_s"] == pytest.approx([19.6], abs=0.4)
