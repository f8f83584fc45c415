// The JVM's -XX flags: those that say how to read it, and the one that a launch switches on.
#include "runtime/hotspot/jvm.h"
#include "runtime/launch.h"

enum { FLAGS_MAX = 1 << 14, FLAG_NAME_MAX = 128, USUAL_CODE_ALIGNMENT = 32 };

static const char ALL_POSITIONS_FLAG[] = "DebugNonSafepoints";

// Gives the address of each flag's value, by its name.
static void list_flags(struct target *target, const struct jvm_layout *at, struct bytemap *out)
{
	struct strbuf name = {0};
	uint64_t flag = target_u64(target, at->flags);
	for (uint64_t left = MIN(target_u64(target, at->flag_count), FLAGS_MAX); left--;
	     flag += at->flag_size) {
		strbuf_truncate(&name, 0);
		if (target_read_string(target, target_u64(target, flag + at->flag_name),
				       FLAG_NAME_MAX, &name) &&
		    name.len)
			bytemap_insert(out, name.data, name.len, NULL)->value.number =
				target_u64(target, flag + at->flag_value);
	}
	strbuf_deinit(&name);
}

static uint64_t flag_address(const struct bytemap *flags, const char *name)
{
	const struct bytemap_entry *flag = bytemap_find(flags, name, strlen(name));
	return flag ? flag->value.number : 0;
}

void jvm_read_flags(struct jvm *jvm)
{
	struct bytemap all = {0};
	list_flags(jvm->target, &jvm->at, &all);
#define IS_ON(name) (target_u8(jvm->target, flag_address(&all, name)) != 0)
	bool has_cards =
		IS_ON("UseSerialGC") || IS_ON("UseParallelGC") || IS_ON("UseConcMarkSweepGC");
	uint32_t alignment = target_u32(jvm->target, flag_address(&all, "CodeEntryAlignment"));
	jvm->flags = (struct jvm_flags){
		.collector = IS_ON("UseG1GC")		? COLLECTOR_G1
			     : IS_ON("UseZGC")		? COLLECTOR_Z
			     : IS_ON("UseShenandoahGC") ? COLLECTOR_SHENANDOAH
			     : has_cards		? COLLECTOR_CARDS
							: COLLECTOR_OTHER,
		.has_generations = IS_ON("ZGenerational") || !jvm_has(jvm, x_stale_mask),
		.compresses_oops = IS_ON("UseCompressedOops"),
		.compresses_classes = IS_ON("UseCompressedClassPointers"),
		.has_compact_headers = IS_ON("UseCompactObjectHeaders"),
		.records_all_positions = IS_ON(ALL_POSITIONS_FLAG),
		.code_alignment = alignment ? alignment : USUAL_CODE_ALIGNMENT,
	};
#undef IS_ON
	bytemap_deinit(&all);
}

// Has the compilers record the place of every instruction, which does not change the code. The JVM
// has not parsed its options yet, so the user's own still count. JAVA_TOOL_OPTIONS would do the
// same, but makes every JVM print a line.
static enum stop_verdict before_creation(struct launch_watch *watch, const struct launch_stop *stop)
{
	struct jvm_tables tables = {0};
	struct jvm_layout at;
	struct bytemap all = {0};
	if (jvm_tables_read(watch->env, stop->module, &tables) && !jvm_layout_fill(&tables, &at))
		list_flags(watch->env->target, &at, &all);
	watch->flag_to_set = flag_address(&all, ALL_POSITIONS_FLAG);
	bytemap_deinit(&all);
	jvm_tables_deinit(&tables);
	return STOP_GO_ON;
}

const struct runtime_launch_ops jvm_launch_ops = {
	.stop_functions = (const char *const[]){"JNI_CreateJavaVM", NULL},
	.stopped = before_creation,
	.debug = &jvm_debug_ops,
};
