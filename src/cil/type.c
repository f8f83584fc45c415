#include "cil/type.h"

enum {
	// Substitution can double a type again and again; real ones have a few dozen nodes.
	TYPE_SIZE_MAX = 4096,
	LIST_ON_STACK = 16,
};

// The first word of a key in the context's table.
enum interned_kind { INTERNED_TYPE, INTERNED_LIST, INTERNED_SIGNATURE };

static const struct cil_flaw too_large = {FLAW_UNREADABLE, "a type is nested too deeply"};

static void **intern(struct cil_context *context, const uintptr_t *key, size_t words)
{
	return &bytemap_insert(&context->interned, key, words * sizeof(*key), NULL)->value.pointer;
}

static void absorb_type(struct cil_type *whole, const struct cil_type *part)
{
	whole->size += part->size;
	whole->open |= part->open;
	whole->flaw = whole->flaw ? whole->flaw : part->flaw;
}

static void absorb_list(struct cil_type *whole, const struct cil_types *list)
{
	absorb_type(whole,
		    &(struct cil_type){.size = list->size, .open = list->open, .flaw = list->flaw});
}

static const struct cil_type *type_of(struct cil_context *context, struct cil_type parts)
{
	// Members that no element uses together share a word.
	uintptr_t key[] = {
		INTERNED_TYPE | (uintptr_t)parts.element << 8 | (uintptr_t)parts.number << 32,
		(uintptr_t)parts.inner | (uintptr_t)parts.class | (uintptr_t)parts.unknown_name,
		(uintptr_t)parts.arguments | (uintptr_t)parts.signature,
	};
	void **slot = intern(context, key, ARRAY_LEN(key));
	if (*slot)
		return *slot;
	parts.context = context;
	parts.size = 1;
	parts.open = parts.element == ELEMENT_VAR || parts.element == ELEMENT_METHOD_VAR;
	if (parts.inner)
		absorb_type(&parts, parts.inner);
	if (parts.arguments)
		absorb_list(&parts, parts.arguments);
	if (parts.signature) {
		absorb_type(&parts, parts.signature->result);
		absorb_list(&parts, parts.signature->params);
	}
	if (parts.size > TYPE_SIZE_MAX)
		return cil_unknown_type(context, "?", &too_large);
	return *slot = arena_memdup(&context->arena, &parts, sizeof(parts));
}

const struct cil_type *cil_primitive(struct cil_context *context, enum element element)
{
	if (!context->primitives[element])
		context->primitives[element] =
			type_of(context, (struct cil_type){.element = element});
	return context->primitives[element];
}

const struct cil_type *cil_type_around(enum element element, const struct cil_type *inner)
{
	if (element == ELEMENT_BYREF && inner->byref)
		return inner->byref;
	const struct cil_type *type =
		type_of(inner->context, (struct cil_type){.element = element,
							  .number = element == ELEMENT_VECTOR,
							  .inner = inner});
	if (element == ELEMENT_BYREF)
		((struct cil_type *)inner)->byref = type;
	return type;
}

const struct cil_type *cil_array(const struct cil_type *inner, uint32_t rank)
{
	return type_of(inner->context,
		       (struct cil_type){.element = ELEMENT_ARRAY, .number = rank, .inner = inner});
}

const struct cil_type *cil_generic_param(struct cil_context *context, enum element element,
					 uint32_t number)
{
	return type_of(context, (struct cil_type){.element = element, .number = number});
}

const struct cil_type *cil_instance(const struct cil_type *definition,
				    const struct cil_types *arguments)
{
	bool known = definition->class;
	if (arguments->len == 0 || (!known && definition->element != ELEMENT_END))
		return definition;
	return type_of(definition->context,
		       (struct cil_type){.element = known ? ELEMENT_INSTANCE : ELEMENT_END,
					 .class = definition->class,
					 .unknown_name = definition->unknown_name,
					 .flaw = known ? NULL : definition->flaw,
					 .arguments = arguments});
}

const struct cil_type *cil_function_pointer(const struct cil_signature *signature)
{
	return type_of(signature->result->context,
		       (struct cil_type){.element = ELEMENT_FUNCTION, .signature = signature});
}

