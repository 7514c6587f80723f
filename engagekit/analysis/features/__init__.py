"""Interpretable features of each window, chosen by the kind of signal."""

from engagekit.analysis.features.table import feature_table, signal_features, window_features, write_features

__all__ = ["feature_table", "signal_features", "window_features", "write_features"]
