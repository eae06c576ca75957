gputide_module(gputide_format_json PUBLIC gputide_format_io PRIVATE simdjson::simdjson)
