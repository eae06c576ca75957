#include "agent/formats/chrome/launchers.h"

#include <algorithm>
#include <set>

#include "agent/formats/chrome/placement.h"

namespace gputide::agent::chrome {
namespace {

// With one correlation id.
constexpr size_t kMaxLaunches = 100'000;

struct Launch {
  uint64_t offset;
  Ident process;
};

// Processes count their ids alike, so an id may have a launch in each. A profiler writes work close
// to its launch, and merging files keeps them close.
Ident Nearest(const std::vector<Launch>& launches, uint64_t offset) {
  const auto after = std::ranges::lower_bound(launches, offset, {}, &Launch::offset);
  if (after == launches.begin()) return after->process;
  const auto before = after - 1;
  return after != launches.end() && after->offset - offset < offset - before->offset
             ? after->process
             : before->process;
}

}  // namespace

StatusOr<Launchers> Launchers::Find(Trace& trace) {
  std::vector<Part> parts;
  std::set<Ident> launchers;
  std::set<Ident> processes;
  for (const Row& row : trace.layout.rows()) {
    const Placement placement = Place(trace.layout, row);
    const bool on_host = !placement.gpu && placement.process != Ident::kNone;
    if (on_host && !IsKinetoBookkeeping(trace.layout, placement.process)) {
      processes.insert(placement.process);
    }
    if (on_host && row.has_correlations) launchers.insert(placement.process);
    const bool is_work = placement.process == Ident::kNone;
    parts.push_back(!row.has_correlations ? Part::kNeither
                    : on_host             ? Part::kLaunch
                    : is_work             ? Part::kWork
                                          : Part::kNeither);
  }

  Launchers found;
  const std::set<Ident>& candidates = launchers.empty() ? processes : launchers;
  if (candidates.size() == 1) found.otherwise_ = *candidates.begin();
  if (launchers.size() > 1) RETURN_IF_ERROR(found.MatchWork(trace, parts));
  return found;
}

Status Launchers::MatchWork(Trace& trace, const std::vector<Part>& parts) {
  struct Entry {
    Record record;
    Part part;

    auto Key() const {
      return std::tuple(part == Part::kNeither, record.datum, part, record.offset);
    }
    bool operator<(const Entry& other) const { return Key() < other.Key(); }
  };
  ExternalSorter<Entry> by_correlation(trace.scratch_dir, Trace::kLesserBytes);
  RETURN_IF_ERROR(trace.records.Drain([&](const Record& record, std::string_view args) {
    const bool is_slice = record.type == Record::Type::kSlice;
    by_correlation.Add({record, is_slice ? parts[Raw(record.row)] : Part::kNeither}, args);
    return Ok();
  }));

  uint64_t correlation = 0;
  std::vector<Launch> launches;
  return by_correlation.Drain([&](Entry entry, std::string_view args) {
    Record& record = entry.record;
    if (std::exchange(correlation, record.datum) != record.datum) launches.clear();
    if (entry.part == Part::kLaunch && launches.size() < kMaxLaunches) {
      launches.push_back({record.offset, trace.layout[record.thread].pid});
    } else if (entry.part == Part::kWork && !launches.empty()) {
      Row row = trace.layout[record.row];
      row.owner = Nearest(launches, record.offset);
      record.row = trace.layout.Add(row);
      by_thread_.emplace(record.thread, row.owner);
    }
    trace.records.Add(record, args);
    return trace.status();
  });
}

}  // namespace gputide::agent::chrome
