#include "runtime/hotspot/bytecode.h"

#include "base/text.h"
#include "runtime/hotspot/code_cache.h"

enum { OPCODE_BREAKPOINT = 202, OPCODE_COUNT = 256, BREAKPOINTS_MAX = 1 << 12 };

enum operand {
	NO_OPERAND,
	BYTE_NUMBER,
	SHORT_NUMBER,
	LOCAL,
	INCREMENT,
	BYTE_CONSTANT,
	CONSTANT,
	BRANCH,
	LONG_BRANCH,
	TABLE_SWITCH,
	LOOKUP_SWITCH,
	FIELD,
	METHOD,
	INTERFACE_METHOD,
	CALL_SITE,
	ARRAY_TYPE,
	DIMENSIONS,
	WIDE,
};

// The Java Virtual Machine Specification, chapter 7, in the order of the opcodes.
static const struct {
	enum operand operand;
	const char *names;
} opcode_runs[] = {
	{NO_OPERAND, "nop aconst_null iconst_m1 iconst_0 iconst_1 iconst_2 iconst_3 iconst_4 "
		     "iconst_5 lconst_0 lconst_1 fconst_0 fconst_1 fconst_2 dconst_0 dconst_1"},
	{BYTE_NUMBER, "bipush"},
	{SHORT_NUMBER, "sipush"},
	{BYTE_CONSTANT, "ldc"},
	{CONSTANT, "ldc_w ldc2_w"},
	{LOCAL, "iload lload fload dload aload"},
	{NO_OPERAND, "iload_0 iload_1 iload_2 iload_3 lload_0 lload_1 lload_2 lload_3 fload_0 "
		     "fload_1 fload_2 fload_3 dload_0 dload_1 dload_2 dload_3 aload_0 aload_1 "
		     "aload_2 aload_3 iaload laload faload daload aaload baload caload saload"},
	{LOCAL, "istore lstore fstore dstore astore"},
	{NO_OPERAND, "istore_0 istore_1 istore_2 istore_3 lstore_0 lstore_1 lstore_2 lstore_3 "
		     "fstore_0 fstore_1 fstore_2 fstore_3 dstore_0 dstore_1 dstore_2 dstore_3 "
		     "astore_0 astore_1 astore_2 astore_3 iastore lastore fastore dastore aastore "
		     "bastore castore sastore pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2 swap "
		     "iadd ladd fadd dadd isub lsub fsub dsub imul lmul fmul dmul idiv ldiv fdiv "
		     "ddiv irem lrem frem drem ineg lneg fneg dneg ishl lshl ishr lshr iushr lushr "
		     "iand land ior lor ixor lxor"},
	{INCREMENT, "iinc"},
	{NO_OPERAND, "i2l i2f i2d l2i l2f l2d f2i f2l f2d d2i d2l d2f i2b i2c i2s lcmp fcmpl fcmpg "
		     "dcmpl dcmpg"},
	{BRANCH, "ifeq ifne iflt ifge ifgt ifle if_icmpeq if_icmpne if_icmplt if_icmpge if_icmpgt "
		 "if_icmple if_acmpeq if_acmpne goto jsr"},
	{LOCAL, "ret"},
	{TABLE_SWITCH, "tableswitch"},
	{LOOKUP_SWITCH, "lookupswitch"},
	{NO_OPERAND, "ireturn lreturn freturn dreturn areturn return"},
	{FIELD, "getstatic putstatic getfield putfield"},
	{METHOD, "invokevirtual invokespecial invokestatic"},
	{INTERFACE_METHOD, "invokeinterface"},
	{CALL_SITE, "invokedynamic"},
	{CONSTANT, "new"},
	{ARRAY_TYPE, "newarray"},
	{CONSTANT, "anewarray"},
	{NO_OPERAND, "arraylength athrow"},
	{CONSTANT, "checkcast instanceof"},
	{NO_OPERAND, "monitorenter monitorexit"},
	{WIDE, "wide"},
	{DIMENSIONS, "multianewarray"},
	{BRANCH, "ifnull ifnonnull"},
	{LONG_BRANCH, "goto_w jsr_w"},
};

// The JVM's own instructions, by the end of the name that its interpreter has for each, and the one
// that it replaced. One that does the work of several replaces only the first of them.
static const char *const replacements[][2] = {
	{"getfield", "getfield"},
	{"putfield", "putfield"},
	{"aload_0", "aload_0"},
	{"access_0", "aload_0"},
	{"iload", "iload"},
	{"iload2", "iload"},
	{"icaload", "iload"},
	{"invokevfinal", "invokevirtual"},
	{"invokehandle", "invokevirtual"},
	{"switch", "lookupswitch"},
	{"aldc", "ldc"},
	{"aldc_w", "ldc_w"},
	{"register_finalizer", "return"},
};

