"""Curves along each stimulus, its hardest moments, and the conditions compared."""
