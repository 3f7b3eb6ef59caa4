-- A person's decisions that images are not copies of each other. Images that share a decision are never
-- put in one group, even by way of a third.
CREATE TABLE not_copies (
    decision INTEGER NOT NULL,
    image_id INTEGER NOT NULL REFERENCES images,
    PRIMARY KEY (decision, image_id)
) WITHOUT ROWID;
CREATE INDEX not_copies_by_image ON not_copies (image_id);

CREATE TRIGGER decided_image_deleted AFTER DELETE ON images BEGIN
    DELETE FROM not_copies WHERE image_id = old.id;
END;
