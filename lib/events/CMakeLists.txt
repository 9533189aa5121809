hwf_library(events hwf_discover hwf_store)
