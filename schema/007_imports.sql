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

-- Imported vectors have no version, so a model is outdated when one that it may have learnt is replaced.
CREATE TRIGGER imported_example_replaced AFTER UPDATE OF vector ON vectors
WHEN old.vector <> new.vector AND EXISTS (SELECT 1 FROM photo_labels WHERE image_id = old.image_id) BEGIN
    UPDATE OR IGNORE models SET descriptor_stamp = -1
    WHERE descriptor = (SELECT kind FROM descriptor_kinds WHERE id = old.kind_id AND version = 0);
END;

CREATE TRIGGER imported_example_deleted AFTER DELETE ON vectors
WHEN EXISTS (SELECT 1 FROM photo_labels WHERE image_id = old.image_id) BEGIN
    UPDATE OR IGNORE models SET descriptor_stamp = -1
    WHERE descriptor = (SELECT kind FROM descriptor_kinds WHERE id = old.kind_id AND version = 0);
END;

CREATE TRIGGER imported_kind_deleted AFTER DELETE ON descriptor_kinds WHEN old.version = 0 BEGIN
    UPDATE OR IGNORE models SET descriptor_stamp = -1 WHERE descriptor = old.kind;
END;