struct opcode {
	const char *name; // NULL if there is no such instruction
	enum operand operand;
	bool loads_reference; // its index is into the resolved references
};

static const struct opcode *opcodes_of(struct jvm *jvm)
{
	if (jvm->opcodes)
		return jvm->opcodes;
	struct opcode *all = arena_alloc(&jvm->arena, OPCODE_COUNT, sizeof(*all)), *next = all;
	for (size_t i = 0, len; i < ARRAY_LEN(opcode_runs); i++)
		for (const char *at = opcode_runs[i].names; *at; at += len + (at[len] == ' '))
			*next++ = (struct opcode){
				.name = arena_memdup(&jvm->arena, at, len = strcspn(at, " ")),
				.operand = opcode_runs[i].operand};
	vec_each (codelet, interpreter_codelets(jvm)) {
		if (codelet->bytecode <= OPCODE_BREAKPOINT || codelet->bytecode >= OPCODE_COUNT)
			continue;
		for (size_t i = 0; i < ARRAY_LEN(replacements); i++)
			for (struct opcode *each = all;
			     each < next && text_ends_with(codelet->name, replacements[i][0]);
			     each++)
				if (strcmp(each->name, replacements[i][1]) == 0)
					all[codelet->bytecode] = (struct opcode){
						each->name, each->operand,
						text_starts_with(each->name, "ldc")};
	}
	return jvm->opcodes = all;
}

struct decoder {
	struct jvm *jvm;
	const struct java_method *method;
	struct reader r; // over its bytecode
	struct strbuf *out;
	struct il_row row;
};

// The class file's numbers are big-endian. The JVM's own indexes are not.
static uint16_t read_index(struct decoder *d)
{
	return __builtin_bswap16(reader_u16(&d->r));
}

static int32_t read_int(struct decoder *d)
{
	return (int32_t)__builtin_bswap32(reader_u32(&d->r));
}

static uint32_t index_in_array(struct jvm *jvm, uint64_t array, uint32_t index, uint64_t first,
			       uint64_t size)
{
	return index < jvm_u32(jvm, array, array_length)
		       ? target_u16(jvm->target, array + first + index * size)
		       : 0;
}

// Gives the index in the constant pool. Java 21 has an array of its own for call sites, and Java 25
// for each kind.
static uint32_t uncache(struct decoder *d, enum operand kind, uint32_t index)
{
	struct jvm *jvm = d->jvm;
	const struct jvm_layout *at = &jvm->at;
	uint64_t cache = d->method->pool_cache;
	const uint64_t arrays[][3] = {
		{at->cache_fields, at->cache_field_index, at->cache_field_size},
		{at->cache_methods, at->cache_method_index, at->cache_method_size},
		{at->cache_sites, at->cache_site_index, at->cache_site_size},
	};
	const uint64_t *array = arrays[kind == FIELD ? 0 : kind == CALL_SITE ? 2 : 1];
	if (array[0] == ABSENT)
		return jvm_u16(jvm, cache + at->cache_size + index * at->cache_entry_size,
			       cache_entry_index);
	return index_in_array(jvm, target_u64(jvm->target, cache + array[0]), index,
			      at->array_words + array[1], array[2]);
}

static void add_constant(struct decoder *d, const struct opcode *opcode)
{
	struct jvm *jvm = d->jvm;
	uint32_t index = opcode->operand == BYTE_CONSTANT ? reader_u8(&d->r)
			 : opcode->loads_reference	  ? reader_u16(&d->r)
							  : read_index(d);
	if (opcode->loads_reference)
		index = index_in_array(jvm,
				       jvm_u64(jvm, d->method->pool_cache, cache_reference_map),
				       index, jvm->at.array_bytes, sizeof(uint16_t));
	pool_add_entry(jvm, d->method->pool, index, d->out);
	struct pool_entry entry = pool_entry_at(jvm, d->method->pool, index);
	if (entry.tag < TAG_INTEGER || entry.tag > TAG_DOUBLE)
		return;
	d->row.number = (struct il_number){
		.size = entry.tag >= TAG_LONG ? sizeof(uint64_t) : sizeof(uint32_t),
		.is_float = entry.tag == TAG_FLOAT || entry.tag == TAG_DOUBLE};
	d->row.number.bits = insn_truncate((int64_t)entry.value, d->row.number.size);
}

static void add_member(struct decoder *d, enum operand kind)
{
	uint32_t index = kind == CALL_SITE ? reader_u32(&d->r) : reader_u16(&d->r);
	// Up to Java 21, that of a call site is inverted.
	index = (int32_t)index < 0 ? ~index : index;
	if (kind == INTERFACE_METHOD)
		reader_u16(&d->r);
	pool_add_entry(d->jvm, d->method->pool, uncache(d, kind, index), d->out);
}

