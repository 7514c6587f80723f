"""Expected values are those published with the clips, measured with MediaPipe alone."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from engagekit.analysis.tasks import Runner
from engagekit.analysis.vision.face.columns import EMOTIONS
from engagekit.analysis.vision.face.reading import read_frames
from engagekit.analysis.vision.face.tiles import Tile, crop, read_tiles
from engagekit.analysis.vision.face.workers import read_part, run_parts
from engagekit.core.errors import InputError
from engagekit.core.progress import no_progress
from tests.support.videos import frames_of, write_video

TILES = "participant,start_s,end_s,x,y,width,height,consent\n"


def test_a_folder_of_real_clips_gives_their_known_values(cli, shared, models, tmp_path):
    clips = tmp_path / "clips"
    (clips / "more").mkdir(parents=True)
    for name in ("head_turn.mp4", "smile.mp4", "two_people.mp4"):
        shutil.copyfile(shared(f"data/faces/{name}"), clips / "more" / name)
    (clips / "broken.MP4").write_bytes(shared("data/faces/smile.mp4").read_bytes()[:20])
    done = cli("face", "extract", clips, "-o", tmp_path / "out", "--emotions", "fer", "--json", "-j", 1)
    assert done.returncode == 1
    assert "broken.MP4 cannot be played" in done.stderr
    (crowded,) = json.loads(done.stdout)["notes"]
    assert "two_people.mp4" in crowded

    turn, smile = (pd.read_csv(tmp_path / "out/more" / name) for name in ("head_turn.csv", "smile.csv"))
    assert turn.frame.tolist() == list(range(24))
    assert turn.time_s.to_numpy() == pytest.approx(np.arange(24) / 12.5)
    assert turn.yaw_deg[[2, 9, 14]].tolist() == pytest.approx([-43, 2, 32], abs=1.5)
    assert np.sign(turn.gaze_angle_x[[2, 14]]).tolist() == [-1, 1]
    assert len(smile) == 65
    assert smile.yaw_deg.abs().max() < 2
    assert smile.AU12_proxy[:55].median() == pytest.approx(0.9, abs=0.06)
    assert (smile[list(EMOTIONS)][:55].idxmax(axis=1) == "happy").all()
    assert (smile.face_33_x < smile.face_468_x).all()
    assert (smile.face_468_x < smile.face_133_x).all()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clips", "out"]


def test_the_plain_command_needs_only_the_face_model(cli, shared, models, tmp_path, monkeypatch):
    shutil.copyfile(models / "face_landmarker.task", tmp_path / "face_landmarker.task")
    monkeypatch.setenv("ENGAGEKIT_MODELS", str(tmp_path))
    done = cli("face", "extract", shared("data/faces/head_turn.mp4"), "-o", tmp_path / "out.csv")
    assert (done.returncode, done.stderr) == (0, "")
    assert pd.read_csv(tmp_path / "out.csv").yaw_deg[2] == pytest.approx(-43, abs=1.5)


def test_hands_and_body_are_found_and_frames_without_a_face_counted(cli, shared, models, tmp_path):
    (clips := tmp_path / "clips").mkdir()
    for name in ("hands_body.mkv", "small_face.mkv"):
        shutil.copyfile(shared(f"data/faces/{name}"), clips / name)
    done = cli("face", "extract", clips, "-o", tmp_path / "out", "--hands", "--body", "--parquet", "-j", 1)
    assert "61 frames, 61 without a face" in done.stdout
    assert (done.returncode, done.stderr) == (0, "")
    signing, small = (
        pd.read_parquet(tmp_path / "out" / f"{name}.parquet") for name in ("hands_body", "small_face")
    )
    assert len(signing) == signing.face.sum() == signing.body_0_x.count() == 52
    for side, wrist in (("left", 15), ("right", 16)):
        assert (signing[f"hand_{side}_0_x"] - signing[f"body_{wrist}_x"]).abs().median() < 20
    assert small.face.sum() == small.yaw_deg.count() == small.AU01_proxy.count() == 0
    assert (small.hand_left_0_x.notna() | small.hand_right_0_x.notna()).sum() == pytest.approx(38, abs=3)


def test_trackers_that_work_side_by_side_stay_on_the_same_frame(cli, shared, models, tmp_path):
    shown = [number not in (3, 9, 10, 15) for number in range(16)]
    person = frames_of(shared("data/faces/hands_body.mkv"))[0]
    video = write_video(tmp_path / "a.mp4", [person * on for on in shown])
    assert cli("face", "extract", video, "-o", tmp_path / "a.csv", "--body").returncode == 0
    table = pd.read_csv(tmp_path / "a.csv")
    assert table.frame.tolist() == list(range(16))
    for column in ("yaw_deg", "body_0_x"):
        assert table[column].notna().tolist() == shown


def test_two_faces_get_a_row_each(cli, shared, models, tmp_path):
    done = cli("face", "extract", shared("data/faces/two_people.mp4"), "-o", tmp_path / "a.csv", "--faces", 2)
    assert "58 frames, 0 without" in done.stdout
    assert pd.read_csv(tmp_path / "a.csv").face.tolist() == [1, 2] * 58
    with pytest.raises(InputError, match="several faces"):
        read_frames(tmp_path / "a.csv")


def test_a_native_crash_costs_only_its_own_task(tmp_path):
    tasks = {number: (number,) for number in (1, 2, 3)}
    runner = Runner(tmp_path, 1, no_progress, code="")
    parts, failures = run_parts("tests.support.crashing:square_unless_two", tasks, runner)
    assert {number: read_part(part)["square"] for number, part in parts.items()} == {1: 1, 3: 9}
    assert "crashed" in failures[2]


def test_a_file_that_is_no_emotion_network_or_no_table_is_named(cli, models, smiling, tmp_path):
    video = write_video(tmp_path / "a.mp4", smiling[:1])
    (tmp_path / "own.onnx").write_bytes(b"weights")
    description = f"outputs = {json.dumps(EMOTIONS)}\nmean = [0]\nstd = [1]\nlogits = true"
    (tmp_path / "own.toml").write_text(description, encoding="utf-8")
    done = cli("face", "extract", video, "-o", tmp_path / "a.csv", "--emotions", tmp_path / "own.onnx")
    assert (done.returncode, "own.onnx cannot be run as an emotion model" in done.stderr) == (2, True)
    (tmp_path / "cut.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match="cannot be read as a table"):
        read_frames(tmp_path / "cut.parquet")


def test_the_tile_of_someone_who_refused_is_blacked_out_of_its_neighbour():
    ann, cy = Tile("ann", box=(10, 0, 40, 20)), Tile("cy", end_s=5, box=(0, 10, 20, 20), consent=False)
    white = np.full((40, 60, 3), 255, np.uint8)
    assert np.argwhere(crop(white, ann, [ann, cy], 1)[..., 0] == 0)[[0, -1]].tolist() == [[10, 0], [19, 9]]
    assert crop(white, ann, [ann, cy], 6).all()
    assert white.all()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("ann,0,1,0,0,99,99,", "row 1: consent is empty"),
        ("ann,0,1,0,0,99,99,maybe", "consent is 'maybe'"),
        ("ann,2,1,0,0,99,99,yes", "not after start_s"),
        ("ann,0,1,-4,0,99,99,yes", "x is"),
        ("ann,0,1,1.280,0,99,99,yes", "whole number"),
        ("../ann,0,1,0,0,99,99,yes", "cannot name a folder"),
        ("ann,0,2,0,0,99,99,yes\nann,1,3,0,0,99,99,yes", "two tiles at 1 s"),
    ],
)
def test_mistakes_in_a_tile_table_are_named(tmp_path, row, message):
    (tmp_path / "tiles.csv").write_text(TILES + row, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_tiles(tmp_path / "tiles.csv", [tmp_path / "a.mp4"])


def test_outputs_and_inputs_are_not_replaced_by_accident(cli, models, tmp_path):
    (video := tmp_path / "clips/a.mp4").parent.mkdir()
    video.write_text("not a video")
    (tmp_path / "a.csv").write_text("mine")
    (tmp_path / "own.onnx").write_text("weights")
    for arguments, message in [
        ((video, "-o", tmp_path / "a.csv"), "already exists"),
        ((video, "-o", tmp_path / "a.csv", "--force"), "did not write it"),
        ((video, "-o", tmp_path / "b.csv"), "cannot be played"),
        ((video.parent, "-o", video.parent, "--force"), "would replace the input"),
        ((video, "-o", tmp_path / "b.csv", "--emotions", tmp_path / "own.onnx"), "own.toml"),
        ((video, "-o", tmp_path / "b.csv", "--models", tmp_path), "holds no face_landmarker.task"),
    ]:
        done = cli("face", "extract", *arguments)
        assert done.returncode == 2
        assert message in done.stderr
    assert (tmp_path / "a.csv").read_text(encoding="utf-8") == "mine"


@pytest.mark.parametrize(("name", "count"), [("exploface_video2", 608), ("pyfeat_test", 100)])
def test_real_openface_tables_are_read(shared, name, count):
    frames = read_frames(path := shared(f"data/openface/{name}.csv.xz"))
    raw = pd.read_csv(path, skipinitialspace=True)
    assert (frames.source, len(frames.table)) == ("openface", count)
    tracked = raw.success == 1
    assert frames.values(["AU12_r"])[:, 0] == pytest.approx(raw.AU12_r.where(tracked).to_numpy(), nan_ok=True)


def test_openface_angles_get_our_signs(shared):
    frames = read_frames(shared("data/openface/pyfeat_test.csv.xz"))
    face = frames.table[frames.table.face == 1]
    # From its own 3D landmarks: 30 is the tip of the nose, 0 and 16 the ears, 36 and 45 the eyes' corners.
    nose_right, nose_down = (face[f"{a}_30"] - (face[f"{a}_0"] + face[f"{a}_16"]) / 2 for a in "XY")
    assert face.yaw_deg.corr(nose_right) > 0.8
    assert face.pitch_deg.corr(nose_down) > 0.8
    assert face.roll_deg.corr(face.y_36 - face.y_45) > 0.8
    assert face.head_x.corr(face.x_30) < -0.8


def test_a_table_from_a_newer_engagekit_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("time_s,face,format_version\n0,1,2\n")
    with pytest.raises(InputError, match="newer engagekit"):
        read_frames(tmp_path / "a.csv")
