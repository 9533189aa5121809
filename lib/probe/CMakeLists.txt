hwf_library(probe hwf_discover)

target_sources(hwf_probe PRIVATE ../backends/table.c)
