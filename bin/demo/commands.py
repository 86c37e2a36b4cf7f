"""`episodic demo`. What it plays and shows is in example/."""

import shlex
import signal
import tomllib
from typing import Annotated, Any

import tomli_w
import typer

from bin.demo.rehearsal import EXAMPLE, Rehearsal, rehearsal
from bin.demo.stand_in import stand_in


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Then show it in the web console, until Ctrl-C.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the throwaway store to look at.")] = False,
) -> None:
    """Record an invented week into a throwaway store, and show the wiki, a search and `why`. Needs no account."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that being stopped cleans up too
    tour = tomllib.loads((EXAMPLE / "tour.toml").read_text("utf-8"))
    print(tour["introduction"], flush=True)
    with stand_in() as url, rehearsal(tour["settings"] | {"base_url": url}, keep=keep) as stage:
        _play(stage, tour)
        stage.places.config.write_text(tomli_w.dumps(tour["kept_settings"]))
        print("── The console\n", flush=True)
        if serve:
            stage.serve()
        else:
            print("`episodic demo --serve` shows all this in your browser, with the timeline and the people.\n")
        if keep:
            print(f"The store is kept. Try: EPISODIC_HOME={shlex.quote(str(stage.folder))} episodic recent")
    print("Nothing of yours was touched. `episodic setup` starts recording your own sessions.")


def _play(stage: Rehearsal, tour: dict[str, Any]) -> None:
    first, *later = sorted(EXAMPLE.glob("sessions/*.jsonl"))
    episode = stage.play(first)
    print(f"── {episode.relative_to(stage.places.local_store)}\n\n{episode.read_text('utf-8')}", flush=True)
    for transcript in later:
        stage.play(transcript)
    stage.run("minutes", *tour["meeting"]["arguments"], text=tour["meeting"]["minutes"])
    stage.run("flush")
    for name, code in tour["files"].items():
        (stage.folder / name).parent.mkdir(exist_ok=True)
        (stage.folder / name).write_text(code, "utf-8")
    for arguments in tour["commands"]:
        print(f"── episodic {shlex.join(arguments)}\n\n{stage.run(*arguments).strip()}\n", flush=True)
