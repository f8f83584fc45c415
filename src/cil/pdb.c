#include "cil/pdb.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/map.h"
#include "base/text.h"
#include "cil/metadata.h"

enum {
	CODEVIEW_SIGNATURE = 0x53445352, // "RSDS"
	EMBEDDED_SIGNATURE = 0x4244504d, // "MPDB"
	INFLATED_MAX = 256 << 20,	 // of a PDB and all its sources together
	DEFLATE_RATIO_MAX = 1032,
	DOCUMENT_NAME_MAX = 4096, // bytes, and parts
};

// 0E8A571B-6926-466E-B4AD-8AB04611F5FE
static const uint8_t embedded_source_kind[GUID_SIZE] = {0x1b, 0x57, 0x8a, 0x0e, 0x26, 0x69,
							0x6e, 0x46, 0xb4, 0xad, 0x8a, 0xb0,
							0x46, 0x11, 0xf5, 0xfe};

// 6DA9A61E-F8C7-4874-BE62-68BC5630DF71
static const uint8_t hoisted_scopes_kind[GUID_SIZE] = {0x1e, 0xa6, 0xa9, 0x6d, 0xc7, 0xf8,
						       0x74, 0x48, 0xbe, 0x62, 0x68, 0xbc,
						       0x56, 0x30, 0xdf, 0x71};

struct pdb {
	struct metadata md;
	struct arena arena;
	size_t inflated;
	struct map files, sources; // by Document row
	struct bytemap documents;  // rows by file; filled when a source is first asked for
};

// A size, then a raw deflate stream. Empty if it does not inflate to just that size.
static struct bytes inflate_sized(struct pdb *pdb, struct reader *r)
{
	uint32_t size = reader_u32(r);
	size_t len = reader_left(r);
	z_stream stream = {
		.next_in = reader_take(r, len), .avail_in = (uInt)len, .avail_out = size};
	if (size > INFLATED_MAX - pdb->inflated || size > len * DEFLATE_RATIO_MAX || r->failed ||
	    inflateInit2(&stream, -MAX_WBITS) != Z_OK)
		return (struct bytes){0};
	pdb->inflated += size;
	uint8_t *data = stream.next_out = arena_alloc(&pdb->arena, size + 1, 1);
	bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
	inflateEnd(&stream);
	return (struct bytes){data, whole ? size : 0};
}

static struct error *read_metadata(struct pdb *pdb, struct bytes file)
{
	static const char windows_magic[] = "Microsoft C/C++ MSF";
	if (file.len > strlen(windows_magic) &&
	    memcmp(file.data, windows_magic, strlen(windows_magic)) == 0)
		return error_hint(error_new(ERR_UNSUPPORTED, "it is a Windows PDB"),
				  "build with <DebugType>portable</DebugType>");
	TRY(metadata_open(file, &pdb->md));
	return pdb->md.pdb_id ? NULL : error_new(ERR_MALFORMED, "it has no #Pdb stream");
}

// Hands `pdb` over, or else destroys it.
static struct error *conclude(struct pdb *pdb, struct error *err, struct pdb **ret)
{
	if (err)
		pdb_destroy(pdb);
	else
		*ret = pdb;
	return err;
}

struct error *pdb_open(struct bytes file, struct pdb **ret)
{
	struct pdb *pdb = xcalloc(1, sizeof(*pdb));
	return conclude(pdb, read_metadata(pdb, file), ret);
}

static struct error *open_embedded(struct bytes entry, struct pdb **ret)
{
	struct pdb *pdb = xcalloc(1, sizeof(*pdb));
	struct reader r = reader_of(entry.data, entry.len);
	r.failed = reader_u32(&r) != EMBEDDED_SIGNATURE;
	struct error *err = read_metadata(pdb, inflate_sized(pdb, &r));
	return conclude(pdb, error_wrap(err, "cannot read the embedded PDB"), ret);
}

