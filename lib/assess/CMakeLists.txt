hwf_library(assess hwf_calibrate hwf_events hwf_match hwf_store)
