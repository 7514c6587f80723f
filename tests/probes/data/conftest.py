import shutil

import pytest

from engagekit.core.journal import read_journal
from engagekit.probes.session.endcheck import check_session
from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study


@pytest.fixture(scope="session")
def two_studies(tmp_path_factory):
    """Both have a P1 and a P2, who are different people."""
    folder = tmp_path_factory.mktemp("recorded")
    for name, people, seed in (("study", 3, 0), ("other", 2, 1)):
        simulate_study(folder / name, people, videos=1, minutes=2, seed=seed, devices=["band"])
    return folder


@pytest.fixture
def study(two_studies, tmp_path, monkeypatch):
    """Deep enough that no other test's copy is taken for its original."""
    monkeypatch.setenv("ENGAGEKIT_STATE", str(tmp_path / "state"))
    for name in ("XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "cache"))
    return shutil.copytree(two_studies / "study", tmp_path.resolve() / "home" / "lab" / "study")


@pytest.fixture
def succeed(cli):
    def run(*arguments):
        result = cli(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def end_check():
    """What the console does at the end of a session, and at "Check and back up again"."""

    def run(study, participant):
        session = study / "data" / participant / "1"
        return check_session(load_study(study), session, read_journal(session / "journal.jsonl"))

    return run


class Drive:
    """A backup folder that is a mount point: unplugging it leaves it empty."""

    def __init__(self, folder):
        self.folder, self.drawer = folder, folder.with_name("drawer")
        self.data = folder / "study" / "data"
        folder.mkdir()

    def unplug(self):
        self.folder.rename(self.drawer)
        self.folder.mkdir()

    def plug_in(self):
        self.folder.rmdir()
        self.drawer.rename(self.folder)


@pytest.fixture(params=["today's backup", "a backup of 0.1"])
def drive(request, study, tmp_path, end_check):
    """It holds everyone."""
    made = Drive(tmp_path.resolve() / "drive")
    source = save_study(study, {"backup": made.folder.as_posix()}).source
    for session in study.glob("data/*/1"):
        (session / "study-as-run.toml").write_text(source, encoding="utf-8")
        assert end_check(study, session.parent.name).problems == []
    if request.param == "a backup of 0.1":
        (study / ".backups.json").unlink()
        (made.folder / "study" / ".backup-id.json").unlink()
    return made
