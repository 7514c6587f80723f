"""When each word was said, from where the decoder's attention lay as it wrote the word. No I/O."""

import numpy as np

from engagekit.core.streams import Array, Floats

FRAME_S = 0.02
"""Of Whisper's encoder."""


def token_frames(attention: Array) -> tuple[Array, Floats]:
    """From (heads, tokens, frames): the token that each frame belongs to, and how well it fits, from 0 up.

    Tokens follow each other in time, so this is the best path that never goes back, as in Radford et al.
    (2022). Unlike theirs, it gives every token a frame of its own.
    """
    shares = attention / attention.sum(axis=2, keepdims=True)
    fit = ((shares - shares.mean(axis=1, keepdims=True)) / (shares.std(axis=1, keepdims=True) + 1e-9)).mean(0)
    tokens, frames = fit.shape
    best = np.where(np.arange(tokens) == 0, fit[:, 0], -np.inf)
    advanced = np.zeros((frames, tokens), bool)
    for frame in range(1, frames):
        from_previous = np.concatenate([[-np.inf], best[:-1]])
        advanced[frame] = from_previous > best
        best = np.maximum(from_previous, best) + fit[:, frame]
    path, token = np.empty(frames, int), min(tokens, frames) - 1
    for frame in reversed(range(frames)):
        path[frame] = token
        token -= advanced[frame, token]
    return path, shares.mean(axis=0)[path, np.arange(frames)]


def middle_s(frames: Array, weights: Floats) -> float:
    """The weighted median: a word's frames can take in the silence beside it, but its attention does not."""
    total = np.cumsum(weights[frames])
    return float(frames[np.searchsorted(total, total[-1] / 2)] + 0.5) * FRAME_S
