-- Images, the files that hold them, their descriptors and their labels.
--
-- Rows are removed by triggers, not foreign keys, since a stock sqlite3 leaves foreign keys off.
-- Triggers that keep books say OR IGNORE, so that a delete cannot fail and needs no statement journal.
-- Checks on the large tables avoid IN, for which SQLite builds a table in every statement.
-- Paths are absolute UTF-8. A byte of a file name that is not UTF-8 is kept as U+EF00 plus its value.

-- A picture, known by its content.
CREATE TABLE images (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash BLOB NOT NULL UNIQUE, -- 16 bytes, of the picture's data without its metadata
    format TEXT,
    width INTEGER, -- as displayed
    height INTEGER,
    capture_id INTEGER -- shared by the frames of one `learn` from a camera
);

CREATE TABLE thumbnails (
    image_id INTEGER PRIMARY KEY REFERENCES images,
    jpeg BLOB NOT NULL
);

CREATE TABLE descriptor_kinds (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL, -- 0 for vectors made elsewhere
    type TEXT NOT NULL CHECK (type IN ('int8', 'float32')),
    length INTEGER NOT NULL,
    metric TEXT NOT NULL CHECK (metric IN ('l2', 'cosine'))
);

CREATE TABLE vectors (
    kind_id INTEGER NOT NULL REFERENCES descriptor_kinds,
    image_id INTEGER NOT NULL REFERENCES images,
    vector BLOB NOT NULL,
    PRIMARY KEY (kind_id, image_id)
) WITHOUT ROWID;

-- What a rescan visits, and the options that hold for everything under it. NULL leaves an option to the
-- roots above.
CREATE TABLE roots (
    path TEXT PRIMARY KEY,
    is_named INTEGER NOT NULL, -- 0 for a mount point that a scan came upon; -1 for a path to pass over
    labels TEXT, -- one a line
    label_from_folder INTEGER, -- 1 or 0
    label_pattern TEXT,
    excludes TEXT -- one glob a line
) WITHOUT ROWID;

CREATE TABLE folders (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE
);

-- A place where an image was seen. Camera frames and imported vectors have a name for a path, the folder '',
-- and the state 'offline'.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL UNIQUE,
    folder_id INTEGER NOT NULL REFERENCES folders,
    image_id INTEGER NOT NULL REFERENCES images,
    state TEXT NOT NULL CHECK (state = 'present' OR state = 'offline' OR state = 'missing'),
    bytes INTEGER,
    modified INTEGER, -- nanoseconds since 1970
    inode INTEGER,
    rules_stamp INTEGER, -- a hash of the options that gave it its labels
    sidecar_stamp INTEGER, -- a hash of its sidecars' names, sizes and times
    taken_at TEXT,
    camera TEXT,
    latitude REAL,
    longitude REAL
);
CREATE INDEX files_by_folder ON files (folder_id);
CREATE INDEX files_by_image ON files (image_id);
CREATE INDEX files_by_size ON files (bytes, modified) WHERE bytes IS NOT NULL;
CREATE INDEX absent_files ON files (path, state) WHERE state <> 'present';

-- Files lately found to hold an image that was already known. A scan ends by asking whether they moved.
CREATE TABLE arrivals (
    file_id INTEGER PRIMARY KEY REFERENCES files,
    image_id INTEGER NOT NULL
);
CREATE INDEX arrivals_by_image ON arrivals (image_id);

-- Files that gave no image, remembered so that a rescan need not open them.
CREATE TABLE skipped_files (
    path TEXT PRIMARY KEY,
    folder_id INTEGER NOT NULL REFERENCES folders,
    bytes INTEGER,
    modified INTEGER, -- NULL if the next scan should try again
    format TEXT,
    reason TEXT -- NULL for a file that is not a picture and does not claim to be
) WITHOUT ROWID;
CREATE INDEX skipped_files_by_folder ON skipped_files (folder_id);

-- Labels that a person gave. They follow the picture wherever it goes.
CREATE TABLE image_labels (
    image_id INTEGER NOT NULL REFERENCES images,
    label TEXT NOT NULL CHECK (label <> ''),
    source TEXT NOT NULL,
    PRIMARY KEY (image_id, label, source)
) WITHOUT ROWID;
CREATE INDEX image_labels_by_label ON image_labels (label);

