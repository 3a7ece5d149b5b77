include(GNUInstallDirs)

install(TARGETS imgctl imgd)
# For IMGCTL_PROBE on machines of other processors.
install(TARGETS imgprobe DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/imgctl)
install(FILES ../Dockerfile.base DESTINATION ${CMAKE_INSTALL_DATADIR}/imgctl)
install(DIRECTORY ../images DESTINATION ${CMAKE_INSTALL_DATADIR}/imgctl)
# For trying imgctl with no registry or no Docker Hub: see docs/tutorial.md.
install(PROGRAMS ../scripts/stack ../scripts/make-cuda-base DESTINATION ${CMAKE_INSTALL_DATADIR}/imgctl/scripts)
install(DIRECTORY ../scripts/lib DESTINATION ${CMAKE_INSTALL_DATADIR}/imgctl/scripts USE_SOURCE_PERMISSIONS
  PATTERN other-engines.sh EXCLUDE)
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES completion.bash RENAME imgctl DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completion.zsh RENAME _imgctl DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES imgd.service DESTINATION lib/systemd/system)

foreach(program imgctl imgd)
  add_custom_command(
    OUTPUT ${program}.1
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/make-man $<TARGET_FILE:${program}> ${program}.1
    DEPENDS ${program} make-man
    VERBATIM)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()
add_custom_target(man-pages ALL DEPENDS imgctl.1 imgd.1)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The imgctl developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "CUDA toolchain images from their names, proven to work")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
include(CPack)
