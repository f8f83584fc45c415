#include "runtime/gdbjit/descriptor.h"

#include <sys/mman.h>

#include "jitobject/object.h"
#include "target/elf/class.h"

enum { SCAN_CHUNK = 16 * 1024, SCAN_MAPPING_MAX = 64 << 20 };

struct descriptor_state descriptor_read(struct target *target, uint64_t address)
{
	uint8_t bytes[sizeof(struct descriptor_state)];
	size_t word = target_word_size(target), size = 2 * sizeof(uint32_t) + 2 * word;
	struct reader r = reader_of(bytes, target_read(target, address, bytes, size) ? size : 0);
	struct descriptor_state state = {.version = reader_u32(&r)};
	state.action = reader_u32(&r);
	state.relevant_entry = reader_uint(&r, word);
	state.first_entry = reader_uint(&r, word);
	return state;
}

// The size has 64 bits everywhere. It follows unaligned, as the one 32-bit ABI that is read has it.
bool list_entry_read(struct target *target, uint64_t address, struct list_entry *ret)
{
	uint8_t bytes[sizeof(*ret)];
	size_t word = target_word_size(target), size = 3 * word + sizeof(uint64_t);
	struct reader r = reader_of(bytes, target_read(target, address, bytes, size) ? size : 0);
	ret->next = reader_uint(&r, word);
	ret->previous = reader_uint(&r, word);
	ret->image = reader_uint(&r, word);
	ret->size = reader_u64(&r);
	return !r.failed;
}

bool descriptor_is_used(struct descriptor_state state)
{
	return state.first_entry || (state.relevant_entry && state.action == ACTION_REGISTER);
}

// Such a format names the code's address near its start, as Erlang's does. What free() leaves of an
// ELF header does too, but still has its e_ehsize.
bool image_is_foreign(struct target *target, struct bytes start)
{
	unsigned word = target_word_size(target);
	struct reader header = reader_of(start.data, MIN(start.len, ELF_SIZE(word, Ehdr)));
	struct reader size = header;
	reader_seek(&size,
		    word == 8 ? offsetof(Elf64_Ehdr, e_ehsize) : offsetof(Elf32_Ehdr, e_ehsize));
	if (object_has_magic(start) || reader_u16(&size) == ELF_SIZE(word, Ehdr))
		return false;
	while (reader_left(&header))
		if (target_is_executable(target, reader_uint(&header, word)))
			return true;
	return false;
}

void descriptors_find_named(const struct runtime_env *env, struct descriptors *out)
{
	size_t count;
	const struct module *const *modules = target_modules(env->target, &count);
	for (size_t i = 0; i < count; i++) {
		struct native_symbol symbol;
		if (native_find_symbol(env->native, modules[i], DESCRIPTOR_SYMBOL, &symbol))
			vec_push(out, (struct descriptor){symbol.address, modules[i], true,
							  symbol.is_local, modules[i]->is_program});
	}
}

static bool heads_list(struct target *target, uint64_t address)
{
	struct descriptor_state state = descriptor_read(target, address);
	struct list_entry entry;
	uint8_t magic[SELFMAG];
	return state.first_entry && list_entry_read(target, state.first_entry, &entry) &&
	       !entry.previous && entry.size >= ELF_SIZE(target_word_size(target), Ehdr) &&
	       target_read(target, entry.image, magic, sizeof(magic)) &&
	       object_has_magic((struct bytes){magic, sizeof(magic)});
}

static void scan(struct target *target, const struct mapping *mapping, const struct module *module,
		 struct descriptors *out)
{
	uint32_t words[SCAN_CHUNK / sizeof(uint32_t)];
	size_t step = target_word_size(target) / sizeof(*words);
	uint64_t end = mapping->start + MIN(mapping->end - mapping->start, SCAN_MAPPING_MAX);
	for (uint64_t start = mapping->start; start < end; start += sizeof(words)) {
		size_t got =
			target_read_some(target, start, words, MIN(sizeof(words), end - start));
		for (size_t i = 0, count = got / sizeof(*words); i < count; i += step) {
			uint64_t address = start + i * sizeof(*words);
			if (words[i] == 1 &&
			    (i + 1 == count || words[i + 1] <= ACTION_UNREGISTER) &&
			    heads_list(target, address))
				vec_push(out,
					 (struct descriptor){.address = address,
							     .module = module,
							     .is_in_program = module->is_program});
		}
	}
}

static bool has_generated_code(struct target *target)
{
	size_t count;
	const struct mapping *mappings = target_mappings(target, &count);
	for (size_t i = 0; i < count; i++) {
		const struct module *module = target_module_at(target, mappings[i].start);
		if ((mappings[i].prot & PROT_EXEC) && !module_is_native(module) &&
		    strcmp(mappings[i].path, "[vsyscall]") != 0)
			return true;
	}
	return false;
}

static bool has_named(const struct descriptors *descriptors, const struct module *module)
{
	vec_each (descriptor, descriptors)
		if (descriptor->module == module && descriptor->has_symbol)
			return true;
	return false;
}

// Its version is initialised, so a descriptor is in a module's .data.
void descriptors_find_unnamed(const struct runtime_env *env, struct descriptors *out)
{
	if (!has_generated_code(env->target))
		return;
	size_t count;
	const struct mapping *mappings = target_mappings(env->target, &count);
	for (size_t i = 0; i < count; i++) {
		if (!(mappings[i].prot & PROT_WRITE) || mappings[i].path[0] != '/')
			continue;
		const struct module *module = target_module_at(env->target, mappings[i].start);
		if (module_is_native(module) && !has_named(out, module))
			scan(env->target, &mappings[i], module, out);
	}
}