-- Labels read from a file's folder, name, keywords or sidecar. They follow that source.
CREATE TABLE file_labels (
    file_id INTEGER NOT NULL REFERENCES files,
    label TEXT NOT NULL CHECK (label <> ''),
    source TEXT NOT NULL
        CHECK (source = 'folder' OR source = 'pattern' OR source = 'xmp' OR source = 'iptc' OR source = 'sidecar'),
    PRIMARY KEY (file_id, label, source)
) WITHOUT ROWID;
CREATE INDEX file_labels_by_label ON file_labels (label);

-- A person's edits to labels, which rescans respect.
CREATE TABLE removed_labels (
    image_id INTEGER NOT NULL REFERENCES images,
    label TEXT NOT NULL,
    PRIMARY KEY (image_id, label)
) WITHOUT ROWID;

CREATE TABLE renamed_labels (
    old_label TEXT PRIMARY KEY,
    new_label TEXT NOT NULL
) WITHOUT ROWID;

CREATE TRIGGER image_deleted AFTER DELETE ON images BEGIN
    DELETE FROM files WHERE image_id = old.id;
    DELETE FROM thumbnails WHERE image_id = old.id;
    DELETE FROM vectors WHERE kind_id IN (SELECT id FROM descriptor_kinds) AND image_id = old.id;
    DELETE FROM image_labels WHERE image_id = old.id;
    DELETE FROM removed_labels WHERE image_id = old.id;
END;

CREATE TRIGGER file_deleted AFTER DELETE ON files BEGIN
    DELETE FROM file_labels WHERE file_id = old.id;
    DELETE FROM arrivals WHERE file_id = old.id;
END;

CREATE TRIGGER kind_deleted AFTER DELETE ON descriptor_kinds BEGIN
    DELETE FROM vectors WHERE kind_id = old.id;
END;

-- The stable surface.

CREATE VIEW photos AS
SELECT f.image_id, f.path, (SELECT path FROM folders WHERE id = f.folder_id) AS folder,
       lower(hex(i.hash)) AS hash, f.state, i.width, i.height, f.bytes, f.taken_at, f.camera, f.latitude,
       f.longitude,
       (SELECT vector FROM vectors WHERE image_id = f.image_id
        AND kind_id = (SELECT id FROM descriptor_kinds WHERE kind = 'sdpf2')) AS vector,
       i.format, i.capture_id, f.id AS file_id
FROM files AS f JOIN images AS i ON i.id = f.image_id;

-- The image and its labels stay, until `prune`.
CREATE TRIGGER photos_delete INSTEAD OF DELETE ON photos BEGIN
    DELETE FROM files WHERE id = old.file_id;
END;

CREATE VIEW photo_labels AS
SELECT f.image_id, f.path, l.label, l.source, f.id AS file_id
FROM files AS f JOIN image_labels AS l ON l.image_id = f.image_id
UNION ALL
SELECT f.image_id, f.path, l.label, l.source, f.id
FROM files AS f JOIN file_labels AS l ON l.file_id = f.id;

-- Takes an image_id or a path.
CREATE TRIGGER photo_labels_insert INSTEAD OF INSERT ON photo_labels BEGIN
    SELECT RAISE(ABORT, 'photo_labels: no photo has that image_id or absolute path')
    WHERE NOT EXISTS (SELECT 1 FROM images
                      WHERE id = coalesce(new.image_id, (SELECT image_id FROM files WHERE path = new.path)))
       OR new.image_id <> (SELECT image_id FROM files WHERE path = new.path);
    SELECT RAISE(ABORT, 'photo_labels: a label must be 1 to 1024 bytes of text, not blank, with no control character')
    WHERE new.label IS NULL OR typeof(new.label) = 'blob' OR length(CAST(new.label AS BLOB)) > 1024
       OR trim(new.label) = '' OR instr(new.label, char(0)) OR new.label GLOB '*[' || char(1) || '-' || char(31, 127) || ']*';
    INSERT OR IGNORE INTO image_labels
    VALUES (coalesce(new.image_id, (SELECT image_id FROM files WHERE path = new.path)), trim(new.label),
            coalesce(new.source, 'user'));
    DELETE FROM removed_labels WHERE label = trim(new.label)
    AND image_id = coalesce(new.image_id, (SELECT image_id FROM files WHERE path = new.path));
