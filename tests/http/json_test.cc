#include "server/http/json.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/message_differencer.h>

#include <cmath>
#include <random>

#include "tests/http/fixture.h"

namespace gputide::test {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using server::http::JsonLine;

class Filler {
 public:
  // Leaves out some fields, and gives the others awkward values.
  void Fill(Message& message) {
    for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
      const Field* field = message.GetDescriptor()->field(i);
      for (int count = Pick({0, 1, field->is_map() ? 1 : 3}); count > 0; --count)
        Add(message, field);
    }
  }

 private:
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  void Add(Message& message, const Field* field) {
    const auto& reflection = *message.GetReflection();
    const auto bits = Pick<uint64_t>({0, ~uint64_t{0}, uint64_t{1} << 63, random_()});
#define PUT(Type, value)                                                     \
  return field->is_repeated() ? reflection.Add##Type(&message, field, value) \
                              : reflection.Set##Type(&message, field, value)
    switch (field->cpp_type()) {
      case Field::CPPTYPE_UINT32:
        PUT(UInt32, bits);
      case Field::CPPTYPE_INT64:
        PUT(Int64, bits);
      case Field::CPPTYPE_UINT64:
        PUT(UInt64, bits);
      case Field::CPPTYPE_BOOL:
        PUT(Bool, bits == 0);
      case Field::CPPTYPE_ENUM:
        PUT(EnumValue, Pick({0, 1, 2, 99}));
      case Field::CPPTYPE_DOUBLE:
        PUT(Double, Pick<double>({0, 0.1, -1e300, 3e-200, 1e17, NAN, INFINITY, -INFINITY}));
      case Field::CPPTYPE_STRING:
        PUT(String,
            Pick<std::string>({"", "{", "a\"\\", "é©\u0085😀", std::string("\0\n\x7f", 3)}));
      case Field::CPPTYPE_MESSAGE:
        return Fill(field->is_repeated() ? *reflection.AddMessage(&message, field)
                                         : *reflection.MutableMessage(&message, field));
      default:
        FAIL() << "add the type of " << field->full_name();
    }
#undef PUT
  }

  std::mt19937_64 random_{1};
};

TEST(JsonTest, EveryAnswerReadsAsProtobufsOwnPrinterWritesIt) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  Filler filler;
  const auto* service = pb::Range::descriptor()->file()->FindServiceByName("Query");
  for (int round = 0; round < 50 * service->method_count(); ++round) {
    const auto* type = service->method(round % service->method_count())->output_type();
    const std::unique_ptr<Message> message(
        google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
    filler.Fill(*message);
    std::string expected;
    ASSERT_TRUE(google::protobuf::util::MessageToJsonString(*message, &expected, options).ok());
    const std::string written = JsonLine(*message);
    ASSERT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
        FromJson<google::protobuf::Struct>(written), FromJson<google::protobuf::Struct>(expected)))
        << written << expected;
  }
}

TEST(JsonTest, ControlCharactersCannotReachATerminal) {
  pb::ImportFailure message;
  message.set_error("\x1b[2J\u009b\x7f©");
  EXPECT_EQ(JsonLine(message), "{\"error\":\"\\u001b[2J\\u009b\\u007f©\"}\n");
}

TEST(JsonTest, StopsSoonAfterItsLimit) {
  pb::SqlResponse message;
  for (int i = 0; i < 10'000; ++i) message.add_columns("name");
  EXPECT_THAT(JsonLine(message, 100).size(), testing::AllOf(testing::Gt(100), testing::Lt(200)));
}

}  // namespace
}  // namespace gputide::test
