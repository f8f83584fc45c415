#include "output/method.h"

#include <inttypes.h>

#include "base/text.h"

enum { SIZE_END = 22, KIND_COLUMN = 24, TIER_COLUMN = 37, HOP_COLUMN = 16 };

void method_put_keys(struct json *json, struct program *program, struct program_method *method)
{
	struct method_version version = program_method_version(program, method);
	json_put_string(json, "name", program_method_name(program, method));
	json_put_address(json, "address", method->code.address);
	json_put_int(json, "size", method->code.size);
	json_put_string(json, "kind", code_kind_name(method->code.kind));
	json_put_bool(json, "dynamic", method->code.dynamic);
	json_put_string(json, "tier", tier_name(version.tier));
	if (version.current == ANSWER_UNKNOWN)
		json_put_null(json, "current");
	else
		json_put_bool(json, "current", version.current == ANSWER_YES);
	json_put_bool(json, "freed", method->code.freed);
	json_put_string(json, "runtime", method->runtime ? method->runtime->ops->name : NULL);
	json_put_string(json, "module", program_method_module(program, method));
	json_put_int_if(json, "pid", program_info(program)->pid, program_info(program)->pid);
}

static const char *shown_name(struct program *program, struct program_method *method)
{
	const char *name = program_method_name(program, method);
	return name ? name : "?";
}

const char *method_fate(struct program *program, struct program_method *method)
{
	struct method_version version = program_method_version(program, method);
	if (method->code.freed)
		return "freed";
	// OSR code is entered from a running loop, never by a call, so it may still be in use.
	return version.current == ANSWER_NO && !tier_is_osr(version.tier) ? "not current" : NULL;
}

// For our own texts, which need no escapes.
static void print_plain(struct out *out, const char *text)
{
	size_t len = strlen(text);
	strbuf_add_bytes(&out->buffer, text, len);
	out->column += len;
}

static void print_fact(struct out *out, const char **separator, const char *fact)
{
	if (!fact)
		return;
	print_plain(out, *separator);
	out_text(out, STYLE_PLAIN, fact);
	*separator = ", ";
}

void method_print_heading(struct out *out, struct program *program, struct program_method *method,
			  bool stable)
{
	enum code_kind kind = method->code.kind;
	const char *separator = "   ";
	out_text(out, STYLE_NAME, shown_name(program, method));
	if (method->runtime && !stable) {
		print_fact(out, &separator, method->runtime->ops->title);
		print_plain(out, *method->runtime->version ? " " : "");
		out_text(out, STYLE_PLAIN, method->runtime->version);
	}
	print_fact(out, &separator,
		   method->code.dynamic ? "dynamic" : program_method_module(program, method));
	print_fact(out, &separator,
		   kind == KIND_JIT || kind == KIND_PRECOMPILED ? NULL : code_kind_name(kind));
	const struct tier *tier = program_method_version(program, method).tier;
	print_fact(out, &separator, tier ? tier->description : NULL);
	if (!stable) {
		print_fact(out, &separator, method_fate(program, method));
		print_plain(out, separator);
		out_decimal(out, 0, STYLE_PLAIN, method->code.size);
		print_plain(out, method->code.size == 1 ? " byte at " : " bytes at ");
		out_address(out, STYLE_PLAIN, method->code.address);
	}
	out_newline(out);
}

void method_print_table(struct out *out, struct program *program, const struct method_list *methods)
{
	size_t tier_width = 0;
	uint64_t total = 0;
	vec_each (method, methods) {
		const char *tier = tier_name(program_method_version(program, *method).tier);
		tier_width = MAX(tier_width, tier ? strlen(tier) + 2 : 0);
		total += (*method)->code.size;
	}
	out_line(out, STYLE_HEADING, "%-*s%s  %-*s%-*s%s", SIZE_END - 4, "ADDRESS", "SIZE",
		 TIER_COLUMN - KIND_COLUMN, "KIND", (int)tier_width, tier_width ? "TIER" : "",
		 "NAME");
	for (size_t i = 0; i < methods->len && !out->failure; i++) {
		struct program_method *method = methods->items[i];
		const char *tier = tier_name(program_method_version(program, method).tier);
		const char *fate = method_fate(program, method);
		out_address(out, STYLE_DIM, method->code.address);
		out_decimal(out, SIZE_END, STYLE_PLAIN, method->code.size);
		out_pad_to(out, KIND_COLUMN);
		out_text(out, STYLE_PLAIN,
			 method->code.dynamic ? "dynamic" : code_kind_name(method->code.kind));
		out_pad_to(out, TIER_COLUMN);
		if (tier_width) {
			out_text(out, STYLE_PLAIN, tier ? tier : "?");
			out_pad_to(out, TIER_COLUMN + tier_width);
		}
		out_text(out, fate ? STYLE_DIM : STYLE_NAME, shown_name(program, method));
		if (fate)
			out_printf(out, STYLE_DIM, "   [%s]", fate);
		out_newline(out);
	}
	out_line(out, STYLE_DIM, "%zu method%s, %" PRIu64 " byte%s", methods->len,
		 text_plural(methods->len), total, text_plural(total));
}

