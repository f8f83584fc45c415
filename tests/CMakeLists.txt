# Each file is one test: unit/NAME.c is unit_NAME, fuzz/NAME.c is fuzz_NAME, and e2e/test_NAME.py
# is e2e_NAME. Helpers that several of them share are in support/.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(PYTHON python3 REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC core)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
# libjitglass is for the CPU that it is built for, and has a test for each.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(FILTER unit_sources EXCLUDE REGEX "/library\\.c$")
else()
  list(FILTER unit_sources EXCLUDE REGEX "/library_aarch64\\.c$")
endif()
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(unit_${name} ${source})
  target_link_libraries(unit_${name} PRIVATE test_support PkgConfig::CMOCKA)
  add_test(NAME unit_${name} COMMAND unit_${name})
endforeach()

# Without libFuzzer, a fuzz target replays the inputs kept in fuzz/corpus/NAME.
add_library(fuzz_replay OBJECT fuzz/driver/replay.c)
target_link_libraries(fuzz_replay PRIVATE core)
add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  add_dependencies(fuzzers fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE test_support)
  if(JITGLASS_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus/${name})
  endif()
endforeach()

file(GLOB e2e_sources CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source ${e2e_sources})
  get_filename_component(module ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "e2e_" name ${module})
  add_test(NAME ${name} COMMAND ${PYTHON} -m unittest -v ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT JITGLASS_BUILD=${CMAKE_BINARY_DIR})
endforeach()
# The longest start first, so that no core waits for them at the end.
set_tests_properties(e2e_data e2e_debug e2e_java e2e_sbcl e2e_windows PROPERTIES COST 100)
