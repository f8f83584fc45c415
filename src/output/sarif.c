#include "output/sarif.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"

// The containers that are open inside a run: the log, its list of runs, and the run.
enum { RUN_DEPTH = 3 };

// What a deterministic .NET build writes for the root of its repository.
static const char MAPPED_ROOT[] = "/_/";

static const char *const level_names[] = {"note", "warning", "error"};
static const char *const severity_names[] = {"recommendation", "warning", "error"};

// In a message "{0}" is a placeholder and "[a](b)" a link (SARIF 3.11.5, 3.11.6).
static void put_message(struct json *json, const char *key, const char *text)
{
	bool has_link = strstr(text, "](");
	struct strbuf escaped = {0};
	for (const char *at = text; *at; at++) {
		if (*at == '{' || *at == '}')
			strbuf_add_char(&escaped, *at);
		else if (has_link && strchr("[]\\", *at))
			strbuf_add_char(&escaped, '\\');
		strbuf_add_char(&escaped, *at);
	}
	json_begin_object(json, key);
	json_put_string(json, "text", strbuf_text(&escaped));
	json_end(json);
	strbuf_deinit(&escaped);
}

// The work tree around the working folder, or else that folder; with a slash at its end.
static char *find_root(void)
{
	char *folder = realpath(".", NULL);
	if (!folder)
		return NULL;
	char *root = NULL;
	for (size_t len = strlen(folder); !root && len > 1;) {
		char *marker = xasprintf("%.*s/.git", (int)len, folder);
		if (access(marker, F_OK) == 0)
			root = xstrndup(marker, len + 1);
		free(marker);
		len = (size_t)((char *)memrchr(folder, '/', len) - folder);
	}
	root = root ? root : xasprintf("%s/", folder);
	free(folder);
	return root;
}

void sarif_begin(struct sarif *log)
{
	struct json *json = &log->json;
	log->root = find_root();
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

void sarif_put_rule(struct sarif *log, const struct sarif_rule *rule)
{
	struct json *json = &log->json;
	char *description = xasprintf("%s. %s", rule->summary, rule->help);
	json_begin_object(json, NULL);
	json_put_string(json, "id", rule->id);
	put_message(json, "shortDescription", rule->summary);
	put_message(json, "fullDescription", description);
	put_message(json, "help", rule->help);
	json_begin_object(json, "defaultConfiguration");
	json_put_string(json, "level", level_names[rule->level]);
	json_end(json);
	json_begin_object(json, "properties");
	json_put_string(json, "precision", "high");
	json_put_string(json, "problem.severity", severity_names[rule->level]);
	json_end(json);
	json_end(json);
	free(description);
}

void sarif_begin_results(struct sarif *log)
{
	json_end_to(&log->json, RUN_DEPTH);
	json_begin_array(&log->json, "results");
}

// The first assembly among the words, or else the first word.
static char *program_of(const char *command)
{
	for (const char *at = command; *at; at += strspn(at, " ")) {
		char *word = xstrndup(at, strcspn(at, " "));
		if (text_ends_with(word, ".dll") || text_ends_with(word, ".exe"))
			return word;
		at += strlen(word);
		free(word);
	}
	return *command ? xstrndup(command, strcspn(command, " ")) : xstrdup("unknown");
}

// Relative to the root if it is inside that, so that it is the same in every checkout.
static void put_uri(struct sarif *log, const char *path)
{
	char *real = realpath(path, NULL);
	path = real ? real : path;
	if (log->root && text_starts_with(path, log->root))
		path += strlen(log->root);
	else if (text_starts_with(path, MAPPED_ROOT))
		path += strlen(MAPPED_ROOT);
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
	json_put_string(&log->json, "uri", strbuf_text(&uri));
	strbuf_deinit(&uri);
	free(real);
}

// GitHub demands a whole region. It is the start of the line, or of the file.
static void put_location(struct sarif *log, const struct sarif_result *result)
{
	struct json *json = &log->json;
	unsigned depth = json->depth;
	char *program = result->file ? NULL : program_of(result->command ? result->command : "");
	json_begin_array(json, "locations");
	json_begin_object(json, NULL);
	json_begin_object(json, "physicalLocation");
	json_begin_object(json, "artifactLocation");
	put_uri(log, result->file ? result->file : program);
	json_end(json);
	json_begin_object(json, "region");
	json_put_int(json, "startLine", MAX(result->line, 1));
	json_put_int(json, "startColumn", 1);
	json_put_int(json, "endLine", MAX(result->line, 1));
	json_put_int(json, "endColumn", 1);
	json_end(json);
	json_end(json);
	json_begin_array(json, "logicalLocations");
	json_begin_object(json, NULL);
	json_put_string(json, "fullyQualifiedName", result->logical_name);
	json_end_to(json, depth);
	free(program);
}

// GitHub matches alerts between runs by this fingerprint. It could hash a source line itself, but a
// finding may have none.
static void put_fingerprint(struct sarif *log, const struct sarif_result *result)
{
	uint64_t hash = hash_number(hash_bytes(result->rule, strlen(result->rule))) ^
			hash_bytes(result->identity, strlen(result->identity));
	char *text = xasprintf("%016" PRIx64 ":%" PRIu64, hash,
			       ++map_insert(&log->identities, hash, NULL)->number);
	json_begin_object(&log->json, "partialFingerprints");
	json_put_string(&log->json, "primaryLocationLineHash", text);
	json_end(&log->json);
	free(text);
}

void sarif_put_result(struct sarif *log, const struct sarif_result *result)
{
	if (log->result_count++ >= SARIF_RESULTS_MAX)
		return;
	struct json *json = &log->json;
	json_begin_object(json, NULL);
	json_put_string(json, "ruleId", result->rule);
	json_put_string(json, "level", level_names[result->level]);
	char *text = xasprintf("%s\n%s", result->message, result->hint);
	put_message(json, "message", text);
	free(text);
	put_location(log, result);
	put_fingerprint(log, result);
	json_end(json);
}

void sarif_end(struct sarif *log, bool complete)
{
	struct json *json = &log->json;
	json_end_to(json, RUN_DEPTH);
	json_begin_array(json, "invocations");
	json_begin_object(json, NULL);
	json_put_bool(json, "executionSuccessful", complete);
	json_end_to(json, 0);
	map_deinit(&log->identities);
	free(log->root);
}
