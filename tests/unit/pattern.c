#include "select/pattern.h"

#include "base/text.h"
#include "support/random.h"
#include "support/unit.h"

static enum match match(const char *text, const char *name)
{
	struct pattern *pattern = pattern_create(text);
	enum match result = pattern_match(pattern, name);
	pattern_destroy(pattern);
	return result;
}

#define assert_match(text, name, expected) assert_int_equal(match(text, name), MATCH_##expected)

TEST(a_name_matches_any_dotted_tail)
{
	const char *name = "Shop.Calc.Add(int, int)";
	assert_match("Add", name, DIRECT);
	assert_match("Calc.Add", name, DIRECT);
	assert_match("Calc:Add", name, DIRECT);
	assert_match("Shop.Calc::Add", name, DIRECT);
	assert_match("calc.add", name, ANY_CASE);
	assert_match("dd", name, NONE);
	assert_match("Ad", name, NONE);
	assert_match("Calc", name, NONE);
	assert_match("", name, NONE);
	assert_match(".ctor", "Shop.Calc..ctor()", DIRECT);
	assert_match("Calc::.ctor", "Shop.Calc..ctor()", DIRECT);
	assert_match("Outer+Inner.Run", "Shop.Outer.Inner.Run()", DIRECT);
}

TEST(wildcards_stop_at_the_parameters)
{
	assert_match("Shop.*", "Shop.Calc.Add(int)", DIRECT);
	assert_match("A?d", "Shop.Calc.Add(int)", DIRECT);
	assert_match("Gr?ße", "Shop.Größe()", DIRECT);
	assert_match("*int*", "Shop.Calc.Add(int)", NONE);
	assert_match("Add(int*)", "Shop.Calc.Add(int*)", DIRECT);
	assert_match("Add(int*)", "Shop.Calc.Add(int, int)", NONE);
	assert_match("[A]dd", "Shop.Calc.Add(int)", NONE);
	assert_match("*managed-to-native*", "(managed-to-native) Shop.read(int)", DIRECT);
	assert_match("read", "(managed-to-native) Shop.read(int)", DIRECT);
}

TEST(parameters_pick_an_overload)
{
	assert_match("Add(int,int)", "Calc.Add(int, int)", DIRECT);
	assert_match("Add (Int32, System.Int32)", "Calc.Add(int, int)", DIRECT);
	assert_match("Add(int)", "Calc.Add(int, int)", NONE);
	assert_match("Add(int)", "Calc.Add(uint)", NONE);
	assert_match("Add(out int)", "Calc.Add(ref int)", DIRECT);
	assert_match("Add()", "Calc.Add(int)", NONE);
	assert_match("Add()", "Calc.Add()", DIRECT);
	assert_match("Add(List<Order>)", "Calc.Add(System.Collections.Generic.List<Shop.Order>)",
		     DIRECT);
}

TEST(type_arguments_may_be_left_out)
{
	const char *name = "Shop.Cache<string, System.Guid>.Pick<int>(int)";
	assert_match("Pick", name, DIRECT);
	assert_match("Cache.Pick<int>", name, DIRECT);
	assert_match("Cache`2.Pick", name, DIRECT);
	assert_match("Cache<string,System.Guid>.Pick", name, DIRECT);
	assert_match("Pick<long>", name, NONE);
	assert_match("Guid*", name, NONE);
}

TEST(a_method_brings_what_the_compiler_made_of_it)
{
	assert_match("Shop.GetAsync", "Shop.<GetAsync>d__0.MoveNext()", GENERATED);
	assert_match("Shop.Load", "Shop.<>c__DisplayClass1_0.<Load>b__0(int)", GENERATED);
	assert_match("Load", "Shop.<>c.<<Load>b__1_0>d.MoveNext()", GENERATED);
	assert_match("Load", "Shop.<Load>g__Helper|0_0()", GENERATED);
	assert_match("Shop.Helper", "Shop.<Load>g__Helper|0_0()", GENERATED);
	assert_match("Load", "Shop.<Load>c__Iterator0.MoveNext()", GENERATED);
	assert_match("Program.Main", "Program.<Main>$(string[])", GENERATED);
	assert_match("load", "Shop.<Load>d__0<int>.MoveNext()", GENERATED_ANY_CASE);
	assert_match("Other.Load", "Shop.<Load>d__0.MoveNext()", NONE);
	assert_match("Load", "Shop.<LoadAll>d__0.MoveNext()", NONE);
}

