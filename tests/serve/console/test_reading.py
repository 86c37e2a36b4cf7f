"""From a hit to its place, and the other pages that are only read."""

import html
import json
import re
import time

import pytest

from tests.serve.console.test_pages import open_console
from tests.support.console import submit
from tests.support.notes import put
from tests.support.sessions import Session, import_past


@pytest.fixture
def console(machine):
    return open_console(machine)


def follow(console, page, pattern):
    """Opens the first link whose address matches."""
    link = re.search(rf'href="([^"]*{pattern}[^"]*)"', page.text)
    assert link, page.text.partition("</form>")[2]
    address = html.unescape(link[1])
    return console.get(address.replace(console.base_url.path, "/", 1))


def test_an_error_opens_unfolded_on_its_page_and_an_edit_is_a_diff(machine, console, tmp_path):
    (code := tmp_path / "pool.py").write_text("import db\nconnection_limit = compute_limit(64)\n")
    edit = {"file_path": str(code), "old_string": "import db\nlimit = a < 8", "new_string": code.read_text()}
    talk = Session(machine, cwd=tmp_path)
    for number in range(30):
        talk.turn(f"Step {number}", tools=[("Bash", {"command": "ls"}, "a")])
    failing = ("Bash", {"command": "make"}, "fatal: quokka pool exhausted", True)
    talk.turn("Run the build", "The cause was a low limit.", [failing, ("Edit", edit, "ok")])
    import_past(machine, talk.file)
    results = console.get("/search?q=quokka+pool+exhausted")
    assert "The cause was a low limit." in results.text
    assert "Weak match" not in results.text
    page = follow(console, results, r"at=122\b")
    assert "Page 2" in page.text
    assert re.search(r'<details open><summary>Failure</summary><pre[^>]*>fatal: <mark id="found"', page.text)
    assert " import db\n<del>-limit = a &lt; 8</del>\n<ins>+connection_limit" in page.text
    assert "Step 0" in follow(console, page, "page=1").text
    assert "connection_limit" not in follow(console, page, "tools=0").text
    assert "Weak match" in console.get("/search?q=which+kubernetes+ingress+certificate+needs+a+build").text
    assert "Run the build" in console.get("/search?file=pool.py").text
    why = console.get("/why", params={"target": f"{code}:2"})
    assert "<details open><summary>Edit" in follow(console, why, "at=").text
    assert "full path" in console.get("/why?target=pool.py").text


def test_a_turn_that_was_taken_back_is_marked(machine, console):
    talk = Session(machine).turn("Start").turn("Use the quokka library").turn("Use the wombat library")
    records = [json.loads(line) for line in talk.file.read_text().splitlines()]
    for one, parent in zip(records, [None, 0, 1, 2, 1, 4], strict=True):
        one["parentUuid"] = None if parent is None else records[parent]["uuid"]
    talk.file.write_text("".join(json.dumps(one) + "\n" for one in records))
    import_past(machine, talk.file)
    results = console.get("/search?q=quokka")
    assert '<span class="badge">taken back' in results.text
    assert follow(console, results, "at=").text.count('<span class="badge">taken back') == 2


def test_a_hit_opens_the_right_page_of_a_long_episode(machine, console):
    put(machine, "Kickoff", "\n\n".join(["Filler. " * 125] * 120 + ["The quokka was approved."]))
    machine.flush()
    page = follow(console, console.get("/search?q=quokka"), "#found")
    assert "Page 2" in page.text
    assert '<mark id="found" tabindex="-1">quokka</mark>' in page.text


def test_projects_and_people_lead_to_their_pages_or_else_to_their_episodes(machine, site, visitor):
    assert visitor.get("/project?name=shop").url.path.endswith("/wiki/projects/shop.md")
    assert visitor.get("/person?name=森川千夏").url.path.endswith("/wiki/people/森川千夏.md")
    put(machine, "Kickoff", "Agreed.", project="shop", participants=["Dana"])
    console = open_console(machine)
    assert console.get("/project?name=shop").url.path.endswith("/timeline")
    assert "Kickoff" in console.get("/person?name=Dana").text


def test_recent_is_in_the_order_of_the_times_shown_with_their_years(machine, console):
    start = 1741597200  # 2025-03-10 09:00 UTC
    resumed = Session(machine, start=start).turn("Morning").turn("Evening", at=start + 8 * 3600)
    import_past(machine, resumed.file, Session(machine, start=start + 3 * 3600).turn("Noon").file)
    page = console.get("/").text
    assert re.findall(r'<time datetime="2025-03-10T(\d\d)', page) == ["12", "09"]
    assert "<b>2025</b>" in page


def test_a_mistyped_period_keeps_its_form(visitor):
    page = visitor.get("/timeline?period=last-weak&project=shop").text
    assert 'name="period" value="last-weak"' in page
    assert '<option value="shop" selected>' in page


def test_a_job_says_why_it_waits_and_an_empty_summary_is_not_kept(machine, console, model):
    machine.use_model(model)
    submit(console, "/types/worklog", payload="Shipped", at="2026-03-02 10:00")
    model.answer = {"overview": " ", "keywords": ["shipping"]}
    job = submit(console, "/summaries", period="2026-03")
    machine.configure(base_url="not an address")
    machine.flush()
    assert "is not a web address" in console.get(job.url).text
    machine.use_model(model)
    machine.flush()
    assert "was an empty summary" in console.get(job.url).text
    assert "No summary is kept yet" in console.get("/summaries").text


def test_sources_recognises_the_entries_that_it_offers(machine, console):
    offered = html.unescape(re.findall(r'<pre class="copy"[^>]*>([^<]*)', console.get("/sources").text)[1])
    (machine.home / ".claude.json").write_text(offered)
    (machine.home / ".codex").mkdir(exist_ok=True)
    codex = '[mcp_servers.episodic]\nurl = "http://localhost/mcp"\nbearer_token_env_var = "EPISODIC_MCP_TOKEN"\n'
    (machine.home / ".codex/config.toml").write_text(codex)
    assert console.get("/sources").text.count("<td>yes</td>") == 2


def test_a_recurring_mistake_has_a_page(machine, console):
    tools = [("Bash", {"command": "python x.py"}, "bash: python: command not found", True)]
    tools.append(("Bash", {"command": "python3 x.py"}, "ok"))
    talks = [Session(machine, start=time.time() - day * 86400).turn("Run it", tools=tools) for day in (1, 2, 3)]
    import_past(machine, *(talk.file for talk in talks))
    machine.flush()
    page = follow(console, console.get("/timeline"), "/suggestions/").text
    assert "A mistake that recurs" in page
    assert "Do not call `python`" in page
