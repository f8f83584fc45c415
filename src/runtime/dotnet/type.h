// Type handles: a MethodTable for a class, struct or array, or a tagged TypeDesc for the others
// (vm/methodtable.h, vm/typedesc.h, datacontracts/RuntimeTypeSystem.md).
#pragma once

#include "cil/csharp_format.h"
#include "runtime/dotnet/module.h"

enum { TYPE_ARGUMENTS_MAX = 1024 };

// An array of type handles in the target.
struct dotnet_handles {
	uint64_t address;
	uint32_t count;
};

struct dotnet_type {
	// ELEMENT_CLASS for every named type; otherwise an array, pointer, byref, function pointer
	// or generic parameter.
	enum element element;
	struct dotnet_module *module; // of a named type or a generic parameter
	uint32_t row;		      // its TypeDef or GenericParam
	// Of a generic type; of a function pointer, its result and then its parameters.
	struct dotnet_handles arguments;
	uint64_t inner; // of an array, pointer or byref
	uint32_t rank;
	uint8_t convention;
};

// Whether a MethodTable is there. Arbitrary numbers may be asked about.
bool dotnet_is_method_table(struct dotnet *dn, uint64_t address);
// The same for any type handle.
bool dotnet_is_type_handle(struct dotnet *dn, uint64_t handle);
// The EEClass, which all instances of a generic type that share code also share.
uint64_t dotnet_class_of(struct dotnet *dn, uint64_t table);
// The address of the module that defines the type.
uint64_t dotnet_module_of(struct dotnet *dn, uint64_t table);
// The address of the module whose memory holds it: for a generic instance, perhaps an argument's.
uint64_t dotnet_loader_module_of(struct dotnet *dn, uint64_t table);
// Where .NET 8 keeps the members that only some MethodTables have.
uint64_t dotnet_optional_members(struct dotnet *dn, uint64_t table);
uint32_t dotnet_virtual_count(struct dotnet *dn, uint64_t table);
// The virtual slot that code reaches through a MethodTable and one of its chunks; or -1.
int32_t dotnet_slot_number(int32_t chunk_offset, int32_t offset);
// Of an array or string; 0 for other types.
uint32_t dotnet_element_size(struct dotnet *dn, uint64_t table);
// With the object's header, and without the elements of an array or string.
uint32_t dotnet_base_size(struct dotnet *dn, uint64_t table);
// Whether it is unloaded with a collectible assembly.
bool dotnet_is_collectible(struct dotnet *dn, uint64_t table);
bool dotnet_is_array(struct dotnet *dn, uint64_t table);

bool dotnet_read_type(struct dotnet *dn, uint64_t handle, struct dotnet_type *ret);
// Whether it is the core library's type of this name, in any namespace.
bool dotnet_type_is(struct dotnet *dn, uint64_t handle, const char *name);

// As in C#, with "?" for what cannot be read.
void dotnet_format_type(struct dotnet *dn, uint64_t handle, struct strbuf *out);
void dotnet_format_types(struct dotnet *dn, struct dotnet_handles handles,
			 struct formatted_list *out);
// A formatter for signatures that hold type handles. `md` may be NULL.
struct formatter dotnet_formatter(struct dotnet *dn, const struct metadata *md);
