"""A small study for the Results page: one talk of three minutes, at two paces, with a heart strap."""

PACED = """
version = 2
window_s = 20
sync_check = false

[[factors]]
id = "pace"
assign = "between"
levels = ["steady", "fast"]

[[stimuli]]
file = "talk.mp4"
probes_s = [20, 40, 60, 80, 100, 120, 140, 160, 180]

[[devices]]
device = "polar"
"""
