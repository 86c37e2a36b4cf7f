"""Looking at recorded activity, and a simulated week of work."""

import random
import time

from lib.privacy.gate import Gate
from recording.activity import stretches
from recording.activity.events import Event
from tests.support.sessions import Session

MORNING = time.time() // 3600 * 3600 - 20 * 3600
WEEK = MORNING - 7 * 86400


def recorded(machine):
    with machine.memory() as memory:
        gate = Gate.load(memory)
        return [e for e in memory.episodes.find(kinds=["activity"], newest_first=False) if gate.admits_episode(e.id)]


def seen(machine):
    """For each stretch: the app, the title and the minutes from MORNING of each use."""
    return [
        [(d.app, d.title, (a - MORNING) / 60, (b - MORNING) / 60) for d in stretches.documents_of(e) for a, b in d.uses]
        for e in recorded(machine)
    ]


def traces(machine, *words):
    """The files of ours, anywhere, that hold one of these."""
    folders = (machine.store, machine.places.state, machine.places.data)
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [(file.name, word) for file in files for word in words if word.encode() in file.read_bytes()]


TRIVIA = ["git status", "ls -la", "git diff --stat", "cat README.md", "cd src && ls", "rg TODO | head", "git log -3"]
LOOPS = [["pytest -x", "ruff check .", "pytest -q"], ["git add -A", 'git commit -m "fix; again"', "git push"]]
CHORES = [
    "docker compose up -d", "curl -s localhost:8000/health", "psql shop -c 'select 1'", "alembic upgrade head",
    "python scripts/seed.py", "gh run watch", "terraform plan", "ssh build-box uptime", "npm audit", "mkdocs serve",
    "redis-cli flushall", "openssl version",
]  # fmt: skip
FLITTING = [
    ("Code", "orders.py - shop", ""), ("Slack", "general", ""), ("Terminal", "zsh", ""), ("Chrome", "", ""),
    ("Chrome", "Inbox", "https://mail.google.com/mail/u/0/"), ("Chrome", "Search", "https://www.google.com/search?q=x"),
]  # fmt: skip
ERRANDS = [("Figma", "Mock-up", ""), ("Preview", "scan.pdf", ""), ("Notes", "Ideas", "")] + [
    ("Chrome", "A page", f"https://{site}.example/{path}")
    for site in ("docs", "git", "wiki")
    for path in ("a1", "faq", "api")
]
RELEASE = ["npm version", "npm run build", "docker build", "docker push", "kubectl apply"]
INVOICING = ["hours.example/reports", "Numbers", "billing.example/invoices/new", "bank.example/transfers"]


def release(number):
    return [
        f"npm version 1.{number}.0 && npm run build",
        f"cd deploy && docker build -t shop:1.{number} .",
        f"docker push registry.example/shop:1.{number} 2>&1 | tail -3",
        f"kubectl -n shop apply -f deploy/v{number}.yaml",
    ]


def invoicing(number):
    return [
        ("Chrome", "Hours", f"https://hours.example/reports/{number}?week={number}"),
        ("Numbers", f"請求書-{number}.numbers", ""),
        ("Chrome", "New invoice", f"https://billing.example/invoices/new?client={number}"),
        ("Chrome", "Transfers", "https://bank.example/transfers"),
    ]


def _planted(chance, steps, trivia):
    return [each for step in steps for each in (step, *chance.choices(trivia, k=chance.randrange(3)))]


def _mixed(chance, parts, planted):
    parts.append(planted)
    chance.shuffle(parts)
    return [each for part in parts for each in part]


def week(seed, plant=True):
    """Twenty sittings, each as its start, its commands and what was on its screen."""
    chance = random.Random(seed)
    releases, invoices = (chance.sample(range(20), 3 * plant) for _ in range(2))
    for number in range(20):
        parts = [
            *chance.choices(LOOPS, k=4),
            *([line] for line in chance.choices(TRIVIA, k=8) + chance.sample(CHORES, 3)),
        ]
        commands = _mixed(chance, parts, _planted(chance, release(number), TRIVIA) * (number in releases))
        parts = [[each] for each in chance.choices(FLITTING, k=16) + chance.sample(ERRANDS, 3)]
        screens = _mixed(chance, parts, _planted(chance, invoicing(number), FLITTING) * (number in invoices))
        yield WEEK + number // 4 * 86400 + number % 4 * 3 * 3600, commands, screens


def work(machine, start, commands):
    session = Session(machine, start=start)
    return session.turn("Carry on with the shop", tools=[("Bash", {"command": line}, "ok") for line in commands])


def browse(memory, start, screens):
    events = [Event(start + 180 * n, start + 180 * (n + 1), *screen) for n, screen in enumerate(screens)]
    for stretch in stretches.gather(events):
        stretches.save(memory, f"{int(stretch.start):016x}"[::-1], memory.host, stretches.documents(stretch.events))
