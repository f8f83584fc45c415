// Opens a snapshot, which may come from anyone, and loads its tables in turn.
#include "snapshot/loader.h"

#include "base/file.h"
#include "profile/call_sites.h"
#include "snapshot/contents.h"
#include "snapshot/snapshot.h"

enum {
	HEADER_SIZE = 100,
	SQL_LENGTH_MAX = 100000,
	// A bound on SQLite's work for each byte of the file. An honest one needs under two.
	STEPS_PER_BYTE = 50,
	STEPS_PER_CHECK = 10000,
};

// Offsets in the header.
enum { PAGE_SIZE_AT = 16, WRITE_VERSION_AT = 18, PAGES_AT = 28, FORMAT_AT = 60, ID_AT = 68 };

void *loader_find(struct loader *loader, enum table_id table, uint64_t id)
{
	const union map_value *found = map_find(&loader->rows[table], id);
	if (!found && id)
		loader->dangling = arena_printf(&loader->saved->base.arena,
						"it refers to a row of %s that is not there",
						snapshot_tables[table].name);
	return found ? found->pointer : NULL;
}

const char *loader_copy(struct loader *loader, const char *text)
{
	return arena_strdup(&loader->saved->base.arena, text);
}

bool span_extend(struct span *span, size_t len)
{
	if (!span->count)
		span->first = (uint32_t)len;
	return (size_t)span->first + span->count++ == len;
}

const char *load_snapshot(struct loader *loader, const void *data)
{
	const struct db_snapshot *row = data;
	struct saved_program *saved = loader->saved;
	saved->base.info.pid = (pid_t)row->pid;
	saved->base.info.command = loader_copy(loader, row->command);
	saved->base.withheld.is_done = row->without_data;
	// Format 1 does not name its CPU, as there was only one.
	saved->base.info.os = row->os ? loader_copy(loader, row->os) : "linux";
	saved->base.info.arch = arch_named(row->arch ? row->arch : "x86-64");
	if (!saved->base.info.arch)
		return "it is for a CPU that this jitglass does not know";
	// Format 1 has no brief command. That of an assembly is only its path.
	char *brief = row->brief_command ? xstrdup(row->brief_command)
		      : strcmp(row->command, row->origin) == 0
			      ? xstrdup(row->command)
			      : command_abridge(row->command, &saved->base.texts);
	saved->brief_command = loader_copy(loader, brief);
	free(brief);
	return NULL;
}

const char *load_literals(struct loader *loader, const void *data)
{
	const struct db_literals *row = data;
	bytemap_intern(&loader->saved->literals, row->text);
	return NULL;
}

const char *load_known_data(struct loader *loader, const void *data)
{
	const struct db_known_data *row = data;
	struct saved_datum datum = {schema_value(WORDS_DATUM, row->kind, DATUM_UNKNOWN),
				    row->bytes};
	if (row->bytes.len)
		datum.bytes.data =
			arena_memdup(&loader->saved->base.arena, row->bytes.data, row->bytes.len);
	vec_push(&loader->saved->known_data, datum);
	return NULL;
}

// A message is passed on to files that may hold no data.
static char *copy_message(struct loader *loader, const char *message)
{
	struct saved_program *saved = loader->saved;
	char *brief =
		message_with_brief_command(message, saved->base.info.command, saved->brief_command);
	char *copy = arena_strdup(&saved->base.arena, brief);
	free(brief);
	return copy;
}

const char *load_runtimes(struct loader *loader, const void *data)
{
	const struct db_runtimes *row = data;
	struct program *program = &loader->saved->base;
	struct program_runtime *runtime = arena_new(&program->arena, struct program_runtime);
	*runtime = (struct program_runtime){runtime_named(row->name),
					    loader_copy(loader, row->version)};
	if (!runtime->ops) { // one that only a later version knows
		struct runtime_ops *ops = arena_new(&program->arena, struct runtime_ops);
		ops->name = ops->title = loader_copy(loader, row->name);
		runtime->ops = ops;
	}
	vec_push(&program->info.runtimes, runtime);
	map_insert(&loader->rows[DB_RUNTIMES], row->id, NULL)->pointer = runtime;
	return NULL;
}

const char *load_gaps(struct loader *loader, const void *data)
{
	const struct db_gaps *row = data;
	struct arena *arena = &loader->saved->base.arena;
	struct error *gap = arena_new(arena, struct error);
	*gap = (struct error){schema_value(WORDS_ERROR, row->code, ERR_UNAVAILABLE),
			      copy_message(loader, row->message), arena_strdup(arena, row->hint)};
	map_insert(&loader->rows[DB_GAPS], row->id, NULL)->pointer = gap;
	enum part part = schema_value(WORDS_PART, row->part, PART_CODE);
	if (!loader->saved->gaps[part])
		loader->saved->gaps[part] = gap;
	return NULL;
}

const char *load_warnings(struct loader *loader, const void *data)
{
	const struct db_warnings *row = data;
	vec_push(&loader->saved->warnings,
		 (struct saved_warning){schema_value(WORDS_PART, row->part, PART_CODE),
					copy_message(loader, row->message), row->partial});
	return NULL;
}

