"""The authors' presets and losses. The expected numbers are theirs, or worked out by hand."""

import json
import zipfile
from dataclasses import replace
from math import log

import numpy as np
import pytest
import torch

from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.examples import make_examples
from engagekit.analysis.models import Options, make_model
from engagekit.analysis.trained import load_trained, predict, train
from engagekit.core.errors import InputError
from engagekit.sync.windows import MODALITIES
from tests.support.planted import planted_windows


def published(**options):
    return make_model("gated-published", Options(**options))


@pytest.fixture(scope="module")
def tiny():
    return planted_windows(people=4, each=12).select(modalities=["chest", "ear"])


@pytest.mark.parametrize(
    ("preset", "rate", "decay", "epochs", "parameters"),
    [
        ("default", 6.079e-4, 8.026e-5, 20, 863_474),
        ("class_mae_091", 9.009827e-4, 1.493374e-4, 40, 943_730),
        ("ablation", 6.654e-4, 1.198e-6, 20, 989_234),
    ],
)
def test_each_preset_has_the_authors_numbers(preset, rate, decay, epochs, parameters):
    model = published(preset=preset)
    schedule = model.schedule
    assert (schedule.learning_rate, schedule.weight_decay, schedule.epochs) == (rate, decay, epochs)
    assert (schedule.batch, schedule.patience) == (16, 8)
    network = model.build({name: [len(modality.channels)] for name, modality in MODALITIES.items()}, 5)
    assert sum(weights.numel() for weights in network.parameters()) == parameters


# Two windows, rated 1 and 4. Among the fitting windows the ratings occur 4, 2, 1, 2 and 1 times, so the four
# thresholds weigh a positive by 4/6, 6/4, 7/3 and 9/1. A logit of log 3 is a probability of 3/4.
REGRESSION = (0.5 * 0.5**2 + (2 - 0.5)) / 2
ORDINAL = (4 * log(2) + (4 / 6 + 6 / 4 + 7 / 3) * log(4 / 3) + log(4)) / 8
BINARY = (log(4) + 6 / 4 * log(2)) / 2


@pytest.mark.parametrize(
    ("preset", "loss", "expected"),
    [
        ("default", "default", ORDINAL + REGRESSION),
        ("class_mae_091", "default", 4 * ORDINAL + REGRESSION),
        ("ablation", "default", REGRESSION),
        ("default", "multitask", ORDINAL + REGRESSION + BINARY),
        ("class_mae_091", "multitask", 4 * ORDINAL + REGRESSION + BINARY),
        ("class_mae_091", "binary", BINARY),
    ],
)
def test_each_loss_is_the_one_worked_out_by_hand(preset, loss, expected):
    network = published(preset=preset, loss=loss).build({"eda": [1]}, 5)
    outputs = torch.tensor([[0.5, 0, 0, 0, 0, log(3), 1], [1, *[log(3)] * 4, 0, 1]])
    found = network.loss(outputs, torch.tensor([0.0, 3.0]), torch.tensor([4.0, 2, 1, 2, 1]))
    assert found.item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("option", "known"), [("preset", "class_mae_091"), ("loss", "multitask")])
def test_an_unknown_name_is_refused_with_the_choices(tiny, option, known):
    with pytest.raises(InputError, match=rf"--{option} is one of default, {known}, \w+, not 'best'"):
        evaluate(tiny, "gated-published", options=Options(**{option: "best"}))


def test_a_preset_learns_nothing_from_a_window_that_lacks_a_modality(tiny, tmp_path):
    complete, options = tiny.present.all(1), Options(preset="ablation", epochs=1)
    assert not complete.all()
    first, second = (
        predict(
            train(some, tmp_path / "a.model", "gated-published", options=options, force=True, context=False),
            tiny,
        )
        for some in (tiny, tiny.select(complete))
    )
    assert first.estimate.tolist() == second.estimate.tolist()
    ear = replace(tiny.signals["ear"], present=tiny.columns["participant"] == "P1")
    with pytest.raises(InputError, match="only on windows that have all of chest, ear"):
        train(
            replace(tiny, signals=tiny.signals | {"ear": ear}),
            tmp_path / "b.model",
            "gated-published",
            options=options,
        )


def test_a_saved_binary_model_remembers_its_settings_and_answers_low_or_high(tmp_path):
    windows = planted_windows(people=4, each=12, strength=3, ratings=lambda who: np.resize([3, 5], len(who)))
    windows = replace(windows.select(modalities="chest"), high_from=4)
    options = Options(preset="class_mae_091", loss="binary", epochs=2)
    fresh = make_model("gated-published", options)
    (examples,) = make_examples(windows, [fresh], windows.modalities)
    fresh.fit(examples)
    train(windows, tmp_path / "a.model", "gated-published", options=options)
    _, saved = load_trained(tmp_path / "a.model").predict(windows)
    before = fresh.predict(examples)
    assert saved.rating.tolist() == before.rating.tolist()
    assert saved.score == pytest.approx(before.score, abs=1e-5)
    assert set(saved.rating) <= {3, 5}
    usable = windows.present[:, 0]
    assert np.corrcoef(saved.score[usable], windows.columns["rating"][usable])[0, 1] > 0.8


def test_a_model_saved_before_there_were_presets_still_predicts(tiny, tmp_path):
    trained = train(tiny, tmp_path / "new.model", "gated-published", options=Options(epochs=1))
    with zipfile.ZipFile(trained.path) as new, zipfile.ZipFile(tmp_path / "old.model", "w") as old:
        description = json.loads(new.read("model.json"))
        content = description["content"]
        del content["options"]["preset"], content["options"]["loss"], content["state"]["classes"]
        for name in new.namelist():
            old.writestr(name, json.dumps(description) if name == "model.json" else new.read(name))
    assert predict(tmp_path / "old.model", tiny).estimate.equals(predict(trained, tiny).estimate)
