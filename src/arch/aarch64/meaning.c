// What a form does, in the terms of struct insn.
#include <stdlib.h>

#include "arch/aarch64/form.h"
#include "base/map.h"

enum access { NO_ACCESS, LOADS, STORES, EXCHANGES, COMPARES_AND_SWAPS };

static bool is_atomic(const char *name)
{
	static const char *const operations[] = {"add",	 "clr",	 "eor",	 "set",
						 "smax", "smin", "umax", "umin"};
	for (size_t i = 0; i < ARRAY_LEN(operations); i++)
		if (text_starts_with(name + 2, operations[i]))
			return true;
	return false;
}

static enum access access_of(const char *name)
{
	if (name[0] == 'l' && name[1] == 'd')
		return is_atomic(name) ? EXCHANGES : LOADS;
	if (name[0] == 's' && name[1] == 't')
		return STORES;
	if (text_starts_with(name, "swp"))
		return EXCHANGES;
	return text_starts_with(name, "cas") ? COMPARES_AND_SWAPS : NO_ACCESS;
}

bool a64_form_is_atomic(const struct form *form)
{
	enum access access = access_of(form->name);
	return access > STORES || (access == STORES && is_atomic(form->name));
}

static bool stores_exclusively(const char *name)
{
	return text_starts_with(name, "stx") || text_starts_with(name, "stlx");
}

static enum insn_flow flow_of(const char *name)
{
	if (name[0] == 'b' && name[1] == '.')
		return FLOW_CONDITIONAL;
	if (!strchr("bcehrtu", name[0]))
		return FLOW_NEXT;
	if (text_is_among(name, "cbz cbnz tbz tbnz"))
		return FLOW_CONDITIONAL;
	if (text_is_among(name, "b br braa brab braaz brabz"))
		return FLOW_JUMP;
	if (name[0] == 'b' && name[1] == 'l')
		return FLOW_CALL;
	if (text_is_among(name, "ret retaa retab eret"))
		return FLOW_RETURN;
	return text_is_among(name, "brk hlt udf") ? FLOW_TRAP : FLOW_NEXT;
}

static unsigned id_of(struct a64_register reg)
{
	if (register_is_general(reg) && reg.number != A64_ZERO)
		return (unsigned)(reg.bank == 'x' ? A64_X : A64_W) + reg.number;
	if (register_is_general(reg) || reg.bank == 'p')
		return A64_OTHER_REGISTER;
	return reg.bank ? (unsigned)A64_VECTOR + reg.number : 0;
}

static gpr_set set_of(struct a64_register reg)
{
	return register_is_general(reg) && reg.number != A64_ZERO ? (gpr_set)1 << reg.number : 0;
}

// Of a whole vector, or of one lane. 0 if it scales with the machine.
static unsigned size_of(struct a64_register reg, bool is_one_lane)
{
	if (reg.bank != 'v' || !*reg.suffix)
		return a64_size_of_letter(reg.bank);
	char *letter;
	unsigned long lanes = strtoul(reg.suffix + 1, &letter, 10);
	return a64_size_of_letter(*letter) * (lanes && !is_one_lane ? (unsigned)lanes : 1);
}

static unsigned size_accessed(const struct form *form, enum access access)
{
	const char *name = form->name;
	char last = name[strlen(name) - 1];
	if (access == NO_ACCESS || form->count < 2 || last == 'g')
		return 0;
	const struct term *data = &form->terms[form->count - 2];
	if (data->kind == TERM_LIST)
		return data->count * size_of(data->reg, last == 'r');
	bool is_pair = text_starts_with(name, "casp") ||
		       (access <= STORES && form->count > 2U + stores_exclusively(name));
	bool is_narrow = (last == 'b' && strcmp(name, "ldrab") != 0) || last == 'h' || last == 'w';
	return (is_narrow ? a64_size_of_letter(last) : size_of(data->reg, false)) << is_pair;
}

static struct insn_operand operand_of(const struct term *term, uint64_t base)
{
	struct insn_operand operand = {.reg = id_of(term->reg), .value = term->value};
	switch (term->kind) {
	case TERM_REGISTER:
	case TERM_LIST:
		operand.kind = INSN_REGISTER;
		operand.size = (uint16_t)size_of(term->reg, false);
		break;
	case TERM_NUMBER:
		operand.kind = INSN_IMMEDIATE;
		if (strcmp(term->modifier, "lsl") == 0)
			operand.value = (int64_t)((uint64_t)term->value << MAX(term->amount, 0));
		break;
	case TERM_PLACE:
		operand.kind = INSN_TARGET;
		operand.value = (int64_t)((uint64_t)term->value + base);
		break;
	case TERM_MEMORY:
		operand = (struct insn_operand){INSN_MEMORY, .base = operand.reg};
		if (term->is_post_indexed)
			break;
		operand.index = id_of(term->index);
		operand.scale = (uint8_t)(operand.index ? 1U << MIN(MAX(term->amount, 0), 4) : 0);
		operand.value = term->value;
		operand.has_displacement = term->value;
		break;
	case TERM_WORD:
		operand = (struct insn_operand){INSN_REGISTER, .reg = A64_OTHER_REGISTER};
		break;
	}
	return operand;
}

