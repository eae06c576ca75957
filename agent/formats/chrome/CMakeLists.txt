gputide_module(gputide_format_chrome
  PUBLIC gputide_format_json gputide_tracking
  PRIVATE simdjson::simdjson)
