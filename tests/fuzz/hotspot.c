// The HotSpot back end on a damaged process. A small JVM is put together here, with a layout of its
// own. The input's first byte chooses its version and collector, and the rest is changes: each says
// which of its words or of its tables' numbers to change, how, and to what.
#include "runtime/hotspot/hotspot.h"

#include <sys/mman.h>

#include "runtime/data.h"
#include "runtime/hotspot/jvm.h"
#include "runtime/threads.h"

enum {
	BASE = 0x100000,
	SIZE = 0x40000,
	STRUCT_SIZE = 2048, // every field has an offset of its own, in all structs
	SEGMENT_SHIFT = 12,
	SEGMENTS = 3,
	WORDS_MAX = 1024,
	METHODS_MAX = 8,
	COMPILE_ID = 7,
};

static struct {
	uint8_t memory[SIZE];
	uint64_t used;
	struct jvm_layout at;
	void *words[WORDS_MAX]; // all that may be changed
	size_t word_count;
	uint64_t thread, stack;
} made;

static uint64_t take(size_t size)
{
	made.used += (size + 7) & ~(size_t)7;
	return BASE + made.used - ((size + 7) & ~(size_t)7);
}

static uint64_t put_bytes(uint64_t address, const void *data, size_t size)
{
	memcpy(made.memory + (address - BASE), data, size);
	for (size_t i = 0; i < size && made.word_count < WORDS_MAX; i += sizeof(uint64_t))
		made.words[made.word_count++] = made.memory + (address - BASE) + i;
	return address;
}

static uint64_t put(uint64_t address, uint64_t value)
{
	return put_bytes(address, &value, sizeof(value));
}

#define SET(base, member, value) put((base) + made.at.member, value)
#define SET_STATIC(member, value) (made.at.member = put(take(8), value))

static uint64_t text(const char *words)
{
	return put_bytes(take(strlen(words) + 1), words, strlen(words));
}

static uint64_t symbol(const char *words)
{
	uint64_t at = take(8 + strlen(words));
	put_bytes(put(at, strlen(words)) + 8, words, strlen(words));
	return at;
}

static uint64_t array(const void *items, size_t size, size_t count)
{
	uint64_t at = take(8 + size);
	put_bytes(put(at, count) + 8, items, size);
	return at;
}

// Its constant pool has the names of its method and its field, a string, and a method to call.
static uint64_t make_class(const char *name, const char *field)
{
	uint64_t class = take(STRUCT_SIZE), pool = take(STRUCT_SIZE + 80),
		 cache = take(STRUCT_SIZE + 8);
	const uint64_t entries[] = {
		0,	     symbol("run"),  symbol("(IJ[Lx/Y;)V"), symbol(field),
		symbol("J"), symbol("text"), 7 | 8 << 16,	    3 << 16,
		1 | 2 << 16};
	put_bytes(pool + STRUCT_SIZE, entries, sizeof(entries));
	SET(pool, pool_tags, array((uint8_t[]){0, 1, 1, 1, 1, 8, 10, 7, 12}, 9, 9));
	SET(pool, pool_length, 9);
	SET(pool, pool_holder, class);
	SET(pool, pool_cache, cache);
	SET(cache, cache_pool, pool);
	put(cache + STRUCT_SIZE, 6);
	SET(class, class_pool, pool);
	SET(class, class_name, symbol(name));
	SET(class, class_fields, array((uint16_t[]){0x10, 3, 4, 0, 16 << 2, 0}, 12, 6));
	uint64_t mirror = take(STRUCT_SIZE);
	SET(class, class_mirror, put(take(8), mirror));
	put(mirror + 8, class);
	return class;
}

static uint64_t word_at(uint64_t address)
{
	struct reader r = reader_of(made.memory + (address - BASE), sizeof(uint64_t));
	return reader_u64(&r);
}

static uint64_t make_method(uint64_t class)
{
	static const uint8_t code[] = {18,
				       5,
				       184,
				       0,
				       0,
				       171,
				       0,
				       0,
				       0,
				       0,
				       0,
				       9,
				       0,
				       0,
				       0,
				       0,
				       177,
				       /* lines */ 0x01,
				       0x12,
				       0};
	uint64_t method = take(STRUCT_SIZE), part = take(STRUCT_SIZE + 32);
	put_bytes(part + STRUCT_SIZE, code, sizeof(code));
	SET(part, const_pool, word_at(class + made.at.class_pool));
	SET(part, const_name, 1);
	SET(part, const_signature, 2);
	SET(part, const_code_size, sizeof(code) - 3);
	SET(part, const_words, (STRUCT_SIZE + 32) / 8);
	SET(part, const_flags, made.at.has_lines | made.at.has_handlers);
	SET(method, method_constant_part, part);
	return method;
}

