"""Whisper (Radford et al. 2022) on one clip: its words, their times, and where a sentence may end.

Decoding is greedy and without Whisper's time stamps, which can be a second out. A second pass over the
text gives the attention that times each word, and the chance of a full stop after it. That chance is
worth more than the text's own punctuation, since a comma and a full stop are often nearly tied.
"""

import json
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from tokenizers import Tokenizer
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration
from transformers.utils import logging

from engagekit.analysis.speech.alignment import FRAME_S, middle_s, token_frames
from engagekit.analysis.speech.heard import RATE_HZ, HeardWord
from engagekit.core.errors import InputError
from engagekit.core.punctuation import ends_sentence, is_unspaced
from engagekit.core.streams import Array
from engagekit.core.text import did_you_mean

_SIZES = (
    *("vocab_size", "num_mel_bins", "d_model", "max_source_positions", "max_target_positions"),
    *(
        f"{half}_{size}"
        for half in ("encoder", "decoder")
        for size in ("layers", "attention_heads", "ffn_dim")
    ),
)
"""All that is taken from a model's configuration. Other entries can name code to fetch and run."""
_PROMPTS = {"zh": "大家好\uff0c欢迎来听课。我们开始吧。", "ja": "こんにちは、皆さん。授業を始めます。"}
"""Without an example, Whisper often leaves these languages unpunctuated."""
_MOST_TOKENS = 400
_LOOP_TOKENS = 24  # so many, each a repeat of the one a phrase earlier, mean that Whisper is stuck
_NO_SPEECH = 0.6
_LEAST_LOG_CHANCE = -1.0  # of the mean token. This and _NO_SPEECH are the paper's values
_FEW_TOKENS = 12  # what Whisper invents for silence or music is a short phrase, and it is sure of it


class _Draft(NamedTuple):
    prompt: list[int]
    text: list[int]
    no_speech: float


