// Listings, flow graphs, diffs and explanations on a made-up CPU, of which they know only its
// table.
#include "support/unit.h"

#include "listing/diff.h"
#include "output/export/formats.h"
#include "output/listing.h"
#include "program/source.h"
#include "runtime/objects.h"
#include "support/input_file.h"
#include "support/toy_cpu.h"

// Code starts at START. The rest is given in instructions from there, as the CPU counts.
enum { START = 0x100000, HELPER = 100, SLOT = 110, TABLE = 120, HALF = 130, FIELD = 140 };
enum { DELEGATE_ENTRY = 24 };

static uint64_t address_of(int place)
{
	return START + (uint64_t)place * TOY_LENGTH;
}

struct toy_program {
	struct program base;
	struct diagnostics diagnostics;
	const uint8_t *code;
};

static void close_program(struct program *program)
{
	diagnostics_deinit(program->info.diagnostics);
}

static void name_method(struct program *program, struct program_method *method)
{
	(void)program;
	method->name = "Toy.Run";
}

static void describe(struct program *program, struct program_method *method,
		     const struct method_query *query, struct method_info *out)
{
	(void)program, (void)method, (void)query, (void)out;
}

static struct error *read_code(struct program *program, struct program_method *method, uint8_t *out)
{
	memcpy(out, ((struct toy_program *)program)->code, method->code.size);
	return NULL;
}

static struct reference reference(struct program *program, enum reference_use use, uint64_t value)
{
	(void)program;
	bool is_helper = (use == USE_CALL && value == address_of(HELPER)) ||
			 (use == USE_CALL_SLOT && value == address_of(SLOT));
	return (struct reference){.name = is_helper ? "Toy.Help" : NULL};
}

static struct code_constant constant(struct program *program, struct constant_query query)
{
	static const int32_t cases[] = {(6 - TABLE) * TOY_LENGTH, (7 - TABLE) * TOY_LENGTH};
	static const double half = 0.5;
	(void)program;
	if (query.question == ASK_MEMORY && query.value == address_of(TABLE))
		return (struct code_constant){CONSTANT_READ_ONLY,
					      .bytes = {(const uint8_t *)cases, sizeof(cases)}};
	if (query.question == ASK_MEMORY && query.value == address_of(HALF))
		return (struct code_constant){CONSTANT_READ_ONLY,
					      .bytes = {(const uint8_t *)&half, sizeof(half)}};
	if (query.question == ASK_DELEGATE && query.value == address_of(FIELD))
		return (struct code_constant){CONSTANT_DELEGATE, .number = address_of(HELPER)};
	return (struct code_constant){0};
}

static const struct runtime_idioms *idioms_for(const struct arch *arch)
{
	static const struct runtime_idioms idioms = {.delegate_entry = DELEGATE_ENTRY};
	return arch == &toy_arch ? &idioms : NULL;
}

static struct static_field static_at(struct runtime *rt, uint64_t address)
{
	static const struct object_type delegate = {.kind = TYPE_CLASS};
	(void)rt;
	return (struct static_field){.type = address == address_of(FIELD) ? &delegate : NULL};
}

static bool method_types(struct runtime *rt, const struct method *method, bool with_locals,
			 struct method_types *out)
{
	(void)rt, (void)method, (void)with_locals, (void)out;
	return false;
}

static const struct runtime_object_ops toy_objects = {.method_types = method_types,
						      .static_at = static_at};
static const struct runtime_ops toy_ops = {
	.name = "toy", .idioms = idioms_for, .objects = &toy_objects};

static struct runtime *runtime_of(const struct program_method *method)
{
	static struct runtime rt = {.ops = &toy_ops};
	(void)method;
	return &rt;
}

// With one method, whose id is 0.
static struct program *program_of(const uint8_t *code, uint32_t size)
{
	static const struct program_source source = {
		.close = close_program,
		.name_method = name_method,
		.describe = describe,
		.read_code = read_code,
		.reference = reference,
		.constant = constant,
		.runtime_of = runtime_of,
	};
	static const struct program_runtime runtime = {.ops = &toy_ops, .version = ""};
	struct toy_program *toy = xcalloc(1, sizeof(*toy));
	toy->code = code;
	toy->base.source = &source;
	toy->base.info = (struct program_info){
		.title = "toy", .arch = &toy_arch, .diagnostics = &toy->diagnostics};
	program_add_method(&toy->base,
			   &(struct method){.address = START, .size = size, .kind = KIND_JIT},
			   &runtime);
	return &toy->base;
}

static void begin_output(struct out *out)
{
	out_init(out, input_file_of(NULL, 0).fd);
}

