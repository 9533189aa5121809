hwf_library(calibrate hwf_probe hwf_selftest hwf_store Threads::Threads)
