-- Delete a row and its children: a folder with its notes.
--
-- The model repeats the folder's name, so that a mistyped id deletes nothing. Each note is locked and
-- judged, and a person approves the loss of more than three.
CREATE TABLE folders (
    id integer PRIMARY KEY,
    tenant text NOT NULL,
    created_by text NOT NULL,
    name text NOT NULL
);
CREATE TABLE notes (
    id integer PRIMARY KEY,
    folder_id integer NOT NULL REFERENCES folders,
    title text NOT NULL,
    must_keep boolean NOT NULL DEFAULT false
);
CREATE INDEX ON notes (folder_id);

SELECT gate_define('delete_folder', '1',
    schema => $${
        "type": "object", "required": ["folder_id", "name"],
        "properties": {
            "folder_id": {"type": "integer"},
            "name": {"type": "string", "maxLength": 100}}}$$,
    steps => ARRAY[
        gate_lock('f', 'folders', 'f.id = p.folder_id', owner => 'f.tenant = ctx.tenant', rule => 'folder_exists'),
        gate_lock_all('note', 'notes', 'note.folder_id = f.id', owner => 'true', max => 500),
        gate_total('lost', 'count(note.id)'),
        gate_rule('is_creator', 'authorization', 'f.created_by = ctx.actor'),
        gate_rule('name_matches', 'semantic', 'p.name = f.name', repairable => true,
                  detail => $$'That id belongs to a folder of another name. Look the folder up again.'$$),
        gate_rule('may_go', 'business', 'NOT note.must_keep', disclose => true,
                  detail => $$format('The note "%s" must be kept.', note.title)$$),
        gate_rule('few_notes', 'policy', 'lost.value <= 3'),
        gate_show('notes', 'note.title'),
        gate_effect('DELETE FROM notes WHERE id = note.id'),
        gate_effect('DELETE FROM folders WHERE id = f.id RETURNING lost.value AS notes_deleted')]);

-- Rows to try it on.
INSERT INTO folders VALUES (1, 't1', 'ann', 'Drafts'), (2, 't1', 'ann', 'Contracts'), (3, 't1', 'ann', 'Archive'),
                           (4, 't1', 'ann', 'Empty'), (5, 't2', 'ann', 'Drafts');
INSERT INTO notes VALUES (1, 1, 'Idea', false), (2, 1, 'Outline', false), (3, 2, 'Lease', true);
INSERT INTO notes SELECT 10 + n, 3, 'Minutes ' || n FROM generate_series(1, 4) AS n;
