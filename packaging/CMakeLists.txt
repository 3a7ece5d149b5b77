include(GNUInstallDirs)

install(TARGETS imgctl imgd)
# For IMGCTL_PROBE on machines of other processors.
install(TARGETS imgprobe DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/imgctl)
install(FILES ../Dockerfile.base DESTINATION ${CMAKE_INSTALL_DATADIR}/imgctl)
install(DIRECTORY ../images DESTINATION ${CMAKE_INSTALL_DATADIR}/imgctl PATTERN __pycache__ EXCLUDE)
# For trying imgctl with no registry or no Docker Hub: see docs/tutorial.md.
install(PROGRAMS ../scripts/stack ../scripts/make-cuda-base DESTINATION ${CMAKE_INSTALL_DATADIR}/imgctl/scripts)
install(DIRECTORY ../scripts/lib DESTINATION ${CMAKE_INSTALL_DATADIR}/imgctl/scripts USE_SOURCE_PERMISSIONS
  PATTERN other-engines.sh EXCLUDE PATTERN portable.sh EXCLUDE PATTERN archive.sh EXCLUDE)
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES completion.bash RENAME imgctl DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completion.zsh RENAME _imgctl DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES imgd.service DESTINATION lib/systemd/system)

# The pages are written from the programs' help. For another processor, CMAKE_CROSSCOMPILING_EMULATOR runs them.
foreach(program imgctl imgd)
  add_custom_command(
    OUTPUT ${program}.1
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/make-man ${program} ${program}.1 ${CMAKE_CROSSCOMPILING_EMULATOR}
      $<TARGET_FILE:${program}>
    DEPENDS ${program} make-man
    VERBATIM)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()
add_custom_target(man-pages ALL DEPENDS imgctl.1 imgd.1)
