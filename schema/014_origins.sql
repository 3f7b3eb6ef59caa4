-- What each row of `files` stands for:
--
--     file      a place on a disk, with an absolute path; an imported vector that is named by one is taken for that file
--     frame     a camera's frame
--     vector    an imported vector under any other name
--     conflict  a merged photo whose path another picture already had
--
-- The last three have a name for a path, the folder '' and the state 'offline'.
ALTER TABLE files ADD COLUMN origin TEXT NOT NULL DEFAULT 'file'
    CHECK (origin = 'file' OR origin = 'frame' OR origin = 'vector' OR origin = 'conflict');

-- Earlier formats told the rows apart by their paths alone. A vector may bear a frame's or a conflict's name, as it
-- does once it has been exported and imported again, so the image is consulted too.
UPDATE files SET origin = CASE
    WHEN path GLOB 'merged:*'
     AND path GLOB (SELECT 'merged:' || lower(hex(substr(hash, 1, 6))) || ':*' FROM images WHERE id = image_id) THEN 'conflict'
    WHEN path GLOB 'capture-*' AND (SELECT width FROM images WHERE id = image_id) IS NOT NULL THEN 'frame'
    ELSE 'vector' END
WHERE path < '/' OR path >= '0';

-- Only a file can be absent from its disk.
DROP INDEX absent_files;
CREATE INDEX absent_files ON files (path, state) WHERE state <> 'present' AND origin = 'file';

DROP VIEW photos;

CREATE VIEW photos AS
SELECT f.image_id, f.path, (SELECT path FROM folders WHERE id = f.folder_id) AS folder,
       lower(hex(i.hash)) AS hash, f.state, i.width, i.height, f.bytes, f.taken_at, f.camera, f.latitude,
       f.longitude,
       (SELECT vector FROM vectors WHERE image_id = f.image_id
        AND kind_id = (SELECT id FROM descriptor_kinds WHERE kind = 'sdpf2')) AS vector,
       i.format, i.capture_id, f.id AS file_id, coalesce(i.burst_sharpness, i.sharpness) AS sharpness, f.origin
FROM files AS f JOIN images AS i ON i.id = f.image_id;

-- The image and its labels stay, until `prune`.
CREATE TRIGGER photos_delete INSTEAD OF DELETE ON photos BEGIN
    DELETE FROM files WHERE id = old.file_id;
END;
