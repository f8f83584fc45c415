#include "runtime/jitdump/jitdump.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "runtime/jitdump/dump.h"
#include "runtime/launch.h"
#include "target/elf/cpu.h"

// A JIT opens its file as it starts, so it is looked for among the first descriptors only.
enum { EARLY_FILES = 32 };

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
		code_map_add(&dump->code_map, sizeof(*code), load.address, load.code.len,
			     arena_strdup(&dump->code_map.arena, load.name), time);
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
	struct dumped_code *old =
		(struct dumped_code *)code_map_find(&dump->code_map, move.from, 1);
	if (!old || old->base.code.address != move.from)
		return;
	code_map_retire(&dump->code_map, &old->base, time);
	struct dumped_code *code = code_map_add(&dump->code_map, sizeof(*code), move.to,
						old->base.code.size, old->base.name, time);
	if (code)
		*code = (struct dumped_code){code->base, old->code, old->lines, old->unwind,
					     old->loaded_at};
}

static void enter(struct jitdump *dump, const struct jitdump_record *record, uint64_t time)
{
	struct jitdump_lines lines;
	if (record->id == JITDUMP_LOAD && !enter_load(dump, record, time))
		diagnostics_partial(dump->code_map.base.env->diagnostics,
				    "%s has damaged load records, which are left out",
				    dump->file.path);
	else if (record->id == JITDUMP_MOVE)
		enter_move(dump, record, time);
	else if (record->id == JITDUMP_LINES && jitdump_read_lines(record->body, &lines))
		map_insert(&dump->waiting_lines, lines.address, NULL)->number = dump->next;
	else if (record->id == JITDUMP_UNWIND)
		dump->waiting_unwind = dump->next;
	else if (record->id == JITDUMP_CLOSE && dump->was_mapped == ANSWER_NO && !dump->is_watched)
		dump->was_mapped = ANSWER_UNKNOWN;
}

