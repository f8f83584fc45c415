// Every object that a target is known to have registered, in order, and those it has withdrawn.
#pragma once

#include "base/map.h"
#include "runtime/artifacts.h"
#include "runtime/gdbjit/list.h"

struct jit_object {
	struct artifact_object artifact; // owns its image, which is empty if it could not be read
	uint64_t entry_address;
	struct list_entry entry;
	uint64_t born_ns, died_ns;
	bool was_announced; // through the hook, while that was watched
	bool was_ruined;    // since then: it is listed still, but no ELF object any more
	uint32_t listed_in; // the last of the registry's `rounds` that found it in a list
};

// Zero is empty.
struct registry {
	VEC(struct jit_object *) objects; // by number
	struct map current;		  // by the entry's address
	uint32_t rounds;		  // of registry_update()
	uint64_t updated_ns;
	uint64_t kept_bytes;
	bool is_full;	     // LIST_BYTES_MAX or LIST_ENTRIES_MAX was reached
	uint32_t bad_action; // of the first call to the hook that had one
	bool had_bad_action;
	struct arena arena;
};

// Takes the entry's image. It replaces an object with the same entry. NULL if the registry is full.
struct jit_object *registry_add(struct registry *registry, struct target *target,
				struct copied_entry *entry, uint64_t now_ns);
void registry_withdraw(struct registry *registry, uint64_t entry_address, uint64_t now_ns);
// Adds what is new in the lists, taking those images, and withdraws what has left them unless the
// hook was watched, which tells better.
void registry_update(struct registry *registry, struct target *target, struct copied_lists *lists);
void registry_deinit(struct registry *registry);
