// Precodes and call counters (vm/precode.h, datacontracts/PrecodeStubs.md).
#include "runtime/dotnet/stubs.h"

#include "base/text.h"
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/r2r/image.h"

enum {
	STUB_PAGE_SIZE = 0x4000, // from a stub to its data

	FIXUP_TARGET = 0,
	FIXUP_METHOD = 8,
	FIXUP_PRESTUB = 16,
	PRECODE_PARAMETER = 0,
	PRECODE_TARGET = 8,
	PRECODE_TYPE = 16,
	TYPE_NATIVE_THUNK = 7, // from .NET 10 on
	COUNTER_TARGET = 8,

	SEARCHED_MAPPING_MAX = 1 << 26,
	THUNK_HEAP_SIZE_MAX = 1 << 16, // they are reserved in pieces of this size
	RESOLVER_TARGET_METHOD = 24,   // in an ILStubResolver
	PATTERN_SIZE_MAX = 64,
};

static bool byte_matches(uint8_t byte, const char *digits)
{
	return *digits == '.' || byte == text_hex_digit(digits[0]) * 16 + text_hex_digit(digits[1]);
}

bool dotnet_code_matches(struct dotnet *dn, uint64_t address, const char *pattern)
{
	uint8_t code[PATTERN_SIZE_MAX];
	// Most tries fail at the first byte.
	if (!pattern || !byte_matches(target_u8(dn->target, address), pattern))
		return false;
	size_t size =
		target_read_some(dn->target, address, code, MIN(strlen(pattern) / 2, sizeof(code)));
	for (size_t i = 0; *pattern; i++, pattern += 2) {
		pattern += *pattern == ' ';
		if (i >= size || !byte_matches(code[i], pattern))
			return false;
	}
	return true;
}

static uint64_t stub_word(struct dotnet *dn, uint64_t stub, unsigned offset)
{
	return dotnet_word(dn, stub + STUB_PAGE_SIZE + offset);
}

uint64_t dotnet_precode_method(struct dotnet *dn, uint64_t address)
{
	const struct dotnet_stub_code *code = dn->cpu->stubs;
	struct method_desc desc;
	uint64_t method = dotnet_code_matches(dn, address, code->fixup_precode)
				  ? stub_word(dn, address, FIXUP_METHOD)
			  : dotnet_code_matches(dn, address, code->stub_precode)
				  ? stub_word(dn, address, PRECODE_PARAMETER)
				  : 0;
	return dotnet_read_method(dn, method, &desc) ? method : 0;
}

uint64_t dotnet_precode_slot(uint64_t precode)
{
	return precode + STUB_PAGE_SIZE + FIXUP_TARGET;
}

uint64_t dotnet_precode_slot_method(struct dotnet *dn, uint64_t slot)
{
	uint64_t precode = slot - STUB_PAGE_SIZE;
	return target_is_executable(dn->target, precode) ? dotnet_precode_method(dn, precode) : 0;
}

uint64_t dotnet_prestub(struct dotnet *dn)
{
	struct dotnet_sections sections = {0};
	error_destroy(dotnet_read_sections(dn, &sections));
	uint64_t found = 0;
	vec_each (section, &sections)
		if (!found && section->kind == SECTION_STUBS &&
		    dotnet_code_matches(dn, section->begin, dn->cpu->stubs->fixup_precode))
			found = stub_word(dn, section->begin, FIXUP_PRESTUB);
	vec_deinit(&sections);
	return found;
}

void dotnet_note_code(struct dotnet *dn)
{
	struct dotnet_sections sections = {0};
	error_destroy(dotnet_read_sections(dn, &sections));
	vec_each (section, &sections) {
		if (section->kind == SECTION_CODE_HEAP)
			target_note_code(dn->target, section->begin, section->end);
		for (uint64_t page = section->begin;
		     section->kind == SECTION_STUBS && page < section->end &&
		     page - section->begin < SEARCHED_MAPPING_MAX;
		     page += 2 * STUB_PAGE_SIZE)
			target_note_code(dn->target, page, page + STUB_PAGE_SIZE);
	}
	vec_deinit(&sections);
}

// Leads to the method's code without a stub's help, or ends the way at its name.
static void go_to_method(struct dotnet *dn, uint64_t method, struct hop *hop)
{
	enum { WRAPPERS_MAX = 4 };
	struct method_desc desc;
	uint64_t at = method;
	for (int i = 0; i < WRAPPERS_MAX && dotnet_read_method(dn, at, &desc); i++) {
		at = dotnet_wrapped_method(dn, &desc);
		if (!at)
			hop->next = dotnet_current_code(dn, &desc);
	}
	if (!hop->next)
		dotnet_format_method(dn, method, &hop->destination);
}

