import platformdirs
import pytest

from tests.support.edugage import write_part


@pytest.fixture(autouse=True)
def another_computer(tmp_path_factory, monkeypatch):
    """Each test begins on a computer that has written nothing. Call this to move to another."""

    def move():
        home = tmp_path_factory.mktemp("computer")
        monkeypatch.setenv("ENGAGEKIT_STATE", str(home / "state"))
        monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: home / "cache")

    move()
    return move


@pytest.fixture
def study(tmp_path):
    folder = tmp_path.resolve() / "lab" / "study"
    for participant in ("P1", "P2"):
        write_part(folder / "data" / participant / "1", participant)
    (folder / "study.toml").write_text("", encoding="utf-8")
    return folder


@pytest.fixture
def ok(cli):
    def run(*arguments):
        done = cli(*arguments)
        assert done.returncode == 0, done.stderr
        return done

    return run
