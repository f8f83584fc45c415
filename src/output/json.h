// A struct json is a streaming JSON writer, which escapes all text and keeps nothing in memory.
// `key` is NULL for an element of an array, and for the root. Start with a struct that is zero but
// for `out`.
//
//	json_begin_object(json, NULL);
//	json_put_int(json, "pid", 4711);
//	json_end(json);
#pragma once

#include "output/out.h"

enum { JSON_DEPTH_MAX = 96 };

struct json {
	struct out *out;
	bool is_compact; // without any white space
	unsigned depth;
	bool has_items;		      // in the innermost container
	char closers[JSON_DEPTH_MAX]; // of the open containers
};

void json_begin_object(struct json *json, const char *key);
void json_begin_array(struct json *json, const char *key);
void json_end(struct json *json);
// Ends containers until `depth` of them are left open.
void json_end_to(struct json *json, unsigned depth);

// These are json_put_*, because Jansson has the shorter names.
void json_put_null(struct json *json, const char *key);
void json_put_bool(struct json *json, const char *key, bool value);
void json_put_int(struct json *json, const char *key, int64_t value);
// null unless `known`.
void json_put_int_if(struct json *json, const char *key, bool known, int64_t value);
void json_put_double(struct json *json, const char *key, double value);
// NULL gives null. Invalid UTF-8 becomes U+FFFD.
void json_put_string(struct json *json, const char *key, const char *text);
// An array of them.
void json_put_strings(struct json *json, const char *key, const char *const *texts, size_t count);
// As "0x7f3c59e81a40".
void json_put_address(struct json *json, const char *key, uint64_t address);
// null for 0.
void json_put_address_or_null(struct json *json, const char *key, uint64_t address);
// As "8d0437".
void json_put_bytes(struct json *json, const char *key, const void *data, size_t len);