// A method may have code although its precode leads to the prestub: so it is for virtual methods,
// and while the runtime is about to count calls.
static void follow_precode(struct dotnet *dn, uint64_t method, uint64_t target, struct hop *hop)
{
	strbuf_add(&hop->what, "precode");
	if (target)
		hop->next = target;
	else
		go_to_method(dn, method, hop);
}

// A stub precode's target is in the runtime's library until the method is prepared. It stays
// there only for a method that the runtime itself implements.
static uint64_t stub_precode_target(struct dotnet *dn, uint64_t stub,
				    const struct method_desc *desc)
{
	uint64_t target = stub_word(dn, stub, PRECODE_TARGET);
	bool is_native = dn->base.module && target_module_at(dn->target, target) == dn->base.module;
	return is_native && desc->kind != DESC_FCALL ? 0 : target;
}

static bool follow_template(struct dotnet *dn, uint64_t stub, struct hop *hop)
{
	const struct dotnet_stub_code *code = dn->cpu->stubs;
	struct method_desc desc;
	if (dotnet_code_matches(dn, stub, code->fixup_precode)) {
		uint64_t target = stub_word(dn, stub, FIXUP_TARGET);
		follow_precode(dn, stub_word(dn, stub, FIXUP_METHOD),
			       target == stub + code->fixup_second_jump ? 0 : target, hop);
	} else if (dotnet_code_matches(dn, stub, code->call_counter)) {
		strbuf_add(&hop->what, "call counter");
		hop->next = stub_word(dn, stub, COUNTER_TARGET);
	} else if (!dotnet_code_matches(dn, stub, code->stub_precode)) {
		return false;
	} else if (dn->layout.major >= 10 &&
		   (uint8_t)stub_word(dn, stub, PRECODE_TYPE) == TYPE_NATIVE_THUNK) {
		follow_native_thunk(dn, stub_word(dn, stub, PRECODE_PARAMETER), hop);
	} else if (dotnet_read_method(dn, stub_word(dn, stub, PRECODE_PARAMETER), &desc)) {
		follow_precode(dn, desc.address, stub_precode_target(dn, stub, &desc), hop);
	} else {
		strbuf_add(&hop->what, "precode");
	}
	hop->start = stub;
	return true;
}

static bool follow_old_thunk(struct dotnet *dn, uint64_t address, struct hop *hop)
{
	const struct dotnet_stub_code *code = dn->cpu->stubs;
	if (!dotnet_code_matches(dn, address, code->old_thunk) ||
	    dotnet_word(dn, address + code->old_thunk_operand) != address - code->old_thunk_offset)
		return false;
	hop->start = address;
	follow_native_thunk(dn, address - code->old_thunk_offset, hop);
	return true;
}

static bool follow_linked_stub(struct dotnet *dn, uint64_t address, struct hop *hop)
{
	struct linked_stub stub;
	if (!dn->cpu->stubs->read_linked(dn, address, &stub))
		return false;
	hop->start = address;
	hop->next = stub.next;
	strbuf_add(&hop->what, stub.uses_delegate     ? "delegate shuffle thunk"
			       : stub.unboxes	      ? "unboxing stub"
			       : stub.adds_argument   ? "instantiating stub"
			       : stub.moves_arguments ? "argument-swapping stub"
						      : "jump stub");
	return true;
}

// Where arguments are on the stack, an unboxing or instantiating stub is compiled from IL.
static bool follow_il_stub(struct dotnet *dn, const struct dotnet_body *body, struct hop *hop)
{
	struct method_desc desc;
	struct strbuf name = {0};
	if (!dotnet_read_method(dn, body->method_desc, &desc) || !desc.is_il_stub)
		return false;
	dotnet_read_dynamic_name(dn, &desc, &name);
	const char *what = strcmp(strbuf_text(&name), "IL_STUB_UnboxingStub") == 0 ? "unboxing stub"
			   : strcmp(strbuf_text(&name), "IL_STUB_InstantiatingStub") == 0
				   ? "instantiating stub"
				   : NULL;
	strbuf_deinit(&name);
	if (!what)
		return false;
	uint64_t resolver = dotnet_word(dn, desc.address + dn->layout.method_resolver);
	hop->start = body->address;
	strbuf_add(&hop->what, what);
	go_to_method(dn, dotnet_word(dn, resolver + RESOLVER_TARGET_METHOD), hop);
	return true;
}

static bool follow_in_heap(struct dotnet *dn, const struct dotnet_section *heap, uint64_t address,
			   struct hop *hop)
{
	struct dotnet_body body;
	if (dotnet_body_at(dn, address, &body))
		return address == body.address && follow_il_stub(dn, &body, hop);
	enum stub_block block = dotnet_stub_block_at(dn, heap, address);
	if (block == NO_STUB_BLOCK)
		return false;
	if (block == BLOCK_OF_HELPERS) {
		// One that only adds an argument and jumps would pass for an instantiating stub.
		follow_linked_stub(dn, address, hop);
		strbuf_truncate(&hop->what, 0);
		strbuf_add(&hop->what, "ReadyToRun helper stub");
	} else if (!follow_dispatch_stub(dn, address, hop) && !follow_linked_stub(dn, address, hop))
		strbuf_add(&hop->what, "runtime stub");
	return true;
}

