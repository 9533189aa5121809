hwf_library(assess hwf_calibrate hwf_match hwf_store)
