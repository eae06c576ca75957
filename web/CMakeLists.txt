# The library gputide_page holds the page's files. A change to the page makes it again, and no C++.
option(GPUTIDE_PAGE "Build the browser page into the server, which needs Node.js and npm" ON)

set(inputs)
if(GPUTIDE_PAGE)
  find_program(NPM npm REQUIRED)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/* tools/*)
  file(GLOB settings CONFIGURE_DEPENDS *.json ${PROJECT_SOURCE_DIR}/proto/*.proto)
  set(inputs ${sources} ${settings})
endif()

set(table ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)
add_custom_command(
  OUTPUT ${table}
  COMMAND ${CMAKE_COMMAND} -DPAGE=${GPUTIDE_PAGE} -DNPM=${NPM} -DTABLE=${table}
          -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/page -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${inputs}
  COMMENT "Building the page"
  VERBATIM)
add_library(gputide_page STATIC ${table})
