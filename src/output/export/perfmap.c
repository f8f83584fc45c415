#include <inttypes.h>

#include "output/export/formats.h"
#include "output/export/labels.h"

struct error *perfmap_write(struct out *out, struct program *program,
			    const struct method_list *methods)
{
	struct strbuf label = {0};
	// perf skips a line whose name has under three bytes.
	vec_each (method, methods)
		if (is_in_place(*method))
			out_line(out, STYLE_PLAIN, "%" PRIx64 " %x %-3s", (*method)->code.address,
				 (*method)->code.size,
				 label_of_text(program_method_name(program, *method), &label));
	strbuf_deinit(&label);
	return NULL;
}
