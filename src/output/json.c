#include "output/json.h"

#include <assert.h>
#include <math.h>

#include "base/text.h"

// Containers down to this depth have one item a line: easy to read and to grep, yet compact.
enum { BROKEN_DEPTH_MAX = 4 };

static bool is_plain(char c)
{
	return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
}

static void add_quoted(struct json *json, const char *text)
{
	struct strbuf *buf = &json->out->buffer;
	strbuf_add_char(buf, '"');
	for (const char *end = text + strlen(text); text < end;) {
		size_t len = 0;
		while (is_plain(text[len]))
			len++;
		uint32_t c = UNICODE_REPLACEMENT;
		if (len) {
			strbuf_add_bytes(buf, text, len);
		} else {
			len = utf8_decode(text, (size_t)(end - text), &c);
			if (c == '"' || c == '\\')
				strbuf_printf(buf, "\\%c", (char)c);
			else if (c < 0xa0 || c == 0x2028 || c == 0x2029)
				strbuf_printf(buf, "\\u%04x", c);
			else
				utf8_add(buf, c);
		}
		text += MAX(len, 1);
	}
	strbuf_add_char(buf, '"');
}

static bool is_broken(const struct json *json)
{
	return json->depth && json->depth <= BROKEN_DEPTH_MAX && !json->is_compact;
}

static void break_line(struct json *json)
{
	out_newline(json->out);
	strbuf_add_repeated(&json->out->buffer, ' ', 2 * (size_t)json->depth);
}

static struct strbuf *begin_item(struct json *json, const char *key)
{
	if (json->has_items)
		out_raw(json->out, json->is_compact || is_broken(json) ? "," : ", ");
	if (is_broken(json))
		break_line(json);
	json->has_items = json->depth > 0;
	if (key) {
		add_quoted(json, key);
		out_raw(json->out, json->is_compact ? ":" : ": ");
	}
	return &json->out->buffer;
}

static void begin(struct json *json, const char *key, char opener, char closer)
{
	assert(json->depth < JSON_DEPTH_MAX);
	strbuf_add_char(begin_item(json, key), opener);
	json->closers[json->depth++] = closer;
	json->has_items = false;
}

void json_begin_object(struct json *json, const char *key)
{
	begin(json, key, '{', '}');
}

void json_begin_array(struct json *json, const char *key)
{
	begin(json, key, '[', ']');
}

void json_end(struct json *json)
{
	assert(json->depth > 0);
	bool was_broken = is_broken(json) && json->has_items;
	json->depth--;
	if (was_broken)
		break_line(json);
	out_write(json->out, &json->closers[json->depth], 1);
	json->has_items = json->depth > 0;
	if (!json->depth)
		out_newline(json->out);
}

void json_end_to(struct json *json, unsigned depth)
{
	while (json->depth > depth)
		json_end(json);
}

void json_put_null(struct json *json, const char *key)
{
	strbuf_add(begin_item(json, key), "null");
}

void json_put_bool(struct json *json, const char *key, bool value)
{
	strbuf_add(begin_item(json, key), value ? "true" : "false");
}

void json_put_int(struct json *json, const char *key, int64_t value)
{
	strbuf_add_decimal(begin_item(json, key), value);
}

void json_put_int_if(struct json *json, const char *key, bool known, int64_t value)
{
	if (known)
		json_put_int(json, key, value);
	else
		json_put_null(json, key);
}

void json_put_double(struct json *json, const char *key, double value)
{
	if (isfinite(value))
		strbuf_printf(begin_item(json, key), "%.9g", value);
	else
		json_put_null(json, key);
}

void json_put_string(struct json *json, const char *key, const char *text)
{
	struct strbuf *buf = begin_item(json, key);
	if (text)
		add_quoted(json, text);
	else
		strbuf_add(buf, "null");
}

void json_put_strings(struct json *json, const char *key, const char *const *texts, size_t count)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_put_string(json, NULL, texts[i]);
	json_end(json);
}

void json_put_address(struct json *json, const char *key, uint64_t address)
{
	struct strbuf *buf = begin_item(json, key);
	strbuf_add(buf, "\"0x");
	strbuf_add_hex(buf, address, 1);
	strbuf_add_char(buf, '"');
}

void json_put_address_or_null(struct json *json, const char *key, uint64_t address)
{
	if (address)
		json_put_address(json, key, address);
	else
		json_put_null(json, key);
}

void json_put_bytes(struct json *json, const char *key, const void *data, size_t len)
{
	struct strbuf *buf = begin_item(json, key);
	strbuf_add_char(buf, '"');
	for (size_t i = 0; i < len; i++)
		strbuf_add_hex(buf, ((const uint8_t *)data)[i], 2);
	strbuf_add_char(buf, '"');
}
