-- What `learn` records.

-- One lesson. Its images have this id as their capture_id.
CREATE TABLE captures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label TEXT NOT NULL, -- as it was taught; photo_labels has any later edits
    captured_at TEXT NOT NULL -- ISO 8601, in UTC
);

-- A place with nothing in it, as a fixed camera sees it.
CREATE TABLE backgrounds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    learnt_at TEXT NOT NULL,
    width INTEGER NOT NULL, -- of `pixels`
    height INTEGER NOT NULL,
    slack BLOB NOT NULL, -- a byte for each square of 4x4 pixels: the levels by which it may stray
    pixels BLOB NOT NULL -- rows of 8-bit RGB
);
