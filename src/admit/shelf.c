/*
 * shelf.c
 *		Keeping a batch's large proposals in a temporary file while they wait.
 *
 * A batch prepares all of its admissions before it decides any, and answers once it has decided
 * them all.  With its defaults, each proposal can be many times its text.  So only work_mem of them
 * stay in memory.  Each further one is put on the shelf, and taken down while it is worked on.
 *
 * While an admission is on the shelf, its documents are NULL and the variables that come from them
 * are void.  Nothing else points into either: steps' values, violations and results are copies.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/memutils.h"

#include "admit/admission.h"
#include "admit/shelf.h"

/* An admission's documents.  Two of them may be one and the same. */
enum
{
	GIVEN,
	NORMALIZED,
	REPLAYED,
	NUM_DOCUMENTS
};

/* Where a document is in the file. */
typedef struct Place
{
	int segment;
	off_t offset;
	Size size;		 /* 0 if there is no document */
	Jsonb *document; /* its copy in memory, while there is one */
} Place;

struct GckShelf
{
	ResourceOwner owner; /* outlasts the batch's subtransactions */
	BufFile *file;		 /* NULL until it is needed */
	Place end;
	Size in_memory; /* of the admissions that are never put on it */
};

typedef struct GckShelved
{
	GckShelf *shelf;
	MemoryContext copies; /* what has been read back */
	Place places[NUM_DOCUMENTS];
	bool is_away;
} GckShelved;

/* Makes an empty shelf.  It needs no closing after an error. */
GckShelf *
gck_shelf_create(void)
{
	GckShelf *shelf = palloc0(sizeof(GckShelf));

	shelf->owner = CurrentResourceOwner;
	return shelf;
}

/* Removes the shelf's file.  What is still on it is lost. */
void
gck_shelf_close(GckShelf *shelf)
{
	if (shelf->file)
		BufFileClose(shelf->file);
}

/* Where the admission refers to one of its documents; NULL if it has no such one. */
static Jsonb **
reference_to(GckAdmission *admission, int which)
{
	if (which == REPLAYED)
		return admission->replay ? &admission->replay->receipt.proposal : NULL;
	return which == GIVEN ? &admission->input.given : &admission->record.receipt.proposal;
}

/* One of the admission's documents, or NULL.  A reviewer's amendment belongs to its record. */
static Jsonb *
own_document(GckAdmission *admission, int which)
{
	Jsonb **reference = reference_to(admission, which);

	if (reference == NULL || (which == REPLAYED && *reference == admission->replay->amended))
		return NULL;
	return *reference;
}

/* Decides whether an admission that has just been prepared is to wait on the shelf. */
void
gck_shelf_consider(GckShelf *shelf, GckAdmission *admission)
{
	Size size = 0;

	Assert(admission->shelved == NULL && admission->request->document == NULL);
	for (int i = 0; i < NUM_DOCUMENTS; i++)
	{
		Jsonb *document = own_document(admission, i);

		if (document && (i == GIVEN || document != admission->input.given))
			size += VARSIZE(document);
	}
	if (size < GCK_SHELF_MIN_SIZE || (shelf->in_memory + size) / 1024 <= (Size) work_mem)
	{
		shelf->in_memory += size;
		return;
	}
	admission->shelved = palloc0(sizeof(GckShelved));
	admission->shelved->shelf = shelf;
	admission->shelved->copies =
		AllocSetContextCreate(CurrentMemoryContext, "gatecheck documents", ALLOCSET_SMALL_SIZES);
}

/* Moves to a place in the file. */
static void
seek(GckShelf *shelf, const Place *place)
{
	if (BufFileSeek(shelf->file, place->segment, place->offset, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not seek in the temporary file of a response's proposals"));
}

/* Appends a document to the file, and returns its place. */
static Place
write_document(GckShelf *shelf, Jsonb *document)
{
	Place place = {shelf->end.segment, shelf->end.offset, VARSIZE(document), document};

	if (shelf->file == NULL)
	{
		ResourceOwner caller = CurrentResourceOwner;

		CurrentResourceOwner = shelf->owner;
		shelf->file = BufFileCreateTemp(false);
		CurrentResourceOwner = caller;
	}
	seek(shelf, &place);
	BufFileWrite(shelf->file, document, place.size);
	BufFileTell(shelf->file, &shelf->end.segment, &shelf->end.offset);
	return place;
}

/* Reads a document back into a memory context. */
static Jsonb *
read_document(GckShelf *shelf, const Place *place, MemoryContext memory)
{
	Jsonb *document = MemoryContextAlloc(memory, place->size);

	seek(shelf, place);
	if (BufFileRead(shelf->file, document, place->size) != place->size)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read the temporary file of a response's proposals"));
	return document;
}

/* The place, among some, whose copy in memory is this document; or NULL. */
static const Place *
find_copy(const Place *places, int count, const Jsonb *document)
{
	for (int i = 0; i < count; i++)
	{
		if (places[i].document == document)
			return &places[i];
	}
	return NULL;
}

/* Frees the documents that are not in "copies", and the values that were bound from any. */
static void
free_documents(GckAdmission *admission, MemoryContext copies)
{
	List *others = NIL;

	for (int i = 0; i < NUM_DOCUMENTS; i++)
	{
		Jsonb *document = own_document(admission, i);

		if (document == NULL)
			continue;
		if (GetMemoryChunkContext(document) != copies)
			others = list_append_unique_ptr(others, document);
		*reference_to(admission, i) = NULL;
	}
	list_free_deep(others);

	/* Only the schema gate looks at this one. */
	if (admission->input.floats)
		pfree(admission->input.floats);
	admission->input.floats = NULL;
	if (admission->bindings.copies)
		MemoryContextReset(admission->bindings.copies);
}

/* Puts the admission on the shelf, if it is to wait there.  Each document is written only once. */
void
gck_shelf_put(GckAdmission *admission)
{
	GckShelved *shelved = admission->shelved;
	Place places[NUM_DOCUMENTS] = {{0}};
	ListCell *cell;

	if (shelved == NULL || shelved->is_away)
		return;
	for (int i = 0; i < NUM_DOCUMENTS; i++)
	{
		Jsonb *document = own_document(admission, i);
		const Place *known;

		if (document == NULL)
			continue;
		known = find_copy(shelved->places, NUM_DOCUMENTS, document);
		if (known == NULL)
			known = find_copy(places, i, document);
		places[i] = known ? *known : write_document(shelved->shelf, document);
	}
	memcpy(shelved->places, places, sizeof(places));
	free_documents(admission, shelved->copies);
	MemoryContextReset(shelved->copies);
	shelved->is_away = true;

	/* An observer's verdict is stored without its proposal. */
	foreach(cell, admission->verdict.observers)
		free_documents(lfirst(cell), NULL);
}

/* Gives the admission its documents back, if it is on the shelf.  It binds no variable. */
void
gck_shelf_take(GckAdmission *admission)
{
	GckShelved *shelved = admission->shelved;

	if (shelved == NULL || !shelved->is_away)
		return;
	for (int i = 0; i < NUM_DOCUMENTS; i++)
	{
		Place *place = &shelved->places[i];
		const Place *given = &shelved->places[GIVEN];

		if (place->size == 0)
			continue;
		if (i != GIVEN && place->segment == given->segment && place->offset == given->offset)
			place->document = given->document;
		else
			place->document = read_document(shelved->shelf, place, shelved->copies);
		*reference_to(admission, i) = place->document;
	}
	shelved->is_away = false;
}
