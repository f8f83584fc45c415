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
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libdw libelf jansson sqlite3 zlib libzstd
                  libdeflate)

add_subdirectory(lib)
add_subdirectory(examples)

# Everything but main(), so that tests and fuzz targets link what the tool links.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC src .) # the root, for lib/object.h
target_compile_options(core PRIVATE ${JITGLASS_STRICT})
target_link_libraries(core PUBLIC PkgConfig::LIBRARIES ${ZYDIS_LIBRARY} Threads::Threads m
                      ${CMAKE_DL_LIBS} jitglass::static)

# The program that has a runtime compile an assembly's methods is part of the binary.
find_program(MCS mcs REQUIRED)
set(helper_source ${CMAKE_CURRENT_SOURCE_DIR}/src/launch/Compile.cs)
add_custom_command(OUTPUT compile_helper.c BYPRODUCTS jitglass-compile.exe
  DEPENDS ${helper_source} cmake/embed.cmake
  COMMAND ${MCS} -noconfig -optimize -out:jitglass-compile.exe ${helper_source}
  COMMAND ${CMAKE_COMMAND} -DINPUT=jitglass-compile.exe -DOUTPUT=compile_helper.c
          -DNAME=compile_helper -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/embed.cmake)
target_sources(core PRIVATE compile_helper.c)

add_executable(jitglass src/cli/main.c)
target_compile_definitions(jitglass PRIVATE JITGLASS_VERSION="${PROJECT_VERSION}")
target_compile_options(jitglass PRIVATE ${JITGLASS_STRICT})
target_link_libraries(jitglass PRIVATE core)

if(JITGLASS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
