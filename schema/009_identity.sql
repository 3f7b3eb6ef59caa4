-- Telling one file, disk or picture from another, and keeping labels in sight.

ALTER TABLE files ADD COLUMN changed /* the file's ctime, in nanoseconds; NULL if unknown, -1 to read it again */ INTEGER;

-- Disks take turns at a mount point. Files that were seen together under a root share a number.
ALTER TABLE files ADD COLUMN volume INTEGER NOT NULL DEFAULT 0;

ALTER TABLE skipped_files ADD COLUMN changed INTEGER;
ALTER TABLE skipped_files ADD COLUMN codec_generation INTEGER;

-- Labels follow a moved file by its hash, and format 7 hashed HEIF and WebP files in another way. It also took some
-- different RAW files for one image.
UPDATE files SET changed = -1
WHERE image_id IN (SELECT id FROM images WHERE format IN ('heic', 'heif', 'avif', 'webp')
                   OR (format = 'raw' AND (SELECT count(*) FROM files WHERE image_id = images.id) > 1));
CREATE INDEX files_to_reread ON files (inode, bytes, modified) WHERE changed = -1;

-- Pictures whose file came to hold another. A scan ends by deciding whether their labels carry over, and keeps
-- the rows of those that have labels and no file.
CREATE TABLE overwrites (
    id INTEGER PRIMARY KEY,
    image_id INTEGER NOT NULL REFERENCES images (id),
    path TEXT NOT NULL,
    new_image_id INTEGER NOT NULL,
    is_edit INTEGER, -- 1 or 0 where that is known without comparing the pictures
    is_carried INTEGER -- NULL until it is decided
);
CREATE INDEX overwrites_by_image ON overwrites (image_id);
CREATE INDEX overwrites_by_path ON overwrites (path);

CREATE TRIGGER overwritten_image_deleted AFTER DELETE ON images BEGIN
    DELETE FROM overwrites WHERE image_id = old.id;
END;

-- A person's labels on pictures that no file holds any more. `path` is where the picture was, if that is known.
CREATE VIEW unplaced_labels AS
SELECT image_id, (SELECT path FROM overwrites WHERE image_id = l.image_id ORDER BY id DESC) AS path, label, source
FROM image_labels AS l
WHERE NOT EXISTS (SELECT 1 FROM files WHERE image_id = l.image_id)
  AND NOT EXISTS (SELECT 1 FROM overwrites WHERE image_id = l.image_id AND is_carried);

-- Names that `label rename` gave and that no file has. A swap goes through one, and leaves no rule for it.
CREATE TABLE interim_labels (label TEXT PRIMARY KEY, former TEXT NOT NULL) WITHOUT ROWID;

-- Unicode's canonical compositions, with which a stock sqlite3 can compose a label's accents.
CREATE TABLE compositions (pair TEXT PRIMARY KEY, composed TEXT NOT NULL) WITHOUT ROWID;

