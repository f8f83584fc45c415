// Hands the methods to the library's object writer.
#include <errno.h>

#include "lib/object.h"
#include "output/export/formats.h"
#include "output/export/labels.h"

struct image {
	struct program *program;
	VEC(struct jg_member) members;
	struct arena arena;
	struct bytemap texts;
	struct strbuf scratch;
};

static const char *intern_label(struct image *image, const char *text)
{
	return bytemap_intern(&image->texts, label_of_text(text, &image->scratch));
}

// The writer wants a line at offset 0, and then only changes of line at ascending offsets.
static void add_lines(struct image *image, struct program_method *method,
		      struct jg_function *function)
{
	struct method_info info = {0};
	program_method_info(image->program, method, (struct method_query){.parts = INFO_LINES},
			    &info);
	struct jitglass_line *lines =
		arena_alloc(&image->arena, info.positions.len, sizeof(*lines));
	uint32_t count = 0;
	vec_each (position, &info.positions) {
		if (!position->line || !position->file || position->offset >= method->code.size)
			continue;
		uint32_t offset = count ? position->offset : 0;
		count -= count && lines[count - 1].offset >= offset;
		lines[count++] = (struct jitglass_line){offset, position->line,
							intern_label(image, position->file->path)};
	}
	function->lines = lines;
	function->line_count = count;
	method_info_deinit(&info);
}

static struct error *add_method(struct image *image, struct program_method *method)
{
	TRY(program_method_code(image->program, method, &image->scratch));
	const void *code = arena_memdup(&image->arena, image->scratch.data, image->scratch.len);
	struct jg_function *function = arena_new(&image->arena, struct jg_function);
	function->name = intern_label(image, program_method_name(image->program, method));
	function->address = method->code.address;
	function->size = method->code.size;
	function->kind = method->code.kind == KIND_WRAPPER ? JITGLASS_KIND_WRAPPER
			 : method->code.kind == KIND_STUB  ? JITGLASS_KIND_STUB
							   : JITGLASS_KIND_FUNCTION;
	add_lines(image, method, function);
	vec_push(&image->members, (struct jg_member){.function = function, .code = code});
	return NULL;
}

static struct error *write_members(struct out *out, const struct image *image)
{
	if (!image->members.len)
		return error_new(ERR_UNAVAILABLE, "there is no code to put into an ELF file");
	struct jg_buffer file = {0};
	int failure =
		jg_object_write(image->members.items, image->members.len, JG_OBJECT_FILE, &file);
	if (!failure)
		out_write(out, file.data, file.size);
	jg_buffer_deinit(&file);
	if (failure == -ENOMEM)
		alloc_fail();
	if (!failure)
		return NULL;
	return error_hint(error_new(ERR_LIMIT, "the code is too scattered for one ELF file"),
			  "Export part of it with --method.");
}

struct error *symbol_file_write(struct out *out, struct program *program,
				const struct method_list *methods)
{
	struct image image = {.program = program};
	uint64_t end = 0;
	vec_each (method, methods) {
		const struct method *code = &(*method)->code;
		if (!is_in_place(*method) || code->address < end ||
		    code->address + code->size < end)
			continue;
		diagnostics_partial_error(
			program_info(program)->diagnostics,
			error_wrap(add_method(&image, *method), "a method is left out"));
		end = code->address + code->size;
	}
	struct error *err = write_members(out, &image);
	vec_deinit(&image.members);
	arena_deinit(&image.arena);
	bytemap_deinit(&image.texts);
	strbuf_deinit(&image.scratch);
	return err;
}
