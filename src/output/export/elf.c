// Reads the code, and hands it to the library's object writer with the DWARF of dwarf/.
#include <errno.h>

#include "arch/linking.h"
#include "output/export/dwarf/unit.h"
#include "output/export/formats.h"
#include "output/export/labels.h"
#include "program/stacks.h"

struct image {
	struct program *program;
	const struct symbol_options *options;
	VEC(struct jg_member) members;
	VEC(struct program_method *) methods; // of each member
	struct arena arena;
	struct strbuf scratch;
};

static enum jitglass_kind kind_of(const struct program_method *method)
{
	if (!method || method->code.kind == KIND_STUB)
		return JITGLASS_KIND_STUB;
	return method->code.kind == KIND_WRAPPER ? JITGLASS_KIND_WRAPPER : JITGLASS_KIND_FUNCTION;
}

static struct error *add_function(struct image *image, const struct symbol_function *given)
{
	struct jg_member member = {.follows_other_code = given->follows_other_code,
				   .aliases = given->aliases,
				   .alias_count = given->alias_count};
	if (given->method) {
		TRY(program_method_code(image->program, given->method, &image->scratch));
		member.code = arena_memdup(&image->arena, image->scratch.data, image->scratch.len);
	}
	struct jg_function *function = arena_new(&image->arena, struct jg_function);
	function->name = arena_strdup(&image->arena, label_of_text(given->name, &image->scratch));
	function->address = given->address;
	function->size = given->size;
	function->kind = kind_of(given->method);
	member.function = function;
	vec_push(&image->members, member);
	vec_push(&image->methods, given->method);
	return NULL;
}

static void write_dwarf(void *arg, struct jg_buffer parts[JG_DWARF_PARTS])
{
	struct image *image = arg;
	dwarf_write_unit(image->program, image->members.items, image->methods.items,
			 image->members.len, image->options, parts);
}

static struct error *write_members(struct image *image, struct jg_buffer *out)
{
	if (!image->members.len)
		return error_new(ERR_UNAVAILABLE, "there is no code to put into an ELF file");
	const struct arch *arch = program_info(image->program)->arch;
	struct jg_foreign_dwarf dwarf = {arch->linking->machine, arch->word_size == 4, write_dwarf,
					 image};
	int failure = jg_object_write_with(
		image->members.items, image->members.len,
		image->options->with_code ? JG_OBJECT_FILE : JG_OBJECT_IN_MEMORY, &dwarf, out);
	if (failure == -ENOMEM)
		alloc_fail();
	if (!failure)
		return NULL;
	return error_hint(error_new(ERR_LIMIT, "the code is too scattered for one ELF file"),
			  "Export part of it with --method.");
}

struct error *symbol_file_build(struct program *program, const struct symbol_function *functions,
				size_t count, const struct symbol_options *options,
				struct jg_buffer *out)
{
	struct image image = {.program = program, .options = options};
	for (size_t i = 0; i < count; i++)
		diagnostics_partial_error(
			program_info(program)->diagnostics,
			error_wrap(add_function(&image, &functions[i]), "a method is left out"));
	struct error *err = write_members(&image, out);
	vec_deinit(&image.members);
	vec_deinit(&image.methods);
	arena_deinit(&image.arena);
	strbuf_deinit(&image.scratch);
	return err;
}

struct error *symbol_file_write(struct out *out, struct program *program,
				const struct method_list *methods)
{
	VEC(struct symbol_function) functions = {0};
	uint64_t end = 0;
	vec_each (method, methods) {
		const struct method *code = &(*method)->code;
		if (!is_in_place(*method) || code->address < end ||
		    code->address + code->size < end)
			continue;
		vec_push(&functions,
			 (struct symbol_function){.name = program_method_name(program, *method),
						  .address = code->address,
						  .size = code->size,
						  .method = *method});
		end = code->address + code->size;
	}
	struct jg_buffer file = {0};
	struct error *err = symbol_file_build(program, functions.items, functions.len,
					      &(struct symbol_options){.with_code = true}, &file);
	if (!err)
		out_write(out, file.data, file.size);
	jg_buffer_deinit(&file);
	vec_deinit(&functions);
	return err;
}

struct error *symbol_file_write_all(struct out *out, struct program *program,
				    const struct method_list *methods)
{
	struct method_list all = {0};
	vec_each (method, methods)
		vec_push(&all, *method);
	struct stacks stacks = {0};
	error_destroy(program_stacks(program, 0, &stacks)); // some targets have no threads
	vec_each (stack, &stacks)
		vec_each (frame, &stack->frames)
			if (frame->method && frame->method->code.kind == KIND_PRECOMPILED)
				vec_push(&all, frame->method);
	stacks_deinit(&stacks);
	method_list_sort_by_address(&all);
	struct error *err = symbol_file_write(out, program, &all);
	vec_deinit(&all);
	return err;
}
