-- What programs that browse any database need, such as Datasette.

-- `photos` for reading by eye. Datasette cannot show a view that has a blob.
CREATE VIEW IF NOT EXISTS photo_list AS
SELECT image_id, path,
       (SELECT group_concat(label, ', ')
        FROM (SELECT label FROM image_labels WHERE image_id = p.image_id
              UNION SELECT label FROM file_labels WHERE file_id = p.file_id ORDER BY 1)) AS labels,
       folder, state, width, height, bytes, taken_at, camera, latitude, longitude, format, file_id
FROM photos AS p;

-- Each reference names its column, as those of later tables must. No stored row changes, so the text of the
-- schema is edited in place: https://sqlite.org/lang_altertable.html#otheralter. The view above has raised the
-- schema's version, which makes other connections read it again, and RESET makes this one.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema
SET sql = replace(replace(replace(replace(replace(sql,
    'REFERENCES images,', 'REFERENCES images (id),'),
    'REFERENCES files,', 'REFERENCES files (id),'),
    'REFERENCES folders,', 'REFERENCES folders (id),'),
    'REFERENCES models,', 'REFERENCES models (id),'),
    'REFERENCES descriptor_kinds,', 'REFERENCES descriptor_kinds (id),')
WHERE type = 'table'
AND name IN ('thumbnails', 'vectors', 'files', 'arrivals', 'skipped_files', 'image_labels', 'file_labels',
             'removed_labels', 'model_labels', 'model_data', 'predictions', 'vocabularies', 'not_copies');
PRAGMA writable_schema = RESET;
