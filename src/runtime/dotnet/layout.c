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

// The newest version of each contract whose algorithms this folder follows. The first one that is
// spelled as a string, "c1", stands for what the runtime did when the spelling changed.
static const struct {
	const char *name;
	unsigned newest, newest_formatted;
} contracts[] = {
	{"CodeVersions", 1, 1},	    {"EcmaMetadata", 1, 1},
	{"ExecutionManager", 2, 2}, {"GC", 1, 1},
	{"Loader", 1, 1},	    {"Object", 1, 1},
	{"PrecodeStubs", 3, 3},	    {"RuntimeTypeSystem", 1, 1},
	{"StackWalk", 1, 2},	    {"Thread", 1, 1},
};

// Numbers that are built into the other files, as they are the same in every known version.
static const struct constant {
	const char *type, *field;
	uint32_t value;
} constants[] = {
	{"", "MethodDescAlignment", 8},
	{"", "MethodDescTokenRemainderBitCount", 12},
	{"", "StubCodeBlockLast", 15},
	{"Array", "!", 16},
	{"Array", "m_NumComponents", 8},
	{"Frame", "Next", 8},
	{"MethodDesc", "ChunkIndex", 2},
	{"MethodDesc", "Flags", 6},
	{"MethodDesc", "Flags3AndTokenRemainder", 0},
	{"MethodDesc", "Slot", 4},
	{"MethodDescChunk", "!", 24},
	{"MethodDescChunk", "Count", 17},
	{"MethodDescChunk", "FlagsAndTokenRange", 18},
	{"MethodDescChunk", "MethodTable", 0},
	{"MethodDescChunk", "Next", 8},
	{"MethodDescChunk", "Size", 16},
	{"MethodDescCodeData", "VersioningState", 0},
	{"MethodImpl", "!", 16},
	{"MethodTable", "MTFlags", 0},
	{"MethodTable", "MTFlags2", 8},
	{"ModuleLookupMap", "Count", 16},
	{"ModuleLookupMap", "Next", 0},
	{"ModuleLookupMap", "TableData", 8},
	{"RuntimeFunction", "!", 12},
	{"String", "m_FirstChar", 12},
	{"String", "m_StringLength", 8},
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

// .NET 9 and 10 write a version as a number, and later ones as "c" and a number. 0 if it is
// neither.
static unsigned long version_number(const json_t *version)
{
	if (json_is_integer(version))
		return (unsigned long)MAX(json_integer_value(version), 0);
	const char *text = json_string_value(version);
	bool is_formatted = text && text[0] == 'c' && !text[1 + strspn(text + 1, "0123456789")];
	return is_formatted ? strtoul(text + 1, NULL, 10) : 0;
}

static void format_value(const json_t *value, char ret[DESCRIPTOR_VALUE_SIZE])
{
	char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_COMPACT);
	snprintf(ret, DESCRIPTOR_VALUE_SIZE, "%s", text ? text : "?");
	free(text);
}

static struct error *check_contracts(const json_t *versions)
{
	struct strbuf unknown = {0};
	for (size_t i = 0; i < ARRAY_LEN(contracts); i++) {
		const json_t *version = json_object_get(versions, contracts[i].name);
		bool is_formatted = json_is_string(version);
		unsigned newest =
			is_formatted ? contracts[i].newest_formatted : contracts[i].newest;
		if (!version || version_number(version) - 1 < newest)
			continue;
		char text[DESCRIPTOR_VALUE_SIZE];
		format_value(version, text);
		strbuf_printf(&unknown,
			      "%sits %s contract has version %s, and the newest known is ",
			      unknown.len ? "; " : "", contracts[i].name, text);
		strbuf_printf(&unknown, is_formatted ? "\"c%u\"" : "%u", newest);
	}
	struct error *err = unknown.len ? error_new(ERR_UNSUPPORTED, "%s", unknown.data) : NULL;
	strbuf_deinit(&unknown);
	return err;
}

// Version 2 has another header and wider entries. The runtime's source has since renumbered it
// "c1", so no version that is a string is the one that positions.c reads.
static void note_debug_info(struct dotnet_layout *layout, const json_t *versions)
{
	const json_t *version = json_object_get(versions, "DebugInfo");
	if (version && json_integer_value(version) != 1)
		format_value(version, layout->unknown_debug_info);
}

// A field is `offset` or `[offset, type]`; a global is `[value, type]`, or `[[place], type]` if it
// is a pointer. NULL if it is not there.
static const json_t *find_value(const json_t *owner, const char *name)
{
	const json_t *value = json_object_get(owner, name);
	while (json_array_size(value))
		value = json_array_get(value, 0);
	return value;
}

static const json_t *owner_of(const json_t *root, const char *type)
{
	return *type ? json_object_get(json_object_get(root, "types"), type)
		     : json_object_get(root, "globals");
}

static bool read_number(const json_t *value, uint32_t *ret)
{
	const char *text = json_string_value(value);
	char *end = NULL;
	uint64_t number = text ? strtoull(text, &end, 0) : (uint64_t)json_integer_value(value);
	*ret = (uint32_t)number;
	return (text ? end != text && !*end : json_is_integer(value)) && number < OFFSET_MAX;
}

static struct error *unusable(const char *type, const char *field, const json_t *value)
{
	char text[DESCRIPTOR_VALUE_SIZE];
	format_value(value, text);
	bool is_size = strcmp(field, "!") == 0;
	return error_new(ERR_UNSUPPORTED,
			 "its layout is not the known one: its descriptor gives %s%s%s%s as %s",
			 is_size ? "the size of " : "", type, *type && !is_size ? "." : "",
			 is_size ? "" : field, text);
}

static struct error *take_numbers(struct dotnet_layout *layout, const json_t *root,
				  const struct descriptor_links *links)
{
	uint32_t number;
	for (const struct constant *c = constants; c < constants + ARRAY_LEN(constants); c++) {
		const json_t *value = find_value(owner_of(root, c->type), c->field);
		if (value && !(read_number(value, &number) && number == c->value))
			return unusable(c->type, c->field, value);
	}
	for (const struct member *m = members; m < members + ARRAY_LEN(members); m++) {
		const json_t *value =
			*m->field ? find_value(owner_of(root, m->type), m->field) : NULL;
		if (value && !read_number(value, &number))
			return unusable(m->type, m->field, value);
		if (value && (*m->type || links->find_global(links->arg, number, &number)))
			set_member(layout, m, number);
	}
	return NULL;
}

static struct error *apply_root(struct dotnet_layout *layout, const json_t *root,
				const struct descriptor_links *links)
{
	if (!json_is_object(root))
		return error_new(ERR_MALFORMED, "its contract descriptor is no JSON object");
	TRY(check_contracts(json_object_get(root, "contracts")));
	note_debug_info(layout, json_object_get(root, "contracts"));
	TRY(take_numbers(layout, root, links));
	// The collector, which may be a library of its own, describes the handle tables.
	uint32_t place;
	if (links->apply_part &&
	    read_number(find_value(json_object_get(root, "subDescriptors"), "GC"), &place))
		return links->apply_part(links->arg, place);
	return NULL;
}

struct error *dotnet_layout_apply(struct dotnet_layout *layout, struct bytes json,
				  const struct descriptor_links *links)
{
	json_error_t problem;
	json_t *root =
		json_loadb((const char *)json.data, json.len, JSON_DISABLE_EOF_CHECK, &problem);
	if (!root)
		return error_new(ERR_MALFORMED, "its contract descriptor is no JSON: %s",
				 problem.text);
	struct error *err = apply_root(layout, root, links);
	json_decref(root);
	return err;
}
