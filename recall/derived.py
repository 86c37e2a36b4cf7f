"""The list of all derived data. The worker keeps each entry up to date, in this order, and forgetting scrubs each."""

from lib.catalog import timeline
from lib.catalog.derived import Derived
from lib.privacy import purge_state
from recall import briefs
from recall.hints import index as hints_index
from recall.search import index as search_index
from recall.suggest import index as suggest_index
from recall.why import edits
from recording.activity import forgetting as activity
from session import renewal
from session.merging import evidence, projects
from wiki.knowledge import statements
from wiki.pages import engine
from wiki.periods import background, stored

DERIVED: list[Derived] = [
    activity.TRIMMING,
    purge_state.PROGRESS,
    evidence.EVIDENCE.derived,
    projects.MERGED,
    search_index.INDEX,
    statements.STATEMENTS,
    timeline.TIMELINE,
    stored.SUMMARIES,
    background.JOBS,
    engine.WIKI,
    briefs.BRIEFS,
    hints_index.TRIGGERS,
    suggest_index.STEPS,
    edits.TABLE.derived,
    renewal.OLD_DIGESTS,
]