const struct cil_type *cil_unknown_type(struct cil_context *context, const char *name,
					const struct cil_flaw *flaw)
{
	// The same name for the same reason is the same type, so that signatures can match.
	char *key = xasprintf("%s%c%s", name, '\1', flaw->text);
	struct bytemap_entry *entry = bytemap_insert(&context->interned, key, strlen(key), NULL);
	free(key);
	if (!entry->value.text)
		entry->value.text = arena_strdup(&context->arena, name);
	return type_of(context, (struct cil_type){.unknown_name = entry->value.text, .flaw = flaw});
}

const struct cil_type *cil_named_type(struct cil_context *context, struct cil_class *class)
{
	return type_of(context, (struct cil_type){.element = ELEMENT_CLASS, .class = class});
}

const struct cil_types *cil_types_of(struct cil_context *context,
				     const struct cil_type *const *items, size_t len)
{
	uintptr_t small[LIST_ON_STACK];
	uintptr_t *key = len < LIST_ON_STACK ? small : xcalloc(len + 1, sizeof(*key));
	key[0] = INTERNED_LIST;
	for (size_t i = 0; i < len; i++)
		key[i + 1] = (uintptr_t)items[i];
	void **slot = intern(context, key, len + 1);
	if (key != small)
		free(key);
	if (*slot)
		return *slot;
	struct cil_types *list =
		arena_alloc(&context->arena, 1, sizeof(*list) + len * sizeof(void *));
	struct cil_type sum = {0};
	for (size_t i = 0; i < len; i++) {
		list->items[i] = items[i];
		absorb_type(&sum, items[i]);
		sum.size = MIN(sum.size, TYPE_SIZE_MAX);
	}
	list->len = (uint32_t)len;
	list->size = sum.size;
	list->open = sum.open;
	list->flaw = sum.flaw;
	return *slot = list;
}

const struct cil_signature *cil_signature_of(struct cil_signature parts)
{
	struct cil_context *context = parts.result->context;
	uintptr_t key[] = {
		INTERNED_SIGNATURE | (uintptr_t)parts.convention << 8 |
			(uintptr_t)parts.generic_count << 32,
		parts.fixed_count,
		(uintptr_t)parts.result,
		(uintptr_t)parts.params,
	};
	void **slot = intern(context, key, ARRAY_LEN(key));
	if (!*slot)
		*slot = arena_memdup(&context->arena, &parts, sizeof(parts));
	return *slot;
}

static const struct cil_types *substitute_list(const struct cil_types *list,
					       struct cil_arguments arguments)
{
	if (!list->open)
		return list;
	const struct cil_type *small[LIST_ON_STACK] = {0};
	const struct cil_type **items =
		list->len <= LIST_ON_STACK
			? small
			: (const struct cil_type **)xcalloc(list->len, sizeof(void *));
	for (size_t i = 0; i < list->len; i++)
		items[i] = cil_substitute(list->items[i], arguments);
	list = cil_types_of(list->items[0]->context, items, list->len);
	if (items != small)
		free((void *)items);
	return list;
}

const struct cil_type *cil_substitute(const struct cil_type *type, struct cil_arguments arguments)
{
	if (!type->open || (!arguments.type && !arguments.method))
		return type;
	const struct cil_types *list =
		type->element == ELEMENT_VAR ? arguments.type : arguments.method;
	switch (type->element) {
	case ELEMENT_VAR:
	case ELEMENT_METHOD_VAR:
		return list && type->number < list->len ? list->items[type->number] : type;
	case ELEMENT_END:
	case ELEMENT_INSTANCE:
		return cil_instance(type, substitute_list(type->arguments, arguments));
	case ELEMENT_FUNCTION:
		return cil_function_pointer(cil_substitute_signature(type->signature, arguments));
	case ELEMENT_ARRAY:
		return cil_array(cil_substitute(type->inner, arguments), type->number);
	default:
		return cil_type_around(type->element, cil_substitute(type->inner, arguments));
	}
}

const struct cil_signature *cil_substitute_signature(const struct cil_signature *signature,
						     struct cil_arguments arguments)
{
	if ((!signature->result->open && !signature->params->open) ||
	    (!arguments.type && !arguments.method))
		return signature;
	struct cil_signature parts = *signature;
	parts.result = cil_substitute(signature->result, arguments);
	parts.params = substitute_list(signature->params, arguments);
	return cil_signature_of(parts);
}
