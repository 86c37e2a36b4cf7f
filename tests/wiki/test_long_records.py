"""A model reads all of a long meeting, and gives its action items and project. Every name here is invented."""

import msgspec
import pytest

from bin import record_commands
from lib import long_text
from tests.support.model import Refuse
from tests.support.wiki import pages, save
from wiki.extraction import answers, extractor, parts
from wiki.extraction.answers import Action, Answer, Extraction


def readings(model):
    return [call.text for call in model.calls if call.wants("withdrawn")]


@pytest.mark.parametrize(
    ("filler", "decision"),
    [
        ("Right, so let us go down the list and see how each of the deliveries went.", "We close the Tarnby depot."),
        ("では、それぞれの配送がどうだったか、一覧を順番に確認していきましょう。", "三月に多摩の倉庫を閉鎖します。"),
    ],
)
def test_a_decision_at_minute_60_of_90_reaches_the_wiki(machine, model, filler, decision):
    machine.use_model(model)
    model.answer = lambda call: {"decisions": [decision] if f"Brandt:** {decision}" in call.text else []}
    said = [f"Ivo Brandt: {decision}" if n == 600 else f"Mara Quill: {filler} {filler}" for n in range(900)]
    times = [f"{n // 600:02}:{n // 10 % 60:02}:{n % 10 * 6:02}.000" for n in range(900)]
    cues = (f"{time} --> {time}\n{words}\n\n" for time, words in zip(times, said, strict=True))
    (file := machine.home / "2026-04-01 Depots.vtt").write_text("WEBVTT\n\n" + "".join(cues), "utf-8")
    record_commands.minutes(from_file=file)
    machine.flush()
    assert len(readings(model)) > 1
    assert any(f"  - {decision}" in text for name, text in pages(machine).items() if name.startswith("minutes/"))
    assert not list(machine.store.glob("facts/progress/*/*.json"))


def test_a_failed_part_is_the_only_one_read_again(machine, model, monkeypatch):
    monkeypatch.setattr(extractor, "MOST_TOKENS", 400)
    machine.use_model(model)

    def answer(call):
        if len(model.calls) == 2:
            raise Refuse(400)
        return {}

    model.answer = answer
    save(machine, 1, body="".join(f"Item number {n:03}.\n\n" for n in range(120)))
    machine.flush(), machine.flush()
    assert sum("Item number 000" in text for text in readings(model)) == 1
    assert "Item number 119" in readings(model)[-1]


def test_base64_is_left_out_and_what_is_past_the_limit_is_named(machine, model, monkeypatch, capsys):
    monkeypatch.setattr(long_text, "MAX_CHARACTERS", 100)
    machine.use_model(model)
    (file := machine.home / "Plan.md").write_text(f"data:image/png;base64,{'QUJD' * 900} {'word ' * 20}end")
    record_commands.minutes(from_file=file)
    machine.flush()
    assert "QUJD" not in readings(model)[0]
    assert "last 29 characters" in capsys.readouterr().err
    assert any("last 29 characters" in text for text in pages(machine).values())


@pytest.mark.parametrize(("chosen", "project"), [("Shop", "shop"), ("made-up", "")])
def test_the_model_chooses_among_known_projects(machine, model, chosen, project):
    save(machine, 1, "session", project="shop")
    path = save(machine, 2)
    machine.use_model(model)
    model.answer = {"project": chosen}
    machine.flush()
    with machine.memory() as memory:
        episode = memory.episodes.at(path)
        assert answers.project_of(memory, episode, answers.extraction(memory, episode)) == project


def test_a_later_part_adds_to_the_earlier_and_may_withdraw_from_it():
    so_far = Extraction((), (), decisions=("Ship on Friday.", "Drop the fork."))
    actions = (Action("Write notes", "Priya", "2026-04-02"), Action("Test", "Ren", "next sprint"))
    joined = parts.join(so_far, Answer((), (), decisions=("Ship on Monday.",), actions=actions, withdrawn=("D1",)))
    assert joined.decisions == ("Drop the fork.", "Ship on Monday.")
    assert joined.action_items == [actions[0], Action("Test (next sprint)", "Ren")]


def test_actions_stored_as_sentences_still_open():
    stored = msgspec.json.decode(b'{"people": [], "orgs": [], "actions": ["Kei drafts it."]}', type=Extraction)
    assert stored.action_items == [Action("Kei drafts it.")]
