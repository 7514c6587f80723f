"""The study file, its checks, and who watches what."""
