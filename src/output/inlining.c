#include "output/inlining.h"

#include "runtime/inlinees.h"

enum { CALLS_SHOWN_MAX = 64 };

static const char *name_of(const struct inlinee *call)
{
	return call->name ? call->name : "?";
}

static void print_place(struct out *out, const char *before, const struct source_file *file,
			uint32_t line)
{
	if (file && line)
		out_printf(out, STYLE_DIM, "%s%s:%u", before, source_file_name(file), line);
}

void inlining_print_change(struct out *out, const char *comment_sign,
			   const struct method_info *info, uint32_t before,
			   const struct code_position *position)
{
	if (position->inlinee == before)
		return;
	if (!position->inlinee) {
		out_line(out, STYLE_DIM, "  %send of inlined code", comment_sign);
		return;
	}
	const struct inlinee *calls[CALLS_SHOWN_MAX], *outermost = NULL;
	size_t count = 0;
	each_inlinee (call, info, position) {
		outermost = call;
		if (count < ARRAY_LEN(calls))
			calls[count++] = call;
	}
	out_printf(out, STYLE_DIM, "  %sinlined", comment_sign);
	print_place(out, " at ", outermost->file, outermost->line);
	out_text(out, STYLE_DIM, calls[count - 1] == outermost ? ": " : ": ... > ");
	while (--count)
		out_printf(out, STYLE_DIM, "%s > ", name_of(calls[count]));
	out_line(out, STYLE_NAME, "%s", name_of(calls[0]));
}

void inlining_put_key(struct json *json, const struct method_info *info,
		      const struct code_position *position)
{
	json_begin_array(json, "inlined");
	each_inlinee (call, info, position)
		json_put_string(json, NULL, call->name);
	json_end(json);
}

// Fills `info` for the method or native function that the address is in.
static const struct code_position *
locate(struct program *program, const struct address_info *address, struct method_info *info)
{
	struct program_method *method =
		address->method ? address->method : program_function_at(program, address->address);
	if (!method || address->hop_count)
		return NULL;
	program_method_info(program, method, (struct method_query){.parts = INFO_INLINEES}, info);
	return code_position_at(&info->positions,
				(uint32_t)(address->address - method->code.address));
}

void inlining_print_at(struct out *out, struct program *program, const struct address_info *address)
{
	struct method_info info = {0};
	const struct code_position *position = locate(program, address, &info);
	const struct inlinee *inner = NULL;
	each_inlinee (call, &info, position) {
		out_text(out, STYLE_DIM, "  inlined from ");
		out_text(out, STYLE_NAME, name_of(call));
		print_place(out, "   ", inner ? inner->file : position->file,
			    inner ? inner->line : position->line);
		if (!call->caller)
			print_place(out, "   called at ", call->file, call->line);
		out_newline(out);
		inner = call;
	}
	method_info_deinit(&info);
}

void inlining_put_key_at(struct json *json, struct program *program,
			 const struct address_info *address)
{
	struct method_info info = {0};
	inlining_put_key(json, &info, locate(program, address, &info));
	method_info_deinit(&info);
}
