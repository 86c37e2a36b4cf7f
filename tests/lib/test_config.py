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


@pytest.mark.parametrize("typed", ["~/a, ~/b", '["~/a", "~/b"]'])
def test_a_list_in_a_variable_is_typed_as_on_the_command_line(tmp_path, monkeypatch, typed):
    monkeypatch.setenv("MEMORIES_EXCLUDE_PROJECTS", typed)
    assert config.load(tmp_path / "config.toml").exclude_projects == ("~/a", "~/b")


def test_choosing_the_store_keeps_a_config_that_is_a_link_into_dotfiles(machine):
    (dotfile := machine.home / "dotfile.toml").write_bytes(b'\xef\xbb\xbfbackend = "none"\r\n')
    machine.places.config.unlink()
    machine.places.config.symlink_to(dotfile)
    machine.flush()
    assert machine.places.config.is_symlink() and config.load(dotfile).memories_dir == str(machine.places.local_store)


@pytest.mark.parametrize(
    ("variable", "zone"),
    [("Asia/Tokyo", "Asia/Tokyo"), (":Asia/Tokyo", "Asia/Tokyo"), ("JST-9", "Etc/GMT-9"), ("<-03>3", "Etc/GMT+3")],
)
def test_a_new_store_takes_this_machines_time_zone_however_it_is_spelled(machine, variable, zone):
    assert machine.run("config", "get", "timezone", env={"TZ": variable}).stdout == f"{zone}\n"
