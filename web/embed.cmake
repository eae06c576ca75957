# Builds the page into FOLDER, and writes TABLE: a C file that includes each of its files.
# server/http/page.cc reads that table.
cmake_minimum_required(VERSION 3.25)
set(web ${CMAKE_CURRENT_LIST_DIR})

function(npm)
  execute_process(COMMAND ${NPM} --loglevel=error ${ARGN} WORKING_DIRECTORY ${web}
                  RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(failed)
    message(NOTICE "${output}")
    message(FATAL_ERROR "The page did not build. -DGPUTIDE_PAGE=OFF builds the rest without it.")
  endif()
endfunction()

file(REMOVE_RECURSE ${FOLDER})
if(PAGE)
  # All build folders share node_modules and generated/.
  file(LOCK ${web}/generated DIRECTORY)
  # npm writes this file last, whenever it installs.
  if(NOT ${web}/node_modules/.package-lock.json IS_NEWER_THAN ${web}/package-lock.json OR
     NOT EXISTS ${web}/node_modules/.package-lock.json)
    npm(ci --no-audit --no-fund)
  endif()
  npm(run build -- ${FOLDER})
endif()

set(contents "")
set(entries "")
set(index 0)
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
foreach(name IN LISTS names)
  file(MD5 ${FOLDER}/${name} digest)
  file(SIZE ${FOLDER}/${name} size)
  math(EXPR index "${index} + 1")
  string(CONFIGURE [[
__asm__(".pushsection .rodata\n page_file_@index@: .incbin \"@FOLDER@/@name@\"\n .popsection");
extern const char page_file_@index@[] __attribute__((visibility("hidden")));
]] content @ONLY)
  string(APPEND contents "${content}")
  string(APPEND entries "  {\"/${name}\", \"${digest}\", page_file_${index}, ${size}},\n")
endforeach()

file(WRITE ${TABLE} "#include <stddef.h>
${contents}
const struct PageFile {
  const char *name, *digest, *bytes;
  size_t size;
} kGputidePageFiles[] = {
${entries}  {NULL, NULL, NULL, 0},
};
")
