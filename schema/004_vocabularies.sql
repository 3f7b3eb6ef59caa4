-- What a kind of descriptor has learnt from this catalogue's pictures, such as the visual words of pca-bow.
-- The kind's version holds a hash of it, above the low 16 bits.
CREATE TABLE vocabularies (
    kind_id INTEGER PRIMARY KEY REFERENCES descriptor_kinds,
    image_count INTEGER NOT NULL, -- pictures in the catalogue when it was last learnt
    data BLOB NOT NULL -- laid out as engine/kernels/families/pca.h says
);

CREATE TRIGGER vocabulary_kind_deleted AFTER DELETE ON descriptor_kinds BEGIN
    DELETE FROM vocabularies WHERE kind_id = old.id;
END;
