# What "cmake --install" installs. The packages hold exactly this.
set(HWFACTS_UNIT_DIRECTORY lib/systemd/system CACHE STRING "Where systemd units go, below the prefix or absolute")
set(HWFACTS_ZSH_DIRECTORY ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING "Where zsh completions go")
set(source ${PROJECT_SOURCE_DIR})
set(data ${CMAKE_INSTALL_DATADIR}/hwfacts)

# The daemon and the command look for the probe beside themselves.
install(TARGETS hwfactsd hwfacts hwfacts-probe)
install(PROGRAMS slurm/hwfacts-slurm-health slurm/hwfacts-on-change DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/hwfacts)
install(FILES slurm/hwfacts.nhc DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/hwfacts)

file(GLOB units CONFIGURE_DEPENDS ${source}/systemd/*.socket ${source}/systemd/*.path)
install(FILES ${units} DESTINATION ${HWFACTS_UNIT_DIRECTORY})
install(FILES ${source}/systemd/hwfacts.sysusers DESTINATION lib/sysusers.d RENAME hwfacts.conf)
install(DIRECTORY ${source}/systemd/examples/ DESTINATION ${data}/systemd)

file(GLOB rules CONFIGURE_DEPENDS prometheus/*.rules.yml)
file(GLOB dashboards CONFIGURE_DEPENDS grafana/*.json)
file(GLOB pages CONFIGURE_DEPENDS ${source}/docs/*.md ${source}/docs/*.png)
install(FILES ${rules} DESTINATION ${data}/prometheus)
install(FILES ${dashboards} DESTINATION ${data}/grafana)
install(FILES ${source}/README.md TYPE DOC)
install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs)

install(FILES completion/hwfacts.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hwfacts)
install(FILES completion/hwfacts.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hwfactsd)
install(FILES completion/hwfacts.zsh DESTINATION ${HWFACTS_ZSH_DIRECTORY} RENAME _hwfacts)

# The programs themselves write the configuration file and the lists in the man pages, so they must be able to run.
set(default_config "")
if(CMAKE_CROSSCOMPILING OR HWFACTS_SANITIZE)
  message(STATUS "The man pages and the configuration file are left out of cross builds and sanitized builds")
else()
  set(default_config ${CMAKE_CURRENT_BINARY_DIR}/hwfactsd.conf)
  add_custom_command(OUTPUT ${default_config} COMMAND hwfactsd --print-config > ${default_config} DEPENDS hwfactsd)

  set(generated ${default_config})
  foreach(page hwfacts.1 hwfactsd.conf.5 hwfactsd.8 hwfacts-probe.8)
    add_custom_command(OUTPUT ${page} VERBATIM
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man/fill $<TARGET_FILE_DIR:hwfactsd> ${source}/docs/man/${page}.in ${page}
      DEPENDS hwfactsd hwfacts ${source}/docs/man/${page}.in man/fill man/to-roff.awk)
    list(APPEND generated ${page})
    string(REGEX MATCH "[0-9]$" section ${page})
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  endforeach()
  add_custom_target(manuals ALL DEPENDS ${generated})
endif()

configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)