// The terms that it writes have a bit each in the result, and those that it only writes in *only.
static unsigned terms_written(const struct form *form, enum access access, enum insn_flow flow,
			      unsigned *only)
{
	const char *name = form->name;
	*only = 0;
	if (!form->count || flow != FLOW_NEXT)
		return 0;
	switch (access) {
	case LOADS:
		return *only = (1U << (form->count - 1)) - 1;
	case STORES:
		return *only = stores_exclusively(name);
	case EXCHANGES:
		return *only = 2;
	case COMPARES_AND_SWAPS:
		return name[3] == 'p' ? 3 : 1;
	case NO_ACCESS:
		break;
	}
	if (form->terms->kind != TERM_REGISTER ||
	    text_is_among(name, "cmp cmn tst ccmp ccmn fcmp fcmpe fccmp fccmpe rmif setf8 setf16"))
		return 0;
	*only = !text_is_among(name, "movk bfi bfxil bfm bfc xpaci xpacd") &&
		!text_starts_with(name, "pac") && !text_starts_with(name, "aut");
	return 1;
}

static void add_terms(const struct form *form, enum access access, uint64_t base, struct insn *insn)
{
	unsigned only, written = terms_written(form, access, insn->flow, &only);
	insn->operand_count = (uint8_t)form->count;
	for (unsigned i = 0; i < form->count; i++) {
		const struct term *term = &form->terms[i];
		struct insn_operand *operand = &insn->operands[i];
		*operand = operand_of(term, base);
		operand->is_written = written >> i & 1;
		if (term_is_zero(term) && !operand->is_written)
			*operand = (struct insn_operand){INSN_IMMEDIATE, .size = operand->size};
		else if (operand->kind == INSN_IMMEDIATE)
			operand->size = insn->operands[0].size;
		if (operand->kind == INSN_IMMEDIATE && operand->size == 4)
			operand->value = (int64_t)insn_truncate(operand->value, 4);
		if (!(only >> i & 1))
			insn->reads |= set_of(term->reg) | set_of(term->index);
		if (operand->is_written || term->is_pre_indexed || term->is_post_indexed)
			insn->writes |= set_of(term->reg);
	}
}

static void make_relative(const struct insn *insn, struct insn_operand *operand)
{
	*operand = (struct insn_operand){
		INSN_MEMORY, .is_relative = true,
		.value = (int64_t)((uint64_t)operand->value - insn->address - A64_LENGTH)};
}

static enum insn_operation operation_of_access(const struct form *form, enum access access)
{
	const struct term *memory = &form->terms[form->count - 1];
	const char *name = form->name;
	if (a64_form_is_atomic(form) || form->terms->kind != TERM_REGISTER)
		return OPERATION_OTHER;
	bool writes_back = memory->is_pre_indexed || memory->is_post_indexed;
	if (memory->kind == TERM_MEMORY && memory->reg.number == A64_SP && writes_back)
		return access == LOADS ? OPERATION_POP : OPERATION_PUSH;
	if (form->count > 2 || writes_back || text_ends_with(name, "g") ||
	    text_ends_with(name, "sb") || text_ends_with(name, "sh"))
		return OPERATION_OTHER;
	return text_ends_with(name, "sw") ? OPERATION_MOVE_SIGNED : OPERATION_MOVE;
}

static void describe_access(const struct form *form, enum access access, struct insn *insn)
{
	struct insn_operand *memory = &insn->operands[form->count - 1];
	if (memory->kind == INSN_TARGET)
		make_relative(insn, memory);
	if (memory->kind != INSN_MEMORY)
		return;
	memory->size = (uint16_t)size_accessed(form, access);
	memory->is_written = access != LOADS;
	insn->operation = operation_of_access(form, access);
	if (access == STORES) {
		struct insn_operand destination = *memory;
		memmove(insn->operands + 1, insn->operands, (form->count - 1) * sizeof(*memory));
		insn->operands[0] = destination;
	}
}

// A sum that scales an index, or starts from the frame, is an address.
static enum insn_operation describe_sum(const struct form *form, struct insn *insn)
{
	const struct term *last = &form->terms[2];
	struct insn_operand *left = &insn->operands[1], *right = left + 1;
	bool subtracts = form->name[0] == 's';
	if (left->kind != INSN_REGISTER || last->text || (subtracts && last->kind != TERM_NUMBER))
		return OPERATION_OTHER;
	if (subtracts)
		right->value = (int64_t) - (uint64_t)right->value;
	bool is_in_frame = last->kind == TERM_NUMBER && insn->operands[0].reg != A64_X + A64_SP &&
			   (left->reg == A64_X + A64_SP || left->reg == A64_X + A64_FP);
	if (!is_in_frame && (last->kind == TERM_NUMBER || !*last->modifier))
		return OPERATION_ADD;
	if (!is_in_frame && (insn->operands[0].size != 8 || last->amount > 7 ||
			     !text_is_among(last->modifier, "lsl uxtw sxtw uxtx sxtx")))
		return OPERATION_OTHER;
	*left = (struct insn_operand){
		INSN_MEMORY, .base = left->reg, .index = right->reg, .value = right->value,
		.scale = (uint8_t)(right->reg ? 1U << MAX(last->amount, 0) : 0)};
	*right = (struct insn_operand){0};
	insn->operand_count = 2;
	return OPERATION_TAKE_ADDRESS;
}

