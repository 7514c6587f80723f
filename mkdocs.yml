site_name: engagekit
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [tables, pymdownx.superfences, toc]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {show_root_heading: true, show_root_full_path: false, show_source: false, heading_level: 3}
nav:
  - index.md
  - Studies:
      - running-a-study.md
      - participant.md
      - study-file.md
      - designs.md
      - app.md
      - privacy.md
      - troubleshooting.md
  - Devices:
      - devices/index.md
      - pilot.md
      - devices/muse.md
      - devices/muse-osc.md
      - devices/polar.md
      - devices/verity.md
      - devices/heart-rate.md
      - devices/brainflow.md
      - devices/esense.md
      - devices/ring.md
      - devices/band.md
      - devices/beam.md
      - devices/webcam.md
      - devices/eye-trackers.md
  - Recording:
      - recording.md
      - lsl.md
      - timing.md
      - align.md
      - quality.md
      - simulate.md
  - Results:
      - results.md
      - curves.md
      - gaze.md
      - tables.md
      - updating.md
  - Analysis:
      - channels.md
      - windows.md
      - features.md
      - edugage.md
      - bids.md
      - models.md
      - camera.md
  - Reference:
      - formats.md
      - python.md
      - architecture.md
      - performance.md
      - validation.md
      - credits.md
