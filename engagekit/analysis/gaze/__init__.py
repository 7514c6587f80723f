"""Where on the video or page people looked.

``path`` follows one recording's gaze over the picture, and ``viewings`` cuts that into showings, which is the
work that is kept for each session. ``group`` gathers a study's. Nothing up to there knows of the ``areas`` of
interest, so that drawing one costs only its ``metrics`` and their ``summary``. ``heat`` is the heat map.
"""
