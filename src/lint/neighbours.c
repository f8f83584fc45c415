// The rules across objects.
#include "lint/check.h"
#include "lint/lint.h"

enum {
	OBJECTS_ADVISED_MAX = 1000, // gdb then needs seconds, and its time grows with the square
	PREDECESSORS_COMPARED = 8,
	STRANGERS_COMPARED = 64, // within one range
	COMPARISONS_MAX = 1 << 26,
};

static const struct lint_verdict STALE = {
	RULE_STALE_OBJECT, .gdb = LOSS_NAME | LOSS_LINE,
	.mend = "Unregister an object before the memory of its code is used again.",
	.llvm_mend = "call notifyFreeingObject() on the listener, as removing a module's "
		     "ResourceTracker does."};
static const struct lint_verdict ENCLOSING = {
	RULE_ENCLOSING_RANGE, .mend = "Claim only the functions themselves: a section "
				      "for each, and DW_AT_ranges on the unit."};
static const struct lint_verdict TOO_MANY = {
	RULE_TOO_MANY_OBJECTS, .concerns = TOOL_GDB,
	.mend = "Put many functions in one object, and keep to a few hundred objects.",
	.llvm_mend = "compile several functions in one module."};

struct neighbour_function {
	const struct neighbour *object;
	const char *name;
	struct range range;
	bool has_lines, has_variables;
	bool is_named_by_dwarf;
};

struct neighbour {
	struct site site;
	uint32_t unregistered_after;
	struct neighbour_function *functions; // by address
	size_t function_count;
};

static void add_claims(struct neighbourhood *hood, const struct neighbour *object,
		       const struct description *description)
{
	vec_each (unit, &description->info.unit_ranges)
		if (!((const struct debug_unit *)unit->owner)->is_in_aranges)
			range_index_add(&hood->units, unit->range, object);
	vec_each (unit, &description->info.unit_aranges)
		range_index_add(&hood->units, unit->range, object);
	for (size_t i = 0; i < description->object.section_count; i++) {
		const struct object_section *section = &description->object.sections[i];
		if ((section->flags & SHF_ALLOC) && (section->flags & SHF_EXECINSTR))
			range_index_add(&hood->sections, range_of(section->address, section->size),
					object);
	}
}

void neighbourhood_add(struct neighbourhood *hood, const struct site *site,
		       uint32_t unregistered_after, const struct description *description)
{
	struct neighbour *object = arena_new(&hood->arena, struct neighbour);
	*object = (struct neighbour){
		.site = *site,
		.unregistered_after = unregistered_after,
		.functions = arena_alloc(&hood->arena, description->functions.len,
					 sizeof(*object->functions)),
	};
	object->site.source = arena_strdup(&hood->arena, site->source);
	object->site.command = arena_strdup(&hood->arena, site->command);
	vec_push(&hood->objects, object);
	vec_each (function, &description->functions) {
		if (function->range.start < OBJECT_ADDRESS_MIN)
			continue;
		struct neighbour_function *kept = &object->functions[object->function_count++];
		*kept = (struct neighbour_function){
			.object = object,
			.name = arena_strdup(&hood->arena, function->name ? function->name : "?"),
			.range = function->end_is_known ? function->range
							: range_of(function->range.start, 1),
			.has_lines = description_unit_with_rows(description, function),
			.has_variables = function->subprogram && function->subprogram->variables,
			.is_named_by_dwarf = subprogram_is_usable(description, function),
		};
		range_index_add(&hood->functions, kept->range, kept);
	}
	add_claims(hood, object, description);
}

static bool coexist(const struct neighbour *a, const struct neighbour *b)
{
	const struct neighbour *older = a->site.object < b->site.object ? a : b;
	const struct neighbour *newer = older == a ? b : a;
	return a != b &&
	       (!older->unregistered_after || older->unregistered_after >= newer->site.object);
}

static char *format_object(const struct neighbour *object)
{
	return object->site.is_file ? xstrdup(object->site.source)
				    : xasprintf("object %u", object->site.object);
}

// Reports against the object at fault, and names the function that it hides.
static void report(struct findings *findings, struct lint_verdict verdict,
		   const struct neighbour *culprit, const struct neighbour_function *victim,
		   char *claim)
{
	struct site site = culprit->site;
	site.function = victim->name;
	verdict.is_warning = site.is_file; // files may never have been registered together
	char *other = format_object(victim->object);
	char *cause = xasprintf("%s %s at " RANGE_FORMAT ", which is described by %s.", claim,
				victim->name, RANGE_ARGS(victim->range), other);
	findings_add(findings, &verdict, &site, 1, cause);
	free(cause);
	free(other);
	free(claim);
}

// The same function described twice misleads nobody.
static bool conflict(const struct neighbour_function *a, const struct neighbour_function *b)
{
	return range_overlaps(a->range, b->range) && coexist(a->object, b->object) &&
	       (a->range.start != b->range.start ||
		(strcmp(a->name, b->name) != 0 && *a->name != '?' && *b->name != '?'));
}

