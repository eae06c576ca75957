#include "tests/http/fixture.h"

// Every request goes to the test's own server. Only the text of its headers names other sites.
namespace gputide::test {
namespace {

using GuardTest = HttpTest;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(GuardTest, LoopbackNamesPassOnAnyPort) {
  for (const std::string host :
       {"localhost", "LOCALHOST:9000", "127.0.0.1:1", "127.8.9.10:7421", "[::1]", "[::1]:80"}) {
    const Fields fields = {{"Host", host}, {"Origin", "http://" + host}};
    EXPECT_EQ(Ask("POST /api/ListCaptures", "{}", fields).status, 200) << host;
  }
}

TEST_F(GuardTest, ForeignHostIsRefusedOnEveryRoute) {
  for (const std::string host :
       {"", "site.example", "localhost.site.example", "127.0.0.1.site.example", "192.0.2.1:7421",
        "site.example@localhost", "localhost:80@site.example", "[::2]", "localhost:x"}) {
    for (const char* request :
         {"GET /", "GET /app.js", "POST /api/ListCaptures", "POST /api/import?file=a"}) {
      EXPECT_THAT(Ask(request, {}, {{"Host", host}}), IsHttpError(403, "PERMISSION_DENIED", "Host"))
          << host << ' ' << request;
    }
    EXPECT_EQ(HttpClient(url_).Upgrade({{"Host", host}}), 403) << host;
  }
}

TEST_F(GuardTest, ForeignOriginChangesAndReadsNothing) {
  LiveCapture(channel_, "kept").Close();
  const std::string host = HttpClient(url_).host();
  for (const std::string& origin :
       std::vector<std::string>{"http://site.example", "null", "", "http://127.0.0.1:1",
                                "https://" + host, "http://" + host + ".site.example"}) {
    // As a form on another site sends it, with no preflight.
    const Fields form = {{"Origin", origin}, {"Content-Type", "text/plain"}};
    for (const char* request : {"POST /api/DeleteCapture", "POST /api/import?file=a"}) {
      EXPECT_THAT(Ask(request, R"({"capture": "kept"})", form),
                  IsHttpError(403, "PERMISSION_DENIED", "Origin"))
          << origin;
    }
    const HttpAnswer preflight = Ask("OPTIONS /api/ListCaptures", {}, {{"Origin", origin}});
    EXPECT_EQ(preflight.status, 403);
    EXPECT_FALSE(preflight.fields.contains("Access-Control-Allow-Origin"));
    EXPECT_EQ(HttpClient(url_).Upgrade({{"Origin", origin}}), 403) << origin;
  }
  EXPECT_THAT(CaptureNames(), ElementsAre("kept"));
  EXPECT_EQ(HttpClient(url_).Upgrade({{"Origin", "http://" + host}}), 101);
}

TEST_F(GuardTest, BodyOfARefusedRequestIsNotTakenForTheNextRequest) {
  LiveCapture(channel_, "kept").Close();
  HttpClient client(url_);
  const std::string inner =
      "POST /api/DeleteCapture HTTP/1.1\r\nHost: localhost\r\nContent-Length: 18\r\n\r\n"
      R"({"capture":"kept"})";
  EXPECT_EQ(client.Ask("POST /api/Summary", inner, {{"Origin", "null"}}).status, 403);
  EXPECT_EQ(client.ReadToEnd(), "");
  EXPECT_THAT(CaptureNames(), ElementsAre("kept"));
}

TEST_F(GuardTest, EveryAnswerForbidsFramingSniffingAndForeignCode) {
  for (const char* request : {"GET /", "GET /missing", "POST /api/ListCaptures"}) {
    const Fields fields = Ask(request).fields;
    EXPECT_EQ(fields.at("X-Content-Type-Options"), "nosniff");
    EXPECT_EQ(fields.at("Cross-Origin-Resource-Policy"), "same-origin");
    EXPECT_THAT(fields.at("Content-Security-Policy"),
                AllOf(HasSubstr("default-src 'none'"), HasSubstr("script-src 'self';"),
                      HasSubstr("frame-ancestors 'none'"), Not(HasSubstr("unsafe"))));
  }
  EXPECT_EQ(Ask("POST /api/ListCaptures").fields.at("Cache-Control"), "no-store");
}

}  // namespace
}  // namespace gputide::test
