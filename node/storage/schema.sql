-- Store format 2. docs/formats.md describes it.
CREATE TABLE loose (seq INTEGER PRIMARY KEY, raw BLOB NOT NULL, filing BLOB NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, game BLOB NOT NULL, type TEXT NOT NULL, low INTEGER NOT NULL,
    first_seq INTEGER NOT NULL, last_seq INTEGER NOT NULL, checksum INTEGER NOT NULL
);
CREATE INDEX blocks_by_arrival ON blocks (game, type, last_seq);
CREATE TABLE parts (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE spans (
    key INTEGER, high INTEGER, block INTEGER, length INTEGER NOT NULL, n INTEGER NOT NULL, total INTEGER NOT NULL,
    PRIMARY KEY (key, high, block)
) WITHOUT ROWID;
CREATE TABLE ids (key INTEGER, place INTEGER, block INTEGER, PRIMARY KEY (key, place, block)) WITHOUT ROWID;
CREATE TABLE dropped (block INTEGER PRIMARY KEY);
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
CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL) WITHOUT ROWID;
