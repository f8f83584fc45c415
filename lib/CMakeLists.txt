# libjitglass needs libc alone. `cmake -S lib` builds it without the tool's dependencies.
cmake_minimum_required(VERSION 3.18)
if(NOT PROJECT_NAME STREQUAL "jitglass")
  file(STRINGS ../CMakeLists.txt project_line REGEX "^project\\(")
  string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${project_line}")
  project(jitglass VERSION ${version} LANGUAGES C)
  if(NOT CMAKE_BUILD_TYPE)
    add_compile_options(-O2)
  endif()
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
get_filename_component(include_dir ../include ABSOLUTE)

file(GLOB sources CONFIGURE_DEPENDS *.c x86/*.c aarch64/*.c)
add_library(jitglass_objects OBJECT ${sources})
target_include_directories(jitglass_objects PRIVATE ${include_dir})
target_compile_definitions(jitglass_objects PRIVATE _GNU_SOURCE)
target_compile_options(jitglass_objects PRIVATE ${JITGLASS_STRICT})
set_target_properties(jitglass_objects PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden
                      POSITION_INDEPENDENT_CODE ON)

foreach(kind static shared)
  string(TOUPPER ${kind} type)
  add_library(jitglass_${kind} ${type} $<TARGET_OBJECTS:jitglass_objects>)
  target_include_directories(jitglass_${kind} INTERFACE $<BUILD_INTERFACE:${include_dir}>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # Both are part of libc since glibc 2.34.
  target_link_libraries(jitglass_${kind} PRIVATE -pthread ${CMAKE_DL_LIBS})
  set_target_properties(jitglass_${kind} PROPERTIES OUTPUT_NAME jitglass)
endforeach()

# Debuggers must find the descriptor in a stripped program too.
set(export_descriptor
    "-Wl,--export-dynamic-symbol=__jit_debug_descriptor,--export-dynamic-symbol=__jit_debug_register_code")
target_link_options(jitglass_static INTERFACE ${export_descriptor})
set_target_properties(jitglass_static PROPERTIES EXPORT_NAME static)
add_library(jitglass::static ALIAS jitglass_static)

# nodelete: other JITs may have bound to its descriptor.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(jitglass_shared PRIVATE -Wl,--version-script=${exports},-z,nodelete)
set_target_properties(jitglass_shared PROPERTIES EXPORT_NAME jitglass VERSION ${PROJECT_VERSION}
                      SOVERSION 0 LINK_DEPENDS ${exports})
add_library(jitglass::jitglass ALIAS jitglass_shared)

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(jitglass.pc.in jitglass.pc @ONLY)
write_basic_package_version_file(jitglass-config-version.cmake COMPATIBILITY SameMajorVersion)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/jitglass)
install(TARGETS jitglass_static jitglass_shared EXPORT jitglass)
install(DIRECTORY ${include_dir}/jitglass TYPE INCLUDE)
install(EXPORT jitglass NAMESPACE jitglass:: FILE jitglass-config.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jitglass-config-version.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jitglass.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