static struct error *open_file(const char *path, const uint8_t *id, pdb_map_fn *map, void *arg,
			       struct pdb **ret)
{
	struct bytes file = {0};
	if (!map(arg, path, &file) || !file.len)
		return NULL;
	struct pdb *pdb = xcalloc(1, sizeof(*pdb));
	struct error *err = read_metadata(pdb, file);
	if (!err && memcmp(pdb->md.pdb_id, id, PDB_ID_SIZE) != 0)
		err = error_hint(
			error_new(ERR_MISMATCH, "it is of another build than its assembly"),
			"put the PDB of the same build beside the assembly");
	return conclude(pdb, error_wrap(err, "cannot take source lines from %s", path), ret);
}

struct error *pdb_find(const struct cil_image *image, const char *path, pdb_map_fn *map, void *arg,
		       struct pdb **ret)
{
	*ret = NULL;
	struct pe_debug_entry entry;
	if (pe_next_debug_entry(&image->pe, PE_DEBUG_EMBEDDED_PDB, &(size_t){0}, &entry))
		return open_embedded(entry.data, ret);
	struct error *first = NULL;
	// A ReadyToRun image has an entry for its native code too.
	for (size_t cursor = 0;
	     !*ret && pe_next_debug_entry(&image->pe, PE_DEBUG_CODEVIEW, &cursor, &entry);) {
		struct reader r = reader_of(entry.data.data, entry.data.len);
		r.failed = reader_u32(&r) != CODEVIEW_SIGNATURE;
		const uint8_t *guid = reader_take(&r, GUID_SIZE);
		reader_u32(&r); // the age
		const char *written_at = reader_string(&r);
		if (r.failed || text_ends_with(written_at, ".ni.pdb"))
			continue;
		uint8_t id[PDB_ID_SIZE];
		memcpy(id, guid, GUID_SIZE);
		memcpy(id + GUID_SIZE, &entry.stamp, sizeof(entry.stamp));
		const char *dot = path ? strrchr(path_basename(path), '.') : NULL;
		char *beside = dot ? xasprintf("%.*s.pdb", (int)(dot - path), path) : NULL;
		if (beside && !first)
			first = open_file(beside, id, map, arg, ret);
		free(beside);
		if (!*ret && (written_at[0] == '/' || path_is_windows(written_at)))
			error_destroy(open_file(written_at, id, map, arg, ret));
	}
	if (!*ret)
		return first;
	error_destroy(first);
	return NULL;
}

void pdb_destroy(struct pdb *pdb)
{
	if (!pdb)
		return;
	map_deinit(&pdb->files);
	map_deinit(&pdb->sources);
	bytemap_deinit(&pdb->documents);
	arena_deinit(&pdb->arena);
	free(pdb);
}

// A name is a separator and a list of parts, each a blob of its own.
static const struct source_file *document_file(struct pdb *pdb, uint32_t row)
{
	union map_value *known = map_insert(&pdb->files, row, NULL);
	if (known->pointer)
		return known->pointer;
	struct bytes blob = metadata_blob(&pdb->md, COL_DOCUMENT_NAME, row);
	struct reader r = reader_of(blob.data, blob.len);
	char separator = (char)reader_u8(&r);
	struct strbuf name = {0};
	while (reader_left(&r) && MAX(name.len, r.pos) < DOCUMENT_NAME_MAX) {
		struct bytes part = metadata_blob_at(&pdb->md, reader_compressed(&r));
		strbuf_add_bytes(&name, part.data, MIN(part.len, DOCUMENT_NAME_MAX));
		if (separator && reader_left(&r))
			strbuf_add_char(&name, separator);
	}
	struct source_file file = {arena_strdup(&pdb->arena, strbuf_text(&name)),
				   metadata_blob(&pdb->md, COL_DOCUMENT_HASH, row)};
	if (!source_file_can_be_checked(&file))
		file.checksum.len = 0;
	strbuf_deinit(&name);
	return known->pointer = arena_memdup(&pdb->arena, &file, sizeof(file));
}