TEST(a_direction_does_not_tell_overloads_apart)
{
	const char *name = "Calc.Add(out int, in int, ref readonly int)";
	assert_match("Add(ref int, ref int, ref int)", name, DIRECT);
	assert_match("Add(out int,in int,ref readonly Int32)", name, DIRECT);
	assert_match("Add(int, int, int)", name, NONE);
}

TEST(short_forms_of_types_are_written_out)
{
	const char *name =
		"Max<System.ValueTuple<int, Shop.Point>>(System.Nullable<int>[], string)";
	assert_match("Max<(int,Point)>", name, DIRECT);
	assert_match("Max<(int count, Shop.Point where)>", name, DIRECT);
	assert_match("Max<(int,long)>", name, NONE);
	assert_match("Max(int?[] counts, string? text)", name, DIRECT);
	assert_match("Max(int[], string)", name, NONE);
	assert_match("Max<int?>", "Max<int>(int)", NONE);
	assert_match("Max<in?>", "Max<int>(int)", DIRECT);
	assert_match("Max(Order?)", "Max(Shop.Order)", ANY_CASE);
	char deep[4096] = "Max<";
	memset(deep + 4, '(', sizeof(deep) - 5);
	assert_match(deep, name, NONE);
}

TEST(a_closure_of_fsharp_goes_by_its_binding)
{
	assert_match("Shapes.load", "Shop.Shapes.load@6.MoveNext()", GENERATED);
	assert_match("load", "Shop.Shapes.load@6-1<int>.Invoke(int)", GENERATED);
	assert_match("walk", "Shop.Shapes.walk@21(int)", GENERATED);
	assert_match("load", "Shop.Shapes.loadAll@24.Invoke(int)", NONE);
	assert_match("load", "Builder.Start<Shop.Shapes.load@6>()", NONE);
}

TEST(other_jits_names_match_by_function)
{
	assert_match("hot", "JS:*hot /srv/app.js:3:13", DIRECT);
	assert_match("lists:map", "$lists:map/2", DIRECT);
	assert_match("String.hashCode", "int java.lang.String.hashCode()", DIRECT);
	assert_match("ho", "JS:*hot /srv/app.js:3:13", NONE);
}

TEST(every_printed_name_selects_its_method)
{
	static const char alphabet[] = "ab.:<>(),* ?`1\n\x1b\\/+\xff";
	struct random random = {1};
	for (int round = 0; round < 5000; round++) {
		char name[16] = {0};
		for (uint32_t i = random_below(&random, sizeof(name) - 1) + 1; i--;)
			name[i] = alphabet[random_below(&random, sizeof(alphabet) - 1)];
		struct strbuf printed = {0};
		text_add_escaped(&printed, name);
		assert_match(name, name, DIRECT);
		assert_match(printed.data, name, DIRECT);
		strbuf_deinit(&printed);
	}
}

TEST(many_wildcards_do_not_backtrack)
{
	char name[4096] = {0};
	memset(name, 'a', sizeof(name) - 1);
	assert_match("*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", name, NONE);
}

TEST(a_slip_is_near_and_another_word_is_not)
{
	struct pattern *pattern = pattern_create("Calc.Mutliply");
	assert_int_equal(pattern_distance(pattern, "Shop.Calc.Multiply<int>(int)"), 1);
	assert_int_equal(pattern_distance(pattern, "Shop.Calc.Add(int)"), SIZE_MAX);
	pattern_destroy(pattern);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_matches_any_dotted_tail),
		cmocka_unit_test(wildcards_stop_at_the_parameters),
		cmocka_unit_test(parameters_pick_an_overload),
		cmocka_unit_test(type_arguments_may_be_left_out),
		cmocka_unit_test(a_method_brings_what_the_compiler_made_of_it),
		cmocka_unit_test(a_direction_does_not_tell_overloads_apart),
		cmocka_unit_test(short_forms_of_types_are_written_out),
		cmocka_unit_test(a_closure_of_fsharp_goes_by_its_binding),
		cmocka_unit_test(other_jits_names_match_by_function),
		cmocka_unit_test(every_printed_name_selects_its_method),
		cmocka_unit_test(many_wildcards_do_not_backtrack),
		cmocka_unit_test(a_slip_is_near_and_another_word_is_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
