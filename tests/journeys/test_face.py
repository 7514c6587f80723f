"""The ``face`` commands. Each method's journey also applies ``timeline`` and ``live``."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import numpy as np
import pandas as pd
import pytest

from tests.support.faces import (
    EMOTIONS,
    HEIGHT,
    NOBODY,
    WIDTH,
    eyes_px,
    models_with_emotieff,
    offline,
    portrait,
    write_onnx,
)
from tests.support.fetch_models import FER, models_folder
from tests.support.folders import contents
from tests.support.modelling import page_shows, run_killed_and_again
from tests.support.videos import frames_of, write_video

IRISES = ["face_468_x", "face_468_y", "face_473_x", "face_473_y"]


def check_eyes(table, tilts_deg, left_px=0):
    expected = np.array([(eyes_px(tilt) + np.array([left_px, 0])).ravel() for tilt in tilts_deg])
    assert table[IRISES].to_numpy() == pytest.approx(expected, abs=4)


@pytest.mark.journey("face extract")
def test_a_sideways_phone_video_gives_each_frames_time_pose_and_landmarks(engagekit, tmp_path):
    tilts_deg = [0, 0, 5, 10, 15, 15, 10, 5, 0, -5, -10, -10]
    times_s = np.r_[np.arange(7) * 0.05, 1 + np.arange(7) * 0.2]
    frames = [np.rot90(frame) for frame in (*map(portrait, tilts_deg), NOBODY, NOBODY)]
    video = write_video(tmp_path / "phone.mp4", frames, times_s, rotation=-90)
    done = engagekit.run("face", "extract", video, "-o", tmp_path / "phone.csv", env=offline())
    table = pd.read_csv(tmp_path / "phone.csv")
    assert (table.frame.tolist(), table.face.tolist()) == (list(range(14)), [1] * 12 + [0] * 2)
    assert table.time_s.to_numpy() == pytest.approx(times_s)
    assert (set(table.width_px), set(table.height_px)) == ({WIDTH}, {HEIGHT})
    seen = table[:12]
    assert (seen.roll_deg - seen.roll_deg[0]).to_numpy() == pytest.approx(tilts_deg, abs=3)
    check_eyes(seen, tilts_deg)
    assert table[12:].filter(regex=r"_deg$|^face_|^gaze_|^AU").isna().all(axis=None)
    assert "14 frames, 2 without a face" in done.stdout


@pytest.mark.journey("face extract --all --parquet --models")
def test_a_folder_gives_a_tree_of_full_tables_and_names_the_broken_video(engagekit, tmp_path):
    offline("onnxruntime")
    write_video(tmp_path / "videos/week 1/é.mp4", [portrait()] * 4)
    (tmp_path / "videos/broken.mp4").write_bytes(b"not a video")
    options = "--all", "--parquet", "--models", models_with_emotieff(tmp_path / "models")
    done = engagekit.run("face", "extract", tmp_path / "videos", "-o", tmp_path / "out", *options, status=1)
    assert "broken.mp4" in done.stderr
    assert set(contents(tmp_path / "out")) == {".engagekit.json", "week 1/é.parquet"}
    table = pd.read_parquet(tmp_path / "out/week 1/é.parquet")
    assert (table.body_0_x - table.face_1_x).abs().max() < 15  # both are the nose
    assert (table.body_11_y > table.face_152_y).all()  # a shoulder is below the chin
    assert table.filter(regex="^hand_").shape[1] == 2 * 21 * 3
    assert table.filter(regex="^hand_").isna().all(axis=None)  # her hands are not in the picture
    assert table.loc[0, EMOTIONS].tolist() == pytest.approx(np.array([1, 2, 3, 4, 6, 7, 5]) / 28, abs=1e-4)
    x, y = (table.filter(regex=rf"^face_\d+_{axis}").iloc[0] for axis in "xy")
    half = 0.6 * np.ptp(y)
    left, top = int((x.min() + x.max()) / 2 - half), int((y.min() + y.max()) / 2 - half)
    red = portrait()[top : top + int(2 * half), left : left + int(2 * half), 0].mean() / 255
    assert (table.valence[0], table.arousal[0]) == pytest.approx(((red - 0.485) / 0.229, -0.25), abs=0.06)


@pytest.mark.journey("face extract --tiles")
def test_tiles_follow_each_person_who_consented_and_nobody_else(engagekit, tmp_path):
    ann, ben, guest = portrait(0), portrait(15), portrait(-15)
    frames = [np.hstack([ann, ben, guest])] * 5 + [np.hstack([ben, ann, guest])] * 5
    video = write_video(tmp_path / "week1.mp4", frames, fps=5)
    rows = [("ann", 0, 1, 0), ("Ann", 1, 2, WIDTH), ("ben", 0, 1, WIDTH), ("ben", 1, 2, 0)]
    rows += [("guest", 0, 1, 2 * WIDTH), ("GUEST", 1, 2, 2 * WIDTH)]
    tiles = pd.DataFrame(rows, columns=["participant", "start_s", "end_s", "x"])
    tiles.assign(y=0, width=WIDTH, height=HEIGHT, consent=["yes"] * 5 + ["no"]).to_csv(
        tmp_path / "tiles.csv", index=False
    )
    out = tmp_path / "tables"
    done = engagekit.run(
        "face", "extract", video, "--tiles", tmp_path / "tiles.csv", "-o", out, env=offline()
    )
    assert "lack of consent: 1" in done.stderr
    assert set(contents(out)) == {".engagekit.json", "ann/week1.csv", "ben/week1.csv"}
    assert b"guest" not in contents(out)[".engagekit.json"].lower()
    check_eyes(pd.read_csv(out / "ann/week1.csv"), [0] * 10)
    check_eyes(pd.read_csv(out / "ben/week1.csv"), [15] * 10)


@pytest.mark.journey("face extract --faces --emotions")
def test_two_faces_get_a_row_each_with_the_emotions_of_ones_own_network(engagekit, tmp_path):
    env = offline("onnxruntime")
    video = write_video(tmp_path / "two.mp4", [np.hstack([portrait(0), portrait(10)])] * 3)
    outputs = ["neutral", "happy", "surprise", "sad", "angry", "disgust", "fear", "contempt", "other"]
    write_onnx(tmp_path / "own.onnx", np.log([1, 2, 3, 4, 5, 6, 7, 50, 50]))
    description = f"outputs = {json.dumps(outputs)}\nmean = [0.5]\nstd = [0.5]\nlogits = true\n"
    (tmp_path / "own.toml").write_text(description, encoding="utf-8")
    options = "--faces", 2, "--emotions", tmp_path / "own.onnx"
    engagekit.run("face", "extract", video, "-o", tmp_path / "two.csv", *options, env=env)
    table = pd.read_csv(tmp_path / "two.csv")
    assert (table.frame.tolist(), table.face.tolist()) == ([0, 0, 1, 1, 2, 2], [1, 2] * 3)
    check_eyes(table[table.face == 1], [0] * 3)
    check_eyes(table[table.face == 2], [10] * 3, left_px=WIDTH)
    assert table[outputs[:7]].to_numpy() == pytest.approx(np.tile(np.arange(1, 8) / 28, (6, 1)), abs=1e-4)


@pytest.mark.journey("face extract --no-landmarks --jobs")
def test_a_killed_extraction_carries_on(engagekit, tmp_path):
    tilts_deg = np.repeat([0, 8, -8], 30)
    video = write_video(tmp_path / "lesson.mp4", [portrait(tilt) for tilt in tilts_deg], np.arange(90) * 2)
    command = "face", "extract", video, "-o", tmp_path / "lesson.csv", "--no-landmarks", "--jobs", 1
    run_killed_and_again(
        engagekit, command, lambda: list(tmp_path.glob(".lesson.csv.parts/[!.]*")), offline()
    )
    table = pd.read_csv(tmp_path / "lesson.csv")
    assert (table.frame.tolist(), table.time_s.tolist()) == (list(range(90)), list(range(0, 180, 2)))
    assert (table.roll_deg - table.roll_deg[0]).to_numpy() == pytest.approx(tilts_deg, abs=3)
    assert "face_0_x" not in table


@pytest.mark.journey("face timeline --html")
def test_a_folder_gives_a_tree_of_timelines_and_names_what_failed(engagekit, tmp_path):
    """A tilted head stands for Off-Task."""
    env, level, tilted = offline(), portrait(0), portrait(12)
    write_video(tmp_path / "videos/P1/week1.mp4", ([level] * 16 + [tilted] * 16) * 2, fps=4)
    write_video(tmp_path / "videos/P2/é.mp4", [tilted] * 16 + [NOBODY] * 16, fps=4)
    rows = [f"P1,week1,A,{s},{'Off' if s // 4 % 2 else 'On'}-Task,Calm/Satisfied" for s in range(16)]
    labels = "\n".join(["participant,session,annotator,second,behaviour,affect", *rows])
    (tmp_path / "labels.csv").write_text(labels, encoding="utf-8")
    videos, tables, model = tmp_path / "videos", tmp_path / "tables", tmp_path / "model.zip"
    engagekit.run("face", "extract", videos / "P1", "-o", tables / "P1", "--no-landmarks", env=env)
    settings = "--seconds", 2, "--features", "eg-hp", "--model", "lstm", "--epochs", 300
    engagekit.run("open", "train", tables, "-a", tmp_path / "labels.csv", *settings, "-o", model)
    (videos / "broken.mp4").write_bytes(b"not a video")
    write_video(videos / "short.mp4", [level] * 2, fps=4)

    done = engagekit.run("face", "timeline", model, videos, "-o", tmp_path / "out", status=1, env=env)
    assert "broken.mp4" in done.stderr
    assert "short.mp4 lasts" in done.stderr
    assert set(contents(tmp_path / "out")) == {".engagekit.json", "P1/week1.csv", "P2/é.csv"}
    first, second = (pd.read_csv(tmp_path / "out" / name) for name in ("P1/week1.csv", "P2/é.csv"))
    assert first.state.tolist() == (["engaged"] * 2 + ["not engaged"] * 2) * 2
    assert second.state.tolist() == ["not engaged"] * 2 + ["no face"] * 2

    engagekit.run("face", "timeline", model, tables, "-o", tmp_path / "pages", "--html")
    assert page_shows(tmp_path / "pages/P1/week1.html", "12.0", "14.0", "not engaged")


@pytest.mark.journey("face frames")
def test_the_frames_that_a_killed_recording_kept_become_a_video(engagekit, tmp_path):
    env = offline()
    video = write_video(tmp_path / "camera.mp4", [portrait()] * 120, fps=2)
    options = f"{{video = {json.dumps(str(video))}, keep_frames_hz = 2}}"
    study = f"""lsl = "off"
