"""The Results page: an overview, curves along each stimulus, conditions compared, gaze, and files."""
