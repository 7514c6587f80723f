"""Features, models, evaluation and reports."""