[[videos]]
file = "camera.mp4"
[[devices]]
device = "webcam"
options = {options}
"""
    (tmp_path / "study.toml").write_text(study, encoding="utf-8")
    capture = tmp_path / "pilot.webcam.packets.txt"

    def pictures():
        """The packets that hold a JPEG. A last line that is still being written is left out."""
        lines = capture.read_text(encoding="utf-8").split("\n")[:-1] if capture.exists() else []
        return [line.split("\t") for line in lines if "\tpicture\t" in line]

    with engagekit.start("record", tmp_path, "-o", tmp_path / "pilot.xdf", env=env) as recording:
        recording.wait_until(lambda: len(pictures()) >= 3, "keeping three frames")
    engagekit.run("face", "frames", capture, "-o", tmp_path / "frames.mkv")
    frames = frames_of(tmp_path / "frames.mkv")
    assert len(frames) == len(pictures())
    assert max(np.abs(frame.astype(int) - portrait()).mean() for frame in frames) < 6
    arrivals = pd.to_datetime([packet[0] for packet in pictures()], format="ISO8601")
    with av.open(str(tmp_path / "frames.mkv")) as container:
        times_s = [frame.time for frame in container.decode(video=0)]
    assert times_s == pytest.approx((arrivals - arrivals[0]).total_seconds().tolist(), abs=0.005)


class NoConnection(BaseHTTPRequestHandler):
    """A proxy that passes nothing on."""

    def do_CONNECT(self):
        self.server.asked += 1
        self.send_error(502)

    def log_message(self, *_):
        pass


@pytest.mark.journey("face models")
def test_without_a_connection_true_model_files_stay_and_the_others_are_named(engagekit, tmp_path):
    true = ["face_landmarker.task", FER]
    for name in true:
        shutil.copyfile(models_folder() / name, tmp_path / name)
    (tmp_path / "hand_landmarker.task").write_bytes(b"cut short")
    with HTTPServer(("127.0.0.1", 0), NoConnection) as proxy:
        proxy.asked = 0
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        env = {"https_proxy": f"http://127.0.0.1:{proxy.server_port}", "no_proxy": "localhost"}
        try:
            done = engagekit.run("face", "models", "-o", tmp_path, status=1, env=env)
        finally:
            proxy.shutdown()
    assert done.stdout.splitlines() == [str(tmp_path / name) for name in true]
    assert all((tmp_path / name).read_bytes() == (models_folder() / name).read_bytes() for name in true)
    others = "hand_landmarker.task", "pose_landmarker_lite.task", "enet_b0_8_va_mtl.onnx"
    assert all(f"Could not download {name}" in done.stderr for name in others)
    assert proxy.asked == len(others)
