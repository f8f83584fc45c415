#include "verify/suppression.h"

#include <jansson.h>

#include "base/file.h"
#include "select/name_parts.h"

enum { BASELINE_SIZE_MAX = 1 << 30 };

// Without the offset, which moves whenever the method is edited.
static uint64_t *allowance(struct policy *policy, const char *module, const char *method,
			   const char *rule)
{
	struct strbuf name = {0};
	name_without_directions(method ? method : "", &name);
	char *key = xasprintf("%s\n%s\n%s", module ? module : "", strbuf_text(&name), rule);
	strbuf_deinit(&name);
	uint64_t *count = &bytemap_insert(&policy->baseline, key, strlen(key), NULL)->value.number;
	free(key);
	return count;
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static struct error *read_findings(struct policy *policy, const json_t *root)
{
	const json_t *findings = json_object_get(root, "findings");
	if (!json_is_array(findings))
		return error_new(ERR_MALFORMED, "it has no list of findings");
	for (size_t i = 0; i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);
		if (!text_at(finding, "rule"))
			return error_new(ERR_MALFORMED, "its finding %zu names no rule", i + 1);
		++*allowance(policy, text_at(finding, "module"), text_at(finding, "method"),
			     text_at(finding, "rule"));
	}
	return NULL;
}

struct error *policy_read_baseline(struct policy *policy, const char *path)
{
	struct strbuf text = {0};
	struct error *err = file_read(path, BASELINE_SIZE_MAX, &text);
	if (!err) {
		json_error_t fault;
		json_t *root = json_loadb(strbuf_text(&text), text.len, 0, &fault);
		err = root ? read_findings(policy, root)
			   : error_new(ERR_MALFORMED, "it is not JSON: line %d: %s", fault.line,
				       fault.text);
		json_decref(root);
	}
	strbuf_deinit(&text);
	if (!err)
		return NULL;
	return error_hint(error_wrap(err, "cannot use the baseline %s", path),
			  "Make one with `jitglass verify --json -o FILE TARGET`.");
}

static const char *suppression_of(struct policy *policy, const struct batch_finding *found)
{
	enum rule rule = found->finding.rule;
	if (policy->ignored[rule])
		return "ignore";
	uint64_t *left = policy->baseline.len ? allowance(policy, found->module, found->method,
							  verify_rules[rule].name)
					      : NULL;
	if (!left || *left == 0)
		return NULL;
	--*left;
	return "baseline";
}

struct outcome policy_apply(struct policy *policy, struct batch *batch)
{
	struct outcome sum = {0};
	vec_each (part, &batch->parts) {
		for (enum verdict verdict = 0; verdict < VERDICT_HAZARD; verdict++) {
			sum.bodies[verdict] += (*part)->bodies[verdict];
			sum.methods += (*part)->bodies[verdict];
		}
		sum.yield_calls += (*part)->yield_calls;
		vec_each (found, &(*part)->findings) {
			found->suppressed_by = suppression_of(policy, found);
			if (found->suppressed_by)
				sum.suppressed++;
			else
				sum.findings[verify_rules[found->finding.rule].verdict]++;
		}
	}
	sum.fails = sum.findings[VERDICT_INVALID] || sum.findings[VERDICT_HAZARD] ||
		    (policy->strict && sum.findings[VERDICT_UNVERIFIABLE]);
	return sum;
}

void policy_deinit(struct policy *policy)
{
	bytemap_deinit(&policy->baseline);
}
