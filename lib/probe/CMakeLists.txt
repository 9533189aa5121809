hwf_library(probe hwf_model)
