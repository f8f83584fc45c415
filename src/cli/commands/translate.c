#include "translate/translate.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/code_options.h"
#include "cli/command.h"
#include "output/translation.h"
#include "runtime/runtime.h"

// The output marks them all.
enum { ERRORS_REPORTED_MAX = 100 };

static struct error *read_input(const char *path, struct strbuf *input)
{
	if (!path)
		return file_read_fd(STDIN_FILENO, "standard input", TRANSLATE_INPUT_MAX, input);
	return file_read(path, TRANSLATE_INPUT_MAX, input);
}

static const struct runtime_idioms *choose_idioms(const struct invocation *call)
{
	static const struct runtime_idioms none = {0};
	const char *name = option_text(call, "runtime");
	if (!name)
		return NULL;
	if (runtime_named(name))
		return runtime_named(name)->idioms(arch_host());
	return strcmp(name, "ccl") == 0 ? &lisp_idioms : &none;
}

static const struct calling_convention *choose_abi(const struct invocation *call)
{
	static const struct calling_convention *const choices[] = {&convention_sysv,
								   &convention_windows};
	return option_given(call, "abi") ? choices[option_choice(call, "abi", 0)] : NULL;
}

static struct error *choose_bits(struct invocation *call, unsigned *ret)
{
	enum { ARCH_X86_64, ARCH_X86, ARCH_AARCH64 };
	int arch = option_choice(call, "arch", -1);
	unsigned bits = 32 * (unsigned)(option_choice(call, "bits", -1) + 1);
	if (arch == ARCH_AARCH64)
		return translate_refuse_cpu("ARM64");
	*ret = arch == ARCH_X86_64 ? 64 : arch == ARCH_X86 ? 32 : bits;
	return bits && bits != *ret ? usage_error(call, "--arch and --bits disagree") : NULL;
}

static void report_errors(struct invocation *call, const struct translation *translation,
			  const char *name)
{
	struct out errors;
	size_t reported = 0;
	out_flush(call->out);
	out_init(&errors, STDERR_FILENO);
	vec_each (entry, &translation->entries)
		if (entry->kind == ENTRY_ERROR && reported++ < ERRORS_REPORTED_MAX)
			out_line(&errors, STYLE_PLAIN, "jitglass: %s: line %u, column %u: %s", name,
				 entry->line, entry->column, entry->comment);
	out_abandon(&errors);
	diagnostics_partial(
		call->diagnostics, "%zu line%s could not be translated from %s%s",
		translation->error_count, text_plural(translation->error_count),
		notation_name(translation->from),
		option_choice(call, "from", NOTATION_AUTO) ? "" : " (--from names another syntax)");
	call->status = EXIT_ANSWER_NO;
}

static void warn_of_contradictions(struct invocation *call, const struct translation *translation)
{
	size_t count = 0;
	uint32_t first_line = 0;
	vec_each (entry, &translation->entries)
		if (entry->contradicts_text && count++ == 0)
			first_line = entry->line;
	if (count)
		diagnostics_warn(
			call->diagnostics,
			"the bytes and the text disagree on %zu line%s, first on line %u: the "
			"bytes were translated; remove them to translate the text",
			count, text_plural(count), first_line);
}

static void warn_of_undecoded(struct invocation *call, const struct translation *translation)
{
	size_t count = 0;
	const struct entry *first = NULL;
	vec_each (entry, &translation->entries)
		if (entry->undecoded && count++ == 0)
			first = entry;
	if (first)
		diagnostics_warn(call->diagnostics,
				 "bytes are shown as data in %zu place%s, first on line %u: %s",
				 count, text_plural(count), first->line,
				 x86_undecoded_note(first->undecoded));
}

static struct error *run_translate(struct invocation *call)
{
	if (call->words.len > 1)
		return usage_error(call, "translate takes one file, or reads standard input");
	const char *path = call->words.len ? call->words.items[0] : "-";
	const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
	struct translate_options options = {
		.from = (enum notation)option_choice(call, "from", NOTATION_AUTO),
		.to = (enum notation)(NOTATION_HEX +
				      option_choice(call, "to", NOTATION_INTEL - NOTATION_HEX)),
		.radix = (const unsigned[]){0, 10, 16}[option_choice(call, "radix", -1) + 1],
		.explain = option_given(call, "explain"),
		.idioms = choose_idioms(call),
		.abi = choose_abi(call),
	};
	TRY(choose_bits(call, &options.bits));
	struct strbuf input = {0};
	struct translation translation = {0};
	struct error *err = read_input(name == path ? path : NULL, &input);
	if (!err)
		err = error_wrap(translate((struct bytes){(const uint8_t *)input.data, input.len},
					   &options, &translation),
				 "cannot translate %s", name);
	strbuf_deinit(&input);
	if (!err && call->json)
		translation_put_keys(call->json, &translation, option_given(call, "bare"));
	else if (!err)
		translation_print(call->out, &translation, option_given(call, "bare"));
	if (!err) {
		vec_each (guess, &translation.guesses)
			diagnostics_warn(call->diagnostics, "%s", *guess);
		warn_of_contradictions(call, &translation);
		warn_of_undecoded(call, &translation);
	}
	if (!err && translation.error_count)
		report_errors(call, &translation, name);
	translation_deinit(&translation);
	return err;
}

static const struct option_spec options[] = {
	{"from", "auto|hex|intel|att|ccl", "the listing's syntax; by default it is found", 0},
	{"to", "hex|intel|att|ccl", "the syntax to write; by default Intel's", 0},
	OPTION_EXPLAIN,
	{"bare", NULL, "print instructions and labels only, one a line", 0},
	{"arch", "x86-64|x86|aarch64", "the CPU, if the listing does not show; only x86 is read",
	 0},
	{"bits", "32|64", "the same as --arch x86 or x86-64", 0},
	{"radix", "10|16", "the base of numbers with no mark, if the listing does not show", 0},
	{"runtime", "dotnet|mono|ccl|none", "whose idioms to explain, if the listing does not show",
	 0},
	{"abi", "sysv|windows", "where the arguments are, if the listing does not show", 0},
	{0},
};

const struct command translate_command = {
	.name = "translate",
	.summary = "put a listing into another syntax, or into words",
	.arguments = "[FILE]",
	.description =
		"Reads a listing from FILE or standard input, as it was pasted: from .NET's JIT,\n"
		"BenchmarkDotNet, SharpLab, Compiler Explorer, Visual Studio, WinDbg, SOS, Mono,\n"
		"V8, HotSpot, SBCL, Clozure CL, objdump or gdb; a diff of those; or bytes in hex.\n"
		"A line that is not understood is kept and marked ???, and the exit code is 1.",
	.examples = "echo '8d 04 37 c3' | jitglass translate --explain\n"
		    "jitglass translate lisp-listing.txt --to att\n"
		    "objdump -d add.o | jitglass translate --to ccl\n"
		    "echo 'push ebp' | jitglass translate --arch x86 --to hex",
	.options = options,
	.run = run_translate,
};
