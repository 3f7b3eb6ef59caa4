-- How sharp each image is, and the bursts that were last found.

ALTER TABLE images ADD COLUMN sharpness /* of the small decode that descriptors see */ INTEGER;
ALTER TABLE images ADD COLUMN sharpness_source /* 'original' or 'thumbnail'; NULL has the next scan measure it */ TEXT;
ALTER TABLE images ADD COLUMN burst_sharpness /* on the same scale, from a comparison with the rest of its burst */ INTEGER;
ALTER TABLE images ADD COLUMN burst_stamp /* shared by images whose originals were compared with each other */ INTEGER;

CREATE INDEX unmeasured_images ON images (id) WHERE sharpness_source IS NULL AND width IS NOT NULL;

-- What was measured on a thumbnail is measured again when an original is back.
CREATE TRIGGER measured_original_returned AFTER UPDATE OF state ON files WHEN new.state = 'present' AND old.state <> 'present' BEGIN
    UPDATE OR IGNORE images SET sharpness_source = NULL WHERE id = new.image_id AND sharpness_source = 'thumbnail';
END;

CREATE TRIGGER measured_original_arrived AFTER INSERT ON arrivals BEGIN
    UPDATE OR IGNORE images SET sharpness_source = NULL WHERE id = new.image_id AND sharpness_source = 'thumbnail';
END;

-- Each search for bursts replaces these rows. The view leaves out those whose file has since gone or changed.
CREATE TABLE burst_files (
    group_id INTEGER NOT NULL,
    rank INTEGER NOT NULL, -- 1 for the sharpest
    file_id INTEGER NOT NULL,
    image_id INTEGER NOT NULL,
    PRIMARY KEY (group_id, rank)
) WITHOUT ROWID;

DROP VIEW photos;

CREATE VIEW photos AS
SELECT f.image_id, f.path, (SELECT path FROM folders WHERE id = f.folder_id) AS folder,
       lower(hex(i.hash)) AS hash, f.state, i.width, i.height, f.bytes, f.taken_at, f.camera, f.latitude,
       f.longitude,
       (SELECT vector FROM vectors WHERE image_id = f.image_id
        AND kind_id = (SELECT id FROM descriptor_kinds WHERE kind = 'sdpf2')) AS vector,
       i.format, i.capture_id, f.id AS file_id, coalesce(i.burst_sharpness, i.sharpness) AS sharpness
FROM files AS f JOIN images AS i ON i.id = f.image_id;

-- The image and its labels stay, until `prune`.
CREATE TRIGGER photos_delete INSTEAD OF DELETE ON photos BEGIN
    DELETE FROM files WHERE id = old.file_id;
END;

CREATE VIEW bursts AS
SELECT b.group_id, b.rank, p.path, p.image_id, p.sharpness
FROM burst_files AS b JOIN photos AS p ON p.file_id = b.file_id AND p.image_id = b.image_id;
