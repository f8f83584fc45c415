// The messages and field numbers are those of proto/profile.proto in google/pprof.
#define ZLIB_CONST
#include <zlib.h>

#include "base/clock.h"
#include "output/export/formats.h"
#include "output/export/labels.h"
#include "program/causes.h"
#include "runtime/inlinees.h"

enum profile_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
};
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum wire_type { WIRE_NUMBER = 0, WIRE_BYTES = 2 };
enum { THE_MAPPING = 1, GZIP_WINDOW_BITS = 15 + 16, DEFLATE_MEMORY_LEVEL = 8 };

struct writer {
	struct strbuf profile;
	struct bytemap strings, functions;
	struct strbuf label;
	VEC(struct method_info) infos;
	struct map positions_by_method; // indexes
};

static void put_varint(struct strbuf *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		strbuf_add_char(message, (char)(value | 0x80));
	strbuf_add_char(message, (char)value);
}

static void put_number(struct strbuf *message, unsigned field, uint64_t value)
{
	put_varint(message, field << 3 | WIRE_NUMBER);
	put_varint(message, value);
}

static void put_bytes(struct strbuf *message, unsigned field, const void *data, size_t len)
{
	put_varint(message, field << 3 | WIRE_BYTES);
	put_varint(message, len);
	strbuf_add_bytes(message, data, len);
}

// Consumes `inner`.
static void put_message(struct strbuf *message, unsigned field, struct strbuf *inner)
{
	put_bytes(message, field, inner->data, inner->len);
	strbuf_deinit(inner);
}

// The text's index in the profile's table, to which a new one is added.
static uint64_t string_index(struct writer *writer, const char *text)
{
	bool is_new;
	struct bytemap_entry *entry = bytemap_insert(&writer->strings, text, strlen(text), &is_new);
	if (is_new) {
		entry->value.number = writer->strings.len - 1;
		put_bytes(&writer->profile, PROFILE_STRING, text, strlen(text));
	}
	return entry->value.number;
}

static void put_value_type(struct writer *writer, enum profile_field field, const char *type,
			   const char *unit)
{
	struct strbuf message = {0};
	put_number(&message, VALUE_TYPE_TYPE, string_index(writer, type));
	put_number(&message, VALUE_TYPE_UNIT, string_index(writer, unit));
	put_message(&writer->profile, field, &message);
}

// It gets no system name: pprof would take one that equals the name for C++, and cut it short.
static uint64_t function_id(struct writer *writer, const struct sample_frame *frame,
			    const char *file)
{
	uint64_t key[] = {
		string_index(writer, label_of_sample(frame, &writer->label)),
		file ? string_index(writer, label_of_text(file, &writer->label)) : 0,
	};
	bool is_new;
	struct bytemap_entry *entry = bytemap_insert(&writer->functions, key, sizeof(key), &is_new);
	if (is_new) {
		entry->value.number = writer->functions.len;
		struct strbuf message = {0};
		put_number(&message, FUNCTION_ID, entry->value.number);
		put_number(&message, FUNCTION_NAME, key[0]);
		put_number(&message, FUNCTION_FILE, key[1]);
		put_message(&writer->profile, PROFILE_FUNCTION, &message);
	}
	return entry->value.number;
}

// A caller's line is that of its call, just before the address, so a frame has two locations.
static uint64_t location_id(uint32_t frame, bool is_caller)
{
	return 2 * (uint64_t)frame + is_caller + 1;
}

// Read once for each method, as a large one has thousands of locations.
static const struct method_info *info_of(struct writer *writer, struct program *program,
					 uint32_t method)
{
	bool is_new;
	union map_value *index = map_insert(&writer->positions_by_method, method, &is_new);
	if (is_new) {
		struct method_info info = {0};
		if (method != SAMPLE_NO_METHOD)
			program_method_info(
				program, program_method_by_id(program, method),
				(struct method_query){.parts = INFO_LINES | INFO_INLINEES}, &info);
		index->number = writer->infos.len;
		vec_push(&writer->infos, info);
	}
	return &writer->infos.items[index->number];
}

static void put_line(struct writer *writer, struct strbuf *location,
		     const struct sample_frame *frame, const struct source_file *file,
		     uint32_t line)
{
	struct strbuf message = {0};
	put_number(&message, LINE_FUNCTION,
		   function_id(writer, frame, line && file ? file->path : NULL));
	put_number(&message, LINE_NUMBER, line);
	put_message(location, LOCATION_LINE, &message);
}

