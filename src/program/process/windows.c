#include "program/process/windows.h"

#include "base/text.h"

enum { RECORD_DISTANCE_MAX = 0x800 };

// The start of an EXCEPTION_RECORD64.
struct exception_record {
	uint32_t code, flags;
	uint64_t nested, pc;
	uint32_t count, padding;
	uint64_t access, address;
};

const char *windows_call_of(struct target *target, const struct thread_view *view)
{
	const struct seen_frame *frame = view->frames;
	const struct module *module =
		view->frame_count ? target_module_at(target, frame->address) : NULL;
	return module && module->is_system && text_starts_with(frame->name, "Nt") ? frame->name
										  : NULL;
}

// While a handler of the program runs, it is not yet certain that the process ends.
bool windows_is_reporting_crash(struct target *target, const struct thread_view *view)
{
	for (const struct seen_frame *frame = view->frames;
	     frame < view->frames + view->frame_count && !frame->method; frame++) {
		const struct module *module = target_module_at(target, frame->address);
		if (module && module->is_system &&
		    text_is_among(frame->name, "UnhandledExceptionFilter RaiseFailFastException"))
			return true;
	}
	return false;
}

// The dispatcher's frame starts with a CONTEXT, and has the record after that.
struct fault windows_dispatched_fault(const struct thread_view *view)
{
	const struct seen_frame *frame = view->frames, *end = frame + view->frame_count;
	while (frame + 1 < end && !frame->method &&
	       strcmp(frame->name, "KiUserExceptionDispatcher") != 0)
		frame++;
	struct exception_record record;
	for (uint64_t at = 0; frame + 1 < end && !frame->method && at < RECORD_DISTANCE_MAX &&
			      capture_read(view->capture, frame->sp + at, &record, sizeof(record));
	     at += 2 * sizeof(uint64_t)) {
		struct fault fault = {.signal = (int)record.code};
		if (!fault_is_of_windows(&fault) || record.flags > UINT8_MAX ||
		    record.pc != frame[1].address)
			continue;
		fault.has_address = record.code == WINDOWS_ACCESS_VIOLATION && record.count >= 2 &&
				    record.address != UINT64_MAX;
		fault.address = fault.has_address ? record.address : 0;
		return fault;
	}
	return (struct fault){0};
}
