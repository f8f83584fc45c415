// A pack is a part of a report's data that the page unpacks when it needs it: one JSON object,
// compressed with gzip, as base64 in an element of its own.
//
//	struct pack pack;
//	pack_begin(&pack);
//	json_put_int(&pack.json, "pid", 4711);
//	struct table sizes = {0};
//	table_add_text(&sizes, "name", "Add");
//	table_add_number(&sizes, "size", 4);
//	pack_put_table(&pack, "sizes", &sizes);
//	pack_finish(&pack, "index", out);
//
// Bulk data goes into tables, which are stored by column, since like values then stand together
// and compress far better. page/packs.js reads them, and page/types.d.ts says what each holds.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "output/json.h"

struct table_column {
	const char *name;
	VEC(int64_t) values;
	// A column of texts has each text once, and its values refer to them.
	bool has_texts;
	struct bytemap known;
	VEC(const char *) texts;
};

// Zero is empty. Each record must add to the same columns, in the same order.
struct table {
	VEC(struct table_column) columns;
	size_t next; // the column after the one that was last added to
};

// `column` must outlive the table. The text is copied, and may be NULL.
void table_add_text(struct table *table, const char *column, const char *text);
void table_add_number(struct table *table, const char *column, int64_t value);
size_t table_length(const struct table *table);

// It must not move between pack_begin() and pack_finish().
struct pack {
	struct json json; // in the root object
	struct out out;
	struct strbuf text;
};

void pack_begin(struct pack *pack);
// Leaves the table empty.
void pack_put_table(struct pack *pack, const char *key, struct table *table);
// Writes its element, and frees it. `name` must be fit for an attribute.
void pack_finish(struct pack *pack, const char *name, struct out *out);

// What a function prints for the terminal, with its styles and links, for page/styled.js.
struct styled_text {
	struct out out;
	struct strbuf text;
};

// Starts again, and gives the place to print to. Zero is a valid start.
struct out *styled_begin(struct styled_text *styled);
// What was printed since; NULL for nothing.
const char *styled_end(struct styled_text *styled);
void styled_deinit(struct styled_text *styled);
