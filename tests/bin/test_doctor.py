from bin.install import semantic
from tests.support.model import Refuse


def test_doctor_tries_the_hooks_the_store_and_the_model_and_leaves_nothing(machine, model):
    machine.use_model(model)
    verdicts = {finding["check"]: finding["verdict"] for finding in machine.json("doctor")}
    assert [verdicts[check] for check in ("store", "hooks", "model")] == ["ok"] * 3 and len(model.calls) == 1
    assert sorted(file.name for file in machine.store.iterdir()) == [".mount-canary", ".store-id", "store.toml"]


def test_doctor_fails_and_names_each_cure(machine, model):
    def refuse(call):
        raise Refuse(401)

    machine.use_model(model)
    model.answer = refuse
    machine.unplug()
    failed = {row["check"]: row["text"] for row in machine.json("doctor", code=1) if row["verdict"] == "failed"}
    assert failed.keys() == {"store", "model"} and "mount it" in failed["store"] and "KEY" in failed["model"]


def test_doctor_names_the_broken_line_of_a_config(machine):
    machine.places.config.write_text("\nbackend = none\n")
    assert "line 2" in machine.run("doctor", code=1).stdout


def test_the_pinned_packages_are_all_that_semantic_search_is_checked_for():
    assert semantic.is_installed()
