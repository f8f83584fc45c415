#include "runtime/jitdump/jitdump.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/text.h"
#include "runtime/jitdump/dump.h"
#include "runtime/launch.h"

enum jitdump_step jitdump_record_at(struct jitdump *dump, uint64_t offset,
				    struct jitdump_record *ret)
{
	enum jitdump_step step =
		jitdump_read_record(log_file_view(&dump->file, offset, JITDUMP_PREFIX_SIZE), ret);
	if (ret->size > JITDUMP_RECORD_MAX)
		return JITDUMP_BAD_SIZE;
	if (step != JITDUMP_CUT_OFF || offset + ret->size > dump->file.size)
		return step;
	return jitdump_read_record(log_file_view(&dump->file, offset, ret->size), ret);
}

// A function's first row is at its start, or soon after.
static void vote_on_bias(struct jitdump *dump, const struct dumped_code *code)
{
	struct jitdump_record record;
	struct jitdump_lines lines;
	struct jitdump_row row;
	if (jitdump_record_at(dump, code->lines, &record) != JITDUMP_WHOLE ||
	    !jitdump_read_lines(record.body, &lines) || !jitdump_next_row(&lines, &row))
		return;
	int64_t offset = (int64_t)(row.address - code->loaded_at);
	int64_t size = code->base.code.size;
	if (offset < JITDUMP_ROW_BIAS)
		dump->bias_votes--;
	else if (offset == JITDUMP_ROW_BIAS || (offset >= size && offset < size + JITDUMP_ROW_BIAS))
		dump->bias_votes++;
}

// Times that are not ours to compare give way to the last moment when the record was not there.
static uint64_t time_of(const struct jitdump *dump, const struct jitdump_record *record,
			uint64_t absent_ns)
{
	bool is_monotonic = !(dump->header.flags & JITDUMP_FLAG_CPU_COUNTER) &&
			    (!dump->file.measured_ns || record->time <= dump->file.measured_ns);
	return is_monotonic ? record->time : absent_ns;
}

// False for a record that is damaged.
static bool enter_load(struct jitdump *dump, const struct jitdump_record *record, uint64_t time)
{
	struct jitdump_load load;
	uint64_t unwind = dump->waiting_unwind;
	dump->waiting_unwind = 0;
	if (!jitdump_read_load(record->body, &load))
		return false;
	struct dumped_code *code =
		ledger_add(&dump->ledger, sizeof(*code), load.address, load.code.len,
			   arena_strdup(&dump->ledger.arena, load.name), time);
	const union map_value *lines = map_find(&dump->waiting_lines, load.address);
	if (code) {
		code->loaded_at = load.address;
		code->code = dump->next + JITDUMP_PREFIX_SIZE +
			     (size_t)(load.code.data - record->body.data);
		code->lines = lines ? lines->number : 0;
		code->unwind = unwind;
		if (lines)
			vote_on_bias(dump, code);
	}
	map_remove(&dump->waiting_lines, load.address);
	return true;
}

static void enter_move(struct jitdump *dump, const struct jitdump_record *record, uint64_t time)
{
	struct jitdump_move move;
	if (!jitdump_read_move(record->body, &move))
		return;
	struct dumped_code *old = (struct dumped_code *)ledger_find(&dump->ledger, move.from, 1);
	if (!old || old->base.code.address != move.from)
		return;
	ledger_retire(&dump->ledger, &old->base, time);
	struct dumped_code *code = ledger_add(&dump->ledger, sizeof(*code), move.to,
					      old->base.code.size, old->base.name, time);
	if (code)
		*code = (struct dumped_code){code->base, old->code, old->lines, old->unwind,
					     old->loaded_at};
}

static void enter(struct jitdump *dump, const struct jitdump_record *record, uint64_t time)
{
	struct jitdump_lines lines;
	if (record->id == JITDUMP_LOAD && !enter_load(dump, record, time))
		notices_partial(dump->ledger.base.env->notices,
				"%s has damaged load records, which are left out", dump->file.path);
	else if (record->id == JITDUMP_MOVE)
		enter_move(dump, record, time);
	else if (record->id == JITDUMP_LINES && jitdump_read_lines(record->body, &lines))
		map_insert(&dump->waiting_lines, lines.address, NULL)->number = dump->next;
	else if (record->id == JITDUMP_UNWIND)
		dump->waiting_unwind = dump->next;
	else if (record->id == JITDUMP_CLOSE)
		dump->is_closed = true;
}

