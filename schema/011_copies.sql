-- A person's choices among copies, and the groups that were last found.

-- A file that was taken out of its group has no keeper. One that was chosen is its own keeper, and the versions
-- that were given up for it name it.
CREATE TABLE copy_choices (
    file_id INTEGER PRIMARY KEY REFERENCES files (id),
    keeper_id INTEGER
);
CREATE INDEX copy_choices_by_keeper ON copy_choices (keeper_id);

CREATE TABLE grouped_files (
    file_id INTEGER PRIMARY KEY REFERENCES files (id),
    group_id INTEGER NOT NULL,
    role TEXT NOT NULL,
    holder_id INTEGER, -- for a spare, the file that stays and holds it
    note TEXT NOT NULL -- why it is the keeper, or how it differs
);

CREATE TRIGGER grouped_file_deleted AFTER DELETE ON files BEGIN
    DELETE FROM copy_choices WHERE file_id = old.id;
    DELETE FROM grouped_files WHERE file_id = old.id;
END;

-- What was chosen or found was about the picture that the file held.
CREATE TRIGGER grouped_file_overwritten AFTER UPDATE OF image_id ON files WHEN new.image_id <> old.image_id BEGIN
    DELETE FROM copy_choices WHERE file_id = old.id AND keeper_id NOT NULL;
    DELETE FROM copy_choices WHERE keeper_id = old.id;
    DELETE FROM grouped_files WHERE file_id = old.id;
END;

-- A spare whose holder has gone, or changed, is left out.
CREATE VIEW dupes AS
SELECT group_id, f.path, role, holder.path AS held_by, note, f.bytes, f.image_id, f.id AS file_id
FROM grouped_files AS g JOIN files AS f ON f.id = g.file_id LEFT JOIN files AS holder ON holder.id = holder_id
WHERE holder_id IS NULL OR (holder.state <> 'missing' AND holder_id IN (SELECT file_id FROM grouped_files));
