#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "client/output/rows.h"
#include "client/output/short_names.h"

namespace gputide::client {

// Holds back the first rows to choose the columns' widths, and streams the rest. Only text is ever
// cut.
class TablePrinter final : public RowPrinter {
 public:
  TablePrinter(std::vector<Column> columns, Console& console);

  Status Add(const std::vector<Cell>& row) override;
  Status Finish() override;

 private:
  struct Field {
    std::string text;
    bool is_number = false;
  };
  using Line = std::vector<Field>;

  struct Layout {
    size_t column = 0;
    int width = 0;
    bool has_numbers = false;
    bool has_text = false;
  };

  Status PrintHeld(bool more_to_come);
  void Measure(bool more_to_come);
  void FitTo(int width);
  std::string Fit(const Layout& layout, const std::string& text);
  Status Print(const Line& line, std::string_view style = {});

  std::vector<Column> columns_;
  Console& console_;
  std::vector<Line> held_;
  size_t held_bytes_ = 0;
  bool streaming_ = false;
  std::vector<Layout> layouts_;
  NameShortener names_;
  // Slices repeat a few names very often.
  std::unordered_map<std::string, std::string> short_names_;
};

}  // namespace gputide::client
