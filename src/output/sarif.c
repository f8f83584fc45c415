#include "output/sarif.h"

#include <ctype.h>

// The containers that are open inside a run: the log, its list of runs, and the run.
enum { RUN_DEPTH = 3 };

static const char *const level_names[] = {"note", "warning", "error"};

static void put_message(struct json *json, const char *key, const char *text)
{
	json_begin_object(json, key);
	json_put_string(json, "text", text);
	json_end(json);
}

void sarif_begin(struct json *json)
{
	json_begin_object(json, NULL);
	json_put_string(json, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
	json_put_string(json, "version", "2.1.0");
	json_begin_array(json, "runs");
	json_begin_object(json, NULL);
	json_begin_object(json, "tool");
	json_begin_object(json, "driver");
	json_put_string(json, "name", "jitglass");
	json_begin_array(json, "rules");
}

void sarif_put_rule(struct json *json, const struct sarif_rule *rule)
{
	json_begin_object(json, NULL);
	json_put_string(json, "id", rule->id);
	put_message(json, "shortDescription", rule->summary);
	if (rule->help)
		put_message(json, "help", rule->help);
	json_begin_object(json, "defaultConfiguration");
	json_put_string(json, "level", level_names[rule->level]);
	json_end(json);
	json_end(json);
}

void sarif_begin_results(struct json *json)
{
	json_end_to(json, RUN_DEPTH);
	json_begin_array(json, "results");
}

static void put_uri(struct json *json, const char *path)
{
	bool has_drive = isalpha((unsigned char)path[0]) && path[1] == ':';
	struct strbuf uri = {0};
	strbuf_add(&uri, has_drive ? "file:///" : path[0] == '/' ? "file://" : "");
	for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
		if (*at == '\\')
			strbuf_add_char(&uri, '/');
		else if (isalnum(*at) || strchr("/-._~", *at) || (has_drive && *at == ':'))
			strbuf_add_char(&uri, (char)*at);
		else
			strbuf_printf(&uri, "%%%02X", *at);
	}
	json_put_string(json, "uri", strbuf_text(&uri));
	strbuf_deinit(&uri);
}

static void put_location(struct json *json, const struct sarif_result *result)
{
	unsigned depth = json->depth;
	json_begin_array(json, "locations");
	json_begin_object(json, NULL);
	if (result->file) {
		json_begin_object(json, "physicalLocation");
		json_begin_object(json, "artifactLocation");
		put_uri(json, result->file);
		json_end(json);
		if (result->line) {
			json_begin_object(json, "region");
			json_put_int(json, "startLine", result->line);
			json_end(json);
		}
		json_end(json);
	}
	if (result->logical_name) {
		json_begin_array(json, "logicalLocations");
		json_begin_object(json, NULL);
		json_put_string(json, "fullyQualifiedName", result->logical_name);
	}
	json_end_to(json, depth);
}

void sarif_put_result(struct json *json, const struct sarif_result *result)
{
	unsigned depth = json->depth;
	json_begin_object(json, NULL);
	json_put_string(json, "ruleId", result->rule);
	json_put_string(json, "level", level_names[result->level]);
	char *text = xasprintf("%s%s%s", result->message, result->hint ? "\n" : "",
			       result->hint ? result->hint : "");
	put_message(json, "message", text);
	free(text);
	put_location(json, result);
	if (result->suppressed_by) {
		json_begin_array(json, "suppressions");
		json_begin_object(json, NULL);
		json_put_string(json, "kind", "external");
		json_put_string(json, "justification", result->suppressed_by);
	}
	json_end_to(json, depth);
}

void sarif_end(struct json *json, bool complete)
{
	json_end_to(json, RUN_DEPTH);
	json_begin_array(json, "invocations");
	json_begin_object(json, NULL);
	json_put_bool(json, "executionSuccessful", complete);
	json_end_to(json, 0);
}
