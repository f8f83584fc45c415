#include "support/translate.h"

#include "runtime/runtime.h"
#include "translate/render.h"

void translate_every_way(enum notation from, const uint8_t *data, size_t size)
{
	static const char *const runtimes[] = {"dotnet", "mono"};
	struct strbuf text = {0};
	for (enum notation to = NOTATION_HEX; to <= NOTATION_CCL; to++) {
		struct translate_options options = {.from = from,
						    .to = to,
						    .explain = true,
						    .bits = to == NOTATION_HEX ? 32 : 0};
		if (to == NOTATION_ATT)
			options.idioms = runtime_named(runtimes[size % 2])->idioms(arch_host());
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
