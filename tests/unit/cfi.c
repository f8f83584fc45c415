// The call-frame interpreter, against libdw on all of this process's libc, and on bad input.
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

#include "native/unwind.h"
#include "support/unit.h"

#define BYTES(...)                                                                                 \
	((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

static void assert_like_libdw(const struct cfi_row *row, Dwarf_Frame *frame)
{
	Dwarf_Op *ops, storage[3];
	size_t count;
	assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
	assert_int_equal(row->cfa.kind == CFI_REGISTER, ops[0].atom == DW_OP_bregx);
	if (row->cfa.kind == CFI_REGISTER) {
		assert_int_equal(row->cfa.number, ops[0].number);
		assert_int_equal(row->cfa.offset, ops[0].number2);
	}
	for (int number = 0; number < (int)arch_named("x86-64")->frames->dwarf_count; number++) {
		assert_int_equal(dwarf_frame_register(frame, number, storage, &ops, &count), 0);
		bool at_offset = count == 2 && ops[1].atom == DW_OP_plus_uconst;
		if (at_offset ||
		    (row->rules[number].kind == CFI_SAVED_AT_OFFSET && row->rules[number].offset)) {
			assert_true(at_offset);
			assert_int_equal(row->rules[number].kind, CFI_SAVED_AT_OFFSET);
			assert_int_equal(row->rules[number].offset, ops[1].number);
		}
	}
}

TEST(rows_of_libc_equal_those_of_libdw)
{
	struct diagnostics diagnostics = {0};
	struct target *target;
	assert_ok(target_open_process(getpid(), &(struct target_options){NULL, &diagnostics},
				      &target));
	struct native *native = native_create(target);
	const struct module *libc = target_module_named(target, "libc.so.6");
	int fd = open(libc->path, O_RDONLY);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *theirs = dwarf_getcfi_elf(elf);
	size_t compared = 0;
	for (uint64_t address = libc->start; address < libc->end; address += 37) {
		struct cfi_program program;
		Dwarf_Frame *frame = NULL;
		bool found = native_cfi_at(native, address, &program);
		assert_int_equal(found,
				 dwarf_cfi_addrframe(theirs, address - libc->bias, &frame) == 0);
		if (!found)
			continue;
		struct cfi_row row;
		assert_true(cfi_row_at(&program, address, &row, NULL));
		assert_in_range(address, row.start, row.end - 1);
		assert_like_libdw(&row, frame);
		free(frame);
		compared++;
	}
	assert_true(compared > 10000);
	dwarf_cfi_end(theirs);
	elf_end(elf);
	close(fd);
	native_destroy(native);
	target_destroy(target);
}

static enum step evaluate(struct bytes expression, uint64_t *ret)
{
	uint64_t stack[] = {0x1122334455667788};
	struct capture capture = {.arch = arch_named("x86-64"),
				  .stacks = {{0x1000, (uint8_t *)stack, sizeof(stack)}}};
	struct registers registers = {0};
	registers_set(&registers, REGISTER_SP, 0x1000);
	registers_set(&registers, REGISTER_PC, 0x40102b);
	return cfi_evaluate(expression, &capture, &registers, NULL, ret);
}

TEST(expressions)
{
	const struct {
		struct bytes expression;
		uint64_t value;
	} cases[] = {
		// What linkers write for a PLT, here after the entry's push.
		{BYTES(DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11,
		       DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus),
		 0x1010},
		{BYTES(DW_OP_breg7, 0, DW_OP_deref), 0x1122334455667788},
		{BYTES(DW_OP_breg7, 2, DW_OP_deref_size, 2), 0x5566},
		{BYTES(DW_OP_const1s, 0xf9, DW_OP_lit2, DW_OP_div), (uint64_t)-3},
		{BYTES(DW_OP_const2s, 0, 0x80, DW_OP_abs), 0x8000},
		{BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit7, DW_OP_rot, DW_OP_drop, DW_OP_minus), 6},
		{BYTES(DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_neg), 5},
	};
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		uint64_t value;
		assert_int_equal(evaluate(cases[i].expression, &value), STEP_DONE);
		assert_int_equal(value, cases[i].value);
	}
}

TEST(bad_expressions_say_what_is_wrong)
{
	uint64_t value;
	assert_int_equal(evaluate(BYTES(DW_OP_breg6, 0), &value), STEP_NO_REGISTER);
	assert_int_equal(evaluate(BYTES(DW_OP_breg7, 1, DW_OP_deref), &value), STEP_NO_MEMORY);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div), &value), STEP_BAD_DATA);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff), &value),
			 STEP_BAD_DATA);
	assert_int_equal(evaluate(BYTES(DW_OP_plus), &value), STEP_BAD_DATA);
}

TEST(bad_ops_are_reported_with_their_place)
{
	struct cfi_program program = {.ops = BYTES(DW_CFA_def_cfa, 7, 8, DW_CFA_restore_state)};
	struct cfi_row row;
	struct cfi_fault fault;
	assert_false(cfi_row_at(&program, 0, &row, &fault));
	assert_int_equal(fault.offset, 3);
	assert_string_equal(fault.reason, "no remembered state to restore");
	program.ops.len = 2;
	assert_false(cfi_row_at(&program, 0, &row, &fault));
	assert_string_equal(fault.reason, "an operand is cut off");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_of_libc_equal_those_of_libdw),
		cmocka_unit_test(expressions),
		cmocka_unit_test(bad_expressions_say_what_is_wrong),
		cmocka_unit_test(bad_ops_are_reported_with_their_place),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
