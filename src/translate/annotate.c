#include "translate/annotate.h"

#include <fnmatch.h>

#include "arch/explain.h"
#include "runtime/runtime.h"
#include "translate/addresses.h"
#include "translate/signature.h"

// A section is explained in batches of this many instructions, which bounds the memory.
enum { STEPS_MAX = 16384, MARK_LINES_MAX = 5000, PROLOGUE_STEPS_MAX = 64 };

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
	const struct lisp_text *lisp = translation->arch->text->lisp;
	struct insn insn;
	vec_each (entry, &translation->entries) {
		if (lisp && entry_is_code(entry)) {
			entry_decode(translation, entry, &insn);
			return lisp->starts_function(&insn);
		}
	}
	return false;
}

static bool is_explained_as_lisp(const struct translation *translation, const char *runtime)
{
	if (!runtime)
		return translation->is_lisp || starts_as_lisp(translation);
	return translation->arch->text->lisp && strcmp(runtime, TRANSLATE_RUNTIME_CCL) == 0;
}

// Those of the runtime that is named, or else of the one that the listing shows; or NULL.
static const struct runtime_idioms *find_idioms(const struct translation *translation,
						const char *runtime)
{
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++) {
		const struct runtime_idioms *idioms =
			(*ops)->idioms ? (*ops)->idioms(translation->arch) : NULL;
		if (idioms && (runtime ? strcmp(runtime, (*ops)->name) == 0
				       : has_mark(&translation->lines, idioms->marks)))
			return idioms;
	}
	return NULL;
}

// By what the code from `entry` on does with the values that its registers start with.
static enum abi guess_abi(const struct translation *translation, const struct entry *entry)
{
	const struct arch *arch = translation->arch;
	enum abi usual = entry_part(translation, entry)->layout->abi;
	gpr_set written = 0, saved = 0, needed = 0;
	for (int steps = 0; entry <= vec_last(&translation->entries) && steps < PROLOGUE_STEPS_MAX;
	     entry++) {
		struct insn insn;
		if (!entry_is_code(entry))
			continue;
		entry_decode(translation, entry, &insn);
		steps++;
		*(insn.operation == OPERATION_PUSH ? &saved : &needed) |=
			arch->isa->registers_needed(&insn) & ~written;
		written = insn.flow == FLOW_RETURN ? 0 : written | insn.writes;
		if (insn_calls_or_jumps(&insn))
			break;
	}
	enum abi shown =
		arch->text->guess_system ? arch->text->guess_system(saved, needed) : ABI_UNKNOWN;
	return shown ? shown : usual ? usual : ABI_UNIX;
}

// Adds the note for the part whose first code is `code`, unless the last one says the same.
static void choose_convention(struct translation *translation, const struct entry *code,
			      bool is_lisp, enum abi given)
{
	const struct part *part = entry_part(translation, code);
	const struct cpu_mode *mode = entry_mode(translation, code);
	enum abi abi = given ? given : part->platform.abi;
	if (is_lisp)
		abi = ABI_CCL;
	else if (part->layout->has_own_abi)
		abi = part->layout->abi;
	if (mode->conventions[ABI_UNKNOWN] && !mode->conventions[abi])
		abi = ABI_UNKNOWN;
	struct convention_note note = {.first_line = part->first_line,
				       .is_guess = !mode->conventions[abi]};
	note.convention = mode->conventions[note.is_guess ? guess_abi(translation, code) : abi];
	const struct convention_note *last =
		translation->conventions.len ? vec_last(&translation->conventions) : NULL;
	if (last && last->convention == note.convention && last->is_guess == note.is_guess)
		return;
	note.sentence =
		arena_printf(&translation->arena, "%s%s: %s", note.convention->title,
			     note.is_guess ? " (a guess: the listing does not say; see --abi)" : "",
			     note.convention->rules);
	vec_push(&translation->conventions, note);
}

// What stands before the first code of a section.
struct opening {
	const struct entry *code; // NULL if it has none
	const char *heading;
	bool may_be_entry; // as far as that shows
};

static struct opening read_opening(const struct translation *translation, size_t first, size_t end)
{
	struct opening opening = {.may_be_entry = !translation->outline.is_diff};
	bool has_label = false;
	for (const struct entry *entry = translation->entries.items + first; first < end;
	     first++, entry++) {
		if (entry_is_code(entry)) {
			opening.code = entry;
			break;
		}
		const struct layout *layout = entry_part(translation, entry)->layout;
		if (entry->is_heading) {
			opening.heading = entry->comment;
			opening.may_be_entry = !strstr(entry->comment, "-OSR");
		} else if (entry->kind == ENTRY_LABEL && layout->labels && !has_label) {
			has_label = true;
			opening.may_be_entry &=
				layout->entry_label &&
				fnmatch(layout->entry_label, entry->label, FNM_CASEFOLD) == 0;
		}
	}
	return opening;
}