const char *load_modules(struct loader *loader, const void *data)
{
	const struct db_modules *row = data;
	map_insert(&loader->rows[DB_MODULES], row->id, NULL)->text =
		bytemap_intern(&loader->saved->base.texts, row->name);
	return NULL;
}

#define AS_LOADER(NAME, name, key) load_##name,
static row_load_fn *const row_loaders[DB_TABLE_COUNT] = {SNAPSHOT_TABLES(AS_LOADER)};

struct table_load {
	struct loader *loader;
	enum table_id table;
	struct sql_sums found;
};

static const char *load_row(void *arg, const void *row)
{
	struct table_load *load = arg;
	sql_sums_add(&load->found, &snapshot_tables[load->table], row);
	const char *fault = row_loaders[load->table](load->loader, row);
	return load->loader->dangling ? load->loader->dangling : fault;
}

static int by_address(const void *left, const void *right)
{
	const struct program_method *a = *(struct program_method *const *)left;
	const struct program_method *b = *(struct program_method *const *)right;
	return a->code.address != b->code.address ? COMPARE(a->code.address, b->code.address)
						  : COMPARE(a->id, b->id);
}

static uint32_t header_word(struct bytes file, size_t offset)
{
	uint32_t word;
	memcpy(&word, file.data + offset, sizeof(word));
	return be32toh(word);
}

// Reads the header itself (sqlite.org/fileformat.html), so that SQLite sees only snapshots.
static struct error *check_header(struct bytes file, const char *title)
{
	static const char magic[] = "SQLite format 3";
	if (file.len < HEADER_SIZE || memcmp(file.data, magic, sizeof(magic)) != 0)
		return error_new(ERR_MALFORMED, "%s is damaged: it has no whole SQLite header",
				 title);
	if (header_word(file, ID_AT) != SNAPSHOT_APPLICATION_ID)
		return error_new(ERR_UNSUPPORTED, "%s is an SQLite database, but not a snapshot",
				 title);
	uint32_t format = header_word(file, FORMAT_AT);
	if (format > SNAPSHOT_FORMAT)
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "%s is a snapshot of format %u, which is newer than "
					    "this jitglass's %d",
					    title, format, SNAPSHOT_FORMAT),
				  "Upgrade jitglass.");
	if (format == 0)
		return error_new(ERR_MALFORMED, "%s is damaged: it has no format number", title);
	uint64_t size =
		(uint64_t)(header_word(file, PAGE_SIZE_AT) >> 16) * header_word(file, PAGES_AT);
	if (size > file.len)
		return error_hint(error_new(ERR_TRUNCATED, "%s is cut off: it has %zu of %zu bytes",
					    title, file.len, (size_t)size),
				  "Copy it again.");
	if (file.data[WRITE_VERSION_AT] == 2)
		return error_hint(error_new(ERR_UNSUPPORTED, "%s was left in WAL mode", title),
				  "Run `PRAGMA journal_mode = DELETE` on it.");
	return NULL;
}

static int count_steps(void *checks_left)
{
	return (*(size_t *)checks_left)-- == 0;
}

