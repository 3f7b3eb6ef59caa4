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
