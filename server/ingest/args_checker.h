#pragma once

#include <memory>
#include <string_view>

#include "proto/block.h"

namespace gputide::server {

// Arguments are passed on as they came, into SQL and JSON output, so they must be JSON objects.
class ArgsChecker {
 public:
  ArgsChecker();
  ~ArgsChecker();

  // Empty arguments pass.
  Status Check(std::string_view args);
  // May reserve memory in the block, which saves copying each slice's arguments.
  Status Check(Block& block);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace gputide::server
