-- Trained models, and what they predicted.

CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- new each time that it is trained
    name TEXT NOT NULL UNIQUE,
    trained_at TEXT NOT NULL,
    descriptor TEXT NOT NULL,
    descriptor_stamp INTEGER NOT NULL, -- a hash of the descriptor's versions; -1 once imported examples have changed
    vector_scale REAL NOT NULL, -- brings imported values into the range of a byte
    label_clock INTEGER NOT NULL, -- when its examples were read
    options TEXT NOT NULL, -- JSON: what was asked for, from which it can be trained again
    report TEXT NOT NULL -- JSON: what was chosen, and how well that did
);

CREATE TABLE model_labels (
    model_id INTEGER NOT NULL REFERENCES models,
    class INTEGER NOT NULL,
    label TEXT NOT NULL,
    PRIMARY KEY (model_id, class)
) WITHOUT ROWID;

CREATE TABLE model_data (
    model_id INTEGER PRIMARY KEY REFERENCES models,
    data BLOB NOT NULL -- laid out as engine/classifier/model.h says
);

-- Guesses, which never mix with labels until they are accepted.
CREATE TABLE predictions (
    image_id INTEGER NOT NULL REFERENCES images,
    model TEXT NOT NULL,
    label TEXT, -- NULL for unknown
    confidence REAL NOT NULL, -- in the candidate
    candidate TEXT, -- the likeliest label, even for unknown
    PRIMARY KEY (image_id, model)
) WITHOUT ROWID;

CREATE TRIGGER model_deleted AFTER DELETE ON models BEGIN
    DELETE FROM model_labels WHERE model_id = old.id;
    DELETE FROM model_data WHERE model_id = old.id;
END;

CREATE TRIGGER predicted_image_deleted AFTER DELETE ON images BEGIN
    DELETE FROM predictions WHERE image_id = old.id;
END;

CREATE TRIGGER predicted_label_renamed BEFORE INSERT ON renamed_labels BEGIN
    UPDATE predictions SET candidate = new.new_label, label = iif(label IS NULL, NULL, new.new_label)
    WHERE candidate = new.old_label;
END;

-- Ticks whenever photo_labels may have changed, so that a model need not be compared with it at every use.
CREATE TABLE label_clock (ticks INTEGER NOT NULL);
INSERT INTO label_clock VALUES (0);

CREATE TRIGGER image_label_added AFTER INSERT ON image_labels
BEGIN UPDATE OR IGNORE label_clock SET ticks = ticks + 1; END;

CREATE TRIGGER image_label_changed AFTER UPDATE ON image_labels
BEGIN UPDATE OR IGNORE label_clock SET ticks = ticks + 1; END;

CREATE TRIGGER image_label_removed AFTER DELETE ON image_labels
BEGIN UPDATE OR IGNORE label_clock SET ticks = ticks + 1; END;

CREATE TRIGGER file_label_added AFTER INSERT ON file_labels
BEGIN UPDATE OR IGNORE label_clock SET ticks = ticks + 1; END;

CREATE TRIGGER file_label_changed AFTER UPDATE ON file_labels
BEGIN UPDATE OR IGNORE label_clock SET ticks = ticks + 1; END;

CREATE TRIGGER file_label_removed AFTER DELETE ON file_labels
BEGIN UPDATE OR IGNORE label_clock SET ticks = ticks + 1; END;

CREATE TRIGGER labelled_file_added AFTER INSERT ON files WHEN new.image_id IN (SELECT image_id FROM image_labels)
BEGIN UPDATE OR IGNORE label_clock SET ticks = ticks + 1; END;

CREATE TRIGGER file_overwritten AFTER UPDATE OF image_id ON files WHEN new.image_id <> old.image_id
BEGIN UPDATE OR IGNORE label_clock SET ticks = ticks + 1; END;

CREATE TRIGGER file_removed AFTER DELETE ON files
BEGIN UPDATE OR IGNORE label_clock SET ticks = ticks + 1; END;
