"""From video to a table with a row per frame. MediaPipe and OpenCV run only in child processes."""
