#include "translate/annotate.h"

#include "runtime/runtime.h"
#include "translate/place.h"
#include "x86/ccl.h"

// A section is explained in parts of this many instructions, which bounds the memory.
enum { STEPS_MAX = 16384, MARK_LINES_MAX = 5000 };

static bool has_mark(const struct paste_lines *lines, const char *const *marks)
{
	for (size_t i = 0; i < MIN(lines->len, MARK_LINES_MAX); i++)
		for (const char *const *mark = marks; *mark; mark++)
			if (strcasestr(lines->items[i], *mark))
				return true;
	return false;
}

static bool starts_as_lisp(const struct translation *translation)
{
	struct x86_insn insn;
	vec_each (entry, &translation->entries) {
		if (entry_is_code(entry)) {
			entry_decode(translation, entry, &insn);
			return ccl_recovers_fn(&insn);
		}
	}
	return false;
}

static const struct runtime_idioms *find_idioms(const struct translation *translation,
						const struct paste_lines *lines)
{
	if (translation->is_lisp || starts_as_lisp(translation))
		return &lisp_idioms;
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		if ((*ops)->idioms && has_mark(lines, (*ops)->idioms->marks))
			return (*ops)->idioms;
	return NULL;
}

// WinDbg's addresses have a backtick between their halves.
static const struct calling_convention *find_abi(const struct translation *translation,
						 const struct paste_lines *lines)
{
	static const char *const windows[] = {" on Windows", " - Windows", "0:000>", NULL};
	vec_each (entry, &translation->entries) {
		if (!entry_is_code(entry))
			continue;
		const char *backtick = strchr(entry->input, '`');
		if (entry->has_address && backtick &&
		    strspn(backtick + 1, "0123456789abcdefABCDEF") == 8)
			return &convention_windows;
		break;
	}
	return has_mark(lines, windows) ? &convention_windows : &convention_sysv;
}

static const char *name_of(const struct entry *entry)
{
	if (entry->memory_name)
		return entry->memory_name;
	return entry->value_name ? entry->value_name : entry->comment;
}

struct part {
	VEC(struct code_step) steps;
	VEC(uint32_t) entries; // the index of each step's
};

static int compare_indexes(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void link_steps(const struct translation *translation, struct part *part)
{
	for (size_t i = 0; i < part->steps.len; i++) {
		const struct entry *entry = &translation->entries.items[part->entries.items[i]];
		const uint32_t *found =
			bsearch(&entry->target_entry, part->entries.items, part->entries.len,
				sizeof(uint32_t), compare_indexes);
		if (found && entry->target_entry)
			part->steps.items[i].target =
				&part->steps.items[found - part->entries.items];
	}
}

// The result is the index of the first entry that was left out.
static size_t gather_part(const struct translation *translation, size_t first, size_t end,
			  struct part *part)
{
	bool follows_label = false;
	part->steps.len = part->entries.len = 0;
	for (; first < end && part->steps.len < STEPS_MAX; first++) {
		const struct entry *entry = &translation->entries.items[first];
		// What a line that was not understood does is as unknown as where a label is
		// reached from.
		follows_label |= entry->kind == ENTRY_LABEL
					 ? entry->is_referenced
					 : entry->label || entry->kind == ENTRY_ERROR;
		if (!entry_is_code(entry))
			continue;
		struct code_step step = {.name = name_of(entry), .is_join = follows_label};
		entry_decode(translation, entry, &step.insn);
		vec_push(&part->steps, step);
		vec_push(&part->entries, (uint32_t)first);
		follows_label = false;
	}
	link_steps(translation, part);
	return first;
}

void annotate_entries(struct translation *translation, const struct paste_lines *lines,
		      const struct translate_options *options)
{
	struct explain_options how = {
		.idioms = options->idioms ? options->idioms : find_idioms(translation, lines),
		.convention = options->abi ? options->abi : find_abi(translation, lines),
		.lisp_names = translation->to == NOTATION_CCL,
	};
	if (translation->mode == X86_MODE_32)
		how.convention = &convention_x86;
	else if (how.idioms == &lisp_idioms)
		how.convention = &convention_ccl;
	translation->convention = arena_printf(&translation->arena, "%s: %s", how.convention->title,
					       how.convention->rules);
	struct part part = {0};
	for (size_t next = 0; next < translation->entries.len;) {
		size_t end = section_end(translation, next);
		for (bool is_first = true; next < end; is_first = false) {
			next = gather_part(translation, next, end, &part);
			how.starts_function =
				is_first && part.steps.len && part.steps.items[0].insn.address == 0;
			explain_steps(part.steps.items, part.steps.len, &how, &translation->arena);
			for (size_t i = 0; i < part.steps.len; i++)
				translation->entries.items[part.entries.items[i]].explanation =
					part.steps.items[i].explanation;
		}
	}
	vec_deinit(&part.steps);
	vec_deinit(&part.entries);
}
