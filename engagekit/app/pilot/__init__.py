"""Trying out devices: choosing them, the guided steps, and the verdict."""