// Gives the blob, whose code follows its fields and 64 bytes of relocations.
static uint64_t make_blob(uint64_t block, const char *name, const void *code, size_t size)
{
	uint64_t blob = block + 16, start = blob + STRUCT_SIZE + 64;
	put(block, 1);
	put(block + 8, 1);
	SET(blob, blob_name, text(name));
	SET(blob, blob_size, (1 << SEGMENT_SHIFT) - 16);
	SET(blob, blob_header_size, STRUCT_SIZE);
	SET(blob, blob_content, start);
	SET(blob, blob_code, put_bytes(start, code, size));
	SET(blob, blob_code_end, start + size);
	SET(blob, blob_frame_size, 2);
	return blob;
}

static void make_nmethod(uint64_t block, uint64_t method)
{
	// push rbp; mov eax, 1; call itself; test [rax], eax; jne back; pop rbp; ret
	static const uint8_t code[] = {0x55, 0xb8, 1,	 0, 0,	  0,	0xe8, 0xf5, 0xff,
				       0xff, 0xff, 0x85, 0, 0x75, 0xf2, 0x5d, 0xc3};
	enum {
		METADATA = STRUCT_SIZE + 128,
		SCOPES = METADATA + 8,
		PCS = SCOPES + 8,
		END = PCS + 32
	};
	uint64_t blob = make_blob(block, "nmethod", code, sizeof(code));
	put_bytes(blob + STRUCT_SIZE, (uint16_t[]){0x1001, 0x4005, 0xa005}, 6);
	put(blob + METADATA, method);
	put_bytes(blob + SCOPES, (uint8_t[]){0, 0, 1, 3, 1, 1, 3}, 7);
	put_bytes(blob + PCS, (uint64_t[]){11, 4, 13, 4}, 32);
	SET(blob, blob_oop_maps, array((uint32_t[]){11, 13}, 8, 2));
	SET(blob, nmethod_method, method);
	SET(blob, nmethod_id, COMPILE_ID);
	SET(blob, nmethod_level, 4);
	SET(blob, nmethod_entry_bci, UINT32_MAX);
	SET(blob, nmethod_metadata, METADATA);
	SET(blob, nmethod_scopes, blob + SCOPES);
	SET(blob, nmethod_pcs, PCS);
	SET(blob, nmethod_pcs_end, END);
	SET(blob, nmethod_null_checks, END);
	SET(blob, nmethod_end, END + 16);
	SET(blob, nmethod_stubs, END);
	SET(blob, nmethod_exception, END);
	SET(blob, nmethod_deopt, blob + END);
	put(blob + END, 1);
}

static void make_code_cache(uint64_t method)
{
	uint64_t start = take(SEGMENTS << SEGMENT_SHIFT), heap = take(3 * STRUCT_SIZE);
	uint64_t list = take(STRUCT_SIZE), queue = take(STRUCT_SIZE);
	made.at.heap_memory = STRUCT_SIZE;
	made.at.heap_segment_map = 2 * STRUCT_SIZE;
	SET(heap + STRUCT_SIZE, space_low, start);
	SET(heap + STRUCT_SIZE, space_high, start + (SEGMENTS << SEGMENT_SHIFT));
	SET(heap + STRUCT_SIZE, space_limit, start + (SEGMENTS << SEGMENT_SHIFT));
	SET(heap + 2 * STRUCT_SIZE, space_low, put(take(8), 0));
	SET(heap, heap_segment_shift, SEGMENT_SHIFT);
	SET(list, list_length, 1);
	SET(list, list_items, put(take(8), heap));
	SET_STATIC(code_heaps, list);
	make_nmethod(start, method);
	// push rbp; mov rbp, rsp; call rax; leave; pop rax; push rax; jmp rbx
	static const uint8_t stub[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd0,
				       0xc9, 0x58, 0x50, 0xff, 0xe3};
	uint64_t blob = make_blob(start + (1 << SEGMENT_SHIFT), "adapters", stub, sizeof(stub));
	SET_STATIC(call_stub_return, word_at(blob + made.at.blob_code) + 6);
	uint64_t codelet[8] = {sizeof(codelet), text("fast_iload"), 224};
	memcpy(&codelet[5], stub, sizeof(stub));
	blob = make_blob(start + (2 << SEGMENT_SHIFT), "Interpreter", codelet, sizeof(codelet));
	SET(queue, queue_buffer, word_at(blob + made.at.blob_code));
	SET(queue, queue_end, sizeof(codelet));
	SET_STATIC(interpreter, queue);
}

