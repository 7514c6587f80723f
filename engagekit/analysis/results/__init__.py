"""Results of ``evaluate`` and ``ablate``: stored as JSON, and shown as tables and a page."""

EVALUATION = "engagekit-evaluation"
ABLATION = "engagekit-ablation"
FORMAT_VERSION = 1
