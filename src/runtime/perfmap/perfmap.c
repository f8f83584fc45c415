#include "runtime/perfmap/perfmap.h"

#include <inttypes.h>

#include "base/file_uses.h"
#include "base/text.h"
#include "runtime/artifacts.h"
#include "runtime/code_map.h"
#include "runtime/launch.h"
#include "runtime/log_file.h"
#include "runtime/perfmap/advice.h"
#include "runtime/perfmap/line.h"

enum { LINE_SIZE_MAX = 1 << 20, PROBE_SIZE = 16 * 1024 };

struct perfmap {
	struct code_map code_map;
	struct log_file file;
	uint64_t next;	      // the offset of the first unread line
	uint64_t examined;    // the file's size when it was last read
	bool is_in_long_line; // whose rest is skipped
	bool lacks_newline;   // the last line was taken without one
	size_t line_count, bad_line_count, first_bad_line;
};

struct mapped_code {
	struct code_map_entry base;
	bool is_skipped_by_perf;
};

// Splits off the first whole line.
static bool next_line(struct bytes *text, struct bytes *ret)
{
	const uint8_t *end = text->len ? memchr(text->data, '\n', text->len) : NULL;
	if (!end)
		return false;
	*ret = (struct bytes){text->data, (size_t)(end - text->data)};
	*text = (struct bytes){end + 1, text->len - ret->len - 1};
	return true;
}

static void count_bad_line(struct perfmap *map)
{
	if (!map->bad_line_count++)
		map->first_bad_line = map->line_count;
}

static void enter(struct perfmap *map, struct bytes text, uint64_t born_ns)
{
	struct perfmap_line line;
	map->line_count++;
	if (!perfmap_read_line(text, &line)) {
		if (text.len)
			count_bad_line(map);
		return;
	}
	const char *name = arena_memdup(&map->code_map.arena, line.name.data, line.name.len);
	const struct code_map_entry *known = code_map_find(&map->code_map, line.address, 1);
	if (known && known->code.address == line.address && known->code.size == line.size &&
	    strcmp(known->name, name) == 0)
		return;
	struct mapped_code *code =
		code_map_add(&map->code_map, sizeof(*code), line.address, line.size, name, born_ns);
	if (code)
		code->is_skipped_by_perf = line.is_too_short;
}

// A line without its newline is left over.
static void read_lines(struct perfmap *map, uint64_t born_ns)
{
	for (uint64_t start = UINT64_MAX; start != map->next;) {
		start = map->next;
		struct bytes text = log_file_view(&map->file, start, LINE_SIZE_MAX);
		for (struct bytes line; next_line(&text, &line); map->next += line.len + 1) {
			if (!map->is_in_long_line)
				enter(map, line, born_ns);
			map->is_in_long_line = false;
		}
		if (text.len < LINE_SIZE_MAX)
			continue;
		if (!map->is_in_long_line) {
			map->line_count++;
			count_bad_line(map);
		}
		map->is_in_long_line = true;
		map->next += text.len;
	}
}

// While the file may grow, the rest of that line may yet come.
static void settle_last_line(struct perfmap *map, uint64_t born_ns, bool thorough)
{
	const struct runtime_env *env = map->code_map.base.env;
	if (map->next >= map->file.size || map->is_in_long_line)
		return;
	if (!log_file_may_grow(&map->file, env->target)) {
		enter(map, log_file_view(&map->file, map->next, LINE_SIZE_MAX), born_ns);
		map->next = map->file.size;
		map->lacks_newline = true;
	} else if (thorough) {
		diagnostics_warn(
			env->diagnostics,
			"the last line of %s is left out: it has no newline yet, so its name "
			"may be incomplete",
			map->file.path);
	}
}

static struct error *catch_up(struct code_map *code_map, bool thorough)
{
	struct perfmap *map = (struct perfmap *)code_map;
	// A line has no time: it was written after the file was last measured.
	uint64_t born_ns = map->examined ? map->file.measured_ns : 0;
	log_file_measure(&map->file, thorough);
	if (map->file.size < map->next) // it is being written anew, as Java does
		map->next = map->line_count = map->bad_line_count = 0;
	if (map->file.size != map->examined)
		read_lines(map, born_ns);
	settle_last_line(map, born_ns, thorough);
	map->examined = map->file.size;
	if (!thorough || !map->bad_line_count)
		return NULL;
	return error_new(
		ERR_MALFORMED,
		"%s has %zu line%s not of the form `START SIZE name`; the first is line %zu",
		map->file.path, map->bad_line_count, text_plural(map->bad_line_count),
		map->first_bad_line);
}

static struct runtime *create(const struct runtime_env *env, struct log_file file)
{
	struct perfmap *map = xcalloc(1, sizeof(*map));
	map->code_map.base = (struct runtime){.ops = &perfmap_ops, .env = env};
	map->code_map.catch_up = catch_up;
	map->code_map.hides_unmapped = true;
	map->file = file;
	return &map->code_map.base;
}

static void perfmap_close(struct runtime *rt)
{
	struct perfmap *map = (struct perfmap *)rt;
	code_map_deinit(&map->code_map);
	log_file_close(&map->file);
	free(map);
}

struct probe {
	size_t lines, lines_in_code;
};

static void probe_at(const struct runtime_env *env, struct log_file *file, uint64_t offset,
		     struct probe *probe)
{
	struct bytes text = log_file_view(file, offset, PROBE_SIZE);
	text.len = MIN(text.len, PROBE_SIZE);
	struct perfmap_line line;
	for (struct bytes raw; next_line(&text, &raw);) {
		if (!perfmap_read_line(raw, &line))
			continue;
		probe->lines++;
		probe->lines_in_code += code_map_may_be_code(env, line.address);
	}
}

