#include <unistd.h>

#include "base/file.h"
#include "cli/visit.h"
#include "output/inlining.h"
#include "output/method.h"
#include "select/address.h"

enum { INPUT_MAX = 256 << 20 };

struct addresses {
	VEC(const char *) words;
	struct strbuf input; // which the words from standard input point into
};

static struct error *read_words(struct addresses *addresses)
{
	static const char separators[] = " \t\r\n,;";
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	if (addresses->input.data)
		return NULL;
	strbuf_grow(&addresses->input, 0);
	TRY(file_read_fd(STDIN_FILENO, "standard input", INPUT_MAX, &addresses->input));
	char *text = addresses->input.data;
	if (strlen(text) != addresses->input.len)
		return error_hint(error_new(ERR_MALFORMED, "standard input is not UTF-8 text"),
				  "If it is UTF-16, pipe it through `iconv -f utf-16`.");
	if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
		text += strlen(byte_order_mark);
	char *rest;
	for (char *word = strtok_r(text, separators, &rest); word;
	     word = strtok_r(NULL, separators, &rest))
		vec_push(&addresses->words, word);
	return NULL;
}

static struct error *explain_one(struct invocation *call, struct program *program, const char *word)
{
	uint64_t address = 0;
	if (program_parse_address(program, word, &address) == NOT_AN_ADDRESS)
		return error_hint(error_new(ERR_USAGE, "'%.100s' is not an address", word),
				  "Write it as 0x7f3c59e81a40; `jitglass methods` takes names.");
	struct address_info info;
	TRY(program_address_info(program, address, &info));
	if (info.kind == KIND_UNMAPPED)
		call->status = EXIT_ANSWER_NO;
	if (!call->json) {
		address_info_print(call->out, program, &info);
		inlining_print_at(call->out, program, &info);
		return NULL;
	}
	json_begin_object(call->json, NULL);
	address_info_put_keys(call->json, program, &info);
	inlining_put_key_at(call->json, program, &info);
	json_end(call->json);
	return NULL;
}

// One bad word does not cost the answers for the others.
static struct error *explain_all(struct invocation *call, struct program *program, void *arg)
{
	const struct addresses *addresses = arg;
	struct error *first = program_require_runtime(program);
	if (first && first->code == ERR_NO_PROCESS)
		return first;
	// Native addresses can be explained without a runtime.
	if (first && first->code != ERR_NO_JIT)
		diagnostics_partial_error(call->diagnostics, first);
	else
		error_destroy(first);
	first = NULL;
	visit_print_process(call, program);
	for (size_t i = 0; i < addresses->words.len && !call->out->failure; i++) {
		struct error *err = explain_one(call, program, addresses->words.items[i]);
		diagnostics_keep_first(call->diagnostics, &first, err);
	}
	return first;
}

static struct error *run_addr(struct invocation *call)
{
	struct session_words given = words_after_target(call);
	if (!given.len)
		return usage_error(call, "addr needs a target and at least one address");
	struct addresses addresses = {0};
	struct error *err = NULL;
	for (size_t i = 0; !err && i < given.len; i++) {
		if (strcmp(given.items[i], "-") == 0)
			err = read_words(&addresses);
		else
			vec_push(&addresses.words, given.items[i]);
	}
	if (!err)
		err = visit_programs(call, "addresses", explain_all, &addresses);
	vec_deinit(&addresses.words);
	strbuf_deinit(&addresses.input);
	return err;
}

const struct command addr_command = {
	.name = "addr",
	.summary = "say what is at an address, and where it leads",
	.arguments = "TARGET ADDRESS...",
	.description =
		"Says what is at each address. From a stub, thunk or precode it shows each hop\n"
		"to the method's code. `-` reads addresses from standard input. The exit code\n"
		"is 1 if nothing is mapped at one of them.",
	.examples = "jitglass addr 4711 0x7f3c5a2b3024\n"
		    "jitglass addr core.4711 - < addresses.txt",
	.launches = true,
	.run = run_addr,
};
