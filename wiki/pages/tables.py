"""The wiki's part of the catalog. All of it is worked out again when the release or store.toml changes."""

SCHEMA = """
CREATE TABLE wiki_pages (  -- the pages that should exist
    path TEXT PRIMARY KEY, generator TEXT NOT NULL, key TEXT NOT NULL, title TEXT NOT NULL, listed TEXT,
    place REAL NOT NULL, stamp TEXT NOT NULL,
    digest TEXT NOT NULL  -- of the file as last made
) WITHOUT ROWID;
CREATE INDEX wiki_pages_key ON wiki_pages (generator, key);
CREATE TABLE wiki_uses (  -- an episode's id, or the address of a page's notes
    source TEXT, path TEXT, PRIMARY KEY (source, path)
) WITHOUT ROWID;
CREATE INDEX wiki_uses_path ON wiki_uses (path);
CREATE TABLE wiki_notes (id TEXT PRIMARY KEY, page TEXT NOT NULL, clock REAL, json BLOB NOT NULL) WITHOUT ROWID;
CREATE INDEX wiki_notes_page ON wiki_notes (page);
CREATE TABLE wiki_namesakes (project TEXT PRIMARY KEY) WITHOUT ROWID;  -- whose pages need a suffix
CREATE TABLE wiki_summaries (
    id TEXT NOT NULL UNIQUE, home TEXT NOT NULL, start REAL NOT NULL, url TEXT NOT NULL,
    unread INTEGER NOT NULL,  -- and it is this machine's to read
    json BLOB NOT NULL  -- an EpisodeSummary
);
CREATE INDEX wiki_summaries_url ON wiki_summaries (url);
CREATE INDEX wiki_summaries_unread ON wiki_summaries (start, id) WHERE unread;
CREATE TABLE wiki_groups (
    group_id TEXT, start REAL, id TEXT, year TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (group_id, start, id)
) WITHOUT ROWID;
CREATE INDEX wiki_groups_id ON wiki_groups (id);
CREATE TABLE wiki_claims (
    claim BLOB, start REAL, source TEXT, folder TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (claim, start, source)
) WITHOUT ROWID;
CREATE INDEX wiki_claims_source ON wiki_claims (source);
CREATE INDEX wiki_claims_key ON wiki_claims (folder, key);
CREATE TABLE wiki_entities (group_id TEXT PRIMARY KEY, company TEXT NOT NULL, json BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE wiki_names (folder TEXT, key TEXT, group_id TEXT NOT NULL, PRIMARY KEY (folder, key)) WITHOUT ROWID;
"""
