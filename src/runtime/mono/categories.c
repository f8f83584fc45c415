// What Mono's code and threads stand for, and which methods are those of its class libraries.
#include "runtime/framework.h"
#include "runtime/mono/describe.h"
#include "runtime/mono/methods.h"

static const struct category_rule threads[] = {
	{"SGen worker", CATEGORY_GC},
	{0},
};

static const char *const framework_names[] = {"Mono",
					      "I18N",
					      "Commons.Xml.Relaxng",
					      "CustomMarshalers",
					      "Novell.Directory.Ldap",
					      "SMDiagnostics",
					      "WebMatrix.Data",
					      NULL};

static bool is_framework(const char *name, const char *module)
{
	return framework_has_name(name, module, framework_names);
}

const struct runtime_categories mono_categories = {
	.threads = threads,
	.is_framework = is_framework,
};

enum certainty mono_is_framework(struct runtime *rt, const struct method *method)
{
	struct mono *mono = mono_of(rt);
	struct mono_code code;
	if (!mono_code_of(mono, method, &code))
		return ANSWER_UNKNOWN;
	return framework_has_assembly(
		mono_image_metadata(mono, mono_code_origin(mono, &code).image), framework_names);
}
