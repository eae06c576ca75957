gputide_module(gputide_store PUBLIC gputide_proto PRIVATE SQLite::SQLite3 PkgConfig::xxhash)