static struct error *read_records(struct jitdump *dump, uint64_t absent_ns)
{
	bool is_growing = target_kind(dump->ledger.base.env->target) == TARGET_PROCESS;
	if (!dump->next) {
		if (is_growing && dump->file.size < JITDUMP_HEADER_SIZE)
			return NULL;
		TRY(jitdump_read_header(log_file_view(&dump->file, 0, JITDUMP_HEADER_SIZE),
					&dump->header));
		dump->next = dump->header.size;
	}
	struct jitdump_record record;
	enum jitdump_step step;
	while ((step = jitdump_record_at(dump, dump->next, &record)) == JITDUMP_WHOLE) {
		enter(dump, &record, time_of(dump, &record, absent_ns));
		dump->next += record.size;
	}
	if (step == JITDUMP_BAD_SIZE)
		return error_new(ERR_MALFORMED,
				 "the record at offset %" PRIu64 " gives its size as %u",
				 dump->next, record.size);
	if (!is_growing && dump->next != dump->file.size)
		return error_new(ERR_TRUNCATED, "it is cut off in the record at offset %" PRIu64,
				 dump->next);
	return NULL;
}

static struct error *catch_up(struct ledger *ledger, bool thorough)
{
	struct jitdump *dump = (struct jitdump *)ledger;
	uint64_t absent_ns = dump->next ? dump->file.measured_ns : 0;
	uint64_t old_size = dump->file.size;
	log_file_measure(&dump->file, thorough);
	if (!thorough && dump->next && dump->file.size == old_size)
		return NULL;
	struct error *err = read_records(dump, absent_ns);
	if (thorough && !err && dump->next < dump->file.size)
		notices_warn(ledger->base.env->notices,
			     "%s ends inside a record: the JIT buffers what it writes, so its "
			     "newest code may be missing",
			     dump->file.path);
	return error_wrap(err, "cannot read all of %s", dump->file.path);
}

static struct runtime *create(const struct runtime_env *env, struct log_file file, bool is_mapped)
{
	struct jitdump *dump = xcalloc(1, sizeof(*dump));
	dump->ledger.base = (struct runtime){.ops = &jitdump_ops, .env = env};
	dump->ledger.catch_up = catch_up;
	dump->file = file;
	dump->is_mapped = is_mapped;
	return &dump->ledger.base;
}

static void jitdump_close(struct runtime *rt)
{
	struct jitdump *dump = (struct jitdump *)rt;
	ledger_deinit(&dump->ledger);
	log_file_close(&dump->file);
	map_deinit(&dump->waiting_lines);
	free(dump);
}

// A file that nothing maps may be left from an earlier process with the same id.
static bool describes_target(struct runtime *rt)
{
	struct jitdump *dump = (struct jitdump *)rt;
	error_destroy(catch_up(&dump->ledger, true));
	return dump->ledger.entries.len &&
	       ledger_may_be_code(rt->env, (*vec_last(&dump->ledger.entries))->code.address);
}

static bool is_of_launch(struct runtime *rt)
{
	return log_file_is_of_launch(&((struct jitdump *)rt)->file, rt->env->target);
}

// `first` is a folder to look in before the usual ones, or NULL.
static struct runtime *open_unmapped(const struct runtime_env *env, const char *first,
				     bool (*is_wanted)(struct runtime *rt))
{
	const char *const folders[] = {first, target_getenv(env->target, "JITDUMPDIR"),
				       target_getenv(env->target, "PWD"), "/tmp"};
	for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
		if (!folders[i])
			continue;
		char *path = xasprintf("%s/jit-%d.dump", folders[i], target_inner_pid(env->target));
		struct log_file file;
		struct error *err = log_file_open(env->target, path, &file);
		struct runtime *rt = err ? NULL : create(env, file, false);
		error_destroy(err);
		free(path);
		if (rt && is_wanted(rt))
			return rt;
		if (rt)
			jitdump_close(rt);
	}
	return NULL;
}

// A forked child also maps its parent's file, so one under its own id comes first.
static const struct mapping *find_mapping(struct target *target)
{
	char *own_name = xasprintf("jit-%d.dump", target_inner_pid(target));
	const struct mapping *found = NULL;
	size_t count;
	const struct mapping *mappings = target_mappings(target, &count);
	for (size_t i = 0; i < count; i++) {
		if (!text_ends_with(mappings[i].path, ".dump"))
			continue;
		const char *name = path_basename(mappings[i].path);
		if (found ? strcmp(name, own_name) == 0 : text_starts_with(name, "jit-"))
			found = &mappings[i];
	}
	free(own_name);
	return found;
}

static struct error *jitdump_open(const struct runtime_env *env, struct runtime **ret)
{
	const struct mapping *mapping = find_mapping(env->target);
	if (!mapping) {
		*ret = open_unmapped(env, NULL, describes_target);
		return NULL;
	}
	struct log_file file;
	struct error *err = mapping->deleted
				    ? error_new(ERR_NOT_FOUND, "%s was deleted", mapping->path)
				    : log_file_open(env->target, mapping->path, &file);
	if (!err && (err = jitdump_check_cpu(log_file_view(&file, 0, JITDUMP_HEADER_SIZE), "it")))
		log_file_close(&file);
	if (err)
		return error_wrap(err, "cannot read the jitdump of %s", target_title(env->target));
	*ret = create(env, file, mapping->prot & PROT_EXEC);
	return NULL;
}