END;

CREATE TRIGGER photo_labels_delete INSTEAD OF DELETE ON photo_labels BEGIN
    DELETE FROM image_labels WHERE image_id = old.image_id AND label = old.label AND source = old.source;
    DELETE FROM file_labels WHERE file_id = old.file_id AND label = old.label AND source = old.source;
    -- While another source still gives the label, the next scan must not drop it.
    INSERT OR IGNORE INTO removed_labels SELECT old.image_id, old.label
    WHERE NOT EXISTS (SELECT 1 FROM file_labels WHERE file_id = old.file_id AND label = old.label);
    -- A removal holds for the image, so its copies lose the label now and not at their next scan.
    DELETE FROM file_labels WHERE file_id IN (SELECT id FROM files WHERE image_id = old.image_id) AND label = old.label
    AND NOT EXISTS (SELECT 1 FROM file_labels WHERE file_id = old.file_id AND label = old.label);
END;

-- A label that a person has changed is their own, wherever it came from.
CREATE TRIGGER photo_labels_update INSTEAD OF UPDATE ON photo_labels BEGIN
    SELECT RAISE(ABORT, 'photo_labels: only the label can be updated')
    WHERE (new.image_id, new.path, new.source, new.file_id) IS NOT (old.image_id, old.path, old.source, old.file_id);
    -- Rows change one by one, so in a swap the second would take away what the first had given.
    SELECT RAISE(ABORT, 'photo_labels: the photo has that label already; to merge two, use stipple label rename')
    WHERE new.label <> old.label AND (SELECT count(DISTINCT label) FROM photo_labels
                                      WHERE file_id = old.file_id AND label IN (old.label, new.label)) = 2;
    DELETE FROM photo_labels WHERE file_id = old.file_id AND label = old.label AND source = old.source
    AND new.label IS NOT old.label;
    INSERT INTO photo_labels (image_id, label) SELECT old.image_id, new.label WHERE new.label IS NOT old.label;
END;

CREATE VIEW descriptors AS
SELECT v.image_id, k.kind, v.vector FROM descriptor_kinds AS k JOIN vectors AS v ON v.kind_id = k.id;

CREATE TRIGGER descriptors_insert INSTEAD OF INSERT ON descriptors BEGIN
    SELECT RAISE(ABORT, 'descriptors: no image has that image_id')
    WHERE NOT EXISTS (SELECT 1 FROM images WHERE id = new.image_id);
    SELECT RAISE(ABORT, 'descriptors: descriptor_kinds has no such kind')
    WHERE NOT EXISTS (SELECT 1 FROM descriptor_kinds WHERE kind = new.kind);
    SELECT RAISE(ABORT, 'descriptors: the vector is not a blob of the size that descriptor_kinds gives')
    WHERE NOT EXISTS (SELECT 1 FROM descriptor_kinds WHERE kind = new.kind AND typeof(new.vector) = 'blob'
                      AND length(new.vector) = "length" * CASE type WHEN 'int8' THEN 1 ELSE 4 END);
    INSERT INTO vectors SELECT id, new.image_id, new.vector FROM descriptor_kinds WHERE kind = new.kind;
END;

CREATE TRIGGER descriptors_delete INSTEAD OF DELETE ON descriptors BEGIN
    DELETE FROM vectors
    WHERE image_id = old.image_id AND kind_id = (SELECT id FROM descriptor_kinds WHERE kind = old.kind);
END;

CREATE TRIGGER descriptors_update INSTEAD OF UPDATE ON descriptors BEGIN
    DELETE FROM descriptors WHERE image_id = old.image_id AND kind = old.kind;
    -- Under OR IGNORE, the insert would otherwise be passed over, and the vector lost.
    SELECT RAISE(ABORT, 'descriptors: that image has a vector of that kind already')
    WHERE EXISTS (SELECT 1 FROM descriptors WHERE image_id = new.image_id AND kind = new.kind);
    INSERT INTO descriptors VALUES (new.image_id, new.kind, new.vector);
END;

CREATE VIEW problems AS SELECT path, reason, format FROM skipped_files WHERE reason IS NOT NULL;
