// The places of variables as .NET, Mono and snapshots encode them, and the following of arguments
// through code. The input is each of these in turn.
#include "program/arrivals.h"
#include "runtime/dotnet/debug_info.h"
#include "runtime/mono/describe.h"

enum { CODE_SIZE_MAX = 512, VARIABLES_FOLLOWED_MAX = 16 };

static void follow(struct bytes code, struct method_info *info)
{
	code.len = MIN(code.len, CODE_SIZE_MAX);
	info->variables.len = MIN(info->variables.len, VARIABLES_FOLLOWED_MAX);
	arrivals_follow(arch_named("x86-64"), "linux", &(struct method){.size = (uint32_t)code.len},
			code, info);
	struct strbuf text = {0};
	vec_each (variable, &info->variables)
		for (uint32_t i = 0; i < variable->place_count; i++)
			variable_place_format(arch_named("x86-64"), &variable->places[i], &text);

	struct method_info again = {0};
	strbuf_truncate(&text, 0);
	code_variables_pack(&info->variables, &text);
	if (!code_variables_unpack((struct bytes){(const uint8_t *)text.data, text.len},
				   &again.variables) ||
	    again.variables.len != info->variables.len)
		abort();
	method_info_deinit(&again);
	strbuf_deinit(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = {data, size};
	struct numbered_places places = {0};
	dotnet_decode_variables(dotnet_cpu_for(arch_named("x86-64")), input, size % 2, &places);
	mono_decode_variables(arch_named("x86-64"), reader_of(data, size), UINT32_MAX, &places);
	vec_deinit(&places);

	struct method_info info = {0};
	code_variables_unpack(input, &info.variables);
	static const struct storage first = {STORED_IN_REGISTER, .reg = 5};
	if (!info.variables.len)
		vec_push(&info.variables,
			 (struct code_variable){"first",
						.arrival = {&first, 1, .is_never_assigned = true}});
	follow(input, &info);
	method_info_deinit(&info);
	return 0;
}
