"""`episodic demo`. What it plays and shows is in example/."""

import shlex
import tomllib
from typing import Annotated

import tomli_w
import typer

from bin.demo.rehearsal import EXAMPLE, rehearsal
from bin.demo.stand_in import stand_in


def demo(keep: Annotated[bool, typer.Option("--keep", help="Leave the throwaway store to look at.")] = False) -> None:
    """Record an invented session into a throwaway store, and show the result. Needs no account."""
    tour = tomllib.loads((EXAMPLE / "tour.toml").read_text("utf-8"))
    print(tour["introduction"], flush=True)
    with stand_in() as url, rehearsal(tour["settings"] | {"base_url": url}, keep=keep) as stage:
        for transcript in sorted(EXAMPLE.glob("sessions/*.jsonl")):
            episode = stage.play(transcript)
            print(f"── {episode.relative_to(stage.places.local_store)}\n\n{episode.read_text('utf-8')}", flush=True)
        stage.run("flush")
        for arguments in tour["commands"]:
            print(f"── episodic {shlex.join(arguments)}\n\n{stage.run(*arguments).strip()}\n")
        if keep:
            stage.places.config.write_text(tomli_w.dumps(tour["kept_settings"]))
            print(f"The store is kept. Try: EPISODIC_HOME={shlex.quote(str(stage.folder))} episodic recent")
    print("Nothing of yours was touched. `episodic setup` starts recording your own sessions.")