// The caller frees the text.
static char *end_output(struct out *out)
{
	enum { TEXT_MAX = 4096 };
	int fd = out->fd;
	assert_ok(out_close(out));
	char *text = xcalloc(TEXT_MAX + 1, 1);
	assert_in_range(pread(fd, text, TEXT_MAX, 0), 1, TEXT_MAX - 1);
	close(fd);
	return text;
}

static void assert_listing(const uint8_t *code, uint32_t size, struct listing_options options,
			   const char *expected)
{
	struct program *program = program_of(code, size);
	struct listing listing = {0};
	struct out out;
	assert_ok(listing_build(&listing, program, program_method_by_id(program, 0), &options));
	begin_output(&out);
	listing_print(&out, program, &listing, &(struct listing_view){0});
	char *text = end_output(&out);
	assert_string_equal(text, expected);
	free(text);
	listing_deinit(&listing);
	program_destroy(program);
}

static const uint8_t loop[] = {
	TOY_N(BZ, 16, 5),	  // 0
	TOY_N(LI, 0, 7),	  // 1
	TOY_N(BL, 0, HELPER - 2), // 2
	TOY(ADDI, 16, 16, -1),	  // 3
	TOY_N(B, 0, -4),	  // 4
	TOY(RET, 0, 0, 0),	  // 5
	0xff,
	0,
	0,
	0,
};

TEST(a_listing_has_labels_and_named_calls)
{
	assert_listing(loop, sizeof(loop), (struct listing_options){0},
		       "L1:\n"
		       "  +0      0d 10 05 00   bz r16, L2\n"
		       "  +4      02 00 07 00   li r0, 7\n"
		       "  +8      0f 00 62 00   bl 0x100190                           // Toy.Help\n"
		       "  +0xc    0a 10 10 ff   addi r16, r16, -1\n"
		       "  +0x10   0e 00 fc ff   b L1\n"
		       "L2:\n"
		       "  +0x14   12 00 00 00   ret\n"
		       "  +0x18   ff 00 00 00   .data                                 // no such "
		       "opcode\n");
}

TEST(a_flow_graph_has_the_loop_and_its_exit)
{
	struct program *program = program_of(loop, sizeof(loop));
	struct out out;
	begin_output(&out);
	assert_ok(dot_write_flow(&out, program, &program->methods));
	char *text = end_output(&out);
	assert_non_null(strstr(text, "m0_0 -> m0_2 [color=forestgreen];"));
	assert_non_null(strstr(text, "m0_0 -> m0_1 [color=firebrick];"));
	assert_non_null(strstr(text, "m0_1 -> m0_0;"));
	assert_non_null(strstr(text, "bl 0x100190  ; Toy.Help"));
	assert_null(strstr(text, "m0_2 ->"));
	assert_null(strstr(text, "m0_3"));
	free(text);
	program_destroy(program);
}

TEST(values_are_followed_through_the_last_register)
{
	static const uint8_t code[] = {
		TOY_N(LDR, TOY_LINK, SLOT), // 0
		TOY_N(LI, 0, 1),	    // 1: r0 and r32 would share a bit of 32
		TOY(BLR, TOY_LINK, 0, 0),   // 2
		TOY(BLR, TOY_LINK, 0, 0),   // 3: the call has overwritten it
		TOY_N(FLD, 0, HALF - 4),    // 4
	};
	assert_listing(code, sizeof(code), (struct listing_options){.diffable = true},
		       "    ldr lr, <address>\n"
		       "    li r0, 1\n"
		       "    blr lr                                // Toy.Help\n"
		       "    blr lr\n"
		       "    fld <0.5>\n");
}

TEST(a_jump_table_gives_its_cases)
{
	static const uint8_t code[] = {
		TOY_N(CMP, 0, 1),		 // 0
		TOY_N(BHI, 0, 6),		 // 1
		TOY_N(ADR, TOY_LINK, TABLE - 2), // 2
		TOY(LDX, 1, TOY_LINK, 0),	 // 3
		TOY(ADD, 2, 1, TOY_LINK),	 // 4
		TOY(BR, 2, 0, 0),		 // 5
		TOY_N(LI, 0, 9),		 // 6
		TOY(RET, 0, 0, 0),		 // 7
	};
	assert_listing(code, sizeof(code), (struct listing_options){.diffable = true},
		       "    cmp r0, 1\n"
		       "    bhi L2\n"
		       "    adr lr, <jump table>\n"
		       "    ldx r1, lr[r0]\n"
		       "    add r2, r1, lr\n"
		       "    br r2                                 // cases: L1, L2\n"
		       "L1:\n"
		       "    li r0, 9\n"
		       "L2:\n"
		       "    ret\n");
}

