hwf_library(selftest hwf_model Threads::Threads m)
