#include "select/closures.h"

#include "cil/csharp_format.h"
#include "program/cil.h"
#include "select/name_parts.h"

// The search of one image.
struct search {
	struct pattern *pattern;
	const struct metadata *md;
	enum match match;      // of the method at which this walk began
	VEC(uint32_t) waiting; // MethodDef rows whose IL is still to be read
	struct strbuf name;
};

static bool is_closure_name(const char *name)
{
	return name_closure_length(name) > 0;
}

// Whether the pattern had not adopted it before.
static bool adopt_row(struct search *search, uint32_t row)
{
	strbuf_truncate(&search->name, 0);
	format_method_whole(&(struct formatter){.md = search->md}, row, &search->name);
	return pattern_adopt(search->pattern, search->name.data, search->match);
}

// All methods of a closure's type, or those of another type that are the local function `member`.
static void reach_members(struct search *search, uint32_t type, const char *member)
{
	const struct metadata *md = search->md;
	bool whole = is_closure_name(metadata_string(md, COL_TYPE_DEF_NAME, type));
	if (!whole && !is_closure_name(member))
		return;
	struct row_list methods = metadata_list(md, COL_TYPE_DEF_METHODS, type);
	bool adopted = false;
	for (uint32_t row; (row = metadata_list_next(md, &methods));) {
		if (!whole && strcmp(metadata_string(md, COL_METHOD_NAME, row), member) != 0)
			continue;
		if (!adopted && !adopt_row(search, row))
			return;
		adopted = true;
		vec_push(&search->waiting, row);
	}
}

// The TypeDef row of a type, or of the type that it is an instance of; 0 for any other.
static uint32_t definition_of(const struct metadata *md, uint32_t token)
{
	if (TOKEN_TABLE(token) == TABLE_TYPE_SPEC) {
		struct bytes blob = metadata_blob(md, COL_TYPE_SPEC_SIGNATURE, TOKEN_ROW(token));
		struct reader r = reader_of(blob.data, blob.len);
		if (signature_read_element(&r) != ELEMENT_INSTANCE)
			return 0;
		signature_read_element(&r);
		token = signature_read_token(&r);
	}
	return TOKEN_TABLE(token) == TABLE_TYPE_DEF ? TOKEN_ROW(token) : 0;
}

static void reach_token(struct search *search, uint32_t token)
{
	const struct metadata *md = search->md;
	if (TOKEN_TABLE(token) == TABLE_METHOD_SPEC)
		token = metadata_token(md, COL_METHOD_SPEC_METHOD, TOKEN_ROW(token));
	uint32_t row = TOKEN_ROW(token);
	switch (TOKEN_TABLE(token)) {
	case TABLE_METHOD:
		reach_members(search, metadata_list_owner(md, COL_TYPE_DEF_METHODS, row),
			      metadata_string(md, COL_METHOD_NAME, row));
		break;
	case TABLE_FIELD:
		reach_members(search, metadata_list_owner(md, COL_TYPE_DEF_FIELDS, row), "");
		break;
	case TABLE_MEMBER_REF:
		reach_members(search,
			      definition_of(md, metadata_token(md, COL_MEMBER_REF_PARENT, row)),
			      metadata_string(md, COL_MEMBER_REF_NAME, row));
		break;
	default:
		reach_members(search, definition_of(md, token), "");
	}
}

static void read_waiting(struct search *search, const struct cil_image *image)
{
	struct cil_code code = {0};
	while (search->waiting.len) {
		uint32_t row = search->waiting.items[--search->waiting.len];
		struct error *err =
			cil_body_read(cil_image_body(image, search->md, row), &code.body);
		struct cil_instruction at;
		for (uint32_t offset = 0; !err && offset < code.body.code.len &&
					  cil_decode(&code, offset, &at) == DECODED;
		     offset += at.size)
			if (at.opcode->operand >= OPERAND_TYPE)
				reach_token(search, (uint32_t)at.operand);
		error_destroy(err);
	}
	cil_body_deinit(&code.body);
}

static bool has_closures(const struct metadata *md)
{
	return memchr(md->strings.data ? md->strings.data : (const uint8_t *)"", '@',
		      md->strings.len);
}

void closures_adopt_in_image(struct pattern *pattern, const struct metadata *md,
			     const struct cil_image *image)
{
	struct search search = {.pattern = pattern, .md = md};
	uint32_t rows = has_closures(md) ? metadata_rows(md, TABLE_METHOD) : 0;
	for (uint32_t row = 1; row <= rows; row++) {
		strbuf_truncate(&search.name, 0);
		format_method_whole(&(struct formatter){.md = md}, row, &search.name);
		search.match = pattern_match_declaration(pattern, search.name.data);
		if (search.match == MATCH_NONE)
			continue;
		vec_push(&search.waiting, row);
		read_waiting(&search, image);
	}
	vec_deinit(&search.waiting);
	strbuf_deinit(&search.name);
}

struct module_search {
	struct pattern *pattern;
	struct bytemap names; // of the modules that have a compiled closure
};

static void search_module(void *arg, struct cil_module *module)
{
	struct module_search *search = arg;
	if (bytemap_find(&search->names, module->name, strlen(module->name)))
		closures_adopt_in_image(search->pattern, &module->md, &module->image);
}

// Adopts the closures that an operand names, as in `int32 Shop.Shapes/Price@35::items`. A name may
// have spaces, so every start is tried.
static bool adopt_named(struct pattern *pattern, const char *operand, enum match match)
{
	struct strbuf text = {0};
	name_normalise(operand, strlen(operand), &text);
	for (char *slash = text.data; slash && (slash = strchr(slash, '/'));)
		*slash = '.';
	bool any = false;
	for (size_t i = 0; i < text.len; i++)
		if (!i || strchr(" (<,", text.data[i - 1]))
			any |= pattern_adopt(pattern, text.data + i, match);
	strbuf_deinit(&text);
	return any;
}

// A snapshot has no metadata, but it has the IL of what was compiled.
static void adopt_from_saved_il(struct pattern *pattern, struct program *program,
				const struct method_list *methods)
{
	bool *read = xcalloc(methods->len, sizeof(*read));
	struct il_text il = {0};
	for (bool again = true; again;) {
		again = false;
		for (size_t i = 0; i < methods->len; i++) {
			const char *name = program_method_name(program, methods->items[i]);
			enum match match =
				name && !read[i] ? pattern_match(pattern, name) : MATCH_NONE;
			if (match == MATCH_NONE)
				continue;
			read[i] = true;
			struct error *err = program_method_il(program, methods->items[i], &il);
			vec_each (row, &il.rows)
				if (!err && row->operand && *row->operand != '"' &&
				    strchr(row->operand, '@'))
					again |= adopt_named(pattern, row->operand, match);
			error_destroy(err);
		}
	}
	il_text_deinit(&il);
	free(read);
}

void closures_adopt_in_program(struct pattern *pattern, struct program *program,
			       const struct method_list *methods)
{
	struct module_search search = {.pattern = pattern};
	bool any = false;
	vec_each (method, methods) {
		const char *name = program_method_name(program, *method);
		const char *module = program_method_module(program, *method);
		if (!name || !module || !is_closure_name(name))
			continue;
		bytemap_insert(&search.names, module, strlen(module), NULL);
		any = true;
	}
	if (any && program_info(program)->lacks_metadata)
		adopt_from_saved_il(pattern, program, methods);
	else if (any) // without its modules, the closures' own names still select most of them
		error_destroy(program_visit_il(program, (struct il_visitor){.module = search_module,
									    .arg = &search,
									    .is_quiet = true}));
	bytemap_deinit(&search.names);
}
