#include "output/variables.h"

#include "base/text.h"

enum { TYPE_WIDTH_MAX = 28 };

void variables_print(struct out *out, const struct frame_variables *variables, bool verbose,
		     size_t indent)
{
	size_t count = variables ? variables->len : 0, type_width = 0;
	for (size_t i = 0; i < count; i++) {
		const char *type = variables->items[i].type;
		size_t width = out_width(type ? type : "?");
		type_width = width <= TYPE_WIDTH_MAX ? MAX(type_width, width) : type_width;
	}
	for (size_t i = 0; i < count; i++) {
		const struct frame_variable *variable = &variables->items[i];
		out_pad_to(out, indent);
		out_text(out, STYLE_DIM,
			 variable->kind == VARIABLE_ARGUMENT ? "arg    " : "local  ");
		size_t name_column = out->column + type_width + 1;
		out_text(out, STYLE_LABEL, variable->type ? variable->type : "?");
		out_pad_to(out, name_column);
		out_printf(out, STYLE_PLAIN, "%s = ", variable->name);
		out_text(out, variable->value ? STYLE_PLAIN : STYLE_DIM,
			 variable->value ? variable->value : "?");
		if (variable->location && (verbose || !variable->value))
			out_printf(out, STYLE_DIM, "  (in %s)", variable->location);
		out_newline(out);
	}
}

struct reason {
	const struct stack_frame *first;
	size_t count;
};

void variables_print_reasons(struct out *out, const struct stacks *stacks)
{
	VEC(struct reason) reasons = {0};
	struct bytemap indexes = {0};
	vec_each (stack, stacks) {
		vec_each (frame, &stack->frames) {
			const char *why = frame->variables ? frame->variables->why_missing : NULL;
			if (!why)
				continue;
			bool is_new;
			struct bytemap_entry *index =
				bytemap_insert(&indexes, why, strlen(why), &is_new);
			if (is_new) {
				index->value.number = reasons.len;
				vec_push(&reasons, (struct reason){frame, 0});
			}
			reasons.items[index->value.number].count++;
		}
	}
	vec_each (reason, &reasons) {
		out_newline(out);
		out_printf(out, STYLE_WARNING, "Values are missing in %s",
			   reason->first->name ? reason->first->name : "?");
		if (reason->count > 1)
			out_printf(out, STYLE_WARNING, " and %zu more frame%s", reason->count - 1,
				   text_plural(reason->count - 1));
		out_line(out, STYLE_WARNING, ".");
		out_line(out, STYLE_PLAIN, "  %s", reason->first->variables->why_missing);
	}
	vec_deinit(&reasons);
	bytemap_deinit(&indexes);
}

void variables_put(struct json *json, const struct frame_variables *variables)
{
	json_begin_array(json, "variables");
	for (size_t i = 0; variables && i < variables->len; i++) {
		const struct frame_variable *variable = &variables->items[i];
		json_begin_object(json, NULL);
		json_put_string(json, "name", variable->name);
		json_put_string(json, "type", variable->type);
		json_put_string(json, "kind", variable_kind_name(variable->kind));
		json_put_string(json, "location", variable->location);
		json_put_string(json, "value", variable->value);
		json_end(json);
	}
	json_end(json);
	json_put_string(json, "variables_missing", variables ? variables->why_missing : NULL);
}

void variables_put_places(struct json *json, const struct arch *arch,
			  const struct code_variables *variables)
{
	struct strbuf location = {0};
	json_begin_array(json, "variables");
	vec_each (variable, variables) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", variable->name);
		json_put_string(json, "type", variable->type.name);
		json_put_string(json, "kind", variable_kind_name(variable->kind));
		json_begin_array(json, "places");
		for (uint32_t i = 0; i < variable->place_count; i++) {
			const struct variable_place *place = &variable->places[i];
			strbuf_truncate(&location, 0);
			variable_place_format(arch, place, &location);
			json_begin_object(json, NULL);
			json_put_int(json, "start", place->range.start);
			json_put_int(json, "end", place->range.end);
			json_put_string(json, "location", location.data);
			json_end(json);
		}
		json_end(json);
		json_end(json);
	}
	json_end(json);
	json_put_string(json, "variables_missing", variables->why_missing);
	strbuf_deinit(&location);
}

void variables_add_key(const struct frame_variables *variables, struct strbuf *key)
{
	for (size_t i = 0; variables && i < variables->len; i++) {
		const char *value = variables->items[i].value;
		strbuf_add(key, value ? value : "");
		strbuf_add_char(key, '\0');
	}
}
