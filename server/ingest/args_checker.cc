#include "server/ingest/args_checker.h"

#include <simdjson.h>

namespace gputide::server {

struct ArgsChecker::Parser {
  Status Check(std::string_view args, bool padded) {
    if (args.empty()) return Ok();
    const auto error = json.parse(args.data(), args.size(), !padded).get_object().error();
    if (error == simdjson::SUCCESS) return Ok();
    return Invalid("arguments are not a JSON object: {}", simdjson::error_message(error));
  }

  simdjson::dom::parser json;
};

ArgsChecker::ArgsChecker() : parser_(std::make_unique<Parser>()) {}
ArgsChecker::~ArgsChecker() = default;

Status ArgsChecker::Check(std::string_view args) { return parser_->Check(args, /*padded=*/false); }

Status ArgsChecker::Check(Block& block) {
  if (block.args.empty()) return Ok();
  block.args.reserve(block.args.size() + simdjson::SIMDJSON_PADDING);
  for (size_t i = 0; i < block.size(); ++i) {
    RETURN_IF_ERROR(parser_->Check(block.ArgsAt(i), /*padded=*/true));
  }
  return Ok();
}

}  // namespace gputide::server
