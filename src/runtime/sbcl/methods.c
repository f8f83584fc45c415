// The functions of components as methods. A method's `detail` is its component's serial number,
// and then the index of its function.
#include "base/text.h"
#include "runtime/sbcl/cpu.h"

static uint64_t detail_of(const struct component *component, const struct lisp_function *function)
{
	return ((uint64_t)component->serial + 1) << 32 |
	       (uint64_t)(function - component->functions);
}

static bool is_outermost(const struct component *component, const struct lisp_function *function)
{
	return !component->is_routines && function == &component->functions[component->outermost];
}

static struct method method_of(const struct component *component,
			       const struct lisp_function *function)
{
	uint64_t detail = detail_of(component, function);
	uint32_t end = is_outermost(component, function) ? component->text_end : function->end;
	// Only functions that a symbol names are versions of one another.
	bool is_global = function->symbol && is_outermost(component, function);
	return (struct method){
		.address = component->address + function->start,
		.size = end - function->start,
		.kind = component->is_base ? KIND_PRECOMPILED : KIND_JIT,
		.dynamic = !component->is_base && !component->file,
		.handle = is_global ? hash_bytes(function->name, strlen(function->name)) : detail,
		.detail = detail,
		.identity = component->is_base ? 0 : detail,
	};
}

// The compiler may put a part of the outermost function after a local one.
static bool is_part_of_outermost(const struct component *component,
				 const struct lisp_function *function)
{
	const struct lisp_function *outermost = &component->functions[component->outermost];
	return !component->is_routines && function > outermost &&
	       function->start == function->padding && strcmp(function->name, outermost->name) == 0;
}

struct method_walk {
	method_visit_fn *visit;
	void *arg;
};

static void visit_functions(struct sbcl *sbcl, struct component *component, void *arg)
{
	(void)sbcl;
	const struct method_walk *walk = arg;
	for (uint32_t i = 0; i < component->function_count; i++) {
		struct method method = method_of(component, &component->functions[i]);
		// What LOAD and EVAL ran once is no function, and only waits for the collector.
		if (method.size && !is_part_of_outermost(component, &component->functions[i]) &&
		    strcmp(component->functions[i].name, "top level form") != 0)
			walk->visit(walk->arg, &method);
	}
}

struct error *sbcl_each_method(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	return sbcl_each_component(sbcl_of(rt), false, visit_functions,
				   &(struct method_walk){visit, arg});
}

struct error *sbcl_each_precompiled(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	return sbcl_each_component(sbcl_of(rt), true, visit_functions,
				   &(struct method_walk){visit, arg});
}

bool sbcl_method_at(struct runtime *rt, uint64_t address, struct method *ret)
{
	const struct component *component = sbcl_component_at(sbcl_of(rt), address);
	if (!component)
		return false;
	uint64_t offset = address - component->address;
	const struct lisp_function *function = component_function_at(component, offset);
	if (!component->is_routines &&
	    (!function || offset >= function->end || is_part_of_outermost(component, function)))
		function = &component->functions[component->outermost];
	if (!function || offset < function->start)
		return false;
	*ret = method_of(component, function);
	return true;
}

struct component *sbcl_component_of(struct sbcl *sbcl, const struct method *method,
				    const struct lisp_function **ret)
{
	struct component *component =
		map_find(&sbcl->components, (method->detail >> 32) - 1)->pointer;
	*ret = &component->functions[(uint32_t)method->detail];
	return component;
}

bool sbcl_name_method(struct runtime *rt, const struct method *method, struct method_name *name)
{
	const struct lisp_function *function;
	const struct component *component = sbcl_component_of(sbcl_of(rt), method, &function);
	strbuf_add(&name->method, function->name);
	// A logical pathname has semicolons between its folders.
	const char *file = component->file ? path_basename(component->file->path) : "";
	strbuf_add(&name->module, strrchr(file, ';') ? strrchr(file, ';') + 1 : file);
	return true;
}

bool sbcl_read_code(struct runtime *rt, const struct method *method, uint8_t *out)
{
	const struct lisp_function *function;
	const struct component *component = sbcl_component_of(sbcl_of(rt), method, &function);
	if (component->bytes)
		memcpy(out, component->bytes + function->start, method->size);
	return component->bytes;
}

// Whether its symbol still calls it. A closure, or a wrapper of TRACE's, may lead anywhere.
static enum certainty is_current(struct sbcl *sbcl, const struct component *component,
				 const struct lisp_function *function)
{
	struct strbuf name = {0};
	bool has_not_moved = function->symbol && sbcl_print_name(sbcl, function->symbol, &name) &&
			     strcmp(strbuf_text(&name), function->name) == 0;
	strbuf_deinit(&name);
	uint64_t called = has_not_moved ? sbcl_function_of(sbcl, function->symbol) : 0;
	if (sbcl_widetag(sbcl, called) != WIDETAG_SIMPLE_FUN)
		return ANSWER_UNKNOWN;
	uint64_t entry = untagged(called) + SIMPLE_FUN_SIZE;
	const struct component *holder = entry == component->address + function->start
						 ? component
						 : sbcl_component_at(sbcl, entry);
	return !holder ? ANSWER_UNKNOWN : holder == component ? ANSWER_YES : ANSWER_NO;
}

void sbcl_describe(struct runtime *rt, const struct method *method,
		   const struct method_query *query, struct method_info *out)
{
	struct sbcl *sbcl = sbcl_of(rt);
	const struct lisp_function *function;
	struct component *component = sbcl_component_of(sbcl, method, &function);
	if (query->parts & INFO_VERSION)
		out->summary.version.current = is_current(sbcl, component, function);
	if (query->parts & INFO_FRAMEWORK)
		out->summary.framework =
			component->is_routines ||
					(component->file
						 ? text_starts_with(component->file->path, "SYS:")
						 : text_starts_with(function->name, "(SB-PCL::"))
				? ANSWER_YES
				: ANSWER_NO;
	if (query->parts & INFO_VARIABLES && !component->is_routines)
		out->variables.why_missing = "The variables of Lisp functions are not read.";
	if (query->parts & INFO_MARKS &&
	    sbcl_view_component(sbcl, component, method->address - function->start))
		sbcl->cpu->mark(sbcl, function->start, function->start + method->size, &out->marks);
}
