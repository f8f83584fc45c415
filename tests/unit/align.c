#include "listing/align.h"

#include "support/random.h"
#include "support/unit.h"

enum { LENGTH_MAX = 40 };

// The textbook table, as the oracle.
static size_t longest_common(const uint64_t *a, size_t a_len, const uint64_t *b, size_t b_len)
{
	size_t table[LENGTH_MAX + 1][LENGTH_MAX + 1] = {0};
	for (size_t i = 1; i <= a_len; i++)
		for (size_t j = 1; j <= b_len; j++)
			table[i][j] = a[i - 1] == b[j - 1] ? table[i - 1][j - 1] + 1
							   : MAX(table[i - 1][j], table[i][j - 1]);
	return table[a_len][b_len];
}

static size_t count_pairs(const uint64_t *a, size_t a_len, const uint64_t *b, size_t b_len)
{
	int32_t *partner = xcalloc(a_len, sizeof(*partner));
	align_sequences(a, a_len, b, b_len, partner);
	size_t pairs = 0;
	int32_t last = -1;
	for (size_t i = 0; i < a_len; i++) {
		if (partner[i] == UNMATCHED)
			continue;
		assert_true(partner[i] > last && (size_t)partner[i] < b_len);
		assert_int_equal(a[i], b[partner[i]]);
		last = partner[i];
		pairs++;
	}
	free(partner);
	return pairs;
}

TEST(the_pairs_are_a_longest_common_subsequence)
{
	struct random random = {3};
	for (int round = 0; round < 3000; round++) {
		uint64_t a[LENGTH_MAX];
		uint64_t b[LENGTH_MAX];
		for (size_t i = 0; i < LENGTH_MAX; i++) {
			a[i] = random_below(&random, 4);
			b[i] = random_below(&random, 4);
		}
		size_t a_len = random_below(&random, LENGTH_MAX + 1);
		size_t b_len = random_below(&random, LENGTH_MAX + 1);
		assert_int_equal(count_pairs(a, a_len, b, b_len),
				 longest_common(a, a_len, b, b_len));
	}
}

TEST(past_the_limit_only_the_ends_are_paired)
{
	enum { LENGTH = 5000 };
	static uint64_t a[LENGTH];
	static uint64_t b[LENGTH];
	for (size_t i = 1; i < LENGTH - 2; i++) {
		a[i] = i;
		b[i] = LENGTH + i;
	}
	assert_int_equal(count_pairs(a, LENGTH, b, LENGTH), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_pairs_are_a_longest_common_subsequence),
		cmocka_unit_test(past_the_limit_only_the_ends_are_paired),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