-- From the Unicode Character Database: a mark, and each letter that takes it followed by their composition.
WITH RECURSIVE marks (mark, letters) AS (VALUES
    (768, 'AÀEÈIÌOÒUÙaàeèiìoòuùÜǛüǜNǸnǹЕЀИЍеѐиѝĒḔēḕŌṐōṑWẀwẁÂẦâầĂẰăằÊỀêềÔỒôồƠỜơờƯỪưừYỲyỳἀἂἁἃ'),
    (768, 'ἈἊἉἋἐἒἑἓἘἚἙἛἠἢἡἣἨἪἩἫἰἲἱἳἸἺἹἻὀὂὁὃὈὊὉὋὐὒὑὓὙὛὠὢὡὣὨὪὩὫαὰεὲηὴιὶοὸυὺωὼΑᾺΕῈΗῊ᾿῍ϊῒΙῚ῾῝ϋῢ'), (768, 'ΥῪ¨῭ΟῸΩῺ'),
    (769, 'AÁEÉIÍOÓUÚYÝaáeéiíoóuúyýCĆcćLĹlĺNŃnńRŔrŕSŚsśZŹzźÜǗüǘGǴgǵÅǺåǻÆǼæǽØǾøǿ¨΅ΑΆΕΈΗΉΙΊΟΌ'),
    (769, 'ΥΎΩΏϊΐαάεέηήιίϋΰοόυύωώϒϓГЃКЌгѓкќÇḈçḉĒḖēḗÏḮïḯKḰkḱMḾmḿÕṌõṍŌṒōṓPṔpṕŨṸũṹWẂwẃÂẤâấĂẮăắ'),
    (769, 'ÊẾêếÔỐôốƠỚơớƯỨưứἀἄἁἅἈἌἉἍἐἔἑἕἘἜἙἝἠἤἡἥἨἬἩἭἰἴἱἵἸἼἹἽὀὄὁὅὈὌὉὍὐὔὑὕὙὝὠὤὡὥὨὬὩὭ᾿῎῾῞'),
    (770, 'AÂEÊIÎOÔUÛaâeêiîoôuûCĈcĉGĜgĝHĤhĥJĴjĵSŜsŝWŴwŵYŶyŷZẐzẑẠẬạậẸỆẹệỌỘọộ'),
    (771, 'AÃNÑOÕaãnñoõIĨiĩUŨuũVṼvṽÂẪâẫĂẴăẵEẼeẽÊỄêễÔỖôỗƠỠơỡƯỮưữYỸyỹ'),
    (772, 'AĀaāEĒeēIĪiīOŌoōUŪuūÜǕüǖÄǞäǟȦǠȧǡÆǢæǣǪǬǫǭÖȪöȫÕȬõȭȮȰȯȱYȲyȳИӢиӣУӮуӯGḠgḡḶḸḷḹṚṜṛṝαᾱΑᾹ'), (772, 'ιῑΙῙυῡΥῩ'),
    (774, 'AĂaăEĔeĕGĞgğIĬiĭOŎoŏUŬuŭУЎИЙийуўЖӁжӂАӐаӑЕӖеӗȨḜȩḝẠẶạặαᾰΑᾸιῐΙῘυῠΥῨ'),
    (775, 'CĊcċEĖeėGĠgġIİZŻzżAȦaȧOȮoȯBḂbḃDḊdḋFḞfḟHḢhḣMṀmṁNṄnṅPṖpṗRṘrṙSṠsṡŚṤśṥŠṦšṧṢṨṣṩTṪtṫWẆ'),
    (775, 'wẇXẊxẋYẎyẏſẛ'),
    (776, 'AÄEËIÏOÖUÜaäeëiïoöuüyÿYŸΙΪΥΫιϊυϋϒϔЕЁІЇеёіїАӒаӓӘӚәӛЖӜжӝЗӞзӟИӤиӥОӦоӧӨӪөӫЭӬэӭУӰуӱЧӴ'),
    (776, 'чӵЫӸыӹHḦhḧÕṎõṏŪṺūṻWẄwẅXẌxẍtẗ'), (777, 'AẢaảÂẨâẩĂẲăẳEẺeẻÊỂêểIỈiỉOỎoỏÔỔôổƠỞơởUỦuủƯỬưửYỶyỷ'),
    (778, 'AÅaåUŮuůwẘyẙ'), (779, 'OŐoőUŰuűУӲуӳ'),
    (780, 'CČcčDĎdďEĚeěLĽlľNŇnňRŘrřSŠsšTŤtťZŽzžAǍaǎIǏiǐOǑoǒUǓuǔÜǙüǚGǦgǧKǨkǩƷǮʒǯjǰHȞhȟ'),
    (783, 'AȀaȁEȄeȅIȈiȉOȌoȍRȐrȑUȔuȕѴѶѵѷ'), (785, 'AȂaȃEȆeȇIȊiȋOȎoȏRȒrȓUȖuȗ'), (787, 'αἀΑἈεἐΕἘηἠΗἨιἰΙἸοὀΟὈυὐωὠΩὨρῤ'),
    (788, 'αἁΑἉεἑΕἙηἡΗἩιἱΙἹοὁΟὉυὑΥὙωὡΩὩρῥΡῬ'), (795, 'OƠoơUƯuư'),
    (803, 'BḄbḅDḌdḍHḤhḥKḲkḳLḶlḷMṂmṃNṆnṇRṚrṛSṢsṣTṬtṭVṾvṿWẈwẉZẒzẓAẠaạEẸeẹIỊiịOỌoọƠỢơợUỤuụƯỰưự'), (803, 'YỴyỵ'),
    (804, 'UṲuṳ'), (805, 'AḀaḁ'), (806, 'SȘsșTȚtț'), (807, 'CÇcçGĢgģKĶkķLĻlļNŅnņRŖrŗSŞsşTŢtţEȨeȩDḐdḑHḨhḩ'),
    (808, 'AĄaąEĘeęIĮiįUŲuųOǪoǫ'), (813, 'DḒdḓEḘeḙLḼlḽNṊnṋTṰtṱUṶuṷ'), (814, 'HḪhḫ'), (816, 'EḚeḛIḬiḭUṴuṵ'),
    (817, 'BḆbḇDḎdḏKḴkḵLḺlḻNṈnṉRṞrṟTṮtṯZẔzẕhẖ'),
    (824, '←↚→↛↔↮⇐⇍⇔⇎⇒⇏∃∄∈∉∋∌∣∤∥∦∼≁≃≄≅≇≈≉=≠≡≢≍≭<≮>≯≤≰≥≱≲≴≳≵≶≸≷≹≺⊀≻⊁⊂⊄⊃⊅⊆⊈⊇⊉⊢⊬⊨⊭⊩⊮⊫⊯≼⋠≽⋡⊑⋢⊒⋣'), (824, '⊲⋪⊳⋫⊴⋬⊵⋭'),
    (834, 'ἀἆἁἇἈἎἉἏἠἦἡἧἨἮἩἯἰἶἱἷἸἾἹἿὐὖὑὗὙὟὠὦὡὧὨὮὩὯαᾶ¨῁ηῆ᾿῏ιῖϊῗ῾῟υῦϋῧωῶ'),
    (837, 'ἀᾀἁᾁἂᾂἃᾃἄᾄἅᾅἆᾆἇᾇἈᾈἉᾉἊᾊἋᾋἌᾌἍᾍἎᾎἏᾏἠᾐἡᾑἢᾒἣᾓἤᾔἥᾕἦᾖἧᾗἨᾘἩᾙἪᾚἫᾛἬᾜἭᾝἮᾞἯᾟὠᾠὡᾡὢᾢὣᾣὤᾤὥᾥὦᾦὧᾧ'),
    (837, 'ὨᾨὩᾩὪᾪὫᾫὬᾬὭᾭὮᾮὯᾯὰᾲαᾳάᾴᾶᾷΑᾼὴῂηῃήῄῆῇΗῌὼῲωῳώῴῶῷΩῼ'), (1619, 'اآ'), (1620, 'اأوؤيئەۀہۂےۓ'), (1621, 'اإ'),
    (2364, 'नऩरऱळऴ'), (2494, 'েো'), (2519, 'েৌ'), (2878, 'େୋ'), (2902, 'େୈ'), (2903, 'େୌ'), (3006, 'ெொேோ'),
    (3031, 'ஒஔெௌ'), (3158, 'ెై'), (3266, 'ೆೊ'), (3285, 'ಿೀೆೇೊೋ'), (3286, 'ೆೈ'), (3390, 'െൊേോ'), (3415, 'െൌ'),
    (3530, 'ෙේොෝ'), (3535, 'ෙො'), (3551, 'ෙෞ'), (4142, 'ဥဦ'), (6965, 'ᬅᬆᬇᬈᬉᬊᬋᬌᬍᬎᬑᬒᬺᬻᬼᬽᬾᭀᬿᭁᭂᭃ'),
    (12441, 'かがきぎくぐけげこごさざしじすずせぜそぞただちぢつづてでとどはばひびふぶへべほぼうゔゝゞカガキギクグケゲコゴサザシジスズセゼソゾタダチヂツヅテデトドハバヒビフブ'),
    (12441, 'ヘベホボウヴワヷヰヸヱヹヲヺヽヾ'), (12442, 'はぱひぴふぷへぺほぽハパヒピフプヘペホポ'), (69818, '𑂙𑂚𑂛𑂜𑂥𑂫'), (69927, '𑄱𑄮𑄲𑄯'), (70462, '𑍇𑍋'),
    (70487, '𑍇𑍌'), (70832, '𑒹𑒼'), (70842, '𑒹𑒻'), (70845, '𑒹𑒾'), (71087, '𑖸𑖺𑖹𑖻'), (71984, '𑤵𑤸')),