static struct error *jitdump_open_file(const struct runtime_env *env, const char *path,
				       struct bytes file, struct runtime **ret)
{
	TRY(jitdump_check_cpu(file, path));
	*ret = jitdump_has_magic(file) ? create(env, log_file_of(path, file), true) : NULL;
	return NULL;
}

// The process has the code as it is now, and the file as it was first written.
static bool jitdump_read_code(struct runtime *rt, const struct method *method, uint8_t *out)
{
	const struct dumped_code *code = ledger_entry_of(rt, method);
	if (!code->base.code.freed &&
	    target_read(rt->env->target, method->address, out, method->size))
		return true;
	struct bytes kept = log_file_view(&((struct jitdump *)rt)->file, code->code, method->size);
	if (kept.len >= method->size)
		memcpy(out, kept.data, method->size);
	return kept.len >= method->size;
}

// Node.js 20 writes stray bytes for the names of some scripts.
static bool is_path(const char *text)
{
	uint32_t character = 0;
	for (size_t left = strlen(text), len; left; left -= len, text += len)
		if ((len = utf8_decode(text, left, &character)) == 0 || character < ' ')
			return false;
	return character != 0;
}

static int compare_positions(const void *left, const void *right)
{
	const struct code_position *a = left;
	const struct code_position *b = right;
	return COMPARE(a->offset, b->offset);
}

static void jitdump_read_positions(struct runtime *rt, const struct method *method, bool with_lines,
				   struct code_positions *out)
{
	struct jitdump *dump = (struct jitdump *)rt;
	const struct dumped_code *code = ledger_entry_of(rt, method);
	// Rows that were written after their load are still waiting.
	const union map_value *late = map_find(&dump->waiting_lines, code->loaded_at);
	uint64_t offset = code->lines || !late ? code->lines : late->number;
	struct jitdump_record record;
	struct jitdump_lines lines;
	if (!with_lines || !offset || jitdump_record_at(dump, offset, &record) != JITDUMP_WHOLE ||
	    !jitdump_read_lines(record.body, &lines))
		return;
	const char *source = NULL;
	struct code_position position = {.il_offset = IL_UNMAPPED};
	for (struct jitdump_row row; jitdump_next_row(&lines, &row);) {
		int64_t at = (int64_t)(row.address - jitdump_bias(dump) - code->loaded_at);
		// Erlang starts with the row that was in force before the function.
		if (at >= method->size || !row.line || (at < 0 && out->len))
			continue;
		if (row.file != source && (!source || strcmp(row.file, source) != 0))
			position.file =
				is_path(row.file) ? arena_strdup(&out->texts, row.file) : NULL;
		source = row.file;
		position.offset = (uint32_t)MAX(at, 0);
		position.line = row.line;
		if (out->len && vec_last(out)->offset == position.offset)
			out->len--;
		vec_push(out, position);
	}
	if (lines.rows.failed)
		out->len = 0;
	vec_sort(out, compare_positions);
}

// A program that is ending may have unmapped the file, and its code too.
static void hand_over(struct launch_watch *watch, struct runtime *rt)
{
	(void)watch;
	((struct jitdump *)rt)->is_closed = true;
}

static bool has_unreadable_runtime(const struct runtime_env *env)
{
	struct error *err = NULL;
	for (const struct runtime_ops *const *ops = runtime_list; *ops != &jitdump_ops && !err;
	     ops++) {
		struct runtime *rt = NULL;
		err = (*ops)->open(env, &rt);
		if (!err && rt)
			(*ops)->close(rt);
	}
	bool found = err;
	error_destroy(err);
	return found;
}

// A runtime that was told to log into the launch's folder uses that file itself, if it can be read.
static struct runtime *revive(struct launch_watch *watch, const struct runtime_env *env)
{
	const char *folder = has_unreadable_runtime(env) ? watch->folder : NULL;
	struct runtime *rt = open_unmapped(env, folder, is_of_launch);
	if (rt)
		hand_over(watch, rt);
	return rt;
}

static const struct runtime_launch_ops launch_ops = {.hand_over = hand_over, .revive = revive};
static const struct runtime_artifact_ops artifact_ops = {jitdump_collect};

const struct runtime_ops jitdump_ops = {
	.name = "jitdump",
	.title = "jitdump",
	.open = jitdump_open,
	.close = jitdump_close,
	.each_method = ledger_each_method,
	.method_at = ledger_method_at,
	.name_method = ledger_name_method,
	.open_file = jitdump_open_file,
	.read_code = jitdump_read_code,
	.read_positions = jitdump_read_positions,
	.stack = &jitdump_stack_ops,
	.launch = &launch_ops,
	.artifacts = &artifact_ops,
};
