"""The wiki's part of the catalog. All of it is worked out again when the release or store.toml changes."""

SCHEMA = """
CREATE TABLE wiki_stale (family TEXT, key TEXT, rank INTEGER NOT NULL, PRIMARY KEY (family, key)) WITHOUT ROWID;
CREATE INDEX wiki_stale_rank ON wiki_stale (rank);
CREATE TABLE wiki_pages (  -- the pages that should exist
    path TEXT PRIMARY KEY, family TEXT NOT NULL, key TEXT NOT NULL, title TEXT NOT NULL, listed TEXT,
    place REAL NOT NULL, stamp TEXT NOT NULL,
    digest TEXT NOT NULL  -- of the file as last made
) WITHOUT ROWID;
CREATE INDEX wiki_pages_key ON wiki_pages (family, key);
CREATE TABLE wiki_uses (  -- an episode's id, or the address of a page's notes
    source TEXT, path TEXT, PRIMARY KEY (source, path)
) WITHOUT ROWID;
CREATE INDEX wiki_uses_path ON wiki_uses (path);
CREATE TABLE wiki_strays (path TEXT PRIMARY KEY) WITHOUT ROWID;  -- files that no family may want
CREATE TABLE wiki_notes (id TEXT PRIMARY KEY, page TEXT NOT NULL, json BLOB NOT NULL) WITHOUT ROWID;
CREATE INDEX wiki_notes_page ON wiki_notes (page);
CREATE TABLE wiki_work (stage INTEGER, id TEXT, PRIMARY KEY (stage, id)) WITHOUT ROWID;  -- see shelving.py
CREATE TABLE wiki_namesakes (project TEXT PRIMARY KEY) WITHOUT ROWID;  -- whose pages need a suffix
CREATE TABLE wiki_cards (
    id TEXT NOT NULL UNIQUE, home TEXT NOT NULL, start REAL NOT NULL, url TEXT NOT NULL,
    unread INTEGER NOT NULL,  -- and it is this machine's to read
    json BLOB NOT NULL  -- a Card
);
CREATE INDEX wiki_cards_url ON wiki_cards (url);
CREATE INDEX wiki_cards_unread ON wiki_cards (start, id) WHERE unread;
CREATE TABLE wiki_shelves (
    shelf TEXT, start REAL, id TEXT, year TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (shelf, start, id)
) WITHOUT ROWID;
CREATE INDEX wiki_shelves_id ON wiki_shelves (id);
CREATE TABLE wiki_review (shelf TEXT PRIMARY KEY) WITHOUT ROWID;  -- may want an overview or a web check
CREATE TABLE wiki_claims (
    claim BLOB, start REAL, source TEXT, folder TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (claim, start, source)
) WITHOUT ROWID;
CREATE INDEX wiki_claims_source ON wiki_claims (source);
CREATE INDEX wiki_claims_key ON wiki_claims (folder, key);
CREATE TABLE wiki_entities (shelf TEXT PRIMARY KEY, company TEXT NOT NULL, json BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE wiki_names (folder TEXT, key TEXT, shelf TEXT NOT NULL, PRIMARY KEY (folder, key)) WITHOUT ROWID;
"""
