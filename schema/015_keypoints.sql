-- The points by which a picture is found again in another, laid out as engine/keypoints/describe.c says.
CREATE TABLE keypoints (
    image_id INTEGER PRIMARY KEY REFERENCES images (id),
    version INTEGER NOT NULL, -- points of different versions are never compared
    source TEXT NOT NULL, -- 'original', or 'thumbnail' until the original can be read
    points BLOB NOT NULL
);

CREATE TRIGGER image_keypoints_deleted AFTER DELETE ON images BEGIN
    DELETE FROM keypoints WHERE image_id = old.id;
END;

CREATE INDEX keypoint_versions ON keypoints (version);
CREATE INDEX provisional_keypoints ON keypoints (version) WHERE source = 'thumbnail';

-- Points are found when sharpness is measured, so `unmeasured_images` also lists the pictures that lack them.
UPDATE images SET sharpness_source = NULL WHERE sharpness_source IS NOT NULL;

CREATE TRIGGER keypoints_missed AFTER DELETE ON keypoints BEGIN
    UPDATE OR IGNORE images SET sharpness_source = NULL WHERE id = old.image_id;
END;
