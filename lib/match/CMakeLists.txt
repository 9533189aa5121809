hwf_library(match hwf_model)