static void check_overlaps(struct neighbourhood *hood, struct findings *findings)
{
	for (size_t i = 0; i < hood->functions.len; i++) {
		const struct neighbour_function *function = hood->functions.items[i].owner;
		// Compare it with its nearest predecessors, and with the one that ends last.
		for (size_t back = 1; back <= MIN(i, PREDECESSORS_COMPARED); back++) {
			size_t index = back < PREDECESSORS_COMPARED
					       ? i - back
					       : hood->functions.items[i - 1].furthest;
			const struct neighbour_function *other = hood->functions.items[index].owner;
			if (!conflict(function, other))
				continue;
			bool is_newer = function->object->site.object > other->object->site.object;
			const struct neighbour_function *old = is_newer ? other : function;
			const struct neighbour_function *new = is_newer ? function : other;
			map_insert(&hood->stale, old->object->site.object, NULL);
			report(findings,
			       losing(STALE, LOSS_NAME | (new->has_lines ? LOSS_LINE : 0), 0),
			       old->object, new,
			       xasprintf("It is still registered, and its %s at " RANGE_FORMAT
					 " overlaps the later",
					 old->name, RANGE_ARGS(old->range)));
			break;
		}
	}
}

static int compare_range_to_function(const void *key, const void *item)
{
	struct range range = *(const struct range *)key;
	struct range other = ((const struct neighbour_function *)item)->range;
	return range_overlaps(range, other) ? 0 : COMPARE(range.start, other.start);
}

// Finds a function of another object inside `claim`, a range that one object says it covers.
static const struct neighbour_function *find_enclosed(const struct neighbourhood *hood,
						      const struct indexed_range *claim,
						      bool is_section, size_t *budget)
{
	const struct neighbour *object = claim->owner;
	size_t strangers = 0;
	if (claim->range.start < OBJECT_ADDRESS_MIN)
		return NULL;
	for (size_t i = range_index_rank(&hood->functions, claim->range.start - 1);
	     i < hood->functions.len && strangers < STRANGERS_COMPARED && *budget; i++, --*budget) {
		const struct neighbour_function *function = hood->functions.items[i].owner;
		if (function->range.start >= claim->range.end)
			break;
		strangers += function->object != object;
		if (coexist(object, function->object) &&
		    (is_section ? !function->is_named_by_dwarf : function->has_lines) &&
		    !bsearch(&function->range, object->functions, object->function_count,
			     sizeof(*function), compare_range_to_function))
			return function;
	}
	return NULL;
}

// gdb takes the first unit whose range holds an address. Of sections that overlap it drops one, and
// with it the symbols; a subprogram makes up for that, unless its unit is enclosed as well.
static void check_enclosures(const struct neighbourhood *hood, struct findings *findings)
{
	size_t budget = COMPARISONS_MAX;
	vec_each (claim, &hood->units) {
		const struct neighbour_function *victim =
			find_enclosed(hood, claim, false, &budget);
		if (!victim)
			continue;
		const struct indexed_range *section =
			range_index_find(&hood->sections, victim->range.start);
		section = section ? &hood->sections.items[section->furthest] : NULL;
		bool has_section = section && section->owner == claim->owner;
		unsigned losses = LOSS_LINE | (victim->has_variables ? LOSS_VARS : 0) |
				  (has_section ? LOSS_NAME : 0);
		report(findings, losing(ENCLOSING, losses, 0), claim->owner, victim,
		       xasprintf("The range of its unit%s, " RANGE_FORMAT ", encloses",
				 has_section ? " and its section" : "", RANGE_ARGS(claim->range)));
	}
	vec_each (claim, &hood->sections) {
		const struct neighbour_function *victim = find_enclosed(hood, claim, true, &budget);
		if (victim)
			report(findings, losing(ENCLOSING, LOSS_NAME, 0), claim->owner, victim,
			       xasprintf("Its section at " RANGE_FORMAT " encloses",
					 RANGE_ARGS(claim->range)));
	}
}

static void check_count(const struct neighbourhood *hood, struct findings *findings)
{
	struct map leaving = {0}; // after each object's registration: how many are unregistered
	size_t registered = 0;
	size_t peak = 0;
	vec_each (item, &hood->objects) {
		const struct neighbour *object = *item;
		if (object->unregistered_after)
			map_insert(&leaving, object->unregistered_after, NULL)->number++;
		registered++;
		peak = MAX(peak, registered);
		registered -= map_insert(&leaving, object->site.object, NULL)->number;
	}
	map_deinit(&leaving);
	if (peak <= OBJECTS_ADVISED_MAX || hood->objects.items[0]->site.is_file)
		return;
	struct site site = hood->objects.items[0]->site;
	site.object = 0;
	char *cause =
		xasprintf("%zu objects are registered at once. gdb's time grows with the square of "
			  "their number, whatever their size.",
			  peak);
	findings_add(findings, &TOO_MANY, &site, 1, cause);
	free(cause);
}

void neighbourhood_check(struct neighbourhood *hood, struct findings *findings)
{
	range_index_sort(&hood->functions);
	range_index_sort(&hood->units);
	range_index_sort(&hood->sections);
	check_overlaps(hood, findings);
	check_enclosures(hood, findings);
	check_count(hood, findings);
}

void neighbourhood_deinit(struct neighbourhood *hood)
{
	vec_deinit(&hood->objects);
	vec_deinit(&hood->functions);
	vec_deinit(&hood->units);
	vec_deinit(&hood->sections);
	map_deinit(&hood->stale);
	arena_deinit(&hood->arena);
}
