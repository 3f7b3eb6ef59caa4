-- What `dupes --remove` did, so that `dupes --undo` can take it back.

-- A row of `files` whose file was moved away. It is written before the file moves.
CREATE TABLE removed_files (
    id INTEGER PRIMARY KEY, -- as in `files`, like the columns down to `longitude`
    path TEXT NOT NULL,
    image_id INTEGER NOT NULL,
    bytes INTEGER,
    modified INTEGER,
    changed INTEGER,
    volume INTEGER NOT NULL,
    rules_stamp INTEGER,
    sidecar_stamp INTEGER,
    taken_at TEXT,
    camera TEXT,
    latitude REAL,
    longitude REAL,
    removal INTEGER NOT NULL, -- shared by the files of one run
    mode INTEGER NOT NULL,
    mount_point TEXT NOT NULL, -- of the disk that it was on
    destination TEXT NOT NULL,
    landmark TEXT NOT NULL, -- a folder above the destination, which is there as long as its disk is
    trash_info TEXT, -- the text of its .trashinfo; NULL in a folder that was named
    is_moving INTEGER NOT NULL DEFAULT 1, -- either way, so the file may be at either place or both
    is_deferred INTEGER NOT NULL DEFAULT 0, -- an undo could not bring it back yet
    is_relocated INTEGER NOT NULL DEFAULT 0,
    holds_image INTEGER NOT NULL DEFAULT 0 -- the image has no file, and is kept only for an undo
);
CREATE INDEX removed_files_by_removal ON removed_files (removal);
CREATE INDEX removed_files_by_image ON removed_files (image_id, holds_image);
CREATE INDEX removed_files_by_destination ON removed_files (destination COLLATE NOCASE);

CREATE TABLE removed_file_labels (
    file_id INTEGER NOT NULL REFERENCES removed_files (id),
    label TEXT NOT NULL,
    source TEXT NOT NULL,
    PRIMARY KEY (file_id, label, source)
) WITHOUT ROWID;

-- Rows of image_labels that are there only because these removed files passed them on.
CREATE TABLE passed_labels (
    image_id INTEGER NOT NULL,
    label TEXT NOT NULL,
    source TEXT NOT NULL,
    file_id INTEGER NOT NULL REFERENCES removed_files (id),
    PRIMARY KEY (image_id, label, source, file_id)
) WITHOUT ROWID;
CREATE INDEX passed_labels_by_file ON passed_labels (file_id);

CREATE TRIGGER removed_file_deleted AFTER DELETE ON removed_files BEGIN
    DELETE FROM removed_file_labels WHERE file_id = old.id;
    DELETE FROM passed_labels WHERE file_id = old.id;
END;

CREATE TRIGGER held_image_found AFTER INSERT ON files BEGIN
    UPDATE OR IGNORE removed_files SET holds_image = 0 WHERE image_id = new.image_id AND holds_image = 1;
END;

CREATE TRIGGER removed_file_label_renamed BEFORE INSERT ON renamed_labels BEGIN
    UPDATE OR IGNORE removed_file_labels SET label = new.new_label WHERE label = new.old_label;
    DELETE FROM removed_file_labels WHERE label = new.old_label AND label <> new.new_label;
END;

-- A label that is given again, or merged with another, is the picture's own from then on.
CREATE TRIGGER passed_label_given BEFORE INSERT ON image_labels BEGIN
    DELETE FROM passed_labels WHERE image_id = new.image_id AND label = new.label AND source = new.source;
END;

CREATE TRIGGER passed_label_renamed BEFORE UPDATE OF label ON image_labels WHEN new.label <> old.label BEGIN
    DELETE FROM passed_labels WHERE image_id = old.image_id AND label IN (old.label, new.label) AND source = old.source
    AND EXISTS (SELECT 1 FROM image_labels WHERE image_id = old.image_id AND label = new.label AND source = old.source);
    UPDATE OR IGNORE passed_labels SET label = new.label
    WHERE image_id = old.image_id AND label = old.label AND source = old.source;
END;

CREATE TRIGGER passed_label_removed AFTER DELETE ON image_labels BEGIN
    DELETE FROM passed_labels WHERE image_id = old.image_id AND label = old.label AND source = old.source;
END;

-- The labels of a removed picture are in sight on the one that stayed.
DROP VIEW unplaced_labels;
CREATE VIEW unplaced_labels AS
SELECT image_id, (SELECT path FROM overwrites WHERE image_id = l.image_id ORDER BY id DESC) AS path, label, source
FROM image_labels AS l
WHERE NOT EXISTS (SELECT 1 FROM files WHERE image_id = l.image_id)
  AND NOT EXISTS (SELECT 1 FROM overwrites WHERE image_id = l.image_id AND is_carried)
  AND NOT EXISTS (SELECT 1 FROM removed_files WHERE image_id = l.image_id AND holds_image);
