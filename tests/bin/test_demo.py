def test_the_demo_shows_a_summarized_episode_and_touches_nothing_of_the_users(machine, tmp_path):
    machine.places.config.write_text("not even TOML")
    (scratch := tmp_path / "scratch").mkdir()
    before = set(machine.home.rglob("*")), set(machine.store.rglob("*"))
    shown = machine.run("demo", env={"TMPDIR": str(scratch), "MEMORIES_DIR": str(machine.store)}).stdout
    episode, search = shown.split("── episodic search")
    assert "invented" in episode and "summary: model" in episode and "4be91c2" in episode
    assert "idempotency key" in search
    assert (set(machine.home.rglob("*")), set(machine.store.rglob("*"))) == before and not list(scratch.iterdir())
