"""Engagement from a camera alone: the DAiSEE and OPEN methods."""
