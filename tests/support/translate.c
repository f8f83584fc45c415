#include "support/translate.h"

#include "arch/x86/isa.h"
#include "arch/x86/parse.h"
#include "translate/render.h"

void translate_every_way(const char *from, const uint8_t *data, size_t size)
{
	const struct translate_options ways[] = {
		{.to = "hex", .arch = &arch_x86_64, .mode = &x86_modes[X86_MODE_32]},
		{.to = "intel"},
		{.to = "att", .runtime = size % 2 ? "mono" : "dotnet"},
		{.to = "ccl"},
	};
	struct strbuf text = {0};
	for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
		struct translate_options options = ways[i];
		options.from = from;
		options.explain = true;
		struct translation translation;
		error_destroy(translate((struct bytes){data, size}, &options, &translation));
		vec_each (entry, &translation.entries) {
			strbuf_truncate(&text, 0);
			render_text(&text, &translation, entry);
			render_remark(&text, &translation, entry);
		}
		translation_deinit(&translation);
	}
	strbuf_deinit(&text);
}