TEST(a_delegate_survives_a_call_only_where_the_convention_preserves_it)
{
	static const uint8_t code[] = {
		TOY_N(LDR, 20, FIELD),		// 0
		TOY_N(LDR, 5, FIELD - 1),	// 1
		TOY(ST, 5, TOY_SP, 8),		// 2
		TOY_N(BL, 0, HELPER - 3),	// 3
		TOY(LD, 1, 5, DELEGATE_ENTRY),	// 4
		TOY(BLR, 1, 0, 0),		// 5
		TOY(LD, 1, 20, DELEGATE_ENTRY), // 6
		TOY(BLR, 1, 0, 0),		// 7
		TOY(LD, 5, TOY_SP, 8),		// 8
		TOY(LD, 1, 5, DELEGATE_ENTRY),	// 9
		TOY(BLR, 1, 0, 0),		// 10
	};
	assert_listing(code, sizeof(code), (struct listing_options){.diffable = true},
		       "    ldr r20, <address>\n"
		       "    ldr r5, <address>\n"
		       "    st sp[8], r5\n"
		       "    bl <Toy.Help>\n"
		       "    ld r1, r5[24]\n"
		       "    blr r1\n"
		       "    ld r1, r20[24]\n"
		       "    blr r1                                // Toy.Help\n"
		       "    ld r5, sp[8]\n"
		       "    ld r1, r5[24]\n"
		       "    blr r1                                // Toy.Help\n");
}

TEST(explanations_follow_the_cpus_convention)
{
	static const uint8_t code[] = {TOY(LD, 0, 2, 8), TOY_N(BL, 0, HELPER - 1)};
	assert_listing(code, sizeof(code),
		       (struct listing_options){.diffable = true, .explained = true},
		       "  // Toy: arguments in r0 to r3\n"
		       "    ld r0, r2[8]                          // r0 = r2[8]; r2 is argument "
		       "register 3; argument register 1 of the call\n"
		       "    bl <Toy.Help>\n");
}

TEST(a_diff_ignores_padding_and_the_distances_of_branches)
{
	static const uint8_t longer[] = {
		TOY_N(BZ, 16, 6),	  TOY(NOP, 0, 0, 0),	 TOY_N(LI, 0, 8),
		TOY_N(BL, 0, HELPER - 3), TOY(ADDI, 16, 16, -1), TOY_N(B, 0, -5),
		TOY(RET, 0, 0, 0),
	};
	struct program *programs[SIDES] = {program_of(loop, sizeof(loop) - TOY_LENGTH),
					   program_of(longer, sizeof(longer))};
	struct listing listings[SIDES] = {0};
	for (enum side side = BEFORE; side < SIDES; side++)
		assert_ok(listing_build(&listings[side], programs[side],
					program_method_by_id(programs[side], 0),
					&(struct listing_options){.diffable = true}));
	struct listing_diff diff = {0};
	struct strbuf text = {0};
	listing_diff_build(&diff, listings, &(struct match_rules){0});
	vec_each (line, &diff.lines)
		strbuf_printf(&text, "%c%s\n", " -+"[line->change], line -> text);
	assert_string_equal(text.data, " bz r16, L2\n-li r0, 7\n+li r0, 8\n bl <Toy.Help>\n"
				       " addi r16, r16, -1\n b L1\n ret\n");
	strbuf_deinit(&text);
	listing_diff_deinit(&diff);
	for (enum side side = BEFORE; side < SIDES; side++) {
		listing_deinit(&listings[side]);
		program_destroy(programs[side]);
	}
}

TEST(another_cpus_syntax_is_refused)
{
	struct program *program = program_of(loop, sizeof(loop));
	struct listing listing = {0};
	assert_error(listing_build(&listing, program, program_method_by_id(program, 0),
				   &(struct listing_options){.syntax = "att"}),
		     ERR_UNSUPPORTED);
	listing_deinit(&listing);
	program_destroy(program);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_listing_has_labels_and_named_calls),
		cmocka_unit_test(a_flow_graph_has_the_loop_and_its_exit),
		cmocka_unit_test(values_are_followed_through_the_last_register),
		cmocka_unit_test(a_jump_table_gives_its_cases),
		cmocka_unit_test(a_delegate_survives_a_call_only_where_the_convention_preserves_it),
		cmocka_unit_test(explanations_follow_the_cpus_convention),
		cmocka_unit_test(a_diff_ignores_padding_and_the_distances_of_branches),
		cmocka_unit_test(another_cpus_syntax_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
