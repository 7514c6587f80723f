import json
import shutil

import pytest

from tests.support.fetch_models import whisper_folder
from tests.support.speech import PRINTING, printing_lecture


def with_code_of_its_own(folder):
    """The model, set up to load its own class, which ends the program."""
    shutil.copytree(whisper_folder(), folder)
    (folder / "own.py").write_text("raise SystemExit(9)", encoding="utf-8")
    config = json.loads((folder / "config.json").read_bytes())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForSpeechSeq2Seq": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    return folder


@pytest.mark.journey("plan --transcribe --model --language")
def test_a_transcript_moves_a_probe_from_a_hesitation_to_the_end_of_the_sentence(engagekit, shared, tmp_path):
    pytest.importorskip("safetensors")
    video = printing_lecture(tmp_path / "印刷.mp4", shared(PRINTING))
    plan = "plan", video, "--every", 18, "--window", 10, "--json"
    model = with_code_of_its_own(tmp_path / "model")

    heard = engagekit.run(*plan, "--transcribe", "--model", model, "--language", "en")
    shutil.rmtree(model)
    plain = json.loads(engagekit.run(*plan).stdout)

    told = json.loads(heard.stdout)
    assert plain["probes_s"] == pytest.approx([16.8], abs=0.4)
    assert told["probes_s"] == pytest.approx([19.6], abs=0.4)
    assert told["sentences"][0].startswith("Printing")
    assert told["sentences"][0].endswith("by means of movable types.")
    assert "sentence end" in told["reasons"][0]
    assert heard.stderr == ""
