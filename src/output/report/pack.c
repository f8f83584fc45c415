#include "output/report/pack.h"

#include <assert.h>
#include <libdeflate.h>
#include <nettle/base64.h>

// The levels above 9 take several times as long, for a few percent.
enum { COMPRESSION_LEVEL = 9 };
// The values of a column of texts. REFERENCE_KNOWN + i stands for its i-th text.
enum { REFERENCE_NULL, REFERENCE_NEXT, REFERENCE_KNOWN };

static struct table_column *next_column(struct table *table, const char *name)
{
	if (table->next == table->columns.len) {
		if (table->next && strcmp(table->columns.items[0].name, name) == 0)
			table->next = 0;
		else
			vec_push(&table->columns, (struct table_column){.name = name});
	}
	struct table_column *column = &table->columns.items[table->next++];
	assert(strcmp(column->name, name) == 0);
	return column;
}

void table_add_text(struct table *table, const char *column, const char *text)
{
	struct table_column *to = next_column(table, column);
	int64_t reference = REFERENCE_NULL;
	if (text) {
		bool is_new;
		struct bytemap_entry *entry =
			bytemap_insert(&to->known, text, strlen(text), &is_new);
		if (is_new) {
			entry->value.number = to->texts.len;
			vec_push(&to->texts, entry->key);
		}
		reference =
			is_new ? REFERENCE_NEXT : REFERENCE_KNOWN + (int64_t)entry->value.number;
	}
	to->has_texts = true;
	vec_push(&to->values, reference);
}

void table_add_number(struct table *table, const char *column, int64_t value)
{
	struct table_column *to = next_column(table, column);
	vec_push(&to->values, value);
}

size_t table_length(const struct table *table)
{
	return table->columns.len ? table->columns.items[0].values.len : 0;
}

void pack_begin(struct pack *pack)
{
	*pack = (struct pack){.json = {.out = &pack->out, .is_compact = true}};
	out_init_captured(&pack->out, &pack->text);
	json_begin_object(&pack->json, NULL);
}

void pack_put_table(struct pack *pack, const char *key, struct table *table)
{
	struct json *json = &pack->json;
	json_begin_object(json, key);
	vec_each (column, &table->columns) {
		json_begin_object(json, column->name);
		if (column->has_texts)
			json_put_strings(json, "texts", column->texts.items, column->texts.len);
		json_begin_array(json, "values");
		vec_each (value, &column->values)
			json_put_int(json, NULL, *value);
		json_end(json);
		json_end(json);
		vec_deinit(&column->values);
		vec_deinit(&column->texts);
		bytemap_deinit(&column->known);
	}
	json_end(json);
	vec_deinit(&table->columns);
	table->next = 0;
}

void pack_finish(struct pack *pack, const char *name, struct out *out)
{
	json_end(&pack->json);
	out_abandon(&pack->out);
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	if (!compressor)
		alloc_fail();
	size_t room = libdeflate_gzip_compress_bound(compressor, pack->text.len);
	uint8_t *packed = xmalloc(room);
	size_t size =
		libdeflate_gzip_compress(compressor, pack->text.data, pack->text.len, packed, room);
	libdeflate_free_compressor(compressor);

	strbuf_truncate(&pack->text, 0);
	base64_encode_raw(strbuf_extend(&pack->text, BASE64_ENCODE_RAW_LENGTH(size)), size, packed);
	out_printf(out, STYLE_PLAIN, "<script type=\"application/gzip\" id=\"pack-%s\">", name);
	out_write(out, pack->text.data, pack->text.len);
	out_raw(out, "</script>\n");
	free(packed);
	strbuf_deinit(&pack->text);
}

struct out *styled_begin(struct styled_text *styled)
{
	strbuf_truncate(&styled->text, 0);
	out_init_captured(&styled->out, &styled->text);
	return &styled->out;
}

const char *styled_end(struct styled_text *styled)
{
	out_abandon(&styled->out);
	return styled->text.len ? styled->text.data : NULL;
}

void styled_deinit(struct styled_text *styled)
{
	strbuf_deinit(&styled->text);
}
