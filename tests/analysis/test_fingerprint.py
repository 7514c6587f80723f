"""Interrupted work is resumed only by the code that began it."""

import importlib
import json
import sys

import pytest

from engagekit.analysis import fingerprint
from engagekit.analysis.evaluation import evaluate

MODEL = """
import numpy as np
from engagekit.analysis.models import Model, Prediction
from {helper} import GUESS

class Constant(Model):
    uses_sensors = False

    def fit(self, examples): ...

    def predict(self, examples):
        return Prediction(np.full(len(examples), GUESS))
"""


@pytest.mark.parametrize(("model", "helper"), [("lab_a.model", "lab_a.numbers"), ("lab_b", "lab_b_numbers")])
def test_fits_of_a_plug_ins_earlier_code_are_not_reused(
    cli, planted_file, tmp_path, monkeypatch, model, helper
):
    def put(name, text):
        (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def as_a_new_process(guess):
        put(f"{helper.replace('.', '/')}.py", f"GUESS = {guess}")
        monkeypatch.setattr(fingerprint, "_as_first_seen", {})
        importlib.invalidate_caches()
        for name in (model, helper):
            sys.modules.pop(name, None)

    def interrupt(done, total, what):
        if what == "Scoring constant" and done == 2:
            raise KeyboardInterrupt

    put("lab-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: lab\nVersion: 1\n")
    put("lab-1.dist-info/entry_points.txt", f"[engagekit.models]\nconstant = {model}:Constant\n")
    put(f"{model.replace('.', '/')}.py", MODEL.format(helper=helper))
    monkeypatch.syspath_prepend(tmp_path / "site")
    as_a_new_process(1)
    with pytest.raises(KeyboardInterrupt):
        evaluate(planted_file, ["constant"], progress=interrupt)
    as_a_new_process(3.0)

    cli("evaluate", planted_file, "--model", "constant", "-o", tmp_path / "r.json")

    assert set(json.loads((tmp_path / "r.json").read_bytes())["predictions"]["constant"]) == {3}


def test_our_own_code_counts_without_a_new_version(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "_places_of", lambda _: [tmp_path])
    monkeypatch.setattr(fingerprint, "_as_first_seen", {})
    (tmp_path / "ridge.py").write_text("ALPHA = 1", encoding="utf-8")
    before = fingerprint.code_digest()
    (tmp_path / "notes.txt").touch()
    assert fingerprint.code_digest() == before
    (tmp_path / "ridge.py").write_text("ALPHA = 2", encoding="utf-8")
    while_running = fingerprint.code_digest()
    fingerprint._as_first_seen.clear()
    assert len({before, while_running, fingerprint.code_digest()}) == 3
