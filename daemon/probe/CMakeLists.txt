hwf_program(hwfacts-probe hwf_backends)
