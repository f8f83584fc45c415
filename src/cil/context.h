// A context is a set of modules that may refer to one another, with the types and members that have
// been looked up in them. It does the work of a runtime's loader without running any code: an
// assembly is found, and a token resolved, when it is first needed.
//
//	struct cil_context *context = cil_context_create(NULL);
//	cil_context_search(context, "/app/lib");
//	TRY(cil_context_add_file(context, "Shop.dll", &module));
//	struct cil_item item = cil_item_of_token(module, 0x06000001);
//
// The caller owns the context. The context owns every module, class, type and member that it hands
// out, until cil_context_destroy(). It is not thread-safe.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "cil/image.h"
#include "cil/signature.h"

struct cil_context;

enum flaw_kind {
	FLAW_NO_ASSEMBLY, // a reference was not found
	FLAW_NO_NAME,	  // it was found, but lacks the type or member
	FLAW_UNREADABLE,  // the target's memory could not be read, or a limit was reached
	FLAW_MALFORMED,	  // the metadata is at fault
};

// A flaw says why a type or member is not known. A reference that cannot be resolved is no error:
// its result carries a flaw, so that the rest of a method can still be shown and checked.
struct cil_flaw {
	enum flaw_kind kind;
	const char *text; // a clause: "the assembly Shop is not found"
};

struct cil_module {
	struct cil_context *context;
	struct metadata md;	// without rows if the module has no ordinary metadata
	struct cil_image image; // without bytes if it has no image
	const char *name;	// "Shop.dll"
	const char *assembly;	// "Shop"
	const char *path;	// NULL if there is no file behind it
	bool is_core;		// it defines System.Object

	void **resolved[TABLE_COUNT]; // by row
	struct map type_names;
	struct map signatures; // by their offset in the heap of blobs
};

// How a context reaches what is outside it. Every callback may be NULL.
struct cil_loader {
	// A loaded assembly by its simple name. If there is none, the search path is tried.
	struct cil_module *(*find_assembly)(void *arg, const struct cil_module *from,
					    const char *name);
	// A file of the search path, whose bytes outlive the context. By default it is mapped here.
	bool (*map_file)(void *arg, const char *path, struct bytes *ret);
	// For ELEMENT_HANDLE. NULL if the handle cannot be read.
	const struct cil_type *(*type_of_handle)(void *arg, uint64_t handle);
	void *arg;
};

struct cil_context {
	struct arena arena; // also for what a runtime describes
	struct cil_loader loader;
	// The first flaw that left an answer of relation.h in doubt. The caller clears it.
	const struct cil_flaw *doubt;

	VEC(struct cil_module *) modules;
	VEC(const char *) search_path;
	VEC(struct bytes) mappings;
	struct cil_module *core;
	struct bytemap assemblies, interned;
	struct map described_classes;
	const struct cil_type *primitives[ELEMENT_OBJECT + 1];
	struct cil_class *primitive_classes[ELEMENT_OBJECT + 1];
	unsigned decoding_depth;
};

// `loader` may be NULL.
struct cil_context *cil_context_create(const struct cil_loader *loader);
void cil_context_destroy(struct cil_context *context);
// Appends a folder, or one assembly's file, to where references are looked for. A folder named gac
// is a global assembly cache, NAME/VERSION/NAME.dll, of which the newest version is taken.
void cil_context_search(struct cil_context *context, const char *path);

// A runtime adds its core library first. The bytes must outlive the context; texts are copied.
// `path` is NULL for an image that has no file.
struct cil_module *cil_context_add_image(struct cil_context *context, const struct cil_image *image,
					 const struct metadata *md, const char *path);
struct error *cil_context_add_file(struct cil_context *context, const char *path,
				   struct cil_module **ret);
// A module with no image. `md` is NULL if it has no metadata either; `name` is then its name.
struct cil_module *cil_context_add_metadata(struct cil_context *context, const struct metadata *md,
					    const char *name);

// NULL if it is not found; `flaw` then says why.
struct cil_module *cil_find_assembly(const struct cil_module *from, const char *name,
				     const struct cil_flaw **flaw);
// Where the module keeps what `token`, which it must have, was resolved to.
void **cil_module_slot(struct cil_module *module, uint32_t token);

const struct cil_flaw *cil_flaw_new(struct cil_context *context, enum flaw_kind kind,
				    const char *format, ...) PRINTF_LIKE(3, 4);

// True, and noted as the context's doubt, if there is a flaw.
static inline bool cil_doubt(struct cil_context *context, const struct cil_flaw *flaw)
{
	if (flaw && !context->doubt)
		context->doubt = flaw;
	return flaw;
}