class Whisper:
    """A model in a folder, in the layout of Hugging Face. ``language`` is detected in each clip if None."""

    def __init__(self, folder: Path, language: str | None = None) -> None:
        try:
            self._read_settings(folder)
            self._language = self._known(language)
            self._read_weights(folder)
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"{folder} does not hold a whole Whisper model ({error!r:.200}). Copy it again, or delete "
                "it if it was downloaded."
            ) from error

    def _read_settings(self, folder: Path) -> None:
        settings = json.loads((folder / "generation_config.json").read_bytes())
        self._tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
        self._ids: dict[str, int] = self._tokenizer.get_vocab()
        self._end = self._ids["<|endoftext|>"]  # the special tokens follow it
        self._heads = settings["alignment_heads"]
        self._suppressed = [token for token in settings["suppress_tokens"] if token < self._end]
        self._languages = {name.strip("<|>"): token for name, token in settings.get("lang_to_id", {}).items()}
        texts = self._tokenizer.decode_batch([[token] for token in range(self._end)])
        self._full_stops = [token for token, text in enumerate(texts) if ends_sentence(text)]

    def _known(self, language: str | None) -> str | None:
        known = self._languages or ["en"]  # a model for English alone lists none
        if language and language.lower() not in known:
            raise InputError(
                f"This model knows no language {language!r}. Give a code such as en, de or zh. "
                + did_you_mean(language, known)
            )
        return language and language.lower()

    def _read_weights(self, folder: Path) -> None:
        given = json.loads((folder / "config.json").read_bytes())
        config = WhisperConfig(**{size: int(given[size]) for size in _SIZES})
        logging.disable_progress_bar()
        # safetensors only: other weight files are pickles, which run code.
        self._model, report = WhisperForConditionalGeneration.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            local_files_only=True,
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise ValueError("weights are missing")
        self._features = WhisperFeatureExtractor(feature_size=config.num_mel_bins)

    @torch.inference_mode()
    def hear(self, samples: Array, working: Callable[[], object] = lambda: None) -> list[HeardWord]:
        """The words in up to 30 s of sound at ``RATE_HZ``. ``working`` is called often, and may raise."""
        samples = samples / (np.percentile(np.abs(samples), 99.9) + 1e-6) / 2
        features = self._features(samples, sampling_rate=RATE_HZ, return_tensors="pt").input_features
        self._model.set_attn_implementation("sdpa")  # fast, but it does not show its attention
        sound = self._model.model.encoder(features).last_hidden_state
        draft = self._write(sound, working)
        if not draft.text:
            return []
        self._model.set_attn_implementation("eager")
        tokens = torch.tensor([draft.prompt + draft.text])
        reread = self._model.model.decoder(
            tokens, encoder_hidden_states=sound, output_attentions=True, use_cache=False
        )
        rows = slice(len(draft.prompt) - 1, None)  # each predicts a token of the text, and the last its end
        chances = self._scores(reread.last_hidden_state[0, rows]).softmax(-1)
        sureness = chances[torch.arange(len(draft.text)), draft.text].log().mean()
        if draft.no_speech > _NO_SPEECH and (sureness < _LEAST_LOG_CHANCE or len(draft.text) <= _FEW_TOKENS):
            return []
        frames = int(len(samples) / RATE_HZ / FRAME_S)
        attention = torch.stack(
            [reread.cross_attentions[n][0, head, rows, :frames] for n, head in self._heads]
        )
        return self._words(
            draft.text[:frames], attention.numpy(), chances[:, self._full_stops].sum(1).numpy()
        )

    def _scores(self, states: torch.Tensor) -> torch.Tensor:
        """Of text alone, without the marks with which captions describe sounds."""
        scores: torch.Tensor = self._model.proj_out(states)[..., : self._end + 1]
        scores[..., self._suppressed] = -torch.inf
        return scores

    def _write(self, sound: torch.Tensor, working: Callable[[], object]) -> _Draft:
        decoder, start = self._model.model.decoder, self._ids["<|startoftranscript|>"]
        opening = decoder(torch.tensor([[start]]), encoder_hidden_states=sound, use_cache=False)
        first = self._model.proj_out(opening.last_hidden_state[0, 0]).softmax(-1)
        prompt = [start, self._ids["<|notimestamps|>"]]
        if self._languages:
            language = self._language or max(
                self._languages, key=lambda code: first[self._languages[code]].item()
            )
            prompt[1:1] = [self._languages[language], self._ids["<|transcribe|>"]]
            if example := _PROMPTS.get(language):
                words = self._tokenizer.encode(example, add_special_tokens=False).ids
                prompt[:0] = [self._ids["<|startofprev|>"], *words]
        text: list[int] = []
        new, cache = prompt, None
        while len(text) < _MOST_TOKENS:
            working()
            step = decoder(torch.tensor([new]), encoder_hidden_states=sound, cache=cache, use_cache=True)
            new, cache = [int(self._scores(step.last_hidden_state[0, -1]).argmax())], step.cache
            if new == [self._end]:
                break
            text += new
            if repeated := _repeated(text):
                del text[-repeated:]
                break
        no_speech = self._ids.get("<|nospeech|>") or self._ids["<|nocaptions|>"]
        return _Draft(prompt, text, float(first[no_speech]))

    def _words(self, text: list[int], attention: Array, full_stop: Array) -> list[HeardWord]:
        """In a script without spaces, a word is whatever characters a token completes."""
        path, weights = token_frames(attention)
        spans: list[tuple[str, int, int]] = []  # a word, its first token, and the one after its last letter
        first = 0
        for after in range(1, len(text) + 1):
            piece = self._tokenizer.decode(text[first:after])
            if piece.endswith("\ufffd") and after - first < 4:  # a character can take several tokens
                continue
            spoken = any(unicodedata.category(letter)[0] in "LMN" for letter in piece)
            if not spans or (piece[:1] == " " and spoken) or is_unspaced(piece[:1]):
                spans.append((piece, first, after))
            else:
                word, began, ended = spans[-1]
                spans[-1] = word + piece, began, after if spoken else ended
            first = after
        return [
            HeardWord(
                word.replace("\ufffd", ""),
                middle_s(np.flatnonzero((began <= path) & (path < ended)), weights),
                float(full_stop[ended]),
            )
            for word, began, ended in spans
        ]


def _repeated(text: list[int]) -> int:
    """How many tokens at the end say the same thing for a second and third time; 0 if none do."""
    for period in range(1, len(text) // 3 + 1):
        count = max(2 * period, _LOOP_TOKENS)
        if text[-count:] == text[-count - period : -period]:
            return count
    return 0
