"""The few-shot baseline: a language model judges each modality, and three more calls fuse the verdicts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from engagekit.analysis.models.base import Encoded, Examples, Model, Options, Prediction
from engagekit.analysis.models.chat import Chat, completions_url
from engagekit.analysis.models.scaling import finite_mean
from engagekit.core.streams import Array

_MOST_FEATURES = 40
"""Of one modality, which keeps a prompt inside a small model's context."""
_ANSWER = re.compile(r"""answer[^\w-]{0,6}(\d{1,3})(?!\.?\d)""", re.IGNORECASE)
_REASON = re.compile(r'"reason"\s*:\s*"((?:[^"\\]|\\.)*)', re.IGNORECASE)


class Verdict(NamedTuple):
    answer: int
    reason: str


def read_verdict(reply: str, levels: int) -> Verdict | None:
    """The answer in a reply, even one that is wrapped in prose or cut short; None if it is off the scale."""
    reply = reply.rpartition("</think>")[2]
    answer, reason = _ANSWER.search(reply), _REASON.search(reply)
    if not answer or not 1 <= int(answer[1]) <= levels:
        return None
    return Verdict(int(answer[1]), reason[1][:300] if reason else "")


class FewShot(Model):
    parallel = False
    can_be_saved = False  # it would be a copy of the training people's data
    _training: Examples

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        completions_url(options.llm_url)

    def fit(self, examples: Examples) -> None:
        self._training = examples

    def predict(self, examples: Examples) -> Prediction:
        options, levels = self.options, examples.levels
        system = (
            f"People rated their own state from 1 to {levels}. {options.llm_scale} "
            "You infer a person's rating from wearable sensors. Reply with one JSON object: "
            f'{{"answer": <whole number from 1 to {levels}>, "reason": "<one short sentence>"}}'
        )
        schema = {
            "type": "object",
            "properties": {
                "answer": {"type": "integer", "enum": list(range(1, levels + 1))},
                "reason": {"type": "string", "maxLength": 200},
            },
            "required": ["answer", "reason"],
            "additionalProperties": False,
        }
        with Chat(options.llm_url, options.llm_model, options.llm_timeout_s) as chat:

            def ask(question: str) -> Verdict | None:
                return read_verdict(chat.ask(system, question, schema), levels)

            answers = []
            for row in range(len(examples)):
                shots = self._shots(examples, row)
                verdicts = {
                    name: verdict
                    for name, present in examples.present.items()
                    if present[row] and (verdict := ask(self._question(examples, name, row, shots)))
                }
                answers.append(_fuse(verdicts, ask) if verdicts else 0)
        guessed = np.array(answers) == 0
        return Prediction(np.where(guessed, (levels + 1) // 2, answers), guessed=guessed)

    def training_scores(self, examples: Examples) -> None:
        """It is shown equally many examples of each rating, so it has no usual one to lean on."""

    def _shots(self, examples: Examples, row: int) -> list[int]:
        """For each rating, the training windows that share most modalities and then look most alike."""
        known = self._training
        shared = (known.presence() & examples.presence()[row]).sum(1)
        gaps = [
            np.abs(_size(known.inputs[name].features) - _size(encoded.features[[row]]))
            for name, encoded in examples.inputs.items()
        ]
        order = np.lexsort((finite_mean(np.hstack(gaps), 1)[:, 0], -shared))
        return [
            int(shot)
            for rating in range(1, known.levels + 1)
            for shot in order[known.ratings[order] == rating][: self.options.llm_shots]
        ]

    def _question(self, examples: Examples, name: str, row: int, shots: list[int]) -> str:
        known, modality = self._training, examples.modalities[name]
        lines = [
            f"Rating {known.ratings[shot]}: {_listed(known.inputs[name], shot)}"
            for shot in shots
            if known.present[name][shot]
        ]
        return "\n".join(
            [
                f"You judge the sensor {name}: {modality.kind}, sampled at {modality.rate_hz:g} Hz.",
                "Examples from other people:",
                *lines,
                f"Rate this window: {_listed(examples.inputs[name], row)}",
            ]
        )


def _size(features: Array) -> Array:
    return np.asarray(np.log1p(finite_mean(np.abs(features), 1)))


def _listed(encoded: Encoded, row: int) -> str:
    pairs = list(zip(encoded.names, encoded.features[row], strict=True))[:_MOST_FEATURES]
    return ", ".join(f"{name}={value:.3g}" for name, value in pairs if np.isfinite(value))


def _said(verdicts: Iterable[tuple[str, Verdict | None]]) -> str:
    return "\n".join(f"{name} answered {v.answer}: {v.reason}" for name, v in verdicts if v)


def _fuse(verdicts: dict[str, Verdict], ask: Callable[[str], Verdict | None]) -> int:
    """The first usable of the hybrid, semantic and statistical agents' answers, and the majority's."""
    said = _said(verdicts.items())
    votes = Counter(sorted(verdict.answer for verdict in verdicts.values()))
    majority, count = votes.most_common(1)[0]
    semantic = ask(f"{said}\nWeigh these reasons by what each sensor can tell of the rating, and decide.")
    statistical = ask(
        f"{said}\n{count} of {len(verdicts)} sensors answered {majority}. "
        "Keep to the majority unless the others' reasons show it to be wrong, and decide."
    )
    judges = _said([("The judge of reasons", semantic), ("The judge of votes", statistical)])
    hybrid = ask(f"{said}\n{judges}\nSettle any disagreement between the judges, and give the final rating.")
    return next((verdict.answer for verdict in (hybrid, semantic, statistical) if verdict), majority)