// It is in an interpreted frame, and waits for a monitor.
static void make_thread(uint64_t class, uint64_t method)
{
	uint64_t thread = made.thread = take(3 * STRUCT_SIZE), os = take(STRUCT_SIZE);
	uint64_t object = take(STRUCT_SIZE), monitor = take(STRUCT_SIZE), list = take(STRUCT_SIZE);
	uint64_t part = word_at(method + made.at.method_constant_part);
	uint64_t cache = word_at(word_at(class + made.at.class_pool) + made.at.pool_cache);
	const uint64_t stack[] = {0, part + STRUCT_SIZE, 0, cache, 0, 0, method, 0, 0, 0, 0};
	made.stack = put_bytes(take(sizeof(stack)), stack, sizeof(stack));
	SET(object, object_class, class);
	SET(os, os_thread_id, 1);
	SET(thread, thread_os, os);
	SET(thread, thread_object, put(take(8), object));
	SET(thread, thread_entering, monitor);
	SET(thread + made.at.thread_anchor, anchor_sp, made.stack);
	SET(monitor, monitor_object, put(take(8), object));
	SET(monitor, monitor_owner, thread);
	SET(list, threads_length, 1);
	SET(list, threads_items, put(take(8), thread));
	SET_STATIC(threads, list);
}

static void lay_out(bool has_all_rows)
{
	struct jvm_layout *at = &made.at;
	uint64_t next = 0;
#define NEEDED(member, names) at->member = strstr(names, "sizeof") ? STRUCT_SIZE : (next += 8);
#define SOME(member, names) at->member = has_all_rows ? (next += 8) % STRUCT_SIZE : ABSENT;
	LAYOUT(NEEDED, SOME)
	at->threads_length = at->array_length = at->symbol_length = at->block_length = 0;
	at->codelet_length = at->oop_maps_count = at->oop_map_pc = at->pc_offset = 0;
	at->threads_items = at->array_bytes = at->array_words = at->symbol_body = at->block_used =
		8;
	at->codelet_description = at->oop_maps_size = at->pc_scope = at->cache_entry_size = 8;
	at->block_size = at->pc_size = at->codelet_bytecode = 16;
	at->cache_entry_index = at->flag_name = 0;
	at->flag_value = at->handler_size = 8;
	at->codelet_size = 24;
	at->oop_map_size = at->field_slots = 4;
	at->blob_mutable_data = ABSENT;
	for (size_t i = 0; i < sizeof(*at); i += sizeof(uint64_t))
		made.words[made.word_count++] = (char *)at + i;
}

static void make_jvm(uint8_t choice)
{
	static const char *const versions[] = {"17.0.1", "11.0.1", "21.0.1", "25.0.1"};
	static const char *const flags[] = {"UseG1GC", "UseZGC", "UseShenandoahGC",
					    "DebugNonSafepoints"};
	memset(&made, 0, sizeof(made));
	lay_out(choice & 16);
	uint64_t class = make_class("shop/Cart", "tid"), method = make_method(class);
	uint64_t loader = take(STRUCT_SIZE), flag = take(16);
	SET(loader, loader_classes, class);
	SET(class, class_loader_data, loader);
	SET_STATIC(loaders, loader);
	SET_STATIC(mirror_class, 8);
	SET(flag, flag_name, text(flags[choice >> 2 & 3]));
	SET(flag, flag_value, put(take(8), 1));
	SET_STATIC(flags, flag);
	SET_STATIC(flag_count, 1);
	SET_STATIC(vm_release, text(versions[choice & 3]));
	make_code_cache(method);
	make_thread(class, method);
}

static void damage(struct reader *r)
{
	while (reader_left(r)) {
		void *word = made.words[reader_u16(r) % made.word_count];
		uint8_t how = reader_u8(r);
		uint64_t value = reader_u64(r);
		if (how & 8) // a pointer to something that is there
			memcpy(&value, made.words[value % made.word_count], sizeof(value));
		memcpy(word, &value, (how & 7) + 1U);
	}
}

static void add_row(struct jvm_tables *tables, const char *names, uint64_t value)
{
	if (value != ABSENT)
		bytemap_insert(&tables->rows, names, strcspn(names, "|"), NULL)->value.number =
			value;
}

