#include "runtime/hotspot/nmethod.h"

#include "arch/isa.h"
#include "base/sorted.h"
#include "runtime/hotspot/cpu.h"

enum { CODE_SIZE_MAX = 1 << 21, TABLE_SIZE_MAX = 1 << 25, RELOCATION_BITS = 16 };

static bool read_span(struct jvm *jvm, struct address_span span, struct strbuf *out)
{
	uint64_t size = span.end - span.start;
	if (size > TABLE_SIZE_MAX)
		return false;
	strbuf_grow(out, size);
	out->len = target_read_some(jvm->target, span.start, out->data, size);
	return out->len == size;
}

static struct reader reader_of_buffer(const struct strbuf *buffer)
{
	return reader_of(buffer->data, buffer->len);
}

// From Java 23 the tables lie outside the code cache, and small offsets have only 16 bits.
static bool has_tables_apart(const struct jvm *jvm)
{
	return jvm_has(jvm, nmethod_immutable_data);
}

static uint64_t table_at(struct jvm *jvm, uint64_t blob, uint64_t field)
{
	return (has_tables_apart(jvm) ? jvm_u64(jvm, blob, nmethod_immutable_data) : blob) +
	       target_u32(jvm->target, blob + field);
}

struct address_span nmethod_null_checks(struct jvm *jvm, const struct blob *blob)
{
	uint64_t at = blob->address;
	if (!has_tables_apart(jvm))
		return (struct address_span){table_at(jvm, at, jvm->at.nmethod_null_checks),
					     table_at(jvm, at, jvm->at.nmethod_end)};
	uint64_t data = jvm_u64(jvm, at, nmethod_immutable_data);
	return (struct address_span){data + jvm_u16(jvm, at, nmethod_null_checks),
				     data + jvm_u16(jvm, at, nmethod_handlers)};
}

uint64_t blob_frame_complete(struct jvm *jvm, const struct blob *blob)
{
	int32_t offset = has_tables_apart(jvm)
				 ? (int16_t)jvm_u16(jvm, blob->address, blob_frame_complete)
				 : (int32_t)jvm_u32(jvm, blob->address, blob_frame_complete);
	return offset < 0 ? 0 : blob->code + (uint64_t)offset;
}

static uint64_t entry_at(struct jvm *jvm, const struct blob *blob, uint64_t field)
{
	return has_tables_apart(jvm) ? blob->code + target_u16(jvm->target, blob->address + field)
				     : target_u64(jvm->target, blob->address + field);
}

struct tables {
	struct address_span relocations, metadata, scopes, pcs;
};

static struct tables find_tables(struct jvm *jvm, const struct blob *blob)
{
	uint64_t at = blob->address;
	struct address_span pcs = {table_at(jvm, at, jvm->at.nmethod_pcs),
				   table_at(jvm, at, jvm->at.nmethod_pcs_end)};
	if (has_tables_apart(jvm)) {
		uint64_t data = jvm_u64(jvm, at, blob_mutable_data);
		uint64_t metadata = data + jvm_u32(jvm, at, blob_relocation_size);
		return (struct tables){{data, metadata},
				       {metadata, data + jvm_u32(jvm, at, blob_mutable_size)},
				       {pcs.end, table_at(jvm, at, jvm->at.nmethod_end)},
				       pcs};
	}
	uint64_t scopes = jvm_u64(jvm, at, nmethod_scopes);
	return (struct tables){{at + jvm_u32(jvm, at, blob_header_size),
				blob_place(jvm, at, jvm->at.blob_content)},
			       {table_at(jvm, at, jvm->at.nmethod_metadata), scopes},
			       {scopes, pcs.start},
			       pcs};
}

static void decode(struct jvm *jvm, struct bytes code, struct nmethod *out)
{
	for (size_t offset = 0; offset < code.len;) {
		vec_push(&out->insns, (struct nmethod_insn){0});
		struct insn *insn = &vec_last(&out->insns)->insn;
		jvm->cpu->arch->isa->decode(&jvm->decode_cache, code.data + offset,
					    code.len - offset, out->blob.code + offset, insn);
		offset += insn->length;
		uint8_t leftover = (uint8_t)jvm->cpu->leftover_after(
			out, (struct bytes){code.data + offset, code.len - offset});
		if (leftover)
			vec_push(&out->insns,
				 (struct nmethod_insn){.insn = {.address = out->blob.code + offset,
								.length = leftover},
						       .is_leftover = true});
		offset += leftover;
	}
	if (jvm->cpu->arch->isa->fuse && out->insns.len)
		jvm->cpu->arch->isa->fuse(&out->insns.items->insn, out->insns.len,
					  sizeof(*out->insns.items));
}

