#include "translate/translate.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "output/results.h"

static const struct option_spec opt_from = {"from", "auto|hex|intel|att|ccl|arm",
					    "the listing's syntax; by default it is found", 0};
static const struct option_spec opt_to = {"to", "hex|intel|att|ccl|arm",
					  "the syntax to write; by default Intel's, or Arm's", 0};
static const struct option_spec opt_bare = {"bare", NULL,
					    "print instructions and labels only, one a line", 0};
static const struct option_spec opt_arch = {"arch", "x86-64|x86|aarch64",
					    "the CPU, if the listing does not show", 0};
static const struct option_spec opt_bits = {"bits", "32|64", "the same as --arch x86 or x86-64", 0};
static const struct option_spec opt_radix = {
	"radix", "10|16", "the base of numbers with no mark, if the listing does not show", 0};
static const struct option_spec opt_idioms = {
	"runtime", "dotnet|mono|ccl|none", "whose idioms to explain, if the listing does not show",
	0};
static const struct option_spec opt_abi = {
	"abi", "sysv|windows", "where the arguments are, if the listing does not show", 0};

// The output marks them all.
enum { ERRORS_REPORTED_MAX = 100 };

static struct error *read_input(const char *path, struct strbuf *input)
{
	if (!path)
		return file_read_fd(STDIN_FILENO, "standard input", TRANSLATE_INPUT_MAX, input);
	return file_read(path, TRANSLATE_INPUT_MAX, input);
}

// --bits picks among the modes of a CPU that has several.
static struct error *choose_cpu(struct invocation *call, struct translate_options *options)
{
	const char *name = option_text(call, &opt_arch);
	unsigned bits = 32 * (unsigned)(option_choice(call, &opt_bits, -1) + 1);
	if (!name && !bits)
		return NULL;
	for (const struct arch *const *arch = arch_list; *arch; arch++) {
		const struct arch_text *text = (*arch)->text;
		for (size_t i = 0; text && i < text->mode_count; i++) {
			const struct cpu_mode *mode = &text->modes[i];
			bool has_bits = !bits || bits == 8 * mode->word_size;
			if (name ? strcmp(name, mode->name) != 0
				 : !has_bits || text->mode_count < 2)
				continue;
			options->arch = *arch;
			options->mode = mode;
			return has_bits ? NULL : usage_error(call, "--arch and --bits disagree");
		}
	}
	return name ? translate_refuse_cpu(platform_cpu_title(name)) : NULL;
}

// NULL if the listing is to show it.
static const char *given_notation(const struct invocation *call)
{
	return option_choice(call, &opt_from, 0) ? option_text(call, &opt_from) : NULL;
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
	diagnostics_partial(call->diagnostics, "%zu line%s could not be translated from %s%s",
			    translation->error_count, text_plural(translation->error_count),
			    translation->from->name,
			    given_notation(call) ? "" : " (--from names another syntax)");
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
				 entry_undecoded(translation, first));
}

static struct error *run_translate(struct invocation *call)
{
	if (call->words.len > 1)
		return usage_error(call, "translate takes one file, or reads standard input");
	const char *path = call->words.len ? call->words.items[0] : "-";
	const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
	struct translate_options options = {
		.from = given_notation(call),
		.to = option_text(call, &opt_to),
		.radix = (const unsigned[]){0, 10, 16}[option_choice(call, &opt_radix, -1) + 1],
		.explain = option_given(call, &opt_explain),
		.runtime = option_text(call, &opt_idioms),
		.abi = (const enum abi[]){ABI_UNKNOWN, ABI_UNIX,
					  ABI_WINDOWS}[option_choice(call, &opt_abi, -1) + 1],
	};
	TRY(choose_cpu(call, &options));
	struct strbuf input = {0};
	struct translation translation = {0};
	struct error *err = read_input(name == path ? path : NULL, &input);
	if (!err)
		err = error_wrap(translate((struct bytes){(const uint8_t *)input.data, input.len},
					   &options, &translation),
				 "cannot translate %s", name);
	strbuf_deinit(&input);
	if (!err && call->json)
		translation_put_keys(call->json, &translation, option_given(call, &opt_bare));
	else if (!err)
		translation_print(call->out, &translation, option_given(call, &opt_bare));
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
	.options = OPTION_LIST(&opt_from, &opt_to, &opt_explain, &opt_bare, &opt_arch, &opt_bits,
			       &opt_radix, &opt_idioms, &opt_abi),
	.run = run_translate,
};
