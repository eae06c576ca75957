gputide_module(gputide_test_support PUBLIC gputide_proto GTest::gmock)
target_compile_definitions(gputide_test_support PRIVATE
  GPUTIDE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" GPUTIDE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
