// Who may use a type or member (ECMA-335 I.8.5.3).
#include <strings.h>

#include "cil/relation.h"

enum { ATTRIBUTE_PROLOGUE_SIZE = 2 };

// Whether one of the module's assembly attributes of this class names `assembly`.
static bool attribute_names(const struct cil_module *module, const char *attribute,
			    const char *assembly)
{
	const struct metadata *md = &module->md;
	size_t len = strlen(assembly);
	for (uint32_t row = 0;
	     (row = metadata_find_attribute(md, TOKEN(TABLE_ASSEMBLY, 1), attribute, row));) {
		struct bytes value = metadata_blob(md, COL_ATTRIBUTE_VALUE, row);
		struct reader r = reader_of(value.data, value.len);
		reader_take(&r, ATTRIBUTE_PROLOGUE_SIZE);
		size_t size = reader_compressed(&r);
		const char *text = (const char *)reader_take(&r, size);
		if (text && size >= len && strncasecmp(text, assembly, len) == 0 &&
		    (size == len || text[len] == ',' || text[len] == ' '))
			return true;
	}
	return false;
}

static bool is_friend(const struct cil_module *from, const struct cil_module *of)
{
	return from == of || strcmp(from->assembly, of->assembly) == 0 ||
	       attribute_names(of, "InternalsVisibleToAttribute", from->assembly);
}

static bool is_inside(const struct cil_class *from, const struct cil_class *owner)
{
	for (unsigned depth = 0; from && depth < SIGNATURE_DEPTH_MAX;
	     depth++, from = from->enclosing)
		if (from == owner)
			return true;
	return false;
}

struct use {
	const struct cil_method *within; // NULL if there is no `instance`
	struct cil_class *from;
	const struct cil_type *instance;
};

static bool instance_derives(const struct use *use, const struct cil_class *class)
{
	const struct cil_param *param = cil_param_of(use->within, use->instance);
	for (uint32_t i = 0; param && param->constraints && i < param->constraints->len; i++) {
		const struct cil_type *bound = param->constraints->items[i];
		if (cil_is_param(bound) || cil_derives_from(bound, class))
			return true;
	}
	return !param && cil_derives_from(use->instance, class);
}

static bool is_family(const struct use *use, const struct cil_class *owner)
{
	struct cil_class *from = use->from;
	for (unsigned depth = 0; from && depth < SIGNATURE_DEPTH_MAX;
	     depth++, from = from->enclosing)
		if (cil_derives_from(from->type, owner) &&
		    (!use->instance || instance_derives(use, from)))
			return true;
	return false;
}

static bool grants(const struct use *use, const struct cil_class *owner, uint32_t access)
{
	const struct cil_module *from = use->from->module;
	if (access == ACCESS_PUBLIC || is_inside(use->from, owner))
		return true;
	bool granted = false;
	switch (access) {
	case ACCESS_COMPILER:
		granted = from == owner->module;
		break;
	case ACCESS_PRIVATE:
		granted = from == owner->module && owner->row == 1; // global members
		break;
	case ACCESS_ASSEMBLY:
		granted = is_friend(from, owner->module);
		break;
	case ACCESS_FAMILY:
		granted = is_family(use, owner);
		break;
	case ACCESS_FAMILY_AND_ASSEMBLY:
		granted = is_friend(from, owner->module) && is_family(use, owner);
		break;
	default:
		granted = is_friend(from, owner->module) || is_family(use, owner);
	}
	return granted ||
	       attribute_names(from, "IgnoresAccessChecksToAttribute", owner->module->assembly);
}

static bool class_is_visible(struct cil_class *from, const struct cil_class *class)
{
	if (class == from || (!class->enclosing && class->module == from->module))
		return true;
	// By the visibility bits of a class.
	static const uint8_t access[] = {
		ACCESS_ASSEMBLY,
		ACCESS_PUBLIC,
		ACCESS_PUBLIC,
		ACCESS_PRIVATE,
		ACCESS_FAMILY,
		ACCESS_ASSEMBLY,
		ACCESS_FAMILY_AND_ASSEMBLY,
		ACCESS_FAMILY_OR_ASSEMBLY,
	};
	for (unsigned depth = 0; class && depth < SIGNATURE_DEPTH_MAX;
	     depth++, class = class->enclosing)
		if (!grants(&(struct use){.from = from},
			    class->enclosing ? class->enclosing : class,
			    access[class->flags & CLASS_VISIBILITY_MASK]))
			return false;
	return true;
}

const struct cil_type *cil_hidden_part(struct cil_class *from, const struct cil_type *type)
{
	while (type->inner)
		type = type->inner;
	if (type->class && !class_is_visible(from, type->class))
		return type;
	const struct cil_type *hidden = NULL;
	for (uint32_t i = 0; !hidden && type->arguments && i < type->arguments->len; i++)
		hidden = cil_hidden_part(from, type->arguments->items[i]);
	return hidden;
}

bool cil_can_access(const struct cil_method *from, const struct cil_type *owner, uint32_t flags,
		    const struct cil_type *instance)
{
	if ((flags & ACCESS_MASK) == ACCESS_PUBLIC)
		return true;
	struct use use = {from, cil_class_of(from->owner), instance};
	const struct cil_class *class = cil_class_of(owner);
	return !class || !use.from || grants(&use, class, flags & ACCESS_MASK);
}
