import pytest

from lib import model as models
from lib import programs
from lib.work.model_pause import MODEL_PAUSE, ModelPause


@pytest.fixture(autouse=True)
def only_the_scratch_home(machine, model, monkeypatch):
    monkeypatch.setattr(programs, "_search_path", lambda: str(machine.home / "bin"))
    machine.use_model(model)


def test_auto_prefers_codex_then_claude_then_none(user, machine):
    machine.configure(backend="auto")
    assert user.failure().cause == "none"
    (machine.home / "bin").mkdir()
    for name in ("claude", "codex"):
        (machine.home / "bin" / name).touch(0o755)
        assert user.get(models.backend_for, "session") == name


@pytest.mark.parametrize("settings", [{"backend": "codex"}, {"backend": "auto", "codex_binary": "/gone/codex"}])
def test_a_chosen_program_that_is_missing_keeps_jobs_waiting_and_says_so(user, machine, settings):
    machine.configure(**settings)
    failure = user.failure()
    assert user.get(models.backend_for, "wiki") == "codex"
    assert (failure.cause, failure.blocks_all, user.calls) == ("setup", True, 0)
    assert "`codex_binary`" in (machine.places.state / "alert-setup").read_text()
    machine.configure(backend="openai")
    user.ask()
    assert not (machine.places.state / "alert-setup").exists()


def test_the_daily_limit_stops_calls(user, machine, model):
    machine.configure(daily_call_limit=1)
    user.ask()
    assert (user.failure().cause, user.calls, len(model.calls)) == ("limit", 1, 1)


def test_a_job_on_another_back_end_takes_neither_the_main_model_nor_its_pause(user, machine, model):
    machine.configure(jobs={"wiki": {"backend": "anthropic", "base_url": model.url}})
    user.get(lambda memory: memory.values.set(MODEL_PAUSE, ModelPause(1e12, "quota", "Wait.", "openai")))
    user.ask(job="wiki")
    assert model.calls[0].body["model"].startswith("claude")


def test_secrets_and_lone_surrogates_pass_in_neither_direction(user, model):
    model.answer = '{"title": "\\ud83d password=hunter2"}'
    assert user.ask("\ud83d <private>x</private> password=hunter2") == "\ufffd password=[REDACTED]"
    assert model.calls[0].text.endswith("\ufffd [PRIVATE] password=[REDACTED]")


def test_a_local_models_thoughts_and_fences_are_set_aside(user, model):
    model.answer = '<think>{"title": "no"}</think>\n```json\n{"title": "yes"}\n```\n'
    assert user.ask() == "yes"


@pytest.mark.parametrize(
    "reply", ["", "Minato is busy", '{"error": "Minato"}', '{"title": ["Minato"]}', pytest.param("[" * 9999, id="deep")]
)
def test_what_is_not_the_answer_asked_for_is_refused_unquoted(user, model, reply):
    model.answer = reply
    failure = user.failure()
    assert (failure.cause, user.calls) == ("invalid", 1) and "Minato" not in str(failure)
