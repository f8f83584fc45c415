# cmake -DINPUTS=FILE[,FILE...] -DOUTPUT=FILE.c -DNAME=symbol -P embed.cmake
# Writes a C file that defines the bytes of the inputs as NAME, and their number as NAME_size.
string(REPLACE "," ";" inputs "${INPUTS}")
foreach(input ${inputs})
  file(READ ${input} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  string(APPEND all_bytes "${bytes}")
endforeach()
file(WRITE ${OUTPUT} "#include <stddef.h>\n"
     "const unsigned char ${NAME}[] = {${all_bytes}};\n"
     "const size_t ${NAME}_size = sizeof(${NAME});\n")
