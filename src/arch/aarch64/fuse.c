// An instruction has room for only a part of an address or a wide number. So code builds one with a
// mov and some movks, or with an adrp and the offset of a later add, load or store.
#include "arch/aarch64/form.h"
#include "base/alloc.h"
#include "base/sorted.h"

enum { PART_MASK = 0xffff, PARTS_REACH = 16, FIRST_PRESERVED = 19 };

struct code {
	struct insn *first;
	size_t count, stride;
};

struct building {
	gpr_set pages, numbers; // the registers that hold either
	uint64_t values[A64_GPR_COUNT];
	size_t starts[A64_GPR_COUNT]; // the index of a number's first part
};

static struct insn *insn_at(struct code code, size_t index)
{
	return (struct insn *)((char *)code.first + index * code.stride);
}

// A name in a pasted line stands for a number that is not known.
static bool has_name(const struct insn *insn)
{
	struct form form;
	if (!a64_detail_of(insn).source)
		return false;
	a64_form_of(insn, &form);
	return form.count && form.terms[form.count - 1].text;
}

static bool *find_joins(struct code code)
{
	bool *is_join = xcalloc(code.count, sizeof(bool));
	for (size_t i = 0; i < code.count; i++) {
		const struct insn *insn = insn_at(code, i);
		uint64_t target;
		if (i + 1 < code.count && !insn_falls_through(insn) && insn->flow != FLOW_CALL)
			is_join[i + 1] = true;
		if (insn->flow == FLOW_CALL || !insn_branch_target(insn, &target))
			continue;
		size_t found = BISECT(k, code.count, insn_at(code, k)->address < target);
		if (found < code.count && insn_at(code, found)->address == target)
			is_join[found] = true;
	}
	return is_join;
}

// Compilers keep a page in a preserved register for a whole function. Apart from the one adrp, only
// the epilogue's load from the stack then writes it.
static gpr_set find_lasting_pages(struct code code)
{
	gpr_set pages = 0, others = 0;
	for (size_t i = 0; i < code.count; i++) {
		const struct insn *insn = insn_at(code, i);
		int memory = insn_find_operand(insn, INSN_MEMORY);
		if (a64_is(insn, "adrp")) {
			others |= pages & insn->writes;
			pages |= insn->writes;
		} else if (!a64_is(insn, "ldp") || memory < 0 ||
			   insn->operands[memory].base != A64_X + A64_SP) {
			others |= insn->writes;
		}
	}
	return pages & ~others & ~(((gpr_set)1 << FIRST_PRESERVED) - 1);
}

static void refer_to(struct insn *insn, struct insn_operand *operand, uint64_t address)
{
	operand->kind = INSN_MEMORY;
	operand->reg = operand->base = 0;
	operand->is_relative = true;
	operand->value = (int64_t)(address - insn->address - A64_LENGTH);
}

static void complete_page(const struct building *building, struct insn *insn)
{
	int index = insn_find_operand(insn, INSN_MEMORY);
	bool adds = insn->operation == OPERATION_ADD && insn->operands[2].kind == INSN_IMMEDIATE;
	struct insn_operand *operand = &insn->operands[adds ? 1 : MAX(index, 0)];
	int gpr = aarch64_isa.whole_gpr_of(adds ? operand->reg : operand->base);
	if (!gpr_set_has(building->pages, gpr) || operand->index ||
	    a64_detail_of(insn).writes_back || has_name(insn))
		return;
	refer_to(insn, operand, building->values[gpr] + (uint64_t)operand[adds].value);
	if (adds) {
		operand->size = 0;
		insn->operation = OPERATION_TAKE_ADDRESS;
		insn->operands[--insn->operand_count] = (struct insn_operand){0};
	}
}

// The earlier parts lose their meaning as moves, so that only the whole is taken for an address.
static bool complete_number(struct code code, size_t index, int gpr, struct building *building)
{
	struct insn *insn = insn_at(code, index);
	struct form form;
	a64_form_of(insn, &form);
	const struct term *part = &form.terms[1];
	size_t start = building->starts[gpr];
	if (form.count != 2 || part->kind != TERM_NUMBER || part->text ||
	    (uint64_t)part->value > PART_MASK || index - start > PARTS_REACH)
		return false;
	int shift = MAX(part->amount, 0);
	uint64_t kept = building->values[gpr] & ~((uint64_t)PART_MASK << shift);
	building->values[gpr] = insn_truncate((int64_t)(kept | (uint64_t)part->value << shift),
					      insn->operands[0].size);
	for (size_t i = start; i < index; i++) {
		struct insn *earlier = insn_at(code, i);
		if (!gpr_set_has(earlier->writes, gpr))
			continue;
		earlier->operation = OPERATION_OTHER;
		earlier->is_absolute64 = false;
		earlier->completed_after = (uint8_t)(index - i);
		earlier->operands[1].value &= PART_MASK;
	}
	insn->operation = OPERATION_MOVE;
	insn->is_absolute64 = insn->operands[0].size == 8;
	insn->operands[1].value = (int64_t)building->values[gpr];
	return true;
}

static void follow(struct code code, size_t index, struct building *building)
{
	struct insn *insn = insn_at(code, index);
	if (building->pages)
		complete_page(building, insn);
	int gpr = a64_gpr_of(insn->operands[0].reg);
	bool goes_on = gpr_set_has(building->numbers, gpr) && a64_is(insn, "movk") &&
		       complete_number(code, index, gpr, building);
	// A number that has been used was whole.
	building->numbers &= ~(insn->writes | insn->reads);
	building->pages &= ~insn->writes;
	if (goes_on) {
		building->numbers |= insn->writes;
	} else if (gpr != NO_GPR && insn->operands[1].kind == INSN_IMMEDIATE &&
		   (insn->operation == OPERATION_MOVE || a64_is(insn, "adrp")) && !has_name(insn)) {
		*(a64_is(insn, "adrp") ? &building->pages : &building->numbers) |= insn->writes;
		building->values[gpr] = (uint64_t)insn->operands[1].value;
		building->starts[gpr] = index;
	}
}

void a64_fuse(struct insn *first, size_t count, size_t stride)
{
	struct code code = {first, count, stride};
	struct building building = {0};
	bool *is_join = find_joins(code);
	gpr_set lasting = find_lasting_pages(code), seen = 0;
	for (size_t i = 0; i < count; i++) {
		const struct insn *insn = insn_at(code, i);
		if (is_join[i] || !insn->mnemonic) {
			building.pages = seen;
			building.numbers = 0;
		}
		follow(code, i, &building);
		seen |= building.pages & lasting;
		if (insn->flow == FLOW_CALL) {
			building.pages &= convention_aapcs64.preserved;
			building.numbers = 0;
		}
	}
	free(is_join);
}

bool a64_overwrite_immediate(uint8_t *code, uint8_t filler)
{
	const uint32_t movz = 0x52800000, width_and_register = 0x8000001f;
	uint32_t word = a64_word(code);
	if ((word & 0x7f800000) == 0x72800000) // movk
		word = (word & ~((uint32_t)PART_MASK << 5)) | (uint32_t)filler << 5;
	else if ((word & 0x1f800000) == 0x12800000 || (word & 0x7f8003e0) == 0x320003e0) // mov
		word = (word & width_and_register) | movz | (uint32_t)filler << 5;
	else if ((word & 0x1f800000) == 0x11000000) // add, sub or cmp
		word = (word & ~(0x1fffU << 10)) | (uint32_t)filler << 10;
	else
		return false;
	memcpy(code, &word, sizeof(word));
	return true;
}
