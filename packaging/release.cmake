# Writes OUTPUT, the definitions of core/release.h. It runs in every build, and leaves a file that is right untouched.
#
#   cmake -DSOURCE=FOLDER -DVERSION=2.0.0 -DDOWNLOADS=URL -DOUTPUT=FILE -P release.cmake
set(COMMIT "$Format:%H$") # `git archive` fills this in.
if(EXISTS ${SOURCE}/.git)
  # Whoever compiles these files trusts them, whoever owns them.
  set(git git -c safe.directory=${SOURCE} --no-optional-locks -C ${SOURCE})
  execute_process(COMMAND ${git} rev-parse HEAD OUTPUT_VARIABLE COMMIT ERROR_QUIET)
  execute_process(COMMAND ${git} status --porcelain --untracked-files=no OUTPUT_VARIABLE changes ERROR_QUIET)
endif()
if(NOT COMMIT MATCHES "^[0-9a-f]+")
  set(COMMIT unknown)
else()
  string(SUBSTRING ${COMMIT} 0 12 COMMIT)
  if(changes)
    string(APPEND COMMIT -dirty)
  endif()
endif()
file(WRITE ${OUTPUT}.new "#include \"core/release.h\"
const char IMG_RELEASE_VERSION[] = \"${VERSION}\";
const char IMG_RELEASE_COMMIT[] = \"${COMMIT}\";
const char IMG_RELEASE_DOWNLOADS[] = \"${DOWNLOADS}\";
")
configure_file(${OUTPUT}.new ${OUTPUT} COPYONLY)
