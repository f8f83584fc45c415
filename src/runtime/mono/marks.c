#include "runtime/mono/marks.h"

#include "runtime/mono/cpu.h"
#include "runtime/mono/helpers.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/references.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/stubs.h"

enum { CASES_MAX = 4096 };

void mono_mark(struct mono_marking *m, uint64_t offset, enum code_mark_kind kind, const char *text)
{
	if (offset < m->method->size)
		code_marks_add(
			m->out,
			(struct code_mark){.offset = (uint32_t)offset, .kind = kind, .text = text});
}

bool mono_marking_decode(const struct mono_marking *m, size_t offset, struct insn *ret)
{
	if (offset >= m->bytes.len)
		return false;
	m->mono->cpu->arch->isa->decode(&m->mono->decoded, m->bytes.data + offset,
					m->bytes.len - offset, m->method->address + offset, ret);
	return true;
}

void mono_mark_data(struct mono_marking *m, size_t offset, size_t end, const char *text)
{
	if (offset < end && end <= m->method->size)
		code_marks_add(m->out, (struct code_mark){.offset = (uint32_t)offset,
							  .size = (uint32_t)(end - offset),
							  .kind = MARK_DATA,
							  .text = text});
}

void mono_note_float(struct mono_marking *m, uint64_t address, unsigned size)
{
	if (!mono_static_at(m->mono, address, &(struct mono_static){0}))
		map_insert(&m->mono->pooled_floats, address, NULL)->number = size;
}

void mono_mark_cases(struct mono_marking *m, uint64_t table)
{
	if (!mono_is_jump_table(m->mono, table))
		return;
	struct strbuf text = {0};
	for (unsigned i = 0; i < CASES_MAX; i++) {
		uint64_t start = mono_item(m->mono, table, i) - m->method->address;
		if (start >= m->bytes.len)
			break;
		strbuf_truncate(&text, 0);
		strbuf_printf(&text, "entry %u of the jump table", i);
		mono_mark(m, start, MARK_COMMENT, text.data);
	}
	strbuf_deinit(&text);
}

static void read_jit_handlers(struct mono_marking *m, struct mono_handlers *out)
{
	const struct mono_entry *entry = &m->code.entry;
	for (uint64_t i = 0; i < (entry->flags & JIT_CLAUSE_COUNT_MASK); i++) {
		uint64_t clause = entry->info + m->mono->at.jit_info_clauses +
				  i * m->mono->at.jit_clause_size;
		uint64_t data = mono_word(m->mono, clause, m->mono->at.jit_clause_data);
		struct mono_handler handler = {
			.kind = mono_u32(m->mono, clause, JIT_CLAUSE_KIND),
			.try_start = (uint32_t)(mono_word(m->mono, clause, JIT_CLAUSE_TRY_START) -
						entry->start),
			.try_end = (uint32_t)(mono_word(m->mono, clause,
							m->mono->at.jit_clause_try_end) -
					      entry->start),
			.start = (uint32_t)(mono_word(m->mono, clause,
						      m->mono->at.jit_clause_handler) -
					    entry->start),
			.filter = (uint32_t)(data - entry->start),
			.caught = data,
		};
		vec_push(out, handler);
	}
}

static void mark_handler(struct mono_marking *m, const struct mono_handler *handler)
{
	struct strbuf text = {0};
	strbuf_add(&text, handler->kind == CLAUSE_FINALLY ? "finally handler"
			  : handler->kind == CLAUSE_FAULT ? "fault handler"
							  : "catch handler");
	if (handler->kind == CLAUSE_CATCH && handler->caught) {
		strbuf_add(&text, " for ");
		if (m->code.aot)
			mono_aot_format_class(m->mono, m->code.aot, (uint32_t)handler->caught,
					      &text);
		else
			mono_format_type(m->mono, mono_class_type(m->mono, handler->caught), &text);
	}
	strbuf_printf(&text, ", of the try from +0x%x to +0x%x", handler->try_start,
		      handler->try_end);
	mono_mark(m, handler->start, MARK_REGION, text.data);
	if (handler->kind == CLAUSE_FILTER)
		mono_mark(m, handler->filter, MARK_REGION, "exception filter");
	strbuf_deinit(&text);
}

static void mark_handlers(struct mono_marking *m)
{
	struct mono_handlers handlers = {0};
	struct mono_aot_details details;
	if (m->code.aot)
		mono_aot_read_details(m->code.aot, m->code.start, &handlers, &details);
	else
		read_jit_handlers(m, &handlers);
	vec_each (handler, &handlers)
		mark_handler(m, handler);
	vec_deinit(&handlers);
}

static void mark_transition(struct mono_marking *m)
{
	struct mono_native_call call = {0};
	struct strbuf called = {0};
	if (mono_native_call_of(m->mono, m->code.method, &call)) {
		strbuf_add(&called, "calls the native function of the ");
		mono_describe_call(m->mono, &call, &called);
	}
	m->mono->cpu->mark_transition(m, call.function, called.data);
	strbuf_deinit(&called);
}

// Each domain has its own copy of a method, under the same name.
static void mark_domain(struct mono_marking *m)
{
	struct mono_entry entry;
	if (m->code.aot || mono_only_domain(m->mono) ||
	    !mono_entry_at(m->mono, m->method->address, &entry) ||
	    mono_u32(m->mono, entry.domain, m->mono->layout.domain_id) == 0)
		return;
	struct strbuf text = {0};
	strbuf_add(&text, "compiled for the app domain ");
	mono_text(m->mono, entry.domain, m->mono->layout.domain_name, &text);
	mono_mark(m, 0, MARK_COMMENT, text.data);
	strbuf_deinit(&text);
}

void mono_read_marks(struct runtime *rt, const struct method *method, struct bytes code,
		     struct code_marks *out)
{
	struct mono_marking m = {.mono = mono_of(rt), .method = method, .bytes = code, .out = out};
	if (!mono_code_of(m.mono, method, &m.code))
		return;
	mark_domain(&m);
	m.mono->cpu->mark_data(&m);
	mark_handlers(&m);
	if (method->kind == KIND_WRAPPER)
		mark_transition(&m);
}
