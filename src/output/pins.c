// Pinned handles, in text and in JSON.
#include <inttypes.h>

#include "base/text.h"
#include "output/results.h"
#include "program/pins.h"

static void print_size_and_type(struct out *out, uint64_t size, const char *type)
{
	if (size)
		out_printf(out, STYLE_PLAIN, "%12" PRIu64 "  ", size);
	else
		out_printf(out, STYLE_PLAIN, "%12s  ", "?");
	out_line(out, STYLE_NAME, "%s", type ? type : "?");
}

void pins_print(struct out *out, const struct pins *pins, bool only_totals)
{
	if (pins->len && !only_totals) {
		out_line(out, STYLE_HEADING, "%-14s  %-14s  %12s  %s", "HANDLE", "OBJECT", "BYTES",
			 "TYPE");
		vec_each (pin, pins) {
			out_printf(out, STYLE_PLAIN, "0x%-12" PRIx64 "  0x%-12" PRIx64 "  ",
				   pin->handle, pin->object);
			print_size_and_type(out, pin->size, pin->type);
		}
		out_newline(out);
	}
	struct pin_totals totals = {0};
	pins_total(pins, &totals);
	struct pin_total all = {0};
	if (totals.len)
		out_line(out, STYLE_HEADING, "%8s  %8s  %12s  %s", "HANDLES", "OBJECTS", "BYTES",
			 "TYPE");
	vec_each (total, &totals) {
		out_printf(out, STYLE_PLAIN, "%8zu  %8zu  ", total->handles, total->objects);
		print_size_and_type(out, total->size, total->type);
		all.objects += total->objects;
		all.size += total->size;
	}
	vec_deinit(&totals);
	out_line(out, STYLE_DIM,
		 "%zu pinned handle%s, holding %zu object%s of %" PRIu64 " bytes in all", pins->len,
		 text_plural(pins->len), all.objects, text_plural(all.objects), all.size);
}

void pins_put(struct json *json, const struct pins *pins, pid_t pid)
{
	vec_each (pin, pins) {
		json_begin_object(json, NULL);
		if (pid)
			json_put_int(json, "pid", pid);
		json_put_address(json, "handle", pin->handle);
		json_put_address(json, "object", pin->object);
		json_put_string(json, "type", pin->type);
		json_put_int_if(json, "size", pin->size != 0, (int64_t)pin->size);
		json_end(json);
	}
}

void pins_put_totals(struct json *json, const char *key, const struct pins *pins)
{
	struct pin_totals totals = {0};
	pins_total(pins, &totals);
	json_begin_array(json, key);
	vec_each (total, &totals) {
		json_begin_object(json, NULL);
		json_put_string(json, "type", total->type);
		json_put_int(json, "handles", (int64_t)total->handles);
		json_put_int(json, "objects", (int64_t)total->objects);
		json_put_int_if(json, "size", total->size != 0, (int64_t)total->size);
		json_end(json);
	}
	json_end(json);
	vec_deinit(&totals);
}
