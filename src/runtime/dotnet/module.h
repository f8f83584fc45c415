// This reads the loaded modules and their metadata, which is in a file, in an image that was loaded
// from bytes, or, for an AssemblyBuilder, in the copy that the runtime keeps for debuggers.
#pragma once

#include "cil/symbols.h"
#include "runtime/dotnet/dotnet.h"

enum module_origin { MODULE_FILE, MODULE_BYTES, MODULE_EMITTED };

struct dotnet_module {
	uint64_t address; // of the runtime's Module
	enum module_origin origin;
	char *assembly;	  // "Shop"
	char *path;	  // NULL unless it has a file
	const char *name; // the file's name, or else the assembly's
	bool is_optimised;

	// Where the image, or an emitted module's metadata, is in the target.
	struct module_extent {
		uint64_t start;
		uint32_t size;
		enum image_layout layout;
	} extent;

	// Set by dotnet_module_load().
	bool is_loaded;
	struct error *problem;
	struct cil_image image; // without bytes if it is emitted
	struct metadata md;
	uint8_t *copy;

	// Each of these is made when it is first needed.
	struct dotnet_image *precompiled;
	struct cil_symbols symbols;
	struct cil_module *cil;
	struct field_data_index field_data;
	struct arena emitted_data; // the bytes of `field_data`, if there is no image
};

typedef void module_visit_fn(void *arg, struct dotnet_module *module);

// NULL if no module is there. The result lasts as long as the runtime is open.
struct dotnet_module *dotnet_module_at(struct dotnet *dn, uint64_t address);
// In the order of loading, so the core library comes first.
void dotnet_each_module(struct dotnet *dn, module_visit_fn *visit, void *arg);
// The first one of this simple name, or NULL.
struct dotnet_module *dotnet_module_named(struct dotnet *dn, const char *assembly);
// Its metadata. NULL if `module` is NULL, or, with a warning, if it cannot be had.
const struct metadata *dotnet_module_load(struct dotnet *dn, struct dotnet_module *module);
// Appends the bytes of an emitted module from `rva` on, where a method's header is.
bool dotnet_read_emitted_body(struct dotnet *dn, const struct dotnet_module *module, uint32_t rva,
			      struct strbuf *out);
// Where the data that an emitted module has defined for a field is; 0 if it has no such RVA.
uint64_t dotnet_emitted_data_at(struct dotnet *dn, const struct dotnet_module *module,
				uint32_t rva);
// The data of its fields. Never NULL, though `module` may be.
const struct field_data_index *dotnet_module_data(struct dotnet *dn, struct dotnet_module *module);
// As cil_symbols_seek() and a cil_loader want it: `arg` is the struct dotnet.
bool dotnet_map_file(void *arg, const char *path, struct bytes *ret);
void dotnet_module_destroy(struct dotnet_module *module);
