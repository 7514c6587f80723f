"""Engagement from a camera alone: per-frame face tables, and the DAiSEE and OPEN methods."""
