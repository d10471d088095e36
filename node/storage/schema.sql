-- Store format 2. docs/formats.md describes it.
CREATE TABLE entries (
    seq INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, game INTEGER NOT NULL, type TEXT NOT NULL, raw BLOB NOT NULL,
    checksum INTEGER
);
CREATE TABLE journal (raw BLOB NOT NULL, filing BLOB NOT NULL);
CREATE TABLE links (
    key INTEGER, pos INTEGER, short INTEGER, seq INTEGER NOT NULL, PRIMARY KEY (key, pos, short)
) WITHOUT ROWID;
CREATE TABLE sums (
    key INTEGER, bucket INTEGER, n INTEGER NOT NULL, low INTEGER NOT NULL, high INTEGER NOT NULL,
    PRIMARY KEY (key, bucket)
) WITHOUT ROWID;
CREATE TABLE lanes (
    game BLOB, author BLOB, key INTEGER, type TEXT NOT NULL, cell_ms INTEGER NOT NULL, newest INTEGER NOT NULL,
    PRIMARY KEY (game, author, key)
) WITHOUT ROWID;
CREATE INDEX lanes_by_age ON lanes (game, type, newest);
CREATE TABLE anchors (
    seq INTEGER PRIMARY KEY, game BLOB NOT NULL, type TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (game, type, text)
);
CREATE TABLE games (
    id BLOB PRIMARY KEY, own INTEGER NOT NULL DEFAULT 0, entries INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0, newest INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER) WITHOUT ROWID;
