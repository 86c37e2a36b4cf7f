"""A running `episodic serve`, Chromium, and an invented memory to look at."""

import html
import random
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

import httpx
import pytest

from lib.catalog.timeline import EVERYTHING
from lib.dates import buckets, ranges
from lib.places import ROOT
from recording.entries import appending, payloads, series
from tests.support.activity import browse, invoicing, release, work
from tests.support.records import save_diary, save_minutes
from tests.support.sessions import Session
from tests.support.timeline import record, set_store
from wiki.periods import background, summarizing


class Server(NamedTuple):
    process: subprocess.Popen
    link: str
    origin: str
    token: str

    def client(self, **options):
        """Knows no secret."""
        return httpx.Client(base_url=self.origin, trust_env=False, timeout=120, **options)

    def visitor(self):
        """Has opened the printed link."""
        return sign_in(self.client(follow_redirects=True), self.token)


def sign_in(client, token):
    """Opens the link. Addresses are then taken from where it led, as a browser's are."""
    client.base_url = client.get(f"/?token={token}").raise_for_status().url
    return client


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            link = process.stdout.readline().split()[-1]
            assert link.startswith("http://127.0.0.1:")  # no test may follow it anywhere else
            yield Server(process, link, *link.split("/?token="))
        finally:
            process.terminate()


def serving(machine, *flags, env=None):
    return started([ROOT / "bin/episodic", "serve", "--port", "0", *flags], env=machine.env | (env or {}))


def hidden_fields(page):
    """And the value that confirms a deletion."""
    found = re.findall(r'(?:type="hidden"|class="danger") name="(\w+)" value="([^"]*)"', page.text)
    return {name: html.unescape(value) for name, value in found}


def submit(client, action, **fields):
    return client.post(action, data={"key": hidden_fields(client.get("/privacy"))["key"], **fields})


def confirm(client, question):
    return client.post(question.url, data=hidden_fields(question))


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


_WORK = [
    (
        "shop",
        "Stop double charges on retried checkouts",
        "A retry after a timeout made a second charge. Each order now sends one idempotency key.",
    ),
    ("stock-sync", "在庫の差分同期を試作する", "夜間の全件読み込みを差分に置き換えた。処理は42分から3分になった。"),
    (
        "shop",
        "Speed up the order history query",
        "An index on `(customer_id, placed_at)` took the page from 1.8 s to 40 ms.",
    ),
    (
        "stock-sync",
        "同期の遅延を通知する",
        "遅延が10分を超えたら当番へ通知する。倉庫側のメンテナンス時間は対象から外した。",
    ),
    ("docs-site", "Move the guides to versioned paths", "Old addresses redirect, and the link checker runs in CI."),
    (
        "shop",
        "Mend the flaky refund test",
        "It depended on the clock crossing midnight, so the test now fixes the time.",
    ),
]
_MINUTES = """## 議題
差分同期の本番投入と、ミナト物流との切り替え日程。

## 決定事項
- 切り替えは来週火曜の夜間に行う
- 全件読み込みは週に一度、照合のために残す

## アクション
- [ ] 森川さん: 倉庫側の更新時刻の精度を確認する
- [x] 青木さん: 切り戻しの手順を書く

| 方式 | 所要時間 | 件数 |
|---|--:|--:|
| 全件 | 42分 | 180,000 |
| 差分 | 3分 | 2,400 |
"""
_ARTICLE = """# Idempotency keys: a field guide

A client that times out cannot know whether its request was carried out. With a key, it need not.

![The life of a key](/figures/life.png)

## Choosing a key

> Derive it from the intent, never from the attempt.

```python
charge(order.total, idempotency_key=f"order-{order.id}")
```

See [retrying safely](../retries) for the other half.
"""


def _answer(call):
    if call.wants("state_changes"):
        return {
            "overview": "Double charges were traced to retries and stopped. The delta sync is ready for Tuesday night.",
            "decisions": [{"text": "Derive the idempotency key from the order, not the attempt.", "sources": [1]}],
            "todos": [{"text": "倉庫側の更新時刻の精度を確認する。", "sources": [1, 2]}],
            "keywords": ["idempotency", "差分同期"],
        }
    if call.wants("open_threads"):
        _, title, overview = _WORK[0]
        return {
            "title": title,
            "overview": overview,
            "done": ["Reproduced the second charge with a delayed gateway", "Sent `Idempotency-Key` with every charge"],
            "decisions": [
                {"what": "Derive the key from the order id", "reason": "a retry must send the same one", "evidence": ""}
            ],
            "open_threads": ["Refund the 14 customers who were charged twice"],
            "knowledge": [{"kind": "gotcha", "text": "The gateway keeps an idempotency key for only 24 hours."}],
            "tags": ["payments", "retry"],
        }
    return {}