void pdb_read_lines(struct pdb *pdb, uint32_t row, struct il_lines *out)
{
	out->len = 0;
	struct bytes blob = metadata_blob(&pdb->md, COL_METHOD_DEBUG_POINTS, row);
	struct reader r = reader_of(blob.data, blob.len);
	reader_compressed(&r); // the signature of the locals
	uint32_t document = metadata_cell(&pdb->md, COL_METHOD_DEBUG_DOCUMENT, row);
	if (document == 0)
		document = reader_compressed(&r);
	uint32_t offset = 0, line = 0;
	while (reader_left(&r)) {
		uint32_t step = reader_compressed(&r);
		if (step == 0 && out->len > 0) {
			document = reader_compressed(&r);
			continue;
		}
		offset += step;
		uint32_t line_count = reader_compressed(&r);
		bool hidden = (reader_compressed(&r) | line_count) == 0; // and no columns either
		if (!hidden) {
			line += line ? (uint32_t)reader_compressed_signed(&r)
				     : reader_compressed(&r);
			reader_compressed(&r); // the first column
		}
		if (r.failed || offset < step ||
		    !metadata_has(&pdb->md, TOKEN(TABLE_DOCUMENT, document)))
			break;
		vec_push(out,
			 (struct il_line){offset, hidden ? 0 : line, document_file(pdb, document)});
	}
}

// The custom debug information of that kind, or a reader that has failed.
static struct reader find_custom(struct pdb *pdb, uint32_t parent, const uint8_t *wanted)
{
	for (uint32_t row = 0;
	     (row = metadata_find(&pdb->md, COL_CUSTOM_DEBUG_PARENT, parent, row));) {
		const uint8_t *kind = metadata_guid(&pdb->md, COL_CUSTOM_DEBUG_KIND, row);
		struct bytes blob = metadata_blob(&pdb->md, COL_CUSTOM_DEBUG_VALUE, row);
		if (kind && memcmp(kind, wanted, GUID_SIZE) == 0)
			return reader_of(blob.data, blob.len);
	}
	return (struct reader){.data = wanted, .failed = true};
}

void pdb_read_locals(struct pdb *pdb, uint32_t row, struct il_locals *out)
{
	const struct metadata *md = &pdb->md;
	uint32_t method = TOKEN(TABLE_METHOD, row);
	for (uint32_t scope = 0;
	     (scope = metadata_find(md, COL_LOCAL_SCOPE_METHOD, method, scope));) {
		uint32_t start = metadata_cell(md, COL_LOCAL_SCOPE_START, scope);
		uint32_t end = start + metadata_cell(md, COL_LOCAL_SCOPE_LENGTH, scope);
		struct row_list rows = metadata_list(md, COL_LOCAL_SCOPE_VARIABLES, scope);
		for (uint32_t local;
		     out->len < LOCALS_MAX && (local = metadata_list_next(md, &rows));)
			vec_push(out, (struct il_local){
					      metadata_string(md, COL_LOCAL_VARIABLE_NAME, local),
					      metadata_cell(md, COL_LOCAL_VARIABLE_INDEX, local),
					      {start, end}});
	}
	struct reader r = find_custom(pdb, method, hoisted_scopes_kind);
	while (reader_left(&r)) {
		uint32_t start = reader_u32(&r);
		vec_push(&out->hoisted, (struct il_scope){start, start + reader_u32(&r)});
	}
}

static struct bytes read_source(struct pdb *pdb, uint32_t document)
{
	struct reader r = find_custom(pdb, TOKEN(TABLE_DOCUMENT, document), embedded_source_kind);
	struct reader plain = r;
	if (reader_u32(&plain) != 0) // the size when inflated; 0 if it is not compressed
		return inflate_sized(pdb, &r);
	return (struct bytes){plain.data + plain.pos, reader_left(&plain)};
}

static void index_documents(struct pdb *pdb)
{
	// Backwards, so that of two rows for the same file the first one wins.
	for (uint32_t row = metadata_rows(&pdb->md, TABLE_DOCUMENT); row; row--)
		source_file_entry(&pdb->documents, document_file(pdb, row), NULL)->value.number =
			row;
}

struct bytes pdb_embedded_source(struct pdb *pdb, const struct source_file *file)
{
	if (!pdb->documents.len)
		index_documents(pdb);
	const struct bytemap_entry *document = source_file_entry(&pdb->documents, file, NULL);
	if (!document->value.number)
		return (struct bytes){0};
	union map_value *known = map_insert(&pdb->sources, document->value.number, NULL);
	if (!known->pointer) {
		struct bytes text = read_source(pdb, (uint32_t)document->value.number);
		known->pointer = arena_memdup(&pdb->arena, &text, sizeof(text));
	}
	return *(const struct bytes *)known->pointer;
}
