"""Episodes to facts to pages.

reading      a model reads an episode once, and its answer is stored (`answers`)
shelving     each episode becomes a card (`cards`), which is put on the shelves of its project, month or people
families     turn a shelf, a project's knowledge or a period's summary into `page.Page`s (`jobs.FAMILIES`)
engine       follows the catalog, notes which pages are `stale`, and makes those again
replacing    writes a page, after saving what the user typed on it (`harvest`, `notes`, `seal`)
copies       a page's `conflict_copies` give up their notes, and `scrubbing` takes forgotten lines out of any copy
"""