struct visit {
	struct runtime *rt;
	struct capture capture;
	unsigned methods, lines, callers;
};

static void visit_method(void *arg, const struct method *method)
{
	struct visit *visit = arg;
	struct runtime *rt = visit->rt;
	if (visit->methods++ >= METHODS_MAX)
		return;
	struct method_name name = {0};
	struct method_info info = {0};
	struct il_text il = {0};
	struct arena storage = {0};
	rt->ops->name_method(rt, method, &name);
	rt->ops->name_reference(rt, USE_VALUE, method->handle, &name.type);
	rt->ops->describe(rt, method, &(struct method_query){.parts = INFO_ALL}, &info);
	error_destroy(rt->ops->read_bytecode(rt, method, &il));
	visit->lines += info.inlinees.len && il.rows.len;
	for (uint32_t i = 0; i < 2 * MIN(method->size, 64); i++) {
		struct frame_state frame = {.after_call = i & 1}, caller;
		registers_set(&frame.registers, REGISTER_PC, method->address + i / 2 + (i & 1));
		registers_set(&frame.registers, REGISTER_SP, made.stack);
		registers_set(&frame.registers, REGISTER_FP, made.stack + 72);
		rt->ops->stack->step(rt, method, &visit->capture, &frame, &caller);
		visit->callers += rt->ops->stack->expand_frame(rt, method, &visit->capture, &frame,
							       &storage) != NULL;
	}
	method_name_deinit(&name);
	method_info_deinit(&info);
	il_text_deinit(&il);
	arena_deinit(&storage);
}

static void ignore_datum(void *arg, enum datum_kind kind, struct bytes value)
{
	(void)arg, (void)kind, (void)value;
}

static bool want_any(void *arg, const char *method)
{
	(void)arg, (void)method;
	return true;
}

static void ignore_name(void *arg, const struct method_name *name, const char *reason)
{
	(void)arg, (void)name, (void)reason;
}

static bool visit_thread(struct visit *visit)
{
	const struct runtime_stack_ops *ops = visit->rt->ops->stack;
	struct anchors anchors = {0};
	struct transitions transitions = {0};
	struct arena storage = {0};
	struct thread_facts facts = {0};
	struct thread_view view = {
		.capture = &visit->capture, .anchors = &anchors, .name = "", .storage = &storage};
	ops->prepare(visit->rt);
	ops->read_anchors(visit->rt, &visit->capture, &anchors);
	ops->read_transitions(visit->rt, &visit->capture, &anchors, &transitions);
	ops->describe_thread(visit->rt, &view, &facts);
	vec_deinit(&transitions);
	arena_deinit(&storage);
	return facts.wait.object;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader r = reader_of(data, size);
	uint8_t choice = reader_u8(&r);
	make_jvm(choice);
	damage(&r);
	struct diagnostics diagnostics = {0};
	struct runtime_env env = {.target = target_create_image(), .diagnostics = &diagnostics};
	struct mapping all = {.start = BASE, .end = BASE + SIZE, .prot = PROT_READ | PROT_EXEC};
	target_image_add(env.target, &all, made.memory);
	env.native = native_create(env.target);
	struct jvm_tables tables = {0};
#define ADD(member, names) add_row(&tables, names, made.at.member);
	LAYOUT(ADD, ADD)
	add_row(&tables, "Abstract_VM_Version::_vm_security_version", 0);
	struct visit visit = {
		.capture = {.arch = arch_named("x86-64"), .tid = 1, .still = env.target}};
	error_destroy(jvm_open(&env, NULL, &tables, &visit.rt));
	bool waits = false;
	if (visit.rt) {
		error_destroy(hotspot_ops.each_method(visit.rt, visit_method, &visit));
		waits = visit_thread(&visit);
		hotspot_ops.data->each_datum(visit.rt, ignore_datum, NULL);
		hotspot_ops.each_declared(visit.rt, want_any, ignore_name, NULL);
		hotspot_ops.data->is_literal(visit.rt, "\"text\"");
		hotspot_ops.close(visit.rt);
	}
	// Unless the sound JVM is read in full, the damage to it reaches little.
	if (size <= 1 && !choice &&
	    !(visit.methods == SEGMENTS && visit.lines && visit.callers && waits))
		abort();
	native_destroy(env.native);
	target_destroy(env.target);
	diagnostics_deinit(&diagnostics);
	return 0;
}
