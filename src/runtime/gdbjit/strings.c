// The C strings that code takes the address of. Only a section of strings tells them from other
// constants: the bytes of 0.9f are "fff?".
#include <elf.h>
#include <sys/mman.h>

#include "base/text.h"
#include "runtime/gdbjit/state.h"

enum { UNITS_SHOWN = 200, STRING_SIZE_MAX = 1 << 20 };

static void index_sections(struct gdbjit *jit)
{
	for (; jit->strings_indexed < jit->known.len; jit->strings_indexed++) {
		struct object object = {0};
		struct error *err = object_open(
			jit->known.items[jit->strings_indexed].object->artifact.image, &object);
		for (size_t i = 0; !err && i < object.section_count; i++) {
			const struct object_section *section = &object.sections[i];
			// A section of wide strings is named .rodata.str2.2 or .rodata.str4.4.
			if (section->flags & SHF_ALLOC &&
			    text_starts_with(section->name, ".rodata.str1"))
				vec_push(&jit->strings,
					 (struct string_section){section->address, section->size,
								 jit->strings_indexed});
		}
		error_destroy(err);
		object_close(&object);
	}
}

// Appends the string in UTF-16.
static bool read_string(struct gdbjit *jit, struct target *target, uint64_t address,
			struct strbuf *out)
{
	const struct mapping *mapping = target_mapping_at(target, address);
	if (!mapping || mapping->prot & PROT_WRITE || target_module_at(target, address))
		return false;
	index_sections(jit);
	bool is_string = false;
	vec_each (section, &jit->strings)
		is_string |= address - section->address < section->size &&
			     !jit->known.items[section->object].is_retired;
	struct strbuf text = {0};
	is_string = is_string && target_read_string(target, address, STRING_SIZE_MAX, &text);
	for (size_t at = 0; is_string && at < text.len;) {
		uint32_t character = UNICODE_REPLACEMENT;
		size_t len = utf8_decode(text.data + at, text.len - at, &character);
		at += MAX(len, 1);
		utf16_add(out, character);
	}
	strbuf_deinit(&text);
	return is_string;
}

bool gdbjit_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			   struct strbuf *out)
{
	struct strbuf units = {0};
	bool is_string = use == USE_VALUE &&
			 read_string((struct gdbjit *)rt, rt->env->target, value, &units);
	size_t count = units.len / sizeof(uint16_t);
	if (is_string) {
		utf8_add_utf16_literal(out, strbuf_text(&units), MIN(count, UNITS_SHOWN));
		strbuf_add(out, count > UNITS_SHOWN ? "..." : "");
	}
	strbuf_deinit(&units);
	return is_string;
}

struct code_constant gdbjit_find_constant(struct runtime *rt, struct constant_query query,
					  struct arena *storage)
{
	struct strbuf units = {0};
	struct code_constant found = {0};
	if (query.question == ASK_TEXT &&
	    read_string((struct gdbjit *)rt, rt->env->target, query.value, &units))
		found = (struct code_constant){
			.kind = CONSTANT_TEXT,
			.bytes = {arena_memdup(storage, strbuf_text(&units), units.len),
				  units.len}};
	strbuf_deinit(&units);
	return found;
}
