add_subdirectory(output)
add_subdirectory(chart)

gputide_module(gputide_client
  PUBLIC gputide_output gputide_rpc gputide_server
  PRIVATE gputide_chart gputide_agent CLI11::CLI11)
# The parser takes long to optimise, and runs once.
# Not -O0: the linker would give the whole program this file's copies of std::string's methods.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O1)
gputide_program(gputide gputide_client)
