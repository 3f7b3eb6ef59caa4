-- What goes with a model, what `accept` did, and which vectors are still to be made from their originals.

-- Guesses go with their model. Those from before its first training are the nearest examples'.
CREATE TRIGGER predicting_model_added AFTER INSERT ON models BEGIN
    DELETE FROM predictions WHERE model = new.name;
END;

CREATE TRIGGER predicting_model_deleted AFTER DELETE ON models BEGIN
    DELETE FROM predictions WHERE model = old.name;
END;

CREATE TRIGGER predicting_model_renamed AFTER UPDATE OF name ON models WHEN new.name <> old.name BEGIN
    DELETE FROM predictions WHERE model = new.name;
    UPDATE predictions SET model = new.name WHERE model = old.name;
END;

-- Earlier formats kept a replaced model's guesses, so `accept` first puts theirs to the present one.
ALTER TABLE models ADD COLUMN has_unchecked_predictions INTEGER NOT NULL DEFAULT 0;
UPDATE models SET has_unchecked_predictions = 1 WHERE name IN (SELECT model FROM predictions);

-- Set once an example's provisional vector has been replaced, so that the model is trained again.
ALTER TABLE models ADD COLUMN has_mended_examples INTEGER NOT NULL DEFAULT 0;

-- The newest image that training could have seen. A model whose condition no longer runs learns from later ones.
UPDATE models SET report = json_set(report, '$.last_image_id', (SELECT max(id) FROM images)) WHERE json_valid(report);

-- The guess behind each accepted label, which outlasts the model, so that `accept --undo` can choose by it.
CREATE TABLE acceptances (
    image_id INTEGER NOT NULL REFERENCES images (id),
    label TEXT NOT NULL,
    model TEXT NOT NULL,
    confidence REAL NOT NULL,
    PRIMARY KEY (image_id, label)
) WITHOUT ROWID;

INSERT OR IGNORE INTO acceptances SELECT image_id, label, model, confidence
FROM image_labels JOIN predictions USING (image_id, label) WHERE source = 'accepted' ORDER BY model <> 'default';

CREATE TRIGGER accepted_label_removed AFTER DELETE ON image_labels WHEN old.source = 'accepted' BEGIN
    DELETE FROM acceptances WHERE image_id = old.image_id AND label = old.label;
END;

CREATE TRIGGER accepted_label_changed AFTER UPDATE ON image_labels WHEN old.source = 'accepted' BEGIN
    UPDATE OR REPLACE acceptances SET image_id = new.image_id, label = new.label
    WHERE image_id = old.image_id AND label = old.label;
END;

-- Vectors that were made from a thumbnail for want of the original, or that a merge has yet to make.
CREATE TABLE provisional_vectors (
    image_id INTEGER NOT NULL REFERENCES images (id),
    kind_id INTEGER NOT NULL REFERENCES descriptor_kinds (id),
    is_due INTEGER NOT NULL, -- 0 while no file of the image is present, so that a rescan need not look
    PRIMARY KEY (image_id, kind_id)
) WITHOUT ROWID;
CREATE INDEX due_vectors ON provisional_vectors (kind_id, image_id) WHERE is_due;

-- A learnt kind may have been added while these photos were away.
INSERT INTO provisional_vectors SELECT image_id, kind_id, 0 FROM vectors
WHERE kind_id IN (SELECT kind_id FROM vocabularies)
AND NOT EXISTS (SELECT 1 FROM files WHERE image_id = vectors.image_id AND state = 'present');

CREATE TRIGGER original_added AFTER INSERT ON files WHEN new.state = 'present' BEGIN
    UPDATE OR IGNORE provisional_vectors SET is_due = 1 WHERE image_id = new.image_id;
END;

CREATE TRIGGER original_returned AFTER UPDATE OF state, image_id ON files WHEN new.state = 'present' BEGIN
    UPDATE OR IGNORE provisional_vectors SET is_due = 1 WHERE image_id = new.image_id;
END;

CREATE TRIGGER provisional_image_deleted AFTER DELETE ON images BEGIN
    DELETE FROM provisional_vectors WHERE image_id = old.id;
END;

CREATE TRIGGER provisional_kind_deleted AFTER DELETE ON descriptor_kinds BEGIN
    DELETE FROM provisional_vectors WHERE kind_id = old.id;
END;

CREATE TRIGGER provisional_vector_deleted AFTER DELETE ON vectors BEGIN
    DELETE FROM provisional_vectors WHERE image_id = old.image_id AND kind_id = old.kind_id;
END;
