#include "base/word_list.h"

void word_list_take(struct word_list *list, char *word)
{
	vec_reserve(list, list->len + 2);
	list->items[list->len++] = word;
	list->items[list->len] = NULL;
}

void word_list_add_paths(struct word_list *list, int flags, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *pattern = xvasprintf(format, args);
	va_end(args);
	glob_t found = {0};
	glob(pattern, flags, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		word_list_take(list, xstrdup(found.gl_pathv[i]));
	globfree(&found);
	free(pattern);
}

void word_list_deinit(struct word_list *list)
{
	vec_each (word, list)
		free(*word);
	vec_deinit(list);
}
