hwf_library(probe hwf_model)

target_sources(hwf_probe PRIVATE ../backends/table.c)
