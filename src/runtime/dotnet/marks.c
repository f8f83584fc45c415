// Where a method's try blocks and funclets are. The JIT compiles each handler and filter as a
// function of its own, after the main body.
#include "cil/body.h"
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/describe.h"

enum {
	CLAUSE_KIND_MASK = 7,
	CLAUSE_IS_DUPLICATE = 8, // covers a funclet, or a finally that was copied into the body
	CLAUSE_HAS_TYPE_HANDLE = 0x10000000,
	// An EE_ILEXCEPTION follows the number of its clauses, and starts with a word of its own.
	CLAUSES_MAX = 1 << 16,
	JIT_CLAUSE_SIZE = 32,
};

struct native_clause {
	uint32_t flags, try_start, try_end, handler_start, handler_end;
	uint64_t detail; // the type that is caught, or where the filter starts
};

// In JIT code the last member is a whole, aligned word.
static struct native_clause read_clause(struct reader *r, bool is_precompiled)
{
	struct native_clause clause;
	clause.flags = reader_u32(r);
	clause.try_start = reader_u32(r);
	clause.try_end = reader_u32(r);
	clause.handler_start = reader_u32(r);
	clause.handler_end = reader_u32(r);
	clause.detail = reader_u32(r);
	if (!is_precompiled)
		clause.detail = reader_u64(r);
	return clause;
}

static void format_catch(struct dotnet *dn, const struct dotnet_code *code,
			 const struct native_clause *clause, struct strbuf *out)
{
	struct dotnet_module *module;
	uint32_t row;
	strbuf_add(out, "catch");
	if (clause->flags & CLAUSE_HAS_TYPE_HANDLE) {
		strbuf_add(out, " (");
		dotnet_format_type(dn, clause->detail, out);
		strbuf_add_char(out, ')');
	} else if (dotnet_definition_of(dn, code, &module, &row)) {
		uint32_t owner = metadata_list_owner(&module->md, COL_TYPE_DEF_METHODS, row);
		strbuf_add(out, " (");
		format_type(&(struct formatter){.md = &module->md,
						.type = TOKEN(TABLE_TYPE_DEF, owner),
						.method = TOKEN(TABLE_METHOD, row)},
			    (uint32_t)clause->detail, out);
		strbuf_add_char(out, ')');
	}
}

static void mark_clause(struct dotnet *dn, const struct dotnet_code *code,
			const struct native_clause *clause, struct code_marks *out)
{
	struct strbuf text = {0};
	switch (clause->flags & CLAUSE_KIND_MASK) {
	case CLAUSE_FILTER:
		code_marks_add(out, (struct code_mark){.offset = (uint32_t)clause->detail,
						       .kind = MARK_REGION,
						       .text = "filter funclet"});
		strbuf_add(&text, "filtered catch");
		break;
	case CLAUSE_FINALLY:
		strbuf_add(&text, "finally");
		break;
	case CLAUSE_FAULT:
		strbuf_add(&text, "fault");
		break;
	default:
		format_catch(dn, code, clause, &text);
	}
	strbuf_printf(&text, " funclet, for +0x%x to +0x%x", clause->try_start, clause->try_end);
	code_marks_add(out, (struct code_mark){.offset = clause->handler_start,
					       .kind = MARK_REGION,
					       .text = text.data});
	strbuf_deinit(&text);
}

void dotnet_read_marks(struct runtime *rt, const struct method *method, struct bytes bytes,
		       struct code_marks *out)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_code code;
	if (!dotnet_find_code(dn, method, &code))
		return;
	struct strbuf copy = {0};
	uint64_t table =
		code.image ? 0 : dotnet_word(dn, code.body.header + dn->layout.header_clauses);
	if (table)
		dotnet_read_bytes(dn, table + WORD_SIZE,
				  MIN(dotnet_word(dn, table - WORD_SIZE), CLAUSES_MAX) *
					  JIT_CLAUSE_SIZE,
				  &copy);
	struct bytes clauses =
		code.image ? image_clauses_of(code.image, method->address) : bytes_of(&copy);
	for (struct reader r = reader_of(clauses.data, clauses.len); reader_left(&r);) {
		struct native_clause clause = read_clause(&r, code.image);
		if (!r.failed && !(clause.flags & CLAUSE_IS_DUPLICATE) &&
		    clause.handler_start < bytes.len)
			mark_clause(dn, &code, &clause, out);
	}
	strbuf_deinit(&copy);
}
