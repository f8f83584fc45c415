// The JSON of an earlier run of verify, given as --baseline.
#include "support/input_file.h"
#include "verify/suppression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_file file = input_file_of(data, size);
	struct policy policy = {0};
	error_destroy(policy_read_baseline(&policy, file.path));
	policy_deinit(&policy);
	close(file.fd);
	return 0;
}
