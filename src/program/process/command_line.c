// Cuts a command line down to its program and main file. Any other word may be a secret, and so
// may these two once a process has rewritten them, so each must be shown to name a file.
#include <fnmatch.h>
#include <unistd.h>

#include "base/text.h"
#include "program/process/live.h"

struct words {
	VEC_OF(const char *);
	struct arena texts;
};

// A rewritten command line, and the short one in a core's notes, are one word with spaces in it.
static void split(struct bytes line, struct words *out)
{
	char separator = memchr(line.data, '\0', line.len) ? '\0' : ' ';
	char *copy = arena_memdup(&out->texts, line.data, line.len);
	vec_push(out, copy);
	for (size_t i = 0; i < line.len; i++) {
		if (copy[i] != separator)
			continue;
		copy[i] = '\0';
		vec_push(out, copy + i + 1);
	}
}

static void words_deinit(struct words *words)
{
	vec_deinit(words);
	arena_deinit(&words->texts);
}

static bool matches(const char *globs, const char *word)
{
	return fnmatch(globs, word, FNM_EXTMATCH) == 0;
}

// NULL if it has none. The search ends at the first word that can only be an argument.
static const char *main_file(const struct runtime_host *host, const struct words *words)
{
	for (size_t i = 1; host && i < words->len; i++) {
		const char *word = words->items[i], *before = words->items[i - 1];
		bool follows_option = i > 1 && before[0] == '-' && !strchr(before, '=');
		if (matches(host->endings, word))
			break;
		if (word[0] == '-' || (i == 1 && matches(host->verbs, word)))
			continue;
		if (matches(host->files, word) && !matches(host->file_options, before))
			return word;
		if (!follows_option)
			break;
	}
	return NULL;
}

static char *join(const char *program, const char *file)
{
	return xasprintf("%s%s%s", program, file ? " " : "", file ? file : "");
}

char *command_abridge(const char *command, const struct bytemap *modules)
{
	struct words words = {0};
	split((struct bytes){(const uint8_t *)command, strlen(command)}, &words);
	const char *name = path_basename(words.items[0]);
	const struct runtime_host *host = runtime_host_named(name);
	char *brief = host || bytemap_find(modules, name, strlen(name))
			      ? join(words.items[0], main_file(host, &words))
			      : xstrdup("");
	words_deinit(&words);
	return brief;
}

// Linux maps the executable below its libraries.
static const struct module *executable_of(struct target *target)
{
	size_t count;
	const struct module *const *modules = target_modules(target, &count);
	for (size_t i = 0; i < count; i++)
		if (target_is_windows(target) ? modules[i]->is_program
					      : module_is_native(modules[i]))
			return modules[i];
	return NULL;
}

static bool is_file(struct target *target, const char *path)
{
	if (target_module_named(target, path_basename(path)))
		return true;
	int fd = -1;
	error_destroy(target_open_file(target, path, &fd));
	return fd >= 0 && close(fd) == 0;
}

const char *live_brief_command(struct program *program)
{
	struct target *target = live_of(program)->env.target;
	// An assembly stands for the child that compiled it.
	if (strcmp(program->info.command, program->info.title) == 0)
		return program->info.command;
	const struct module *executable = executable_of(target);
	if (!executable)
		return "";
	struct words words = {0};
	split(target_command_words(target), &words);
	const char *first = words.items[0];
	// `python3` is a link to python3.11.
	bool is_true = *first && (strchr(first, '/') ? is_file(target, first)
						     : text_starts_with(executable->name, first));
	const char *file = main_file(runtime_host_named(executable->name), &words);
	char *brief = join(is_true ? first : executable->path,
			   file && is_file(target, file) ? file : NULL);
	const char *kept = bytemap_intern(&program->texts, brief);
	free(brief);
	words_deinit(&words);
	return kept;
}
