import pytest

from recall.search.engine import Filters, search
from recording.minutes import save_minutes


@pytest.mark.parametrize(
    ("old", "new", "plain", "now"),
    [
        (
            "Redis holds carts.",
            "After a long trial, carts left Redis for Postgres tables.",
            "Redis",
            "is Redis still there?",
        ),
        ("23時にする。", "倉庫からの要望を受けて、締め時刻を22時に変えた。", "締め時刻", "今の締め時刻は？"),
    ],
)
def test_a_question_about_now_gets_the_newest_episode_on_its_subject(machine, old, new, plain, now):
    with machine.memory() as memory:
        for day, (title, body) in enumerate({plain: old, "new": new, "other": "It is still raining."}.items(), 1):
            save_minutes(memory, title, body, date=f"2026-05-0{day}")
        episodes = Filters(scope=("minutes",))
        assert [hit.title for hit in search(memory, plain, episodes)] == [plain, "new"]
        assert [hit.title for hit in search(memory, now, episodes)] == ["new", plain]
