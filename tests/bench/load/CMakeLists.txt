gputide_program(gputide-load gputide_standard_load CLI11::CLI11)
