#include "snapshot/schema.h"

#include "program/pieces.h"
#include "program/stacks.h"

#define AS_COLUMN(row, type, name, references)                                                     \
	{#name, SQL_##type, offsetof(struct row, name), references},
#define AS_COLUMNS(NAME, name, key)                                                                \
	static const struct sql_column name##_columns[] = {NAME##_COLUMNS(AS_COLUMN, db_##name)};  \
	_Static_assert(ARRAY_LEN(name##_columns) <= SQL_COLUMNS_MAX, "too many columns");
#define AS_TABLE(NAME, name, key)                                                                  \
	{#name, key, name##_columns, ARRAY_LEN(name##_columns), sizeof(struct db_##name)},

SNAPSHOT_TABLES(AS_COLUMNS)
const struct sql_table snapshot_tables[DB_TABLE_COUNT] = {SNAPSHOT_TABLES(AS_TABLE)};

static const char *const parts[PART_COUNT] = {
	[PART_TARGET] = "target", [PART_METHODS] = "methods", [PART_CODE] = "code",
	[PART_IL] = "il",	  [PART_STACKS] = "stacks",   [PART_PINS] = "pins",
	[PART_AWAITS] = "awaits",
};
static const char *const uses[] = {
	[USE_CALL] = "call",
	[USE_CALL_SLOT] = "slot",
	[USE_VALUE] = "value",
	[USE_MEMORY] = "memory",
};
static const char *const questions[] = {
	[ASK_VALUE] = "value",	     [ASK_MEMORY] = "memory", [ASK_TEXT] = "text",
	[ASK_DELEGATE] = "delegate", [ASK_RESULT] = "result", [ASK_FREEABLE] = "freeable",
};
static const char *const constants[CONSTANT_KINDS] = {
	[CONSTANT_NUMBER] = "number",	    [CONSTANT_ADDRESS] = "address",
	[CONSTANT_SEED] = "seed",	    [CONSTANT_TABLE] = "table",
	[CONSTANT_TEXT] = "text",	    [CONSTANT_READ_ONLY] = "read-only",
	[CONSTANT_AMID_CODE] = "amid-code", [CONSTANT_UNREAD] = "unread",
	[CONSTANT_POINTER] = "pointer",	    [CONSTANT_CASES] = "cases",
	[CONSTANT_DELEGATE] = "delegate",   [CONSTANT_WITHHELD] = "withheld",
};
static const char *const data[DATUM_KINDS] = {
	[DATUM_TEXT] = "text",	 [DATUM_TABLE] = "table",   [DATUM_NUMBER] = "number",
	[DATUM_FIELD] = "field", [DATUM_STRUCT] = "struct", [DATUM_UNKNOWN] = "unknown",
};
#define AS_WORD(id, name) name,
static const char *const errors[] = {ERROR_CODES(AS_WORD)};

static const unsigned word_counts[] = {
	[WORDS_PART] = PART_COUNT,
	[WORDS_ERROR] = ARRAY_LEN(errors),
	[WORDS_KIND] = KIND_COUNT,
	[WORDS_USE] = ARRAY_LEN(uses),
	[WORDS_VIA] = VIA_PINVOKE + 1,
	[WORDS_ORIGIN] = ORIGIN_COUNT,
	[WORDS_ROLE] = ROLE_COUNT,
	[WORDS_WAIT] = WAIT_KIND_COUNT,
	[WORDS_QUESTION] = ARRAY_LEN(questions),
	[WORDS_CONSTANT] = CONSTANT_KINDS,
	[WORDS_DATUM] = DATUM_KINDS,
};

const char *schema_word(enum vocabulary vocabulary, unsigned value)
{
	switch (vocabulary) {
	case WORDS_PART:
		return parts[value];
	case WORDS_ERROR:
		return errors[value];
	case WORDS_KIND:
		return code_kind_name(value);
	case WORDS_USE:
		return uses[value];
	case WORDS_QUESTION:
		return questions[value];
	case WORDS_CONSTANT:
		return constants[value];
	case WORDS_DATUM:
		return data[value];
	case WORDS_ROLE:
		return thread_role_name(value);
	case WORDS_WAIT:
		return wait_kind_name(value);
	case WORDS_VIA:
		return frame_via_name(value);
	default:
		return frame_origin_name(value);
	}
}

unsigned schema_value(enum vocabulary vocabulary, const char *word, unsigned fallback)
{
	for (unsigned value = 0; word && value < word_counts[vocabulary]; value++) {
		const char *known = schema_word(vocabulary, value);
		if (known && strcmp(known, word) == 0)
			return value;
	}
	return fallback;
}
