cmake_minimum_required(VERSION 3.18)
project(jitglass VERSION 0.1.0 LANGUAGES C)

option(JITGLASS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(JITGLASS_WERROR "Treat the source's warnings as errors" OFF)
option(JITGLASS_TESTS "Build the tests" OFF)
option(JITGLASS_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  # No NDEBUG: assertions guard our own invariants in every build.
  add_compile_options(-O2 -g1)
endif()

include(GNUInstallDirs)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -fstack-protector-strong)
set(JITGLASS_STRICT -Wconversion -Wshadow -Wmissing-prototypes
    $<$<BOOL:${JITGLASS_WERROR}>:-Werror>)
if(JITGLASS_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
if(JITGLASS_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
# Only its headers: the library is loaded when it is needed.
find_path(CAPSTONE_HEADERS capstone/capstone.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libdw libelf jansson sqlite3 zlib libzstd
                  liblz4 liblzma libdeflate nettle)

add_subdirectory(lib)
add_subdirectory(examples)

# Everything but main(), so that tests and fuzz targets link what the tool links.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/(cli/main|debug/gdb/preload)\\.c$")
add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC src .) # the root, for lib/object.h
target_include_directories(core SYSTEM PRIVATE ${CAPSTONE_HEADERS})
target_compile_options(core PRIVATE ${JITGLASS_STRICT})
target_link_libraries(core PUBLIC PkgConfig::LIBRARIES ${ZYDIS_LIBRARY} Threads::Threads m
                      ${CMAKE_DL_LIBS} jitglass::static)

# Makes the files, one after another, part of the binary under `name`.
function(embed name)
  list(JOIN ARGN "," inputs)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${ARGN} ${script}
    COMMAND ${CMAKE_COMMAND} -DINPUTS=${inputs} -DOUTPUT=${name}.c -DNAME=${name} -P ${script})
  target_sources(core PRIVATE ${name}.c)
endfunction()

# The program that has a runtime compile an assembly's methods.
find_program(MCS mcs REQUIRED)
set(helper_source ${CMAKE_CURRENT_SOURCE_DIR}/src/launch/Compile.cs)
set(helper ${CMAKE_CURRENT_BINARY_DIR}/jitglass-compile.exe)
add_custom_command(OUTPUT ${helper} DEPENDS ${helper_source}
  COMMAND ${MCS} -noconfig -optimize -warnaserror -out:${helper} ${helper_source})
embed(compile_helper ${helper})

set(page ${CMAKE_CURRENT_SOURCE_DIR}/src/output/report/page)
file(GLOB page_modules CONFIGURE_DEPENDS ${page}/*.js)
set(page_script ${CMAKE_CURRENT_BINARY_DIR}/report.js)
set(joiner ${CMAKE_CURRENT_SOURCE_DIR}/cmake/join_modules.cmake)
add_custom_command(OUTPUT ${page_script} DEPENDS ${page_modules} ${joiner}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${page} -DOUTPUT=${page_script} -P ${joiner})
embed(report_markup ${page}/page.html)
embed(report_style ${page}/page.css ${page}/methods.css)
embed(report_script ${page_script})

# What `debug` loads into gdb. That is built without sanitizers, so the library must be too.
add_library(gdb_preload MODULE src/debug/gdb/preload.c src/debug/patches.c)
target_include_directories(gdb_preload PRIVATE src)
set_property(TARGET gdb_preload PROPERTY COMPILE_OPTIONS -O2 -fvisibility=hidden -Wall -Wextra
             ${JITGLASS_STRICT})
set_property(TARGET gdb_preload PROPERTY LINK_OPTIONS -s)
embed(gdb_preload $<TARGET_FILE:gdb_preload>)
foreach(script channel frames handlers leaving printers reloading session stepping)
  embed(gdb_${script} ${CMAKE_CURRENT_SOURCE_DIR}/src/debug/gdb/jitglass_gdb/${script}.py)
endforeach()

add_executable(jitglass src/cli/main.c)
target_compile_definitions(jitglass PRIVATE JITGLASS_VERSION="${PROJECT_VERSION}")
target_compile_options(jitglass PRIVATE ${JITGLASS_STRICT})
target_link_libraries(jitglass PRIVATE core)

add_executable(bench_pauses EXCLUDE_FROM_ALL bench/pauses.c)
target_compile_options(bench_pauses PRIVATE ${JITGLASS_STRICT})
target_link_libraries(bench_pauses PRIVATE core)

# Listings call small functions across files for each instruction. The tests link too often for this.
if(NOT JITGLASS_TESTS)
  set_target_properties(core jitglass PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()

add_subdirectory(packaging)

if(JITGLASS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
