// A method's name in .NET's jitdump, which also serves as a word that names an assembly's method.
#include "runtime/dotnet/launch_freed.h"
#include "select/declared.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup(size ? (const char *)data : "", size);
	struct method_name name = {0};
	struct method method = {0};
	const struct tier *tier;
	dotnet_parse_logged_name(text, &name, &method, &tier);
	method_name_deinit(&name);

	struct declared_word word;
	declared_word_init(&word, text, false);
	declared_word_matches(&word, "Shop.Cache<int>.Get(int)");
	declared_word_deinit(&word);
	free(text);
	return 0;
}
