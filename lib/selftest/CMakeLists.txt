hwf_library(selftest hwf_base Threads::Threads m)
