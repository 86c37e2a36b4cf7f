import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bin import cli
from lib.toml_edit import edited, inline_toml

KEPT = """# Mine
backend = "none"   # for now
exclude_projects = [
    "~/work/#secret",  # a client's
]

# The wiki is cheap
[jobs.wiki]
model = "small" # enough
"""


@pytest.fixture
def config(machine, capsys):
    def run(*arguments):
        try:
            code = cli.run(["config", *arguments])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("key", "value", "old", "new"),
    [
        ("backend", "codex", '"none"', '"codex"'),
        ("model", "big", "# Mine", 'model = "big"\n# Mine'),
        ("jobs.wiki.model", "tiny", '"small"', '"tiny"'),
        ("jobs.wiki.model", None, 'model = "small" # enough\n', ""),
        ("jobs.session.model", "big", "enough\n", 'enough\n\n[jobs.session]\nmodel = "big"\n'),
        ("exclude_projects", ["a"], '[\n    "~/work/#secret",  # a client\'s\n]', '["a"]'),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_changes_only_its_own_lines(key, value, old, new, newline):
    saved = KEPT.replace("\n", newline).encode("utf-8-sig")
    assert edited(saved, "file", key.split("."), value).decode() == KEPT.replace(old, new).replace("\n", newline)


@given(st.lists(st.tuples(st.sampled_from(["backend", "model", "共有 #="]), st.text() | st.lists(st.text()))))
def test_any_text_comes_back_as_it_was_set(changes):
    data, wanted = KEPT.encode(), tomllib.loads(KEPT)
    for key, value in changes:
        data, wanted[key] = edited(data, "file", [key], value), value
    assert tomllib.loads(data.decode()) == wanted and b"# The wiki is cheap" in data


def test_each_setting_shows_where_it_came_from(machine):
    machine.configure(stop_debounse_seconds=1, jobs={"wiki": {"model": "small"}})
    shown = machine.json("config", env={"MEMORIES_DAILY_CALL_LIMIT": "5"})
    assert shown["daily_call_limit"] == {"value": 5, "source": "MEMORIES_DAILY_CALL_LIMIT"}
    assert [shown[key]["source"] for key in ("backend", "snapshots", "language")] == [
        "config.toml",
        "default",
        "store.toml",
    ]
    done = machine.run("config")
    assert tomllib.loads(done.stdout)["jobs"] == {"wiki": {"model": "small"}} and "stop_debounse" in done.stderr


@pytest.mark.parametrize(
    ("key", "typed", "printed"),
    [
        ("stop_debounce_seconds", "5", "5"),
        ("snapshots", "off", "false"),
        ("exclude_projects", "~/a b/*、~/c", '["~/a b/*", "~/c"]'),
        ("codex_args", '["-c", "a=1,2"]', '["-c", "a=1,2"]'),
        ("backends.openai.model", "3.5", "3.5"),
        ("timezone", "Asia/Tokyo", "Asia/Tokyo"),
        ("projects.example.com/shop", "店", "店"),
    ],
)
def test_set_get_and_unset(config, key, typed, printed):
    before = config("get", key)
    assert config("set", key, typed)[0] == 0
    assert config("get", key)[1] == f"{printed}\n"
    assert config("unset", key)[0] == 0 and config("get", key) == before


@pytest.mark.parametrize(
    ("key", "typed", "named"),
    [
        ("backnd", "codex", "try backend"),
        ("backend", "gpt", "'gpt'); choose from auto, codex"),
        ("daily_call_limit", "-1", ">= 0"),
        ("jobs.wiki.backend", "gpt", "gpt"),
        ("timezone", "JST", "Asia/Tokyo"),
        ("format", "2", "No setting"),
        ("private_kinds", "dairy", "dairy"),
        ("codex_args", "[1", "TOML"),
    ],
)
def test_a_wrong_value_is_refused_and_nothing_is_written(machine, config, key, typed, named):
    machine.flush()
    before = machine.places.config.read_bytes(), (machine.store / "store.toml").read_bytes()
    code, _, error = config("set", key, typed)
    assert code == 2 and named in error
    assert (machine.places.config.read_bytes(), (machine.store / "store.toml").read_bytes()) == before


def test_a_wrong_value_can_be_mended_through_a_linked_file(machine, config):
    dotfile = machine.home / "dotfile"
    dotfile.write_text('backend = "gpt"\n')
    machine.places.config.unlink()
    machine.places.config.symlink_to(dotfile)
    assert config("set", "backend", "none")[0] == 0 and dotfile.read_text() == 'backend = "none"\n'


def test_a_store_setting_needs_the_store(machine, config):
    machine.unplug()
    code, _, error = config("set", "private_kinds", "diary")
    assert code == 1 and "not mounted" in error and not machine.store.exists()


def test_what_was_typed_to_no_effect_is_named_with_its_cure(machine, config):
    machine.configure(jobs={"wiki": {"model": "small", "exclude_projects": ["~/a"]}})  # typed at the file's end
    (machine.store / "store.toml").write_text('private_kinds = ["diaries"]\ntime-zone = "Asia/Tokyo"\n')
    misplaced, misspelt, no_kind = config()[2].splitlines()
    assert "'jobs.wiki.exclude_projects'" in misplaced and "`episodic config set exclude_projects`" in misplaced
    assert "'time-zone'" in misspelt and "timezone" in misspelt and "'diaries'" in no_kind and "diary" in no_kind
    assert config("unset", "jobs.wiki.exclude_projects")[0] == 0
    assert tomllib.loads(machine.places.config.read_text())["jobs"] == {"wiki": {"model": "small"}}


TOML_VALUES = st.recursive(
    st.booleans() | st.integers(-9, 9) | st.text('a[], \n"\\日'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a.] "), inner, max_size=3),
    max_leaves=8,
)


@given(TOML_VALUES)
def test_any_value_is_written_as_one_line_of_toml(value):
    line = inline_toml(value)
    assert "\n" not in line
    assert tomllib.loads(f"value = {line}") == {"value": value}
