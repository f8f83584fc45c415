#include "cli/method_option.h"

void method_option_init(struct method_option *option, const struct invocation *call,
			enum precompiled_use precompiled)
{
	*option = (struct method_option){0};
	const char *word;
	for (size_t cursor = 0; (word = option_next(call, "method", &cursor));)
		vec_push(&option->words, word);
	struct selector_options options = {.precompiled = precompiled,
					   .exact = option_given(call, "exact")};
	option->selector = selector_create(option->words.items, option->words.len, options);
}

void method_option_deinit(struct method_option *option)
{
	selector_destroy(option->selector);
	vec_deinit(&option->words);
}

struct session_words method_option_words(const struct method_option *option)
{
	return (struct session_words){option->words.items, option->words.len};
}

struct error *method_option_visit(const struct method_option *option, struct invocation *call,
				  session_visit_fn *visit, void *arg)
{
	if (call->launch || !call->words.len)
		return session_visit(call, NULL, visit, arg);
	struct program *program = NULL;
	TRY(session_open(call, *vec_last(&call->words), method_option_words(option), &program));
	struct error *err = visit(call, program, arg);
	return session_close(program, err);
}

struct error *method_option_select(const struct method_option *option, struct program *program,
				   struct method_list *out)
{
	TRY(program_require_runtime(program));
	TRY(selector_apply(option->selector, program, out));
	method_list_sort_by_address(out);
	return selector_check(option->selector);
}
