import pytest

from lib import config
from lib.errors import BadSettings
from lib.memory import Memory
from tests.support.machine import DATA


def test_the_environment_beats_the_file_which_beats_the_default(tmp_path, monkeypatch):
    file = tmp_path / "config.toml"
    file.write_bytes(b'\xef\xbb\xbfstop_debounce_seconds = 5\r\nmemories_dir = "/a"\r\nauto_remount = true\r\n')
    monkeypatch.setenv("MEMORIES_DIR", "/b")
    monkeypatch.setenv("MEMORIES_AUTO_REMOUNT", "off")
    loaded = config.load(file)
    assert (loaded.memories_dir, loaded.auto_remount) == ("/b", False)
    assert (loaded.stop_debounce_seconds, loaded.resummarize_seconds) == (5, 600)


def test_the_predecessors_config_keeps_its_meaning():
    loaded = config.load(DATA / "predecessor-store/config.toml")
    assert (loaded.stop_debounce_seconds, loaded.notification_level) == (90, "failure")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'exclude_projects = "/one"', "exclude_projects"),
        (b"stop_debounce_seconds = -1", "stop_debounce_seconds"),
        ('model = "\u65e5\u672c"'.encode("cp932"), "not UTF-8"),
        (b"backend = codex", "line 1"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "config.toml").write_bytes(text)
    with pytest.raises(BadSettings, match=cause):
        config.load(tmp_path / "config.toml")


def test_the_store_is_chosen_once_and_saved_above_the_users_own_lines(machine):
    machine.places.config.write_text('# mine\n[jobs.wiki]\nbackend = "none"\n')
    machine.flush()
    assert (machine.places.local_store / ".mount-canary").exists()
    assert config.load(machine.places.config).memories_dir == str(machine.places.local_store)
    assert machine.places.config.read_text().endswith('# mine\n[jobs.wiki]\nbackend = "none"\n')


def test_episodic_home_holds_everything(tmp_path, monkeypatch):
    monkeypatch.setenv("EPISODIC_HOME", str(tmp_path / "all"))
    with Memory() as memory:
        memory.share()
        assert (memory.root, memory.staging) == (tmp_path / "all/memory", tmp_path / "all/raw-staging")
    assert not (tmp_path / "home").exists()
