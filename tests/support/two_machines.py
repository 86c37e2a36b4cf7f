"""Whatever two machines do, they converge, keep what was not forgotten, and hold nothing that was."""

import itertools
import shutil
import string
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from bin import restore
from bin.install import store
from lib.formats import layout
from lib.privacy import pauses
from tests.support.control import announce, forget, parrot, save
from tests.support.machine import Machine, make_store
from tests.support.sessions import Session, import_past
from tests.support.traces import holders
from wiki.people import lookup, reconcile

PEOPLE = ("Aoki Ren", "Aoki Renji", "森川千夏")
which = st.integers(0, 1)


class TwoMachines(RuleBasedStateMachine):
    """Each machine reaches the store through a link of its own, which is removed to take it offline."""

    model, converged = None, 0

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.store = make_store(self.folder / "store")
        self.machines = [Machine(self.folder / name, self.folder / f"mount-{name}") for name in "ab"]
        self.sessions = [Session(machine) for machine in self.machines]
        self.spellings = map("".join, itertools.product(string.ascii_lowercase, repeat=2))
        self.said = {}
        """Each word that must stay, with its episode's id and the time just before it."""
        self.gone = set()
        self.paused = set()
        self.typed = {}
        """Each renamed page, with the word that was typed on it."""
        self.session_ids = set()

    @initialize(summarized=st.booleans())
    def connect(self, summarized):
        """Each starts with something to forget and to keep, so that no history is idle."""
        for on, machine in enumerate(self.machines):
            machine.store.symlink_to(self.store)
            if summarized:
                machine.use_model(self.model)
            self.save_minutes(on, PEOPLE[on : on + 2])
            self.record_or_revise_a_session(on, afresh=False, flush=True)
        self.back_up()

    def word(self):
        name = next(self.spellings)
        return f"zq{name}x{name}k{name}v"

    def drop(self, is_meant):
        for word in [word for word, (episode, at) in self.said.items() if is_meant(episode, at)]:
            del self.said[word]
            self.gone.add(word)

    @rule(on=which, afresh=st.booleans(), flush=st.booleans())
    def record_or_revise_a_session(self, on, afresh, flush):
        machine, word, at = self.machines[on], self.word(), time.time()
        session = self.sessions[on] = Session(machine) if afresh else self.sessions[on]
        for role, content in (("user", word), ("assistant", [{"type": "text", "text": f"About {word}"}])):
            time.sleep(0.002)
            session.now = time.time() - 1
            session.write(role, content)
        time.sleep(0.002)
        announce(session)
        episode = layout.session_id("claude", session.id)
        self.session_ids.add(episode)
        if pauses.current(machine.places):
            self.paused.add(word)
        if word in self.paused or episode in self.gone:
            self.gone.add(word)
        else:
            self.said[word] = (episode, at)
        if flush:
            machine.flush()

    @rule(of=which, on=which, turns=st.integers(1, 3))
    def import_an_older_transcript(self, of, on, turns):
        """A backup of a session's first turns. Pauses are one machine's own, so the other is given no paused turn."""
        file = self.sessions[of].file
        if not file.exists():
            return
        lines = file.read_text().splitlines(keepends=True)[: 2 * turns]
        if on != of:
            lines = [line for line in lines if not any(word in line for word in self.paused)]
        (copy := self.folder / file.name).write_text("".join(lines))
        import_past(self.machines[on], copy)
        copy.unlink()

    @rule(on=which)
    def delete_a_transcript(self, on):
        """The session goes on in a file that has only its new turns."""
        self.machines[on].flush()
        if self.machines[on].store.exists():
            self.sessions[on].file.unlink(missing_ok=True)

    @rule(on=which, people=st.sets(st.sampled_from(PEOPLE), min_size=1))
    def save_minutes(self, on, people):
        word, at = self.word(), time.time()
        self.said[word] = (save(self.machines[on], word, "minutes", participants=sorted(people)).id, at)

    @rule(on=which, names=st.permutations(PEOPLE), same=st.booleans())
    def merge_or_split(self, on, names, same):
        with self.machines[on].memory() as memory:
            reconcile.rule(memory, "people", lookup.key(names[0]), [lookup.key(names[1])], same=same)

    @rule(pick=st.integers(0, 20), folder=st.sampled_from(["wiki", "wiki/people", "Archive", ".trash"]))
    def rename_a_page(self, pick, folder):
        if pages := sorted(self.pages().keys() - self.typed.keys()):
            page, renamed = pages[pick % len(pages)], self.store / folder / f"Renamed-{len(self.typed)}.md"
            renamed.parent.mkdir(exist_ok=True)
            page.rename(renamed)
            self.typed[renamed] = self.word()
            renamed.write_text(f"{renamed.read_text()}\nMy own {self.typed[renamed]}\n")

    @rule(forgets=st.booleans())
    def join_with_a_new_laptop(self, forgets):
        """It has tried episodic on a store of its own."""
        home = Path(tempfile.mkdtemp(dir=self.folder))
        laptop, first, brought = Machine(home, make_store(home / "own store")), self.word(), self.word()
        tried = Session(laptop).turn(first)
        import_past(laptop, tried.file)
        if forgets:
            forget(laptop, everything=True)
            self.gone.add(first)
        at = time.time()
        self.said[brought] = (save(laptop, brought, "minutes").id, at)
        with laptop.memory(ignore_timers=True) as memory:
            store.switch(memory, self.store)
        import_past(laptop, tried.file)
        laptop.flush()
        laptop.shut_down()
        self.back_up()  # its catalog is gone, and no other machine may have read its files yet
        if not forgets:
            self.said[first] = (episode := layout.session_id("claude", tried.id), tried.now - 1)
            self.session_ids.add(episode)

    @rule()
    def back_up(self):
        shutil.rmtree(self.folder / "backup", ignore_errors=True)
        shutil.copytree(self.store, self.folder / "backup")

    @rule()
    def restore_the_backup(self):
        """Later files vanish, while older versions and forgotten files come back."""
        shutil.rmtree(self.store)
        shutil.copytree(self.folder / "backup", self.store)
        self.typed = {page: word for page, word in self.typed.items() if page.exists()}  # no catalog keeps these

    @rule(on=which)
    def restore_vanished_files(self, on):
        if self.machines[on].store.exists():
            with self.machines[on].memory(ignore_timers=True) as memory:
                restore.run(memory, [], apply=True)

    @rule(on=which)
    def go_offline_or_return(self, on):
        mount = self.machines[on].store
        mount.unlink() if mount.exists() else mount.symlink_to(self.store)

    @rule(on=which)
    def sync(self, on):
        self.machines[on].flush()

    @rule(on=which)
    def pause_or_resume(self, on):
        places = self.machines[on].places
        pauses.resume(places) or pauses.pause(places)

    @precondition(lambda self: self.said)
    @rule(on=which, pick=st.integers(0, 20))
    def forget_an_episode(self, on, pick):
        chosen, _ = list(self.said.values())[pick % len(self.said)]
        with self.machines[on].memory() as memory:
            if not memory.episodes.get(chosen):
                return
        forget(self.machines[on], chosen)
        self.gone.add(chosen)
        self.drop(lambda episode, _: episode == chosen)

    @precondition(lambda self: self.said)
    @rule(on=which, pick=st.integers(0, 20))
    def forget_since(self, on, pick):
        _, since = list(self.said.values())[~pick % len(self.said)]
        # Minutes are dated to the second, so those of the second in which the range begins go too.
        minutes = {word: at for word, (key, at) in self.said.items() if key not in self.session_ids}
        unsure = {word for word, at in minutes.items() if since - 1 < at < since}
        forget(self.machines[on], since=since)
        self.drop(lambda _, at: at >= since)
        for word in unsure:
            del self.said[word]
        # A machine that has not heard of the tombstone cannot say that it saved something after it.
        time.sleep(1.01 - time.time() % 1)

    def pages(self):
        return {file: file.read_bytes() for file in self.store.glob("wiki/**/*.md")}

    def teardown(self):
        try:
            if self.said and not self.gone:  # random histories often have no forgetting
                self.forget_since(on=len(self.said) % 2, pick=len(self.said) // 2)
            self.converge()
            TwoMachines.converged += 1
        finally:
            for machine in self.machines:
                machine.shut_down()
            shutil.rmtree(self.folder)

    def converge(self):
        for machine in self.machines:
            with suppress(FileExistsError):
                machine.store.symlink_to(self.store)
        for machine in self.machines:
            machine.flush()
        for on in range(2):
            self.restore_vanished_files(on)
        for machine in self.machines * 2:
            machine.flush()
        pages, known = self.pages(), []
        for machine in self.machines:
            assert machine.flush() == [] and self.pages() == pages
            with machine.memory() as memory:
                known.append({episode.path: episode.body for episode in memory.episodes.find()})
        assert known[0] == known[1]
        assert [word for word in self.said if word not in "".join(known[0].values())] == []
        assert [word for page, word in self.typed.items() if word not in page.read_text()] == []
        assert not list(self.store.glob("edits/note/*"))
        words = sorted(word for word in self.gone if word.startswith("zq"))
        left = {word: found for word in words if (found := holders(word, *self.machines))}
        assert not left, left


def explore(model, runs, steps):
    model.answer = parrot
    TwoMachines.model = model
    seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    effort = settings(seeded, max_examples=runs, stateful_step_count=steps, phases=["generate"])
    run_state_machine_as_test(TwoMachines, settings=effort)
