gputide_module(gputide_baseline PUBLIC gputide_standard_load PRIVATE SQLite::SQLite3)
gputide_program(gputide-bench gputide_baseline gputide_test_support CLI11::CLI11)
add_dependencies(gputide-bench gputide-server)
