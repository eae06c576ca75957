#include "agent/formats/chrome/header.h"

#include <simdjson.h>

#include <algorithm>
#include <array>

#include "agent/formats/json/decimal.h"
#include "agent/formats/json/text.h"
#include "proto/time_span.h"

namespace gputide::agent::chrome {
namespace {

// Absent members and wrong types carry through as errors, and end as empty text.
using Json = simdjson::simdjson_result<simdjson::dom::element>;

std::string TextOf(const Json& value) {
  simdjson::dom::element element;
  if (Json(value).get(element) != simdjson::SUCCESS || element.is_null()) return "";
  return json::Unescape(json::Unquote(simdjson::minify(element)));
}

std::optional<int64_t> IntegerOf(const Json& value) { return json::ParseInteger(TextOf(value)); }

void ReadKinetoDevices(const Json& devices, Header& header) {
  simdjson::dom::array array;
  if (devices.get_array().get(array) != simdjson::SUCCESS) return;
  for (const simdjson::dom::element device : array) {
    const std::optional<int64_t> index = IntegerOf(device["id"]);
    if (!index) continue;
    pb::Gpu& gpu = header.gpus[*index];
    gpu.set_name(TextOf(device["name"]));
    gpu.set_uuid(TextOf(device["uuid"]));
    gpu.set_memory_bytes(std::max<int64_t>(IntegerOf(device["totalGlobalMem"]).value_or(0), 0));
  }
}

// rocprof flattens rocminfo's output into members such as "Agent3.Uuid".
void ReadRocprofAgents(const Json& data, Header& header) {
  constexpr int kMaxAgents = 256;
  for (int agent = 1; agent <= kMaxAgents; ++agent) {
    const auto text = [&](std::string_view property) {
      return TextOf(data[fmt::format("Agent{}.{}", agent, property)]);
    };
    const std::optional<int64_t> node = json::ParseInteger(text("Node"));
    if (!node) return;
    if (text("DeviceType") != "GPU") continue;
    pb::Gpu& gpu = header.gpus[*node];
    gpu.set_name(text("MarketingName"));
    // rocminfo's word for none.
    if (text("Uuid") != "GPU-XX") gpu.set_uuid(text("Uuid"));
    // "67092480(0x3ffc000)KB"
    const std::string size = text("PoolInfo.Pool1.Size");
    const std::optional<int64_t> kib = json::ParseInteger(size.substr(0, size.find('(')));
    gpu.set_memory_bytes(static_cast<uint64_t>(kib.value_or(0)) << 10);
  }
}

}  // namespace

bool Header::Wants(std::string_view key) {
  constexpr std::array<std::string_view, 7> kKeys = {
      "baseTimeNanoseconds", "schemaVersion",     "host_name", "distributedInfo",
      "deviceProperties",    "computeProperties", "otherData"};
  return std::ranges::find(kKeys, key) != kKeys.end();
}

Status Header::Read(std::string_view key, std::string_view value) {
  if (key == "baseTimeNanoseconds") {
    const std::optional<int64_t> base =
        value == "null" ? 0 : json::ParseInteger(json::Unquote(value));
    if (!base || !IsValidTime(*base)) return Invalid("baseTimeNanoseconds is not a time");
    base_ns = *base;
    return Ok();
  }
  simdjson::dom::parser parser;
  const std::string repaired = json::RepairStrings(value);
  const Json member = parser.parse(repaired);
  if (key == "schemaVersion") {
    is_kineto = true;
  } else if (key == "host_name") {
    host_name = TextOf(member);
  } else if (key == "distributedInfo") {
    rank = IntegerOf(member["rank"]);
    is_only_rank = IntegerOf(member["world_size"]) == 1;
  } else if (key == "otherData") {
    ReadRocprofAgents(member, *this);
  } else {
    ReadKinetoDevices(member, *this);
  }
  return Ok();
}

std::string Header::HostLabel() const {
  if (!rank || (is_only_rank && !host_name.empty())) return host_name;
  return fmt::format("{}{}rank {}", host_name, host_name.empty() ? "" : " ", *rank);
}

}  // namespace gputide::agent::chrome
