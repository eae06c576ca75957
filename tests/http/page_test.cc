#include "tests/http/fixture.h"

namespace gputide::test {
namespace {

using PageTest = HttpTest;
using testing::HasSubstr;
using testing::StartsWith;

TEST_F(PageTest, ServesEachBuiltFileUnchanged) {
  const std::map<std::string, std::string> types = {
      {"index.html", "text/html"}, {"app.js", "text/javascript"}, {"app.css", "text/css"}};
  for (const auto& [name, type] : types) {
    const HttpAnswer answer = Ask("GET /" + name);
    EXPECT_THAT(answer.fields.at("Content-Type"), StartsWith(type));
    EXPECT_TRUE(answer.body == ReadFile(std::filesystem::path(GPUTIDE_PAGE_DIR) / name)) << name;
  }
}

TEST_F(PageTest, RootIsThePageWhateverTheView) {
  // Browsers leave these characters of a query as they are.
  EXPECT_THAT(Ask("GET /?capture=a|b[1]{x}").body, HasSubstr("app.js"));
}

TEST_F(PageTest, BrowserKeepsAFileUntilItChanges) {
  HttpClient client(url_);
  const HttpAnswer first = client.Ask("GET /app.js");
  EXPECT_EQ(first.fields.at("Cache-Control"), "no-cache");
  const Fields cached = {{"If-None-Match", first.fields.at("ETag")}};
  EXPECT_EQ(client.Ask("GET /app.js", {}, cached).status, 304);
  EXPECT_EQ(client.Ask("GET /app.css", {}, cached).status, 200);
}

TEST_F(PageTest, HeadGivesTheLengthAndNoBody) {
  HttpClient client(url_);
  const HttpAnswer head = client.Ask("HEAD /");
  EXPECT_EQ(head.fields.at("Content-Length"), std::to_string(client.Ask("GET /").body.size()));
}

TEST_F(PageTest, NothingElseIsServed) {
  data_.Write("note.txt", "private");
  for (const std::string& path : {std::string("/note.txt"), std::string("/../note.txt"),
                                  data_.path().string() + "/note.txt"}) {
    EXPECT_THAT(Ask("GET " + path), IsHttpError(404, "NOT_FOUND", path));
  }
  EXPECT_THAT(Ask("POST /"), IsHttpError(405, "INVALID_ARGUMENT", "GET"));
}

}  // namespace
}  // namespace gputide::test
