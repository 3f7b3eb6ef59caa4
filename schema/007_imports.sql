-- An imported vector can be named by the path of a file that is not indexed yet. Once it is, the picture takes
-- over what that row was given. Such a row is the only one with neither a size nor a format.
CREATE TRIGGER named_file_indexed AFTER UPDATE OF image_id ON files
WHEN old.bytes IS NULL AND new.image_id <> old.image_id
 AND (SELECT format IS NULL AND width IS NULL FROM images WHERE id = old.image_id) BEGIN
    INSERT INTO vectors SELECT kind_id, new.image_id, vector FROM vectors
    WHERE kind_id IN (SELECT id FROM descriptor_kinds) AND image_id = old.image_id ON CONFLICT DO NOTHING;
    INSERT INTO image_labels SELECT new.image_id, label, source FROM image_labels
    WHERE image_id = old.image_id ON CONFLICT DO NOTHING;
    DELETE FROM images WHERE id = old.image_id;
END;
