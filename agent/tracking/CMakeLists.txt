gputide_module(gputide_tracking PUBLIC gputide_encoding PRIVATE PkgConfig::xxhash)