def _fill_the_past(memory, today, days):
    chance = random.Random(1)
    for day in (today - timedelta(days=back) for back in range(2, days)):
        for hour in chance.sample(range(9, 18), chance.choice([0, 0, 0, 1] if day.weekday() > 4 else [0, 1, 1, 2, 4])):
            project, title, overview = chance.choice(_WORK[1:])
            worked = f"{day} {hour:02}:{chance.randrange(60):02}"
            if chance.random() < 0.6:
                record(memory, worked, overview, "session", title=title, project=project)
            else:
                record(memory, worked, overview, chance.choice(["entry", "entry", "web", "minutes"]), title=title)


def furnish(machine, model, days=5):
    """Something of every kind yesterday, over `days` of filler. Returns the address of each page, by name."""
    set_store(machine, "Asia/Tokyo")
    with machine.memory() as memory:
        today = buckets.day_of(time.time(), memory.zone)
        day = today - timedelta(days=1)
        noon = datetime.fromisoformat(f"{day}T12:00+09:00").timestamp()
        _fill_the_past(memory, today, days)
        for back in (2, 3, 4):
            work(machine, noon - back * 86400, release(back)).hook("SessionEnd")
        machine.flush()
        browse(memory, noon - 3 * 3600, invoicing(1))
        people = ["森川千夏", "青木遼"]
        minutes = save_minutes(memory, "差分同期の切り替え会議", _MINUTES, participants=people, date=f"{day} 13:00")
        save_diary(
            memory, "# 初めてのカンパーニュ\n\n二次発酵を待ちきれず、少し詰まった焼き上がり。", date=f"{day} 07:10"
        )
        source = {"title": "Idempotency keys: a field guide", "source_url": "https://example.com/blog/keys/"}
        article = record(memory, f"{day} 10:40", _ARTICLE, "web", **source)
        series.create(memory, "shop/deploys", description="What went out, and when", schema={"required": ["text"]})
        note = payloads.dump({"text": "Reviewed the refund script with Dana"})
        appending.append(memory, "worklog", note, tags=["ticket=SHOP-412"], at=f"{day} 11:20")
    model.answer = _answer
    machine.use_model(model)
    tools = [("Bash", {"command": "rg -n 'charge\\(' shop/"}, "shop/checkout.py:88:    gateway.charge(total)")]
    talk = Session(machine, start=noon + 3 * 3600)
    talk.turn(
        "Some customers were charged twice. Find out why.", "A **timeout** is retried with no key.", tools
    ).record()
    talk.turn("注文ごとに同じキーを送るように直して。", "直しました。`order.id` から作ります。", at=talk.now + 1500)
    talk.record("SessionEnd")
    with machine.memory() as memory:
        request = summarizing.request_for(memory, ranges.parse(str(day), memory.zone), EVERYTHING)
        job = background.submit(memory, request)
        machine.flush()
        report, activity = memory.resolve(talk.id).id, memory.episodes.find(kinds=["activity"])[0].id
    return {
        "overview": "/",
        "all-time": "/timeline",
        "month": f"/timeline?period={day:%Y-%m}",
        "day": f"/timeline?period={day}",
        "summarized": f"/timeline?period={day}&mode=summary",
        "search": "/search?q=idempotency+key",
        "search-japanese": "/search?q=差分同期&since=1w",
        "why": "/why",
        "session": f"/episodes/{report}",
        "transcript": f"/episodes/{report}/transcript?tools=1",
        "minutes": f"/episodes/{minutes.id}",
        "article": f"/episodes/{article}",
        "activity": f"/episodes/{activity}",
        "wiki": "/wiki",
        "project": "/wiki/projects/shop.md",
        "summaries": "/summaries",
        "summary": f"/summaries/{request.subject}",
        "job": f"/jobs/{job.job_id}",
        "types": "/types",
        "type": "/types/worklog",
        "sources": "/sources",
        "privacy": "/privacy",
    }