void address_info_put_keys(struct json *json, struct program *program,
			   const struct address_info *info)
{
	json_put_address(json, "address", info->address);
	json_put_string(json, "kind", code_kind_name(info->kind));
	json_put_string(json, "name", info->name);
	json_put_int_if(json, "offset", info->name || info->hop_count || info->offset,
			(int64_t)info->offset);
	json_put_string(json, "module", info->module);
	json_begin_array(json, "hops");
	for (size_t i = 0; i < info->hop_count; i++) {
		json_begin_object(json, NULL);
		json_put_address(json, "address", info->hops[i].address);
		json_put_string(json, "what", info->hops[i].what);
		json_put_int(json, "depth", info->hops[i].depth);
		json_end(json);
	}
	json_end(json);
	if (!info->method) {
		json_put_null(json, "method");
		return;
	}
	json_begin_object(json, "method");
	method_put_keys(json, program, info->method);
	json_end(json);
}

static void print_hops(struct out *out, const struct address_info *info, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct address_hop *hop = &info->hops[i];
		if (i) {
			out_pad_to(out, 2 + 3 * (size_t)hop->depth);
			out_text(out, STYLE_DIM, "-> ");
		}
		out_address(out, STYLE_PLAIN, hop->address);
		out_text(out, STYLE_PLAIN, "  ");
		out_text(out, hop->method ? STYLE_NAME : STYLE_PLAIN, hop->what ? hop->what : "?");
		if (!i && info->offset)
			out_printf(out, STYLE_PLAIN, ", at +0x%" PRIx64, info->offset);
		out_newline(out);
	}
}

void address_info_print_hops(struct out *out, const struct address_info *info)
{
	print_hops(out, info, info->hop_count);
}

static void print_way(struct out *out, struct program *program, const struct address_info *info)
{
	const struct address_hop *last = &info->hops[info->hop_count - 1];
	bool ends_in_method = last->method && !last->depth;
	print_hops(out, info, info->hop_count - ends_in_method);
	if (ends_in_method) {
		out_text(out, STYLE_DIM, "  -> ");
		method_print_heading(out, program, last->method, false);
	} else if (info->name && last->what && !text_starts_with(last->what, info->name)) {
		out_text(out, STYLE_DIM, "  -> ");
		out_text(out, STYLE_NAME, info->name);
		out_line(out, STYLE_PLAIN, "%s", info->method ? "" : "   has no compiled code");
	}
}

void address_info_print(struct out *out, struct program *program, const struct address_info *info)
{
	if (info->hop_count) {
		print_way(out, program, info);
		return;
	}
	out_address(out, STYLE_PLAIN, info->address);
	out_pad_to(out, HOP_COLUMN);
	if (info->method) {
		if (info->offset)
			out_printf(out, STYLE_PLAIN, "+0x%" PRIx64 " in ", info->offset);
		method_print_heading(out, program, info->method, false);
		return;
	}
	const char *base = info->name ? info->name : info->module;
	out_text(out, STYLE_NAME, base ? base : "");
	if (base && info->offset)
		out_printf(out, STYLE_PLAIN, "+0x%" PRIx64, info->offset);
	static const char *const phrases[KIND_COUNT] = {
		[KIND_UNKNOWN] = "code that no JIT has described",
		[KIND_RUNTIME] = "native code of the runtime",
		[KIND_NATIVE] = "native code",
	};
	out_printf(out, STYLE_PLAIN, "%s%s", base ? "   " : "",
		   phrases[info->kind] ? phrases[info->kind] : code_kind_name(info->kind));
	if (info->name && info->module)
		out_printf(out, STYLE_PLAIN, " in %s", info->module);
	out_newline(out);
}