// The one that holds the address, or NULL.
static struct nmethod_insn *insn_around(const struct nmethod *nmethod, uint64_t address)
{
	size_t next =
		BISECT(i, nmethod->insns.len, nmethod->insns.items[i].insn.address <= address);
	return next && address < nmethod->blob.code_end ? &nmethod->insns.items[next - 1] : NULL;
}

struct nmethod_insn *nmethod_insn_at(const struct nmethod *nmethod, uint64_t address)
{
	struct nmethod_insn *found = insn_around(nmethod, address);
	return found && found->insn.address == address ? found : NULL;
}

// Each has 16 bits: its kind, the form of its operand, and the distance from the one before. A
// prefix holds data for the next. The tables do not describe this, so none is believed unless those
// of calls all fall on calls. The result is how many have fallen on instructions.
static size_t add_relocations(struct jvm *jvm, struct reader r, uint64_t address, unsigned unit,
			      struct nmethod *out)
{
	unsigned kind_shift = RELOCATION_BITS - (jvm->major >= 19 ? 5 : 4);
	unsigned offset_bits = kind_shift - jvm->cpu->relocation_format_bits(jvm->major);
	unsigned has_length = 1U << (kind_shift - 1);
	bool is_sound = true;
	size_t count = 0;
	vec_each (insn, &out->insns)
		insn->relocations = 0;
	// The padding after the last one is not cleared.
	for (unsigned word; is_sound && reader_left(&r) >= sizeof(uint16_t);) {
		word = reader_u16(&r);
		unsigned kind = word >> kind_shift;
		if (kind == RELOCATION_PREFIX) {
			if (word & has_length)
				reader_take(&r, (word & (has_length - 1)) * sizeof(uint16_t));
			continue;
		}
		address += (uint64_t)unit * (word & ((1U << offset_bits) - 1));
		// That of a barrier may be at the end of its instruction, or in it.
		struct nmethod_insn *insn = kind == RELOCATION_BARRIER
						    ? insn_around(out, address)
						    : nmethod_insn_at(out, address);
		count += insn && kind;
		if (insn) // a constant that takes several instructions is whole in the last
			insn[insn->insn.completed_after].relocations |= 1U << kind;
		if (kind >= RELOCATION_VIRTUAL_CALL && kind <= RELOCATION_STATIC_CALL)
			is_sound = insn && insn->insn.flow == FLOW_CALL;
	}
	vec_each (insn, &out->insns)
		insn->relocations *= is_sound;
	return count * is_sound;
}

// With too small a unit most fall inside instructions, and with too large a one beyond the code.
static void add_relocations_in_best_unit(struct jvm *jvm, struct reader r, struct nmethod *out)
{
	uint64_t start = blob_place(jvm, out->blob.address, jvm->at.blob_content);
	unsigned unit = jvm->cpu->relocation_unit;
	size_t in_bytes = add_relocations(jvm, r, start, 1, out);
	if (unit && add_relocations(jvm, r, start, unit, out) < in_bytes)
		add_relocations(jvm, r, start, 1, out);
}

struct pc_desc {
	uint64_t address;
	uint32_t scope;
};

// A PcDesc gives the scope of a call that returns to its address, or of a poll or a faulting
// instruction that starts there. With DebugNonSafepoints it is also that of all the instructions
// since the one before.
static void add_scopes(struct jvm *jvm, struct address_span pcs, struct nmethod *out)
{
	out->has_all_scopes = jvm->flags.records_all_positions;
	VEC(struct pc_desc) all = {0};
	for (uint64_t at = pcs.start; at - pcs.start < MIN(pcs.end - pcs.start, TABLE_SIZE_MAX);
	     at += MAX(jvm->at.pc_size, sizeof(uint64_t))) {
		struct pc_desc desc = {out->blob.code + jvm_u32(jvm, at, pc_offset),
				       jvm_u32(jvm, at, pc_scope)};
		if (!desc.scope || desc.address > out->blob.code_end)
			continue;
		vec_push(&all, desc);
		if (!blob_has_safepoint(jvm, &out->blob, desc.address)) {
			out->has_all_scopes = true; // as an agent may have asked
			continue;
		}
		struct nmethod_insn *before = insn_around(out, desc.address - 1);
		struct nmethod_insn *insn =
			before && before->insn.flow == FLOW_CALL && !before->scope
				? before
				: nmethod_insn_at(out, desc.address);
		if (insn) {
			insn->scope = desc.scope;
			insn->is_safepoint = true;
		}
	}
	size_t next = 0;
	vec_each (insn, &out->insns) {
		while (next < all.len && all.items[next].address <= insn->insn.address)
			next++;
		if (out->has_all_scopes && !insn->scope && next < all.len)
			insn->scope = all.items[next].scope;
	}
	vec_deinit(&all);
}

