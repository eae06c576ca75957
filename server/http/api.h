#pragma once

#include <string>
#include <string_view>

#include "server/http/limits.h"
#include "server/http/reply.h"
#include "server/query/queries.h"

// POST /api/<Method>: the Query service, in protobuf or JSON.
namespace gputide::server::http {

// What a method's time depends on. Each has threads of its own, so that none waits for a slower.
enum class Cost {
  // The size of the answer.
  kLookup,
  // The size of the capture.
  kScan,
  // Whatever the user wrote.
  kSql,
};

struct Call {
  QueryContext context;
  const Limits& limits;
  std::string_view content_type;
  const std::string& body;
};

struct Method {
  std::string_view name;
  Cost cost;
  // Blocks until it has the answer.
  StatusOr<Reply> (*run)(const Call& call);
};

// The error lists the methods that there are.
StatusOr<const Method*> FindMethod(std::string_view name);

}  // namespace gputide::server::http
