#include "output/export/labels.h"

#include <inttypes.h>

#include "base/text.h"

const char *label_of_text(const char *text, struct strbuf *out)
{
	strbuf_truncate(out, 0);
	text_add_escaped(out, text && *text ? text : "[unknown]");
	return out->data;
}

const char *label_of_sample(const struct sample_frame *frame, struct strbuf *out)
{
	if (frame->name || !frame->module)
		return label_of_text(frame->name, out);
	strbuf_truncate(out, 0);
	strbuf_add_char(out, '[');
	text_add_escaped(out, frame->module);
	if (frame->function)
		strbuf_printf(out, "+0x%" PRIx64, frame->function);
	strbuf_add_char(out, ']');
	return out->data;
}

bool is_in_place(const struct program_method *method)
{
	return method->code.size && !method->code.freed && !method->code.died_ns;
}