// One location has a line for each of the `count` frames that share a machine frame.
static void put_location(struct writer *writer, struct program *program,
			 const struct samples *samples, const uint32_t *frames, uint32_t count,
			 bool is_caller)
{
	const struct sample_frame *frame = &samples->frames.items[*frames];
	const struct method_info *info = info_of(writer, program, frame->method);
	const struct code_position *found =
		code_position_at(&info->positions, frame->offset - (is_caller && frame->offset));
	struct code_position at = found ? *found : (struct code_position){0};
	uint32_t calls = 0;
	each_inlinee (call, info, found)
		calls++;
	// The frames may be an interpreter's, or of a profile that was saved without inlined calls.
	if (calls != count - 1)
		at = (struct code_position){0};
	struct strbuf message = {0};
	put_number(&message, LOCATION_ID, location_id(*frames, is_caller));
	put_number(&message, LOCATION_MAPPING, THE_MAPPING);
	put_number(&message, LOCATION_ADDRESS, frame->address);
	for (uint32_t i = 0; i < count; i++) {
		put_line(writer, &message, &samples->frames.items[frames[i]], at.file, at.line);
		const struct inlinee *call = inlinee_numbered(info, at.inlinee);
		if (call)
			at = (struct code_position){
				.file = call->file, .line = call->line, .inlinee = call->caller};
	}
	put_message(&writer->profile, PROFILE_LOCATION, &message);
}

static void put_label(struct writer *writer, struct strbuf *sample, const char *key, unsigned field,
		      uint64_t value)
{
	struct strbuf message = {0};
	put_number(&message, LABEL_KEY, string_index(writer, key));
	put_number(&message, field, value);
	put_message(sample, SAMPLE_LABEL, &message);
}

static void put_samples(struct writer *writer, struct program *program,
			const struct samples *samples, uint64_t period_ns)
{
	struct map written = {0};
	struct causes causes;
	causes_init(&causes, program, samples);
	vec_each (stack, &samples->stacks) {
		struct strbuf message = {0};
		for (uint32_t i = 0, count; i < stack->depth; i += count) {
			count = 1;
			while (i + count < stack->depth &&
			       samples->frames.items[stack->frames[i + count - 1]].inlined)
				count++;
			uint64_t id = location_id(stack->frames[i], i > 0);
			bool is_new;
			map_insert(&written, id, &is_new);
			if (is_new)
				put_location(writer, program, samples, stack->frames + i, count,
					     i > 0);
			put_number(&message, SAMPLE_LOCATION, id);
		}
		put_number(&message, SAMPLE_VALUE, stack->count);
		if (period_ns)
			put_number(&message, SAMPLE_VALUE, stack->count * period_ns);
		const struct sample_thread *thread = &samples->threads.items[stack->thread];
		put_label(writer, &message, "thread", LABEL_TEXT,
			  string_index(writer, label_of_text(thread->name, &writer->label)));
		put_label(writer, &message, "tid", LABEL_NUMBER, (uint64_t)thread->tid);
		if (period_ns)
			put_label(writer, &message, "category", LABEL_TEXT,
				  string_index(writer,
					       category_name(cause_of(&causes, stack).category)));
		put_message(&writer->profile, PROFILE_SAMPLE, &message);
	}
	causes_deinit(&causes);
	map_deinit(&written);
}

// One mapping that is marked as named keeps pprof from looking for binaries.
static void put_mapping(struct writer *writer, const char *command)
{
	char *program = xstrndup(command, strcspn(command, " "));
	struct strbuf message = {0};
	put_number(&message, MAPPING_ID, THE_MAPPING);
	put_number(&message, MAPPING_FILE,
		   string_index(writer, label_of_text(program, &writer->label)));
	put_number(&message, MAPPING_HAS_FUNCTIONS, 1);
	put_message(&writer->profile, PROFILE_MAPPING, &message);
	free(program);
}

static void write_gzipped(struct out *out, const struct strbuf *data)
{
	z_stream stream = {.next_in = (const Bytef *)data->data, .avail_in = (uInt)data->len};
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 DEFLATE_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		alloc_fail();
	for (int status = Z_OK; status == Z_OK;) {
		Bytef chunk[16 * 1024];
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = deflate(&stream, Z_FINISH);
		out_write(out, chunk, sizeof(chunk) - stream.avail_out);
	}
	deflateEnd(&stream);
}

struct error *pprof_write(struct out *out, struct program *program, const struct samples *samples)
{
	struct writer writer = {0};
	uint64_t period_ns = samples->rate_hz ? NS_PER_SECOND / samples->rate_hz : 0;
	const char *clock = samples->wall ? "wall" : "cpu";
	string_index(&writer, ""); // the format wants it first
	put_value_type(&writer, PROFILE_SAMPLE_TYPE, period_ns ? "samples" : "threads", "count");
	if (period_ns) {
		put_value_type(&writer, PROFILE_SAMPLE_TYPE, clock, "nanoseconds");
		put_value_type(&writer, PROFILE_PERIOD_TYPE, clock, "nanoseconds");
		put_number(&writer.profile, PROFILE_PERIOD, period_ns);
		put_number(&writer.profile, PROFILE_TIME, samples->started_at_ns);
		put_number(&writer.profile, PROFILE_DURATION, samples->duration_ns);
	}
	put_mapping(&writer, program_info(program)->command);
	put_samples(&writer, program, samples, period_ns);
	write_gzipped(out, &writer.profile);
	strbuf_deinit(&writer.profile);
	strbuf_deinit(&writer.label);
	bytemap_deinit(&writer.strings);
	bytemap_deinit(&writer.functions);
	vec_each (info, &writer.infos)
		method_info_deinit(info);
	vec_deinit(&writer.infos);
	map_deinit(&writer.positions_by_method);
	return NULL;
}