pairs (mark, letters) AS (SELECT * FROM marks UNION ALL SELECT mark, substr(letters, 3) FROM pairs WHERE length(letters) > 2)
INSERT INTO compositions SELECT substr(letters, 1, 1) || char(mark), substr(letters, 2, 1) FROM pairs;

DROP TRIGGER photo_labels_insert;
DROP TRIGGER photo_labels_delete;

-- Takes an image_id or a path. The label loses the spaces at its ends, and is composed a character at a time.
CREATE TRIGGER photo_labels_insert INSTEAD OF INSERT ON photo_labels BEGIN
    SELECT RAISE(ABORT, 'photo_labels: no photo has that image_id or absolute path')
    WHERE NOT EXISTS (SELECT 1 FROM images
                      WHERE id = coalesce(new.image_id, (SELECT image_id FROM files WHERE path = new.path)))
       OR new.image_id <> (SELECT image_id FROM files WHERE path = new.path);
    SELECT RAISE(ABORT, 'photo_labels: a label must be 1 to 1024 bytes of text, not blank, with no control character')
    WHERE new.label IS NULL OR typeof(new.label) = 'blob' OR length(CAST(new.label AS BLOB)) > 1024
       OR trim(new.label, char(32, 160, 5760, 8192, 8193, 8194, 8195, 8196, 8197, 8198, 8199, 8200, 8201, 8202, 8203,
                         8239, 8287, 12288, 65279)) = ''
       OR instr(new.label, char(0)) OR new.label GLOB '*[' || char(1) || '-' || char(31, 127) || ']*';
    INSERT OR IGNORE INTO image_labels
    VALUES (coalesce(new.image_id, (SELECT image_id FROM files WHERE path = new.path)),
            CASE WHEN new.label NOT GLOB '*[^ -~]*' THEN trim(new.label) ELSE (
                WITH RECURSIVE composing (done, last, rest) AS (
                    SELECT '', '', trim(new.label, char(32, 160, 5760, 8192, 8193, 8194, 8195, 8196, 8197, 8198, 8199, 8200, 8201, 8202, 8203,
                         8239, 8287, 12288, 65279))
                    UNION ALL
                    SELECT done || iif(composed IS NULL, last, ''), coalesce(composed, substr(rest, 1, 1)), substr(rest, 2)
                    FROM composing LEFT JOIN compositions ON pair = last || substr(rest, 1, 1)
                    WHERE rest <> '' AND unicode(rest) NOT BETWEEN 4449 AND 4546
                    UNION ALL -- the vowels and last consonants of Hangul compose by arithmetic
                    SELECT done, CASE
                        WHEN unicode(last) BETWEEN 4352 AND 4370 AND unicode(rest) <= 4469 AND length(last) = 1
                        THEN char(44032 + (unicode(last) - 4352) * 588 + (unicode(rest) - 4449) * 28)
                        WHEN unicode(last) BETWEEN 44032 AND 55203 AND unicode(last) % 28 = 16 AND unicode(rest) >= 4520
                         AND length(last) = 1 THEN char(unicode(last) + unicode(rest) - 4519)
                        ELSE last || substr(rest, 1, 1) END, substr(rest, 2)
                    FROM composing WHERE unicode(rest) BETWEEN 4449 AND 4546)
                SELECT done || last FROM composing WHERE rest = '') END,
            coalesce(new.source, 'user'));
    DELETE FROM removed_labels
    WHERE image_id = coalesce(new.image_id, (SELECT image_id FROM files WHERE path = new.path))
      AND EXISTS (SELECT 1 FROM image_labels WHERE image_id = removed_labels.image_id AND label = removed_labels.label);
END;

CREATE TRIGGER photo_labels_delete INSTEAD OF DELETE ON photo_labels BEGIN
    DELETE FROM image_labels WHERE image_id = old.image_id AND label = old.label AND source = old.source;
    DELETE FROM file_labels WHERE file_id = old.file_id AND label = old.label AND source = old.source;
    -- While another source still gives the label, the next scan must not drop it. A guess that is taken back
    -- is as if it had never been accepted.
    INSERT OR IGNORE INTO removed_labels SELECT old.image_id, old.label
    WHERE old.source <> 'accepted'
      AND NOT EXISTS (SELECT 1 FROM file_labels WHERE file_id = old.file_id AND label = old.label);
    -- A removal holds for the image, so its copies lose the label now and not at their next scan.
    DELETE FROM file_labels WHERE file_id IN (SELECT id FROM files WHERE image_id = old.image_id) AND label = old.label
    AND old.source <> 'accepted'
    AND NOT EXISTS (SELECT 1 FROM file_labels WHERE file_id = old.file_id AND label = old.label);
END;
