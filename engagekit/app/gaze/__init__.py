"""The Gaze tab of Results: a heat map and areas of interest on the stimulus."""
