gputide_module(gputide_output PUBLIC gputide_proto PRIVATE PkgConfig::utf8proc)
