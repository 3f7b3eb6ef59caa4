-- What search derives from `vectors`. Search is right without any of it, and only slower.

-- A packed copy of a large kind. Chunk n holds the images with ids from 255 n to 255 n + 254.
CREATE TABLE packed_chunks (
    id INTEGER PRIMARY KEY, -- kind_id * 2^32 + n
    members BLOB NOT NULL -- a byte for each image in it, rising: its id less 255 n
);
CREATE INDEX packed_chunks_by_number ON packed_chunks (id & 0xffffffff);

-- Slice s holds values 64 s to 64 s + 63 of each member, which fills one page. Under the cosine they are
-- rounded to bytes, as engine/search/space.c says, and only pick the vectors that are worth reading.
CREATE TABLE packed_slices (
    id INTEGER PRIMARY KEY, -- the chunk's id * 64 + s
    slice BLOB NOT NULL
);

-- The lesser row changes with any vector, so a connection knows when what it holds in memory is stale. It is
-- random because a counter would repeat itself after a rollback. SQLite picks ids at random once the greatest is
-- taken; calling random() instead would make every insert copy the pages that it touches to a statement journal.
CREATE TABLE vector_stamps (stamp INTEGER PRIMARY KEY);
INSERT INTO vector_stamps VALUES (9223372036854775807), (NULL);

CREATE TRIGGER vectors_stamped AFTER INSERT ON vector_stamps BEGIN
    DELETE FROM vector_stamps WHERE stamp <> new.stamp AND stamp < 9223372036854775807;
END;

-- Whoever changes a vector drops its chunk, which is then read from `vectors` until it is packed again.
CREATE TRIGGER vector_inserted AFTER INSERT ON vectors BEGIN
    DELETE FROM packed_chunks WHERE id = (new.kind_id << 32) + new.image_id / 255;
    INSERT OR IGNORE INTO vector_stamps VALUES (NULL);
END;

CREATE TRIGGER vector_deleted AFTER DELETE ON vectors BEGIN
    DELETE FROM packed_chunks WHERE id = (old.kind_id << 32) + old.image_id / 255;
    INSERT OR IGNORE INTO vector_stamps VALUES (NULL);
END;

CREATE TRIGGER vector_updated AFTER UPDATE ON vectors BEGIN
    DELETE FROM packed_chunks WHERE id = (old.kind_id << 32) + old.image_id / 255;
    DELETE FROM packed_chunks WHERE id = (new.kind_id << 32) + new.image_id / 255;
    INSERT OR IGNORE INTO vector_stamps VALUES (NULL);
END;

CREATE TRIGGER packed_chunk_deleted AFTER DELETE ON packed_chunks BEGIN
    DELETE FROM packed_slices WHERE id BETWEEN old.id * 64 AND old.id * 64 + 63;
END;

CREATE TRIGGER kind_inserted AFTER INSERT ON descriptor_kinds BEGIN
    INSERT OR IGNORE INTO vector_stamps VALUES (NULL);
END;

CREATE TRIGGER kind_reshaped AFTER UPDATE ON descriptor_kinds
WHEN (old.type, old.length, old.metric) <> (new.type, new.length, new.metric) BEGIN
    DELETE FROM packed_chunks WHERE id >> 32 = old.id;
    INSERT OR IGNORE INTO vector_stamps VALUES (NULL);
END;

-- Search leaves out an image that has no file, so gaining the first or losing the last is a change too.
CREATE TRIGGER first_file_inserted AFTER INSERT ON files
WHEN NOT EXISTS (SELECT 1 FROM files WHERE image_id = new.image_id AND id <> new.id) BEGIN
    DELETE FROM packed_chunks WHERE id & 0xffffffff = new.image_id / 255;
    INSERT OR IGNORE INTO vector_stamps VALUES (NULL);
END;

CREATE TRIGGER last_file_deleted AFTER DELETE ON files
WHEN NOT EXISTS (SELECT 1 FROM files WHERE image_id = old.image_id) BEGIN
    DELETE FROM packed_chunks WHERE id & 0xffffffff = old.image_id / 255;
    INSERT OR IGNORE INTO vector_stamps VALUES (NULL);
END;

CREATE TRIGGER file_changed_image AFTER UPDATE OF image_id ON files WHEN old.image_id <> new.image_id BEGIN
    DELETE FROM packed_chunks WHERE id & 0xffffffff = old.image_id / 255;
    DELETE FROM packed_chunks WHERE id & 0xffffffff = new.image_id / 255;
    INSERT OR IGNORE INTO vector_stamps VALUES (NULL);
END;