// The measures of sqlite.org/security.html, for a database that is only read.
static int open_defensively(struct bytes file, size_t *checks_left, sqlite3 **db)
{
	static const int settings[][2] = {
		{SQLITE_DBCONFIG_DEFENSIVE, 1},	  {SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0},
		{SQLITE_DBCONFIG_ENABLE_VIEW, 0}, {SQLITE_DBCONFIG_ENABLE_TRIGGER, 0},
		{SQLITE_DBCONFIG_ENABLE_FKEY, 0},
	};
	int result =
		sqlite3_open_v2(":memory:", db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
	for (size_t i = 0; i < ARRAY_LEN(settings) && !result; i++)
		result = sqlite3_db_config(*db, settings[i][0], settings[i][1], NULL);
	if (result)
		return result;
	sqlite3_drop_modules(*db, NULL);
	sqlite3_limit(*db, SQLITE_LIMIT_LENGTH, (int)MIN(file.len + SQL_LENGTH_MAX, INT32_MAX));
	sqlite3_limit(*db, SQLITE_LIMIT_SQL_LENGTH, SQL_LENGTH_MAX);
	sqlite3_progress_handler(*db, STEPS_PER_CHECK, count_steps, checks_left);
	result = sqlite3_deserialize(*db, "main", (uint8_t *)file.data, (sqlite3_int64)file.len,
				     (sqlite3_int64)file.len, SQLITE_DESERIALIZE_READONLY);
	return result ? result
		      : sqlite3_exec(*db, "PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY",
				     NULL, NULL, NULL);
}

// sqlite3_exec() callbacks, which give a message and stop at the first bad row.

// The one column is the message.
static int refuse_row(void *message, int count, char **values, char **names)
{
	(void)count, (void)names;
	strbuf_printf(message, "%.120s", values[0] ? values[0] : "its schema has a gap");
	return 1;
}

static int refuse_computed_column(void *message, int count, char **values, char **names)
{
	enum { NAME = 1, HIDDEN = 6 };
	(void)names;
	if (count > HIDDEN && values[HIDDEN] && strcmp(values[HIDDEN], "0") != 0)
		strbuf_printf(message, "its column %.80s is computed", values[NAME]);
	return ((struct strbuf *)message)->len > 0;
}

// Consumes `sql`.
static struct error *check_rows(sqlite3 *db, char *sql, sqlite3_callback refuse)
{
	struct strbuf message = {0};
	int result = sqlite3_exec(db, sql, refuse, &message, NULL);
	struct error *err = message.len ? error_new(ERR_MALFORMED, "%s", message.data)
			    : result	? sql_failure(db)
					: NULL;
	strbuf_deinit(&message);
	free(sql);
	return err;
}

// Reading a table must run nothing that the file supplies. A user's own tables, indexes and views
// do no harm.
static struct error *check_table(sqlite3 *db, const struct sql_table *table)
{
	TRY(check_rows(
		db,
		xasprintf("SELECT iif(type = 'trigger', 'it has a trigger, ' || name, "
			  "name || ' is a ' || type || ', and no table') FROM sqlite_master "
			  "WHERE type = 'trigger' OR (lower(name) = '%s' AND type != 'table')",
			  table->name),
		refuse_row));
	return check_rows(db, xasprintf("PRAGMA table_xinfo(%s)", table->name),
			  refuse_computed_column);
}

static struct error *read_contents(sqlite3 *db, uint32_t format, size_t *budget,
				   struct contents *out)
{
	if (format > 1) {
		TRY(check_table(db, &contents_table));
		return contents_read(db, budget, out);
	}
	contents_of_format_1(out);
	// One changed bit must not switch the checksums off.
	return check_rows(db,
			  xasprintf("SELECT 'it claims format 1, which has no checksums' "
				    "FROM sqlite_master WHERE name = '%s'",
				    contents_table.name),
			  refuse_row);
}

static struct error *load_table(sqlite3 *db, const struct contents *contents, size_t *budget,
				struct table_load *load)
{
	const struct sql_table *table = &snapshot_tables[load->table];
	if (!contents->columns[load->table])
		return NULL;
	TRY(check_table(db, table));
	TRY(sql_table_each_row(db, table, contents->columns[load->table], budget, load_row, load));
	if (load->table == DB_SNAPSHOT && !load->found.rows)
		return error_new(ERR_MALFORMED, "table snapshot is empty");
	return contents_check(contents, load->table, &load->found);
}

static struct error *load_tables(sqlite3 *db, struct bytes file, enum checksum_use checksums,
				 struct saved_program *saved)
{
	struct loader loader = {.saved = saved};
	struct contents contents = {0};
	size_t budget = file.len;
	struct error *err = read_contents(db, header_word(file, FORMAT_AT), &budget, &contents);
	saved->base.info.lacks_constants = !contents.columns[DB_CONSTANTS];
	contents.has_sums &= checksums == CHECKSUMS_CHECKED;
	for (enum table_id i = 0; i < DB_TABLE_COUNT && !err; i++)
		err = load_table(db, &contents, &budget,
				 &(struct table_load){.loader = &loader, .table = i});
	vec_sort(&saved->present, by_address);
	for (size_t i = 0; i < DB_TABLE_COUNT; i++)
		map_deinit(&loader.rows[i]);
	vec_deinit(&loader.sample_frames);
	return err;
}

struct error *snapshot_open_bytes(struct bytes file, const char *title, enum checksum_use checksums,
				  struct diagnostics *diagnostics, struct program **ret)
{
	TRY(check_header(file, title));
	struct saved_program *saved = xcalloc(1, sizeof(*saved));
	saved->base.source = &saved_source;
	saved->base.info.arch = arch_host();
	saved->base.info.title = arena_strdup(&saved->base.arena, title);
	saved->base.info.diagnostics = diagnostics;
	saved->base.info.is_saved = saved->base.info.lacks_metadata = true;

	sqlite3 *db = NULL;
	size_t checks_left = 1 + file.len * STEPS_PER_BYTE / STEPS_PER_CHECK;
	struct error *err = open_defensively(file, &checks_left, &db)
				    ? sql_failure(db)
				    : load_tables(db, file, checksums, saved);
	sqlite3_close(db);
	if (err) {
		program_destroy(&saved->base);
		return error_hint(error_wrap(err, "%s is damaged", title),
				  "Copy it again, or take a new snapshot.");
	}
	call_sites_name_all(&saved->base);
	saved_repeat_warnings(saved, PART_TARGET);
	*ret = &saved->base;
	return NULL;
}

struct error *snapshot_open(const char *path, struct diagnostics *diagnostics, struct program **ret)
{
	struct bytes file;
	TRY(file_map(path, &file));
	struct error *err = snapshot_open_bytes(file, path, CHECKSUMS_CHECKED, diagnostics, ret);
	file_unmap(&file);
	return err;
}
