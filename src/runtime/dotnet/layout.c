#include "runtime/dotnet/layout.h"

#include <jansson.h>

enum { OFFSET_MAX = 1 << 16 };

static const struct member {
	size_t place;
	uint32_t values[DOTNET_NEWEST - DOTNET_OLDEST + 1];
	const char *type, *field;
} members[] = {
#define AS_ROW(name, v8, v9, v10, type, field)                                                     \
	{offsetof(struct dotnet_layout, name), {v8, v9, v10}, type, field},
	DOTNET_LAYOUT(AS_ROW)
#undef AS_ROW
};

// The newest version of each contract whose algorithms this folder follows.
static const struct {
	const char *name;
	json_int_t newest;
} contracts[] = {
	{"CodeVersions", 1}, {"ExecutionManager", 2},  {"Loader", 1},
	{"PrecodeStubs", 3}, {"RuntimeTypeSystem", 1},
};

static void set_member(struct dotnet_layout *layout, const struct member *member, uint32_t value)
{
	memcpy((char *)layout + member->place, &value, sizeof(value));
}

bool dotnet_find_build_stamp(struct bytes bytes, char ret[BUILD_STAMP_SIZE])
{
	static const char marker[] = "@(#)Version ";
	const uint8_t *at =
		bytes.len ? memmem(bytes.data, bytes.len, marker, strlen(marker)) : NULL;
	if (!at)
		return false;
	struct reader r = reader_of(bytes.data, bytes.len);
	reader_seek(&r, (size_t)(at - bytes.data) + strlen(marker));
	snprintf(ret, BUILD_STAMP_SIZE, "%s", reader_string(&r));
	return !r.failed;
}

struct dotnet_layout dotnet_layout_of(unsigned major)
{
	struct dotnet_layout layout = {.major = major};
	for (size_t i = 0; i < ARRAY_LEN(members); i++)
		set_member(&layout, &members[i], members[i].values[major - DOTNET_OLDEST]);
	return layout;
}

static struct error *check_contracts(const json_t *versions)
{
	for (size_t i = 0; i < ARRAY_LEN(contracts); i++) {
		json_int_t version =
			json_integer_value(json_object_get(versions, contracts[i].name));
		if (version > contracts[i].newest)
			return error_new(
				ERR_UNSUPPORTED,
				"its %s contract has version %lld, and the newest known is %lld",
				contracts[i].name, version, contracts[i].newest);
	}
	return NULL;
}

// A field is `offset` or `[offset, type]`; a global that is a pointer is `[[place], type]`.
static bool find_number(const json_t *root, const struct member *member, uint32_t *ret)
{
	const json_t *owner =
		*member->type ? json_object_get(json_object_get(root, "types"), member->type)
			      : json_object_get(root, "globals");
	const json_t *value = json_object_get(owner, member->field);
	while (json_is_array(value))
		value = json_array_get(value, 0);
	*ret = (uint32_t)json_integer_value(value);
	return json_is_integer(value) && *ret < OFFSET_MAX;
}

struct error *dotnet_layout_apply(struct dotnet_layout *layout, struct bytes json,
				  global_find_fn *find_global, void *arg)
{
	json_error_t problem;
	json_t *root =
		json_loadb((const char *)json.data, json.len, JSON_DISABLE_EOF_CHECK, &problem);
	if (!root)
		return error_new(ERR_MALFORMED, "its contract descriptor is no JSON: %s",
				 problem.text);
	for (const struct member *member = members; member < members + ARRAY_LEN(members);
	     member++) {
		uint32_t number;
		if (find_number(root, member, &number) &&
		    (*member->type || find_global(arg, number, &number)))
			set_member(layout, member, number);
	}
	struct error *err = check_contracts(json_object_get(root, "contracts"));
	json_decref(root);
	return err;
}
