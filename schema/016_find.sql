-- The inverted file that `find` derives from `keypoints`. Its answers are the same without any of it, and only
-- slower: the rows that no segment stands for are read from `keypoints` itself.

-- A segment stands for the images in a range of at most 65,536 ids. Ranges do not overlap.
CREATE TABLE keypoint_segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    version INTEGER NOT NULL, -- of the keypoints
    images INTEGER NOT NULL
);

-- Block 0 is a segment's directory. It is written last, so a segment without it is unfinished. Each of the others
-- fills a page with postings, as engine/search/find/postings.h says.
CREATE TABLE keypoint_blocks (
    id INTEGER PRIMARY KEY, -- the segment's id * 2^20 + the block's number
    block BLOB NOT NULL
);

-- The images that a segment no longer stands for, whoever changed their points.
CREATE TABLE changed_keypoints (image_id INTEGER PRIMARY KEY);

CREATE TRIGGER keypoint_segment_deleted AFTER DELETE ON keypoint_segments BEGIN
    DELETE FROM keypoint_blocks WHERE id BETWEEN old.id << 20 AND (old.id << 20) + 1048575;
    DELETE FROM changed_keypoints WHERE image_id BETWEEN old.first_id AND old.last_id;
END;

CREATE TRIGGER keypoints_inserted AFTER INSERT ON keypoints
WHEN EXISTS (SELECT 1 FROM keypoint_segments WHERE new.image_id BETWEEN first_id AND last_id)
    AND new.image_id NOT IN changed_keypoints BEGIN
    INSERT OR IGNORE INTO changed_keypoints VALUES (new.image_id);
END;

CREATE TRIGGER keypoints_deleted AFTER DELETE ON keypoints
WHEN EXISTS (SELECT 1 FROM keypoint_segments WHERE old.image_id BETWEEN first_id AND last_id)
    AND old.image_id NOT IN changed_keypoints BEGIN
    INSERT OR IGNORE INTO changed_keypoints VALUES (old.image_id);
END;

CREATE TRIGGER keypoints_updated AFTER UPDATE OF image_id, version, points ON keypoints BEGIN
    INSERT OR IGNORE INTO changed_keypoints
    SELECT id FROM (SELECT old.image_id AS id UNION SELECT new.image_id) AS changed
    WHERE EXISTS (SELECT 1 FROM keypoint_segments WHERE changed.id BETWEEN first_id AND last_id)
        AND id NOT IN changed_keypoints;
END;
