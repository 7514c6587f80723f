import shutil

from engagekit.probes.data.areas_backup import back_up_areas
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study


def test_areas_go_to_the_backup_with_a_session_and_later_but_never_from_a_copy(study, end_check):
    drive, areas = study.parent / "drive", study / "areas.toml"
    save_study(study, {"backup": str(drive)})
    areas.write_text("version = 1 # first", "utf-8")
    back_up_areas(load_study(study))
    assert not drive.exists()
    assert end_check(study, "P1").problems == []
    assert (drive / "study/areas.toml").read_text("utf-8") == "version = 1 # first"

    areas.write_text("version = 1 # second", "utf-8")
    back_up_areas(load_study(study))
    copy = shutil.copytree(study, study.parent / "elsewhere" / "study")
    (copy / "areas.toml").write_text("version = 1 # tried out", "utf-8")
    back_up_areas(load_study(copy))
    assert (drive / "study/areas.toml").read_text("utf-8") == "version = 1 # second"