// Files outlive their processes, and ids are used again.
static bool is_left_over(const struct runtime_env *env, struct log_file *file)
{
	struct probe probe = {0};
	probe_at(env, file, 0, &probe);
	if (file->size > PROBE_SIZE)
		probe_at(env, file, file->size - PROBE_SIZE, &probe);
	return probe.lines && !probe.lines_in_code;
}

static struct error *open_map(const struct runtime_env *env, struct log_file *ret)
{
	char *path = xasprintf("/tmp/perf-%d.map", target_inner_pid(env->target));
	struct error *err = log_file_open(env->target, path, ret);
	free(path);
	return err;
}

static bool try_open_map(const struct runtime_env *env, struct log_file *ret)
{
	struct error *err = open_map(env, ret);
	bool is_open = !err;
	error_destroy(err);
	return is_open;
}

static struct error *perfmap_open(const struct runtime_env *env, struct runtime **ret)
{
	*ret = NULL;
	struct log_file file;
	struct error *err = open_map(env, &file);
	if (err && err->code != ERR_NOT_FOUND)
		return error_wrap(err, "cannot read the perf map of %s", target_title(env->target));
	if (err) {
		error_destroy(err);
	} else if (is_left_over(env, &file)) {
		file_allow_replacing_fd(file.fd);
		log_file_close(&file);
	} else {
		*ret = create(env, file);
	}
	return NULL;
}

static const char *perfmap_advise(const struct runtime_env *env)
{
	const char *advice = advise_known_jit(env);
	struct log_file file;
	if (advice || !try_open_map(env, &file))
		return advice;
	log_file_close(&file);
	return "The perf map under its id names none of its executable memory, so an earlier "
	       "process may have left it.";
}

static void hand_over(struct launch_watch *watch, struct runtime *rt)
{
	((struct perfmap *)rt)->file.has_ended = watch->has_ended;
}

// A program that is ending may have unmapped all its code.
static struct runtime *revive(struct launch_watch *watch, const struct runtime_env *env)
{
	struct log_file file;
	if (!try_open_map(env, &file))
		return NULL;
	if (!log_file_is_of_launch(&file, env->target)) {
		log_file_close(&file);
		return NULL;
	}
	struct runtime *rt = create(env, file);
	((struct code_map *)rt)->hides_unmapped = false;
	hand_over(watch, rt);
	return rt;
}

// The format has no magic: most of the first lines must fit it.
static struct error *perfmap_open_file(const struct runtime_env *env, const char *path,
				       struct bytes bytes, struct runtime **ret)
{
	struct bytes text = {bytes.data, MIN(bytes.len, LINE_SIZE_MAX)};
	int balance = 0;
	struct perfmap_line line;
	for (struct bytes raw; next_line(&text, &raw) && !memchr(raw.data, '\0', raw.len);)
		balance += perfmap_read_line(raw, &line) ? 3 : -1;
	if (text.len == bytes.len && text.len && !memchr(text.data, '\0', text.len))
		balance = perfmap_read_line(text, &line); // its only line has no newline
	*ret = balance > 0 ? create(env, log_file_of(path, bytes)) : NULL;
	return NULL;
}

static void check_entry(struct perfmap *map, const struct code_map_entry *entry,
			struct artifacts *out)
{
	const struct method *code = &entry->code;
	struct artifact_flaw place = {.file = map->file.path, .function = entry->name};
	if (((const struct mapped_code *)entry)->is_skipped_by_perf)
		artifacts_flaw(out, FLAW_MAP_SHORT_NAME, place,
			       "perf 6.1 skips a line whose name has fewer than %d bytes.",
			       PERFMAP_NAME_MIN);
	if (code->freed)
		artifacts_flaw(out, FLAW_MAP_OVERLAP, place,
			       "A later line covers 0x%" PRIx64 "-0x%" PRIx64 " too. A map has no "
			       "times, so perf gives all samples there to one of the two.",
			       code->address, code->address + code->size);
	else if (map->code_map.hides_unmapped &&
		 !code_map_may_be_code(map->code_map.base.env, code->address))
		artifacts_flaw(out, FLAW_MAP_NOT_CODE, place,
			       "0x%" PRIx64 "-0x%" PRIx64 " is not in executable memory.",
			       code->address, code->address + code->size);
}

static struct error *perfmap_collect(struct runtime *rt, struct artifacts *out)
{
	struct perfmap *map = (struct perfmap *)rt;
	struct artifact_flaw place = {.file = map->file.path};
	error_destroy(catch_up(&map->code_map, true));
	for (size_t i = 0; i < map->bad_line_count; i++)
		artifacts_flaw(out, FLAW_MAP_SYNTAX, place,
			       "Line %zu is not of the form `START SIZE name`.",
			       map->first_bad_line);
	if (map->lacks_newline)
		artifacts_flaw(out, FLAW_MAP_CUT_OFF, place, "Line %zu, the last, has no newline.",
			       map->line_count);
	vec_each (entry, &map->code_map.entries)
		check_entry(map, *entry, out);
	out->record_count += map->code_map.entries.len;
	return NULL;
}

static const struct runtime_launch_ops launch_ops = {.hand_over = hand_over, .revive = revive};
static const struct runtime_artifact_ops artifact_ops = {perfmap_collect};

const struct runtime_ops perfmap_ops = {
	.name = "perfmap",
	.title = "perf map",
	.open = perfmap_open,
	.close = perfmap_close,
	.each_method = code_map_each_method,
	.method_at = code_map_method_at,
	.name_method = code_map_name_method,
	.describe = code_map_describe,
	.open_file = perfmap_open_file,
	.advise = perfmap_advise,
	.launch = &launch_ops,
	.artifacts = &artifact_ops,
};
