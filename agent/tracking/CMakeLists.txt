gputide_module(gputide_tracking PUBLIC gputide_encoding Boost::headers PRIVATE PkgConfig::xxhash)