// Each import of a ReadyToRun image starts out leading to one of these.
static bool follow_import_thunk(struct dotnet *dn, const struct dotnet_section *section,
				uint64_t address, struct hop *hop)
{
	const struct dotnet_image *image = dotnet_image_of(dn, section);
	if (!image || address - image->base - image->thunks.rva >= image->thunks.size)
		return false;
	strbuf_add(&hop->what, "thunk that binds an import");
	return true;
}

static bool is_in_library(struct dotnet *dn, uint64_t address)
{
	const struct module *module = target_module_at(dn->target, address);
	return module_is_native(module);
}

// Some stubs are in no section of the code map.
static bool follow_unlisted(struct dotnet *dn, uint64_t address, struct hop *hop)
{
	const struct mapping *mapping = target_mapping_at(dn->target, address);
	// No data would pass for one of these two.
	if (mapping && mapping->may_be_code &&
	    (follow_template(dn, address, hop) || follow_old_thunk(dn, address, hop)))
		return true;
	if (mapping && !(mapping->prot & PROT_EXEC))
		return follow_delegate(dn, address, hop) ||
		       (mapping->may_be_code && follow_linked_stub(dn, address, hop));
	if (!mapping || is_in_library(dn, address))
		return false;
	return follow_template(dn, address, hop) || follow_old_thunk(dn, address, hop) ||
	       follow_linked_stub(dn, address, hop);
}

bool dotnet_follow(struct runtime *rt, uint64_t address, unsigned state, struct hop *hop)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_section section;
	if (state == AT_DELEGATE)
		return follow_delegate(dn, address, hop);
	if (!dotnet_section_at(dn, address, &section))
		return follow_unlisted(dn, address, hop);
	if (section.kind == SECTION_CODE_HEAP)
		return follow_in_heap(dn, &section, address, hop);
	if (section.kind == SECTION_IMAGE)
		return follow_import_thunk(dn, &section, address, hop);
	if (!dn->cpu->stubs->template_size)
		return false;
	uint64_t inside =
		(address - section.begin) % STUB_PAGE_SIZE % dn->cpu->stubs->template_size;
	return follow_template(dn, address - inside, hop);
}

static void visit_templates(struct dotnet *dn, const struct dotnet_section *section,
			    stub_visit_fn *visit, void *arg)
{
	const struct dotnet_stub_code *code = dn->cpu->stubs;
	for (uint64_t page = section->begin; page < section->end && dotnet_word(dn, page) &&
					     page - section->begin < SEARCHED_MAPPING_MAX;
	     page += 2 * STUB_PAGE_SIZE)
		for (uint64_t stub = page; stub + code->template_size <= page + STUB_PAGE_SIZE;
		     stub += code->template_size)
			// A precode that was set aside, but is not in use yet, leads to itself.
			if (stub_word(dn, stub, 0) && stub_word(dn, stub, 0) != stub)
				visit(arg, stub, code->template_size);
}

// Nothing lists these, but each holds its own address.
static void visit_old_thunks(struct dotnet *dn, stub_visit_fn *visit, void *arg)
{
	const struct dotnet_stub_code *code = dn->cpu->stubs;
	size_t count;
	const struct mapping *mappings = target_mappings(dn->target, &count);
	struct dotnet_section section;
	for (const struct mapping *m = mappings; m < mappings + count; m++) {
		bool may_hold = m->prot & PROT_EXEC ||
				(m->may_be_code && m->end - m->start <= THUNK_HEAP_SIZE_MAX);
		if (!may_hold || m->end - m->start > SEARCHED_MAPPING_MAX ||
		    dotnet_section_at(dn, m->start, &section) || is_in_library(dn, m->start))
			continue;
		for (uint64_t data = m->start; data + code->old_thunk_offset < m->end;
		     data += WORD_SIZE)
			if (dotnet_word(dn, data + code->old_thunk_offset +
						    code->old_thunk_operand) == data)
				visit(arg, data + code->old_thunk_offset, code->old_thunk_size);
	}
}

void dotnet_each_stub(struct runtime *rt, stub_visit_fn *visit, void *arg)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_sections sections = {0};
	diagnostics_partial_error(dn->diagnostics, dotnet_read_sections(dn, &sections));
	vec_each (section, &sections)
		if (section->kind == SECTION_STUBS && dn->cpu->stubs->template_size)
			visit_templates(dn, section, visit, arg);
	vec_deinit(&sections);
	if (dn->layout.major < 10)
		visit_old_thunks(dn, visit, arg);
}