static const char *name_of(const struct entry *entry)
{
	if (entry->memory_name)
		return entry->memory_name;
	return entry->value_name ? entry->value_name : entry->comment;
}

struct batch {
	VEC(struct code_step) steps;
	VEC(uint32_t) entries; // the index of each step's
};

static int compare_indexes(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void link_steps(const struct translation *translation, struct batch *batch)
{
	for (size_t i = 0; i < batch->steps.len; i++) {
		const struct entry *entry = &translation->entries.items[batch->entries.items[i]];
		const uint32_t *found =
			bsearch(&entry->target_entry, batch->entries.items, batch->entries.len,
				sizeof(uint32_t), compare_indexes);
		if (found && entry->target_entry)
			batch->steps.items[i].target =
				&batch->steps.items[found - batch->entries.items];
	}
}

// The result is the index of the first entry that was left out.
static size_t gather_batch(const struct translation *translation, size_t first, size_t end,
			   struct batch *batch)
{
	bool follows_label = false;
	batch->steps.len = batch->entries.len = 0;
	for (; first < end && batch->steps.len < STEPS_MAX; first++) {
		const struct entry *entry = &translation->entries.items[first];
		// What a line that was not understood does is as unknown as where a label is
		// reached from.
		follows_label |= entry->kind == ENTRY_LABEL
					 ? entry->is_referenced
					 : entry->label || entry->kind == ENTRY_ERROR;
		if (!entry_is_code(entry))
			continue;
		struct code_step step = {.name = name_of(entry), .is_join = follows_label};
		entry_decode(translation, entry, (struct insn *)&step.insn);
		vec_push(&batch->steps, step);
		vec_push(&batch->entries, (uint32_t)first);
		follows_label = false;
	}
	link_steps(translation, batch);
	const struct isa *isa = translation->arch->isa;
	// What was not understood, or is reached by a name, may come between two parts of a number.
	for (size_t start = 0, i = 1; isa->fuse && i <= batch->steps.len; i++) {
		if (i < batch->steps.len && !batch->steps.items[i].is_join)
			continue;
		isa->fuse(&batch->steps.items[start].insn, i - start, sizeof(struct code_step));
		start = i;
	}
	return first;
}

static void explain_section(struct translation *translation, size_t next, size_t end,
			    struct explain_options *how, struct batch *batch)
{
	while (next < end) {
		next = gather_batch(translation, next, end, batch);
		explain_steps(batch->steps.items, batch->steps.len, how, &translation->arena);
		for (size_t i = 0; i < batch->steps.len; i++)
			translation->entries.items[batch->entries.items[i]].explanation =
				batch->steps.items[i].explanation;
		how->starts_function = false;
	}
}

void annotate_entries(struct translation *translation, const struct translate_options *options)
{
	const struct arch *arch = translation->arch;
	bool is_lisp = is_explained_as_lisp(translation, options->runtime);
	const struct runtime_idioms *idioms =
		is_lisp ? arch->text->lisp->idioms : find_idioms(translation, options->runtime);
	const struct part *part = NULL;
	struct batch batch = {0};
	translation->conventions.len = 0;
	for (size_t first = 0, end; first < translation->entries.len; first = end) {
		end = section_end(translation, first);
		struct opening opening = read_opening(translation, first, end);
		if (!opening.code)
			continue;
		if (part != entry_part(translation, opening.code))
			choose_convention(translation, opening.code, is_lisp, options->abi);
		part = entry_part(translation, opening.code);
		struct explain_options how = {
			.isa = arch->isa,
			.syntax = translation->to->syntax ? translation->to->syntax
							  : arch->text->notations->syntax,
			.idioms = !options->runtime && part->layout->has_own_abi ? NULL : idioms,
			.convention = vec_last(&translation->conventions)->convention,
			.starts_function = opening.may_be_entry && opening.code->address == 0,
			.numbers_registers = opening.heading,
		};
		if (opening.heading)
			signature_name_registers(opening.heading, how.convention, &how.incoming);
		explain_section(translation, first, end, &how, &batch);
	}
	vec_deinit(&batch.steps);
	vec_deinit(&batch.entries);
}
