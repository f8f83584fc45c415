#include "runtime/jitdump/records.h"
#include "arch/arch.h"
#include "target/elf/cpu.h"

#include <byteswap.h>

#define MAGIC UINT32_C(0x4a695444)

// In place of a row's file: that of the row before.
static const char SAME_FILE[] = "\xff";

bool jitdump_has_magic(struct bytes file)
{
	struct reader r = reader_of(file.data, file.len);
	uint32_t magic = reader_u32(&r);
	return magic == MAGIC || magic == bswap_32(MAGIC);
}

uint32_t jitdump_machine(struct bytes file)
{
	struct reader r = reader_of(file.data, file.len);
	bool is_jitdump = reader_u32(&r) == MAGIC;
	reader_u64(&r); // the version and the size
	return is_jitdump ? reader_u32(&r) : 0;
}

struct error *jitdump_check_cpu(struct bytes file, const char *subject)
{
	struct reader r = reader_of(file.data, file.len);
	bool is_swapped = reader_u32(&r) == bswap_32(MAGIC);
	reader_u64(&r); // the version and the size
	uint32_t machine = reader_u32(&r);
	if (r.failed || !jitdump_has_magic(file))
		return NULL;
	machine = is_swapped ? bswap_32(machine) : machine;
	const struct arch *arch = elf_cpu_arch(machine); // the header has no class
	return elf_cpu_check((struct elf_cpu){.machine = machine,
					      .is_32_bit = arch && arch->word_size == 4,
					      .is_big_endian = is_swapped},
			     subject);
}

struct error *jitdump_read_header(struct bytes file, struct jitdump_header *ret)
{
	struct reader r = reader_of(file.data, file.len);
	struct jitdump_header header;
	uint32_t magic = reader_u32(&r);
	header.version = reader_u32(&r);
	header.size = reader_u32(&r);
	header.machine = reader_u32(&r);
	reader_u32(&r); // padding
	header.pid = reader_u32(&r);
	reader_u64(&r); // the time, which writers take from various clocks
	header.flags = reader_u64(&r);
	if (r.failed)
		return error_new(ERR_TRUNCATED, "the header is cut off after %zu of its %d bytes",
				 file.len, JITDUMP_HEADER_SIZE);
	TRY(jitdump_check_cpu(file, "it"));
	if (magic != MAGIC)
		return error_new(ERR_MALFORMED, "it starts with 0x%08x, not with the magic 0x%08x",
				 magic, MAGIC);
	if (header.size < JITDUMP_HEADER_SIZE)
		return error_new(ERR_MALFORMED, "the header gives its size as %u, less than %d",
				 header.size, JITDUMP_HEADER_SIZE);
	*ret = header;
	return NULL;
}

enum jitdump_step jitdump_read_record(struct bytes rest, struct jitdump_record *ret)
{
	struct reader r = reader_of(rest.data, rest.len);
	*ret = (struct jitdump_record){0};
	if (rest.len < JITDUMP_PREFIX_SIZE)
		return JITDUMP_CUT_OFF;
	ret->id = reader_u32(&r);
	ret->size = reader_u32(&r);
	ret->time = reader_u64(&r);
	if (ret->size < JITDUMP_PREFIX_SIZE)
		return JITDUMP_BAD_SIZE;
	struct reader body = reader_sub(&r, ret->size - JITDUMP_PREFIX_SIZE);
	ret->body = (struct bytes){body.data, body.len};
	return body.failed ? JITDUMP_CUT_OFF : JITDUMP_WHOLE;
}

bool jitdump_read_load(struct bytes body, struct jitdump_load *ret)
{
	struct reader r = reader_of(body.data, body.len);
	ret->pid = reader_u32(&r);
	reader_u32(&r); // the thread
	reader_u64(&r); // vma, which perf ignores
	ret->address = reader_u64(&r);
	uint64_t size = reader_u64(&r);
	ret->index = reader_u64(&r);
	ret->name = reader_string(&r);
	ret->code = (struct bytes){reader_take(&r, size), size};
	return !r.failed && ret->address + size >= ret->address;
}

bool jitdump_read_move(struct bytes body, struct jitdump_move *ret)
{
	struct reader r = reader_of(body.data, body.len);
	reader_take(&r, 16); // process, thread and vma
	ret->from = reader_u64(&r);
	ret->to = reader_u64(&r);
	ret->size = reader_u64(&r);
	return !r.failed && ret->to + ret->size >= ret->to;
}

bool jitdump_read_lines(struct bytes body, struct jitdump_lines *ret)
{
	ret->rows = reader_of(body.data, body.len);
	ret->address = reader_u64(&ret->rows);
	ret->left = reader_u64(&ret->rows);
	ret->file = "";
	return !ret->rows.failed;
}

// The specification puts .eh_frame_hdr first, but perf (genelf.c) and the writers have it last.
bool jitdump_read_unwind(struct bytes body, struct bytes *ret_eh_frame)
{
	struct reader r = reader_of(body.data, body.len);
	uint64_t size = reader_u64(&r);
	uint64_t header_size = reader_u64(&r);
	reader_u64(&r); // how much of it perf takes to be mapped
	*ret_eh_frame = (struct bytes){reader_take(&r, size), size - header_size};
	return !r.failed && header_size <= size;
}

bool jitdump_next_row(struct jitdump_lines *lines, struct jitdump_row *ret)
{
	if (!lines->left)
		return false;
	lines->left--;
	ret->address = reader_u64(&lines->rows);
	ret->line = reader_u32(&lines->rows);
	reader_u32(&lines->rows); // the discriminator
	const char *file = reader_string(&lines->rows);
	if (strcmp(file, SAME_FILE) != 0)
		lines->file = file;
	ret->file = lines->file;
	return !lines->rows.failed;
}