bool nmethod_read(struct jvm *jvm, const struct blob *blob, struct bytes code, struct nmethod *out)
{
	*out = (struct nmethod){
		.blob = *blob,
		.method = java_method_at(jvm, blob->method),
		.entry = entry_at(jvm, blob, jvm->at.nmethod_entry),
		.verified_entry = entry_at(jvm, blob, jvm->at.nmethod_verified_entry),
		.stubs = blob->address + jvm_u32(jvm, blob->address, nmethod_stubs),
	};
	struct tables tables = find_tables(jvm, blob);
	struct strbuf own_code = {0}, relocations = {0};
	bool is_read =
		out->method && blob->code_end - blob->code <= CODE_SIZE_MAX &&
		(code.len == blob->code_end - blob->code ||
		 read_span(jvm, (struct address_span){blob->code, blob->code_end}, &own_code));
	if (is_read) {
		decode(jvm,
		       own_code.len ? (struct bytes){(uint8_t *)own_code.data, own_code.len} : code,
		       out);
		if (read_span(jvm, tables.relocations, &relocations))
			add_relocations_in_best_unit(jvm, reader_of_buffer(&relocations), out);
		if (blob->kind == BLOB_COMPILED && read_span(jvm, tables.scopes, &out->scopes) &&
		    read_span(jvm, tables.metadata, &out->metadata))
			add_scopes(jvm, tables.pcs, out);
	}
	strbuf_deinit(&own_code);
	strbuf_deinit(&relocations);
	return is_read;
}

void nmethod_deinit(struct nmethod *nmethod)
{
	vec_deinit(&nmethod->insns);
	strbuf_deinit(&nmethod->scopes);
	strbuf_deinit(&nmethod->metadata);
}

// A caller's scope is written before its callees', and the outermost is of the method itself.
bool nmethod_scope(struct jvm *jvm, const struct nmethod *nmethod, uint32_t at, struct scope *ret)
{
	struct reader r = reader_of_buffer(&nmethod->scopes);
	struct reader metadata = reader_of_buffer(&nmethod->metadata);
	reader_seek(&r, at);
	ret->caller = compressed_read(jvm, &r);
	reader_seek(&metadata, (compressed_read(jvm, &r) - UINT64_C(1)) * sizeof(uint64_t));
	ret->bci = (int32_t)(compressed_read(jvm, &r) - 1);
	ret->method = java_method_at(jvm, reader_u64(&metadata));
	return at && !r.failed && ret->method && ret->caller < at &&
	       ret->bci <= (int32_t)ret->method->code_size &&
	       (ret->caller || ret->method->address == nmethod->blob.method);
}

static uint32_t scope_at(struct jvm *jvm, const struct blob *blob, struct address_span pcs,
			 uint64_t pc)
{
	uint64_t size = MAX(jvm->at.pc_size, sizeof(uint64_t));
	size_t count = MIN(pcs.end - pcs.start, TABLE_SIZE_MAX) / size;
	int64_t offset = (int64_t)(pc - blob->code);
	size_t next =
		BISECT(i, count, (int32_t)jvm_u32(jvm, pcs.start + i * size, pc_offset) < offset);
	uint64_t desc = pcs.start + next * size;
	return next < count && jvm_u32(jvm, desc, pc_offset) == offset
		       ? jvm_u32(jvm, desc, pc_scope)
		       : 0;
}

const char *nmethod_callers_at(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	struct memo_key key = {pc, 0, (uint64_t)blob->id + 1};
	const union map_value *known = memo_find(&jvm->calls, key);
	if (known)
		return known->text;
	struct tables tables = find_tables(jvm, blob);
	struct nmethod nmethod = {.blob = *blob};
	struct scope scope = {.caller = scope_at(jvm, blob, tables.pcs, pc)};
	struct strbuf names = {0};
	bool is_read = scope.caller && read_span(jvm, tables.scopes, &nmethod.scopes) &&
		       read_span(jvm, tables.metadata, &nmethod.metadata);
	for (size_t left = INLINING_DEPTH_MAX;
	     is_read && left-- && nmethod_scope(jvm, &nmethod, scope.caller, &scope);)
		strbuf_printf(&names, "%s ", scope.method->full_name);
	nmethod_deinit(&nmethod);
	const char *text = jvm_keep(jvm, &names);
	memo_put(&jvm->calls, key, (union map_value){.text = text});
	return text;
}
