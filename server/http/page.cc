#include "server/http/page.h"

#include <array>
#include <utility>

extern "C" {
struct PageFile {
  const char* name;
  const char* digest;
  const char* bytes;
  size_t size;
};
// Written by web/embed.cmake. The last entry has no name.
extern const PageFile kGputidePageFiles[];
}

namespace gputide::server::http {
namespace {

std::string_view ContentTypeOf(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kTypes = {{
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".map", kJsonType},
      {".svg", "image/svg+xml"},
      {".png", "image/png"},
      {".woff2", "font/woff2"},
  }};
  for (const auto& [extension, type] : kTypes) {
    if (name.ends_with(extension)) return type;
  }
  return "application/octet-stream";
}

}  // namespace

Reply PageReply(std::string_view path, std::string_view if_none_match) {
  if (kGputidePageFiles[0].name == nullptr) {
    return ErrorReply(Error(Code::kNotFound, "this server was built with GPUTIDE_PAGE=OFF"));
  }
  const std::string_view wanted = path == "/" ? "/index.html" : path;
  for (const PageFile* file = kGputidePageFiles; file->name != nullptr; ++file) {
    if (wanted != file->name) continue;
    Reply reply{.content_type = ContentTypeOf(wanted), .etag = fmt::format("\"{}\"", file->digest)};
    if (if_none_match.find(reply.etag) != std::string_view::npos) {
      reply.status = 304;
    } else {
      reply.body.assign(file->bytes, file->size);
    }
    return reply;
  }
  return ErrorReply(Error(Code::kNotFound, "there is nothing at '{}'", path));
}

}  // namespace gputide::server::http