static struct error *read_records(struct jitdump *dump, uint64_t absent_ns)
{
	const struct target *target = dump->code_map.base.env->target;
	if (!dump->next) {
		if (log_file_may_grow(&dump->file, target) && dump->file.size < JITDUMP_HEADER_SIZE)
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
	if (!target_is_running(target) && dump->next != dump->file.size)
		return error_new(ERR_TRUNCATED, "it is cut off in the record at offset %" PRIu64,
				 dump->next);
	return NULL;
}

static struct error *catch_up(struct code_map *code_map, bool thorough)
{
	struct jitdump *dump = (struct jitdump *)code_map;
	uint64_t absent_ns = dump->next ? dump->file.measured_ns : 0;
	uint64_t old_size = dump->file.size;
	log_file_measure(&dump->file, thorough);
	if (!thorough && dump->next && dump->file.size == old_size)
		return NULL;
	struct error *err = read_records(dump, absent_ns);
	if (thorough && !err && dump->next < dump->file.size)
		diagnostics_warn(code_map->base.env->diagnostics,
				 "%s ends inside a record: %s, so its newest code may be missing",
				 dump->file.path,
				 dump->file.has_ended ? "the program ended before it wrote the rest"
						      : "the JIT buffers what it writes");
	return error_wrap(err, "cannot read all of %s", dump->file.path);
}

static struct runtime *create(const struct runtime_env *env, struct log_file file, bool is_mapped)
{
	struct jitdump *dump = xcalloc(1, sizeof(*dump));
	dump->code_map.base = (struct runtime){.ops = &jitdump_ops, .env = env};
	dump->code_map.catch_up = catch_up;
	dump->file = file;
	dump->was_mapped = is_mapped ? ANSWER_YES : ANSWER_NO;
	return &dump->code_map.base;
}

static void jitdump_close(struct runtime *rt)
{
	struct jitdump *dump = (struct jitdump *)rt;
	code_map_deinit(&dump->code_map);
	log_file_close(&dump->file);
	map_deinit(&dump->waiting_lines);
	free(dump);
}

// A file that nothing maps may be left from an earlier process with the same id.
static bool describes_target(struct runtime *rt)
{
	struct jitdump *dump = (struct jitdump *)rt;
	error_destroy(read_records(dump, 0));
	return dump->code_map.entries.len &&
	       code_map_may_be_code(rt->env, (*vec_last(&dump->code_map.entries))->code.address);
}

static bool is_of_launch(struct runtime *rt)
{
	return log_file_is_of_launch(&((struct jitdump *)rt)->file, rt->env->target);
}

// `first` is a folder to look in before the usual ones, or NULL.
static bool is_jitdump_name(const char *path)
{
	return text_ends_with(path, ".dump") && text_starts_with(path_basename(path), "jit-");
}

// Where /proc/PID/NAME leads or, unless `number` is negative, NAME/NUMBER; NULL if nowhere.
static char *read_proc_link(const struct target *target, const char *name, int number)
{
	if (!target_is_running(target))
		return NULL;
	char *link = number < 0 ? xasprintf("/proc/%d/%s", target_pid(target), name)
				: xasprintf("/proc/%d/%s/%d", target_pid(target), name, number);
	char path[PATH_MAX];
	ssize_t len = readlink(link, path, sizeof(path));
	free(link);
	return len > 0 ? xstrndup(path, (size_t)len) : NULL;
}

static struct runtime *open_if(const struct runtime_env *env, const char *path,
			       bool (*is_wanted)(struct runtime *rt))
{
	struct log_file file;
	struct error *err = log_file_open(env->target, path, &file);
	struct runtime *rt = err ? NULL : create(env, file, false);
	error_destroy(err);
	if (!rt || is_wanted(rt))
		return rt;
	jitdump_close(rt);
	return NULL;
}

// `first` is a folder to look in before the usual ones, or NULL.
static struct runtime *open_unmapped(const struct runtime_env *env, const char *first,
				     bool (*is_wanted)(struct runtime *rt))
{
	char *name = xasprintf("jit-%d.dump", target_inner_pid(env->target));
	char *cwd = read_proc_link(env->target, "cwd", -1);
	const char *const folders[] = {first, target_getenv(env->target, "JITDUMPDIR"), cwd,
				       target_getenv(env->target, "PWD"), "/tmp"};
	struct runtime *rt = NULL;
	for (size_t i = 0; !rt && i < ARRAY_LEN(folders); i++) {
		char *path = folders[i] ? xasprintf("%s/%s", folders[i], name) : NULL;
		rt = path ? open_if(env, path, is_wanted) : NULL;
		free(path);
	}
	for (int fd = 0; !rt && fd < EARLY_FILES; fd++) {
		char *path = read_proc_link(env->target, "fd", fd);
		if (path && strcmp(path_basename(path), name) == 0)
			rt = open_if(env, path, is_wanted);
		free(path);
	}
	free(cwd);
	free(name);
	return rt;
}

// A forked child also maps its parent's file, so one under its own id comes first.
static const struct mapping *find_mapping(struct target *target)
{
	char *own_name = xasprintf("jit-%d.dump", target_inner_pid(target));
	const struct mapping *found = NULL;
	size_t count;
	const struct mapping *mappings = target_mappings(target, &count);
	for (size_t i = 0; i < count; i++) {
		if (is_jitdump_name(mappings[i].path) &&
		    (!found || strcmp(path_basename(mappings[i].path), own_name) == 0))
			found = &mappings[i];
	}
	free(own_name);
	return found;
}

static struct error *check_cpu(struct bytes header, struct target *target)
{
	TRY(jitdump_check_cpu(header, "it"));
	return elf_cpu_match(jitdump_machine(header), target, "it");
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
	if (!err && (err = check_cpu(log_file_view(&file, 0, JITDUMP_HEADER_SIZE), env->target)))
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
	elf_cpu_adopt(jitdump_machine(file), env->target);
	*ret = jitdump_has_magic(file) ? create(env, log_file_of(path, file), true) : NULL;
	return NULL;
}

// The process has the code as it is now, and the file as it was first written.
static bool jitdump_read_code(struct runtime *rt, const struct method *method, uint8_t *out)
{
	const struct dumped_code *code = code_map_entry_of(rt, method);
	if (!code->base.code.freed &&
	    target_read(rt->env->target, method->address, out, method->size))
		return true;
	struct bytes kept = log_file_view(&((struct jitdump *)rt)->file, code->code, method->size);
	if (kept.len >= method->size)
		memcpy(out, kept.data, method->size);
	return kept.len >= method->size;
}

// The watch's state is the path of the jitdump that the process has mapped.
static void note_mapping(struct launch_watch *watch, int fd)
{
	char *path = read_proc_link(watch->env->target, "fd", fd);
	if (!watch->state && path && is_jitdump_name(path))
		watch->state = path;
	else
		free(path);
}

static void forget(struct launch_watch *watch)
{
	free(watch->state);
}

static void hand_over(struct launch_watch *watch, struct runtime *rt)
{
	struct jitdump *dump = (struct jitdump *)rt;
	// A parent may go on writing the file that its forked child has inherited.
	dump->file.has_ended = watch->has_ended && !watch->forked;
	dump->is_watched = watch->sees_mappings;
	if (watch->state || dump->was_mapped == ANSWER_YES)
		dump->was_mapped = ANSWER_YES;
	else if (watch->sees_mappings)
		dump->was_mapped = ANSWER_NO;
	else if (watch->has_ended)
		dump->was_mapped = ANSWER_UNKNOWN;
}

// A program that is ending may have unmapped the file, and its code too. A runtime that was told to
// log into the launch's folder uses that file itself, if it can be read.
static struct runtime *revive(struct launch_watch *watch, const struct runtime_env *env)
{
	const char *mapped = watch->state;
	struct runtime *rt = mapped && !text_starts_with(mapped, watch->folder)
				     ? open_if(env, mapped, is_of_launch)
				     : NULL;
	if (!rt)
		rt = open_unmapped(env, code_map_find_author(env) ? watch->folder : NULL,
				   is_of_launch);
	if (rt)
		hand_over(watch, rt);
	return rt;
}

static const struct runtime_launch_ops launch_ops = {
	.mapping = note_mapping, .hand_over = hand_over, .revive = revive, .forget = forget};
static const struct runtime_artifact_ops artifact_ops = {jitdump_collect};

const struct runtime_ops jitdump_ops = {
	.name = "jitdump",
	.title = "jitdump",
	.open = jitdump_open,
	.close = jitdump_close,
	.each_method = code_map_each_method,
	.method_at = code_map_method_at,
	.name_method = code_map_name_method,
	.open_file = jitdump_open_file,
	.read_code = jitdump_read_code,
	.describe = jitdump_describe,
	.stack = &jitdump_stack_ops,
	.launch = &launch_ops,
	.artifacts = &artifact_ops,
};