static void add_target(struct decoder *d, int32_t distance)
{
	strbuf_printf(d->out, "IL_%04x", d->row.offset + (uint32_t)distance);
}

static void add_switch(struct decoder *d, bool is_table)
{
	reader_take(&d->r, -d->r.pos % sizeof(uint32_t));
	int32_t otherwise = read_int(d);
	int64_t key = is_table ? read_int(d) : 0;
	for (int64_t left = is_table ? read_int(d) - key + 1 : read_int(d);
	     left > 0 && !d->r.failed; left--, key++) {
		strbuf_add_decimal(d->out, is_table ? key : read_int(d));
		strbuf_add(d->out, ": ");
		add_target(d, read_int(d));
		strbuf_add(d->out, ", ");
	}
	strbuf_add(d->out, "default: ");
	add_target(d, otherwise);
}

static void add_local(struct decoder *d, enum operand operand, bool is_wide)
{
	strbuf_add_decimal(d->out, is_wide ? read_index(d) : reader_u8(&d->r));
	if (operand == INCREMENT)
		strbuf_printf(d->out, ", %d",
			      is_wide ? (int16_t)read_index(d) : (int8_t)reader_u8(&d->r));
}

static void add_operand(struct decoder *d, const struct opcode *opcode)
{
	static const char *const array_types[] = {"?",	     "?",     "?",     "?",
						  "boolean", "char",  "float", "double",
						  "byte",    "short", "int",   "long"};
	switch (opcode->operand) {
	case BYTE_NUMBER:
		strbuf_add_decimal(d->out, (int8_t)reader_u8(&d->r));
		break;
	case SHORT_NUMBER:
		strbuf_add_decimal(d->out, (int16_t)read_index(d));
		break;
	case LOCAL:
	case INCREMENT:
		add_local(d, opcode->operand, false);
		break;
	case WIDE:
		opcode = &opcodes_of(d->jvm)[reader_u8(&d->r)];
		strbuf_printf(d->out, "%s ", opcode->name ? opcode->name : "?");
		add_local(d, opcode->operand, true);
		break;
	case BYTE_CONSTANT:
	case CONSTANT:
		add_constant(d, opcode);
		break;
	case DIMENSIONS:
		add_constant(d, opcode);
		strbuf_printf(d->out, ", %u", reader_u8(&d->r));
		break;
	case BRANCH:
		add_target(d, (int16_t)read_index(d));
		break;
	case LONG_BRANCH:
		add_target(d, read_int(d));
		break;
	case TABLE_SWITCH:
	case LOOKUP_SWITCH:
		add_switch(d, opcode->operand == TABLE_SWITCH);
		break;
	case FIELD:
	case METHOD:
	case INTERFACE_METHOD:
	case CALL_SITE:
		add_member(d, opcode->operand);
		break;
	case ARRAY_TYPE: {
		uint8_t type = reader_u8(&d->r);
		strbuf_add(d->out, array_types[type < ARRAY_LEN(array_types) ? type : 0]);
		break;
	}
	case NO_OPERAND:
		break;
	}
}

// A debugger's breakpoint takes the place of an opcode, which the class then keeps.
static uint8_t opcode_under_breakpoint(struct decoder *d)
{
	struct jvm *jvm = d->jvm;
	uint64_t part = d->method->constant_part;
	uint64_t each = jvm_has(jvm, class_breakpoints)
				? jvm_u64(jvm, d->method->class->address, class_breakpoints)
				: 0;
	for (size_t left = BREAKPOINTS_MAX; each && left--;
	     each = jvm_u64(jvm, each, breakpoint_next))
		if (jvm_u32(jvm, each, breakpoint_bci) == d->row.offset &&
		    jvm_u16(jvm, each, breakpoint_name) == jvm_u16(jvm, part, const_name) &&
		    jvm_u16(jvm, each, breakpoint_signature) == jvm_u16(jvm, part, const_signature))
			return jvm_u8(jvm, each, breakpoint_opcode);
	return OPCODE_BREAKPOINT;
}

static const struct opcode *read_opcode(struct decoder *d)
{
	uint8_t byte = reader_u8(&d->r);
	return &opcodes_of(d->jvm)[byte == OPCODE_BREAKPOINT ? opcode_under_breakpoint(d) : byte];
}

