// What a JIT publishes: damaged at random, and appended to while it is read.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "runtime/jitdump/jitdump.h"
#include "support/random.h"
#include "support/records.h"
#include "support/unit.h"

enum { SEED_MAX = 1 << 20, ROUNDS = 400, CHANGES_MAX = 6, CODE = 0x700000 };

static void damage(const char *seed, size_t (*exercise)(struct bytes), size_t methods)
{
	static const uint8_t edges[] = {0, 1, 2, 8, 0x7f, 0x80, 0xff};
	char *path = xasprintf("%s/fuzz/corpus/%s", TESTS_DIR, seed);
	struct strbuf sound = {0};
	assert_ok(file_read(path, SEED_MAX, &sound));
	assert_int_equal(exercise((struct bytes){(uint8_t *)sound.data, sound.len}), methods);
	struct random random = {sound.len};
	for (int round = 0; round < ROUNDS; round++) {
		uint8_t *copy = xmemdup(sound.data, sound.len);
		for (uint32_t left = 1 + random_below(&random, CHANGES_MAX); left; left--)
			copy[random_below(&random, (uint32_t)sound.len)] =
				left % 2 ? (uint8_t)random_next(&random)
					 : edges[random_below(&random, sizeof(edges))];
		exercise((struct bytes){copy, sound.len});
		free(copy);
	}
	strbuf_deinit(&sound);
	free(path);
}

TEST(damaged_input_is_survived)
{
	damage("jit_object/split", exercise_record, 2);
	damage("jit_object/relocated", exercise_record, 2);
	damage("jit_object/optimised", exercise_record, 5);
	damage("jitdump/sound", exercise_record, 4);
	damage("perfmap/sound", exercise_record, 3);
	damage("jit_list/two", exercise_list, 4);
}

struct growing {
	struct diagnostics diagnostics;
	struct runtime_env env;
	struct runtime *rt;
	char path[64];
	FILE *file;
};

// An image has no process id, and opens the files of this machine.
static void start(struct growing *jit, const struct runtime_ops *ops, const void *first, size_t len)
{
	static const uint8_t page[TARGET_PAGE_SIZE];
	jit->env = (struct runtime_env){.target = target_create_image(),
					.diagnostics = &jit->diagnostics};
	struct mapping code = {
		.start = CODE, .end = CODE + sizeof(page), .prot = PROT_EXEC, .path = jit->path};
	jit->file = fopen(jit->path, "wb");
	assert_non_null(jit->file);
	fwrite(first, 1, len, jit->file);
	fflush(jit->file);
	target_image_add(jit->env.target, &code, page);
	assert_ok(ops->open(&jit->env, &jit->rt));
	assert_non_null(jit->rt);
}

static void keep(void *arg, const struct method *method)
{
	struct method **next = arg;
	*(*next)++ = *method;
}

static void write_load(FILE *file, uint64_t time)
{
	uint64_t record[] = {UINT64_C(64) << 32, time, 0, CODE, CODE, 4, time, 0};
	memcpy(&record[7], "abc\0\x90\x90\x90\xc3", 8);
	fwrite(record, sizeof(record), 1, file);
	fflush(file);
}

TEST(an_appended_load_ends_the_life_of_the_code_at_its_address)
{
	static const uint32_t header[10] = {0x4a695444, 1, 40, 62};
	struct growing jit = {0};
	snprintf(jit.path, sizeof(jit.path), "/tmp/jit-unit-%d.dump", getpid());
	start(&jit, &jitdump_ops, header, sizeof(header));
	unlink(jit.path);
	struct method seen[3];
	struct method *next = seen;
	write_load(jit.file, 100);
	assert_ok(jit.rt->ops->each_method(jit.rt, keep, &next));
	write_load(jit.file, 200);
	assert_ok(jit.rt->ops->each_method(jit.rt, keep, &next));

	assert_int_equal(next - seen, 3);
	assert_true(!seen[0].freed && seen[1].freed && !seen[2].freed);
	assert_int_equal(seen[1].born_ns, 100);
	assert_int_equal(seen[1].died_ns, 200);
	assert_int_equal(seen[2].born_ns, 200);
	jit.rt->ops->close(jit.rt);
	target_destroy(jit.env.target);
	diagnostics_deinit(&jit.diagnostics);
	fclose(jit.file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_input_is_survived),
		cmocka_unit_test(an_appended_load_ends_the_life_of_the_code_at_its_address),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
