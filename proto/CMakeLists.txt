set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
set(schemas model.proto ingest.proto query.proto http.proto)
list(TRANSFORM schemas PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(messages model.pb.cc ingest.pb.cc query.pb.cc http.pb.cc)
list(TRANSFORM messages PREPEND ${generated}/proto/)
set(services ingest.grpc.pb.cc query.grpc.pb.cc)
list(TRANSFORM services PREPEND ${generated}/proto/)
list(TRANSFORM messages REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE message_headers)
list(TRANSFORM services REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE service_headers)

add_custom_command(
  OUTPUT ${messages} ${services} ${message_headers} ${service_headers}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} --grpc_out ${generated}
          --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${schemas}
  DEPENDS ${schemas})

add_library(gputide_messages STATIC ${messages})
target_include_directories(gputide_messages SYSTEM PUBLIC ${generated})
target_link_libraries(gputide_messages PUBLIC protobuf::libprotobuf)

add_library(gputide_services STATIC ${services})
target_link_libraries(gputide_services PUBLIC gputide_messages PkgConfig::grpc)

gputide_module(gputide_proto
  PUBLIC gputide_messages absl::statusor absl::flat_hash_map absl::flat_hash_set absl::time
         absl::strings absl::random_random fmt::fmt Threads::Threads
  PRIVATE PkgConfig::zstd)
target_compile_definitions(gputide_proto PUBLIC GPUTIDE_VERSION="${PROJECT_VERSION}")

add_subdirectory(rpc)

# The codec's loops are worth vectorising.
set_source_files_properties(block.cc column_codec.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
