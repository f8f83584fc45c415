# cmake -DINPUT=FILE -DOUTPUT=FILE.c -DNAME=symbol -P embed.cmake
# Writes a C file that defines the bytes of INPUT as NAME, and their number as NAME_size.
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(WRITE ${OUTPUT} "#include <stddef.h>\n"
     "const unsigned char ${NAME}[] = {${bytes}};\n"
     "const size_t ${NAME}_size = sizeof(${NAME});\n")
