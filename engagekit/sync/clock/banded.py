"""Solving symmetric banded equations with NumPy alone.

SciPy has this, but importing ``scipy.linalg`` would cost a read its targets for time and memory. The matrix
is cut into square pieces along its diagonal. Each touches only the next, so they are eliminated in turn.
"""

import math

import numpy as np

from engagekit.core.streams import Floats

_PIECE = 20  # larger ones cost more arithmetic, smaller ones more steps


def solve_banded(bands: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """The solutions (systems, n), and the logarithms of the determinants, of positive definite systems.

    Args:
        bands: (systems, bands, n). ``bands[:, k, j]`` is the entry ``k`` rows below the diagonal in column
            ``j``, and zero where that lies outside the matrix.
        sides: (systems, n), the right-hand sides.
    """
    systems, width, count = bands.shape
    pieces, overlap = math.ceil(count / _PIECE), width - 1
    padded = np.zeros((systems, width + 1, pieces * _PIECE))
    padded[:, 0, count:] = 1
    padded[:, :width, :count], padded[:, width, :count] = bands, sides
    padded = padded.reshape(systems, width + 1, pieces, _PIECE).transpose(2, 0, 1, 3)

    # A piece's rows: its square, then the columns that it shares with the next piece, then its side.
    rows = np.zeros((pieces, systems, _PIECE, _PIECE + overlap + 1))
    below, column = np.indices((width, _PIECE))
    inside = column + below < _PIECE
    rows[..., column, column + below] = padded[:, :, :width]
    rows[..., (column + below)[inside], column[inside]] = padded[:, :, :width][..., inside]
    rows[..., -1] = padded[:, :, width]

    solved = np.empty((pieces, systems, _PIECE, overlap + 1))
    for piece in range(pieces):
        solved[piece] = np.linalg.solve(rows[piece, ..., :_PIECE], rows[piece, ..., _PIECE:])
        if piece + 1 < pieces:
            carried = rows[piece, ..., _PIECE:-1].transpose(0, 2, 1) @ solved[piece]
            rows[piece + 1, :, :overlap, :overlap] -= carried[..., :-1]
            rows[piece + 1, :, :overlap, -1] -= carried[..., -1]
    solution = solved[..., -1:]
    for piece in reversed(range(pieces - 1)):
        solution[piece] -= solved[piece, ..., :-1] @ solution[piece + 1, :, :overlap]
    log_determinants = np.linalg.slogdet(rows[..., :_PIECE])[1].sum(axis=0)
    return solution[..., 0].transpose(1, 0, 2).reshape(systems, -1)[:, :count], log_determinants
