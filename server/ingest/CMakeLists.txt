gputide_module(gputide_ingest PUBLIC gputide_store PRIVATE simdjson::simdjson)
