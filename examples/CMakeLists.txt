# The example JIT writes x86-64 code.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()
add_executable(miniil compile.c main.c parse.c)
target_compile_options(miniil PRIVATE -g ${JITGLASS_STRICT})
target_link_libraries(miniil PRIVATE jitglass::static)