bool bytecode_name_callee(struct jvm *jvm, const struct java_method *method, uint32_t bci,
			  struct strbuf *out)
{
	uint8_t bytes[1 + 2 * sizeof(uint16_t)];
	if (bci >= method->code_size)
		return false;
	size_t len = target_read_some(jvm->target, method->code + bci, bytes, sizeof(bytes));
	struct decoder d = {jvm, method, reader_of(bytes, len), out, {.offset = bci}};
	const struct opcode *opcode = read_opcode(&d);
	if (opcode->operand != METHOD && opcode->operand != INTERFACE_METHOD)
		return false;
	add_member(&d, opcode->operand);
	return true;
}

// The tables of a method lie at the end of its ConstMethod, each with its length after it. This
// gives where that of the handlers ends.
static uint64_t find_handlers(struct jvm *jvm, const struct java_method *method)
{
	const struct jvm_layout *at = &jvm->at;
	uint64_t annotations = at->has_method_annotations | at->has_parameter_annotations |
			       at->has_type_annotations | at->has_default_annotations;
	uint64_t words = jvm_u32(jvm, method->constant_part, const_words) -
			 (uint64_t)__builtin_popcountll(method->flags & annotations);
	uint64_t end = method->constant_part + words * sizeof(uint64_t);
	const uint64_t later[][2] = {{at->has_generic_signature, 0},
				     {at->has_parameters, at->parameter_size},
				     {at->has_throws, at->throws_size}};
	for (size_t i = 0; i < ARRAY_LEN(later); i++) {
		if (!(method->flags & later[i][0]))
			continue;
		end -= sizeof(uint16_t);
		end -= target_u16(jvm->target, end) * later[i][1];
	}
	return end - sizeof(uint16_t);
}

// A class file says where a handler starts, but not where it ends.
static void add_handlers(struct decoder *d, struct il_text *out)
{
	struct jvm *jvm = d->jvm;
	uint64_t end = find_handlers(jvm, d->method);
	uint32_t count = d->method->flags & jvm->at.has_handlers ? target_u16(jvm->target, end) : 0;
	for (; count; count--) {
		uint64_t at = end - count * jvm->at.handler_size;
		uint32_t type = jvm_u16(jvm, at, handler_type);
		strbuf_truncate(d->out, 0);
		if (type)
			pool_add_entry(jvm, d->method->pool, type, d->out);
		vec_push(&out->handlers,
			 (struct il_handler_row){
				 .kind = "catch",
				 .try_start = jvm_u16(jvm, at, handler_start),
				 .try_end = jvm_u16(jvm, at, handler_end),
				 .handler_start = jvm_u16(jvm, at, handler_code),
				 .handler_end = jvm_u16(jvm, at, handler_code),
				 .caught = arena_strdup(&out->texts, type ? d->out->data : "any"),
			 });
	}
}

static void add_rows(struct decoder *d, struct il_text *out)
{
	while (reader_left(&d->r)) {
		d->row = (struct il_row){.offset = (uint32_t)d->r.pos};
		strbuf_truncate(d->out, 0);
		const struct opcode *opcode = read_opcode(d);
		add_operand(d, opcode);
		if (!opcode->name)
			strbuf_printf(d->out, "0x%02x", d->r.data[d->row.offset]);
		d->row.opcode =
			arena_strdup(&out->texts, opcode->name ? opcode->name : ".emitbyte");
		d->row.operand = d->out->len ? arena_strdup(&out->texts, d->out->data) : NULL;
		vec_push(&out->rows, d->row);
	}
}

struct error *jvm_read_bytecode(struct runtime *rt, const struct method *method,
				struct il_text *out)
{
	struct jvm *jvm = jvm_of(rt);
	struct blob blob;
	if (method->kind != KIND_JIT)
		return error_new(ERR_UNAVAILABLE, method->kind == KIND_WRAPPER
							  ? "it is a native method"
							  : "it is the JVM's own code");
	const struct java_method *java =
		blob_of(jvm, method, &blob) ? java_method_at(jvm, blob.method) : NULL;
	if (!java)
		return error_new(ERR_UNAVAILABLE, "its code was freed, and its class may be gone");
	uint8_t code[UINT16_MAX];
	if (!target_read(jvm->target, java->code, code, java->code_size))
		return target_explain_unreadable(jvm->target, java->code);
	il_text_clear(out);
	out->size = java->code_size;
	out->max_stack = jvm_u16(jvm, java->constant_part, const_max_stack);
	out->init_locals = false;
	struct strbuf operand = {0};
	struct decoder d = {jvm, java, reader_of(code, java->code_size), &operand, {0}};
	add_rows(&d, out);
	add_handlers(&d, out);
	strbuf_deinit(&operand);
	return nmethod_is_still_there(jvm, &blob)
		       ? NULL
		       : error_new(ERR_UNAVAILABLE, "its code was freed while it was read");
}
