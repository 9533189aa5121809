hwf_library(fleet hwf_assess)