static enum insn_operation describe_other(const struct form *form, struct insn *insn)
{
	static const struct {
		char name[6];
		uint8_t count;
		enum insn_operation operation;
	} plain[] = {
		{"mov", 2, OPERATION_MOVE},	    {"sxtw", 2, OPERATION_MOVE_SIGNED},
		{"cmp", 2, OPERATION_COMPARE},	    {"tst", 2, OPERATION_TEST},
		{"lsl", 3, OPERATION_SHIFT_LEFT},   {"mul", 3, OPERATION_MULTIPLY},
		{"eor", 3, OPERATION_EXCLUSIVE_OR}, {"nop", 0, OPERATION_NOP},
		{"b.eq", 1, OPERATION_IF_EQUAL},    {"b.ne", 1, OPERATION_IF_NOT_EQUAL},
		{"b.hi", 1, OPERATION_IF_ABOVE},    {"b.hs", 1, OPERATION_IF_NOT_BELOW},
	};
	const char *name = form->name;
	const struct term *last = &form->terms[form->count ? form->count - 1 : 0];
	struct insn_operand *place = &insn->operands[1];
	if (place->kind == INSN_TARGET && strcmp(name, "adrp") == 0) {
		place->kind = INSN_IMMEDIATE;
		place->size = 8;
	} else if (place->kind == INSN_TARGET && !last->text && !last->value &&
		   strcmp(name, "adr") == 0) {
		// It only reads the pc, and makes no place that code could be entered at.
		insn->operands[--insn->operand_count] = (struct insn_operand){0};
	} else if (place->kind == INSN_TARGET && insn->flow == FLOW_NEXT) {
		make_relative(insn, place);
		return strcmp(name, "adr") == 0 ? OPERATION_TAKE_ADDRESS : OPERATION_OTHER;
	}
	if (strcmp(name, "dc") == 0)
		return OPERATION_BLOCK;
	for (const struct term *term = form->terms; term < form->terms + form->count; term++)
		if (term->kind != TERM_PLACE &&
		    (term->text || term->kind == TERM_MEMORY ||
		     (term->reg.bank && !register_is_general(term->reg))))
			return OPERATION_OTHER;
	if (form->count == 3 && text_is_among(name, "add sub"))
		return describe_sum(form, insn);
	for (size_t i = 0; i < ARRAY_LEN(plain); i++)
		if (strcmp(name, plain[i].name) == 0 && form->count == plain[i].count &&
		    (!*last->modifier || last->kind == TERM_NUMBER))
			return plain[i].operation;
	return OPERATION_OTHER;
}

// Signing leaves the address in the link register as good as it was, so that is no write.
static void add_implied(const struct form *form, struct insn *insn)
{
	enum { SYSCALL_REGISTERS = 0x13f }; // x0 to x5, and x8
	if (insn->flow == FLOW_CALL)
		insn->writes |= (gpr_set)1 << A64_LR;
	else if (insn->flow == FLOW_RETURN && !form->count)
		insn->reads |= (gpr_set)1 << A64_LR;
	if (strcmp(form->name, "svc") == 0) {
		insn->reads |= SYSCALL_REGISTERS;
		insn->writes |= 1;
	} else if (text_ends_with(form->name, "1716")) {
		insn->reads |= (gpr_set)3 << A64_IP0;
		insn->writes |= (gpr_set)1 << A64_IP1;
	}
}

void a64_form_to_insn(const struct form *form, uint64_t base, struct insn *insn)
{
	enum access access = form->count > 1 ? access_of(form->name) : NO_ACCESS;
	const struct term *last = &form->terms[form->count ? form->count - 1 : 0];
	insn->mnemonic = (unsigned)hash_bytes(form->name, strlen(form->name)) | 1;
	bool returns = strcmp(form->name, "br") == 0 && last->reg.number == A64_LR;
	insn->flow = flow_of(returns ? "ret" : form->name);
	insn->operation = OPERATION_OTHER;
	add_terms(form, access, base, insn);
	add_implied(form, insn);
	if (access)
		describe_access(form, access, insn);
	else
		insn->operation = describe_other(form, insn);
	// The second register of these only salts the signature.
	if (insn_calls_or_jumps(insn) && insn->operand_count > 1)
		insn->operands[--insn->operand_count] = (struct insn_operand){0};
	struct a64_detail detail = {
		.writes_back = (last->is_pre_indexed || last->is_post_indexed) && !last->index.bank,
		.is_post_indexed = last->is_post_indexed,
	};
	detail.writeback = detail.writes_back ? (int32_t)last->value : 0;
	memcpy(detail.name, form->name, sizeof(detail.name));
	memcpy(insn->detail, &detail, sizeof(detail));
}
