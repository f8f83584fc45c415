#include "debug/handlers.h"

static uint32_t skip_prologue(const struct code_positions *positions, uint32_t offset)
{
	const struct code_position *at = code_position_at(positions, offset);
	if (!at || at->offset != offset || at->il_offset != IL_PROLOGUE)
		return offset;
	while (at < vec_last(positions) && at->il_offset < 0)
		at++;
	return at->offset;
}

void handlers_find(struct program *program, struct program_method *method,
		   struct handler_starts *out)
{
	struct strbuf code = {0};
	struct method_info info = {0};
	struct error *err = program_method_code(program, method, &code);
	if (!err)
		program_method_info(program, method,
				    (struct method_query){INFO_MARKS | INFO_POSITIONS,
							  {(const uint8_t *)code.data, code.len}},
				    &info);
	vec_each (mark, &info.marks) {
		uint32_t offset = skip_prologue(&info.positions, mark->offset);
		if (mark->kind == MARK_REGION && offset && offset < method->code.size)
			vec_push(out, method->code.address + offset);
	}
	error_destroy(err);
	method_info_deinit(&info);
	strbuf_deinit(&code);
}
