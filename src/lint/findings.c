#include "lint/findings.h"

enum { HEADLINE_NAMES_MAX = 3 };

static const char *const TOOL_NAMES[] = {"gdb", "lldb", "perf", NULL};
static const char *const LOSS_NAMES[] = {"name", "line", "vars", "stack", "breakpoints", NULL};
static const char *const LOSS_PHRASES[] = {"name",    "source lines", "variables",
					   "callers", "breakpoints",  NULL};

const char *tool_name(unsigned tool)
{
	return TOOL_NAMES[__builtin_ctz(tool)];
}

const char *loss_name(unsigned loss)
{
	return LOSS_NAMES[__builtin_ctz(loss)];
}

static struct lint_finding *find_or_add(struct findings *findings, struct lint_finding first)
{
	const struct site *site = &first.site;
	// The files of one run count as one source.
	struct strbuf key = {0};
	uint64_t parts[] = {first.rule,	 first.is_error,	first.affects,
			    first.loses, (uintptr_t)first.mend, (uint64_t)site->pid};
	strbuf_add_bytes(&key, parts, sizeof(parts));
	strbuf_add(&key, site->is_file && site->object ? "" : site->source);
	bool is_new;
	struct bytemap_entry *entry =
		bytemap_insert(&findings->by_kind, key.data, key.len, &is_new);
	strbuf_deinit(&key);
	if (is_new) {
		first.cause = arena_strdup(&findings->texts, first.cause);
		first.site.source = arena_strdup(&findings->texts, site->source);
		first.site.command = arena_strdup(&findings->texts, site->command);
		first.site.function = NULL; // it is kept in `functions`
		entry->value.number = findings->len;
		vec_push(findings, first);
	}
	return &findings->items[entry->value.number];
}

static void count(struct findings *findings, struct lint_finding *finding, const struct site *site,
		  size_t times)
{
	if (!site->object || site->object != finding->last_object) {
		finding->count += times;
		if (site->is_file && site->object)
			vec_push(&finding->files, arena_strdup(&findings->texts, site->source));
	}
	finding->last_object = site->object;
	if (!site->function)
		return;
	finding->function_count += times;
	if (finding->name_count < FINDING_NAMES_MAX)
		finding->functions[finding->name_count++] =
			arena_strdup(&findings->texts, site->function);
}

void findings_add(struct findings *findings, const struct lint_verdict *verdict,
		  const struct site *site, size_t times, const char *cause)
{
	if (findings->is_ignored[verdict->rule])
		return;
	bool is_shared = verdict->gdb == verdict->lldb;
	const struct {
		unsigned affects, loses;
	} shares[] = {
		{TOOL_GDB | (is_shared ? TOOL_LLDB : 0), verdict->gdb},
		{TOOL_LLDB, is_shared ? 0 : verdict->lldb},
		{TOOL_PERF, verdict->perf},
	};
	bool loses_any = verdict->gdb || verdict->lldb || verdict->perf;
	for (size_t i = 0; i < ARRAY_LEN(shares); i++) {
		if (loses_any ? !shares[i].loses : i > 0 || !verdict->concerns)
			continue;
		struct lint_finding finding = {
			.rule = verdict->rule,
			.is_error = !verdict->is_warning && shares[i].loses &&
				    shares[i].affects != TOOL_LLDB,
			.affects = loses_any ? shares[i].affects : verdict->concerns,
			.loses = shares[i].loses,
			.site = *site,
			.cause = cause,
			.mend = verdict->mend,
			.llvm_mend = site->is_from_llvm ? verdict->llvm_mend : NULL,
		};
		count(findings, find_or_add(findings, finding), site, times);
	}
}

void findings_put_errors_first(struct findings *findings)
{
	VEC(struct lint_finding) warnings = {0};
	size_t placed = 0;
	vec_each (finding, findings) {
		if (finding->is_error)
			findings->items[placed++] = *finding;
		else
			vec_push(&warnings, *finding);
	}
	vec_each (warning, &warnings)
		findings->items[placed++] = *warning;
	vec_deinit(&warnings);
}

size_t findings_count_errors(const struct findings *findings)
{
	size_t errors = 0;
	vec_each (finding, findings)
		errors += finding->is_error;
	return errors;
}

void findings_deinit(struct findings *findings)
{
	vec_each (finding, findings)
		vec_deinit(&finding->files);
	vec_deinit(findings);
	bytemap_deinit(&findings->by_kind);
	bytemap_deinit(&findings->mends);
	arena_deinit(&findings->texts);
}

static void add_separator(struct strbuf *out, size_t index, size_t total)
{
	strbuf_add(out, index == 0 ? "" : index + 1 == total ? " and " : ", ");
}

static void add_set(struct strbuf *out, unsigned set, const char *const *names)
{
	size_t index = 0;
	for (unsigned bit = 0; names[bit]; bit++) {
		if (!(set >> bit & 1))
			continue;
		add_separator(out, index++, (size_t)__builtin_popcount(set));
		strbuf_add(out, names[bit]);
	}
}

static void add_functions(struct strbuf *out, const struct lint_finding *finding)
{
	size_t named = MIN(finding->name_count, HEADLINE_NAMES_MAX);
	size_t rest = finding->function_count - named;
	for (size_t i = 0; i < named; i++) {
		add_separator(out, i, named + (rest > 0));
		strbuf_add(out, finding->functions[i]);
	}
	if (rest)
		strbuf_printf(out, " and %zu more", rest);
}

void finding_format_headline(const struct lint_finding *finding, struct strbuf *out)
{
	if (!finding->loses) {
		strbuf_add(out, lint_rule_summary(finding->rule));
		strbuf_add(out, finding->function_count ? ": " : "");
	} else {
		add_set(out, finding->affects, TOOL_NAMES);
		strbuf_add(out, __builtin_popcount(finding->affects) > 1 ? " lose " : " loses ");
		strbuf_add(out, finding->loses == LOSS_ALL ? "all knowledge" : "the ");
		add_set(out, finding->loses == LOSS_ALL ? 0 : finding->loses, LOSS_PHRASES);
		strbuf_add(out, " of ");
		if (!finding->function_count)
			strbuf_add(out, finding->site.object ? "its code" : "JIT code");
	}
	add_functions(out, finding);
}

void finding_format_hint(const struct lint_finding *finding, struct strbuf *out)
{
	strbuf_add(out, finding->mend);
	if (finding->llvm_mend)
		strbuf_printf(out, " With LLVM: %s", finding->llvm_mend);
}
